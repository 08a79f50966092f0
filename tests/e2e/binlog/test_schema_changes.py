"""No schema change causes a stale value, or a value under the wrong name."""

import sqlite3
from contextlib import closing

import pytest
from harness.binlogs import IMAGES, BinlogDatabase
from harness.events import after, flags
from harness.postgres import Capture
from harness.program import detoast

from binlog.steps import TOUCH, changes, copied, into, only_mariadb, rows_of

SWAP = """CREATE TABLE _docs_new LIKE docs; INSERT INTO _docs_new SELECT id, views, UPPER(body), note FROM docs;
    RENAME TABLE docs TO _docs_old, _docs_new TO docs; DROP TABLE _docs_old"""
MIGRATIONS = {
    "add first": "ALTER TABLE docs ADD extra varchar(9) DEFAULT 'x' FIRST",
    "drop": "ALTER TABLE docs DROP note",
    "drop and add": "ALTER TABLE docs DROP body, ADD body mediumtext AFTER views",
    "exchange names": "ALTER TABLE docs CHANGE body note mediumtext, CHANGE note body mediumtext",
    "rename": "ALTER TABLE docs RENAME COLUMN body TO story",
    "move": "ALTER TABLE docs MODIFY note mediumtext FIRST",
    "cut": "SET sql_mode = ''; ALTER TABLE docs MODIFY body tinytext; ALTER TABLE docs MODIFY body mediumtext",
    "convert": "SET sql_mode = ''; ALTER TABLE docs CONVERT TO CHARSET ascii",
    "new key": "ALTER TABLE docs DROP PRIMARY KEY, ADD PRIMARY KEY (id, views)",
    "renumber": (
        "ALTER TABLE docs DROP id; ALTER TABLE docs ADD id int AUTO_INCREMENT PRIMARY KEY FIRST, AUTO_INCREMENT = 2"
    ),
    "in a comment": (
        "/* ALTER TABLE other */ alter /*!50000 table `docs` */ drop `BODY`, add body mediumtext after views"
    ),
    "swap": SWAP,
    "make again": (
        "DROP TABLE docs; CREATE TABLE docs (id int PRIMARY KEY, views int, note text, body text);"
        " INSERT INTO docs (id, views) VALUES (1, 0)"
    ),
    "truncate": "TRUNCATE docs; INSERT INTO docs (id) VALUES (1)",
    "drop partition": (
        "ALTER TABLE docs PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2),"
        " PARTITION b VALUES LESS THAN MAXVALUE); ALTER TABLE docs DROP PARTITION a"
    ),
}


def prepare(shop, image):
    shop.set(binlog_row_image=image)
    shop.add_docs(3)
    shop.sql("ALTER TABLE docs ADD note mediumtext", "UPDATE docs SET note = CONCAT('é', id)")


@pytest.mark.parametrize(("flavour", "image"), [("mysql", "NOBLOB"), ("mariadb", "MINIMAL")])
@pytest.mark.parametrize("migration", MIGRATIONS)
def test_events_on_both_sides_of_a_migration_are_right(shop, tmp_path, pg, image, migration):
    prepare(shop, image)
    events, tables = (Capture(shop, tmp_path / name, ["docs"]) for name in ("events", "tables"))
    events.run()
    tables.run(*into(pg))
    shop.sql(TOUCH)
    earlier = shop.docs()
    shop.sql(MIGRATIONS[migration], TOUCH)
    records = events.run().records
    assert rows_of(records[:3]) == earlier
    later = [after(line) for line in records[3:] if line["value"] and line["value"]["op"] in "uc"]
    assert later[-len(shop.docs()) :] == shop.docs()
    if migration == "new key":
        tables.run(*into(pg), code=2).says("(id, views)", "drop the table there")
        pg.sql(f"DROP TABLE {shop.name}.docs")
    tables.run(*into(pg))
    assert [{name: row[name] for name in shop.docs()[0]} for row in copied(pg, shop)] == shop.docs()
    shop.sql(TOUCH)
    assert [row for op, row in changes(events.run("--no-lookup")) if op != "d"] == shop.docs()


@pytest.mark.parametrize("image", IMAGES[1:])
def test_a_harmless_change_keeps_the_stored_values(shop, capture, image):
    prepare(shop, image)
    capture.run()
    shop.sql(
        "ALTER TABLE docs ADD INDEX (views), COMMENT 'DROP body'",
        "OPTIMIZE TABLE docs",
        "ALTER TABLE docs ALTER views SET DEFAULT 5",
        "ALTER TABLE docs DROP note",
        TOUCH,
    )
    assert rows_of(capture.run("--no-lookup")) == shop.docs()


def test_without_names_in_the_log_the_catalog_counts_only_while_it_is_the_events(shop, capture):
    shop.set(binlog_row_metadata="MINIMAL")
    prepare(shop, "NOBLOB")
    capture.run()
    shop.sql(TOUCH)
    expected = shop.docs()
    shop.sql(MIGRATIONS["move"], TOUCH)
    assert [after(line) for line in capture.run().records] == expected + shop.docs()

    shop.sql(MIGRATIONS["exchange names"], TOUCH, MIGRATIONS["exchange names"], TOUCH)
    stopped = capture.run(code=1)
    stopped.says("docs", "binlog_row_metadata=FULL", "--accept-gap")
    assert stopped.records == []
    capture.run("--accept-gap")
    shop.sql(TOUCH)
    assert rows_of(capture.run("--no-lookup")) == shop.docs()


def test_an_insert_gets_the_default_of_its_time(shop, capture):
    shop.set(binlog_row_image="MINIMAL")
    capture.run()
    for key in (1, 2, 3):
        shop.sql(f"INSERT INTO docs (id) VALUES ({key})", f"ALTER TABLE docs ALTER views SET DEFAULT {key}")
    records = capture.run().records
    assert [after(line) for line in records] == shop.docs() and not flags(records[0])


@only_mariadb
def test_rows_that_a_new_unique_index_removes_are_warned_of(shop, capture):
    shop.sql("INSERT INTO docs (id, views) VALUES (1, 1), (2, 1)")
    capture.run()
    shop.sql("ALTER IGNORE TABLE docs ADD UNIQUE (views)")
    assert "has lost rows with no events" in capture.run().err


def test_a_key_that_sqlite_cannot_widen_has_a_fix_that_works(shop, capture, tmp_path):
    options = ["--sink", f"sqlite://{tmp_path}/copy.db", "--create-tables", "--schema-changes", "all"]
    capture.run(*options)
    shop.sql("ALTER TABLE docs MODIFY id bigint unsigned", f"INSERT INTO docs (id) VALUES ({2**64 - 1})")
    capture.run(*options, code=1).says("Drop the table")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        copy.execute("DROP TABLE docs")
        capture.run(*options)
        assert copy.execute("SELECT id FROM docs").fetchall() == [(str(2**64 - 1),)]


def test_a_new_table_is_taken_up_while_it_runs(shop, capture, pg):
    with capture.start(*into(pg)) as running:
        running.wait_for_log("following")
        shop.sql("CREATE TABLE fresh (id int PRIMARY KEY, a text)", "INSERT INTO fresh VALUES (1, 'a')")
        shop.sql("CREATE TABLE made (id int PRIMARY KEY) SELECT 2 AS id")
        running.wait_until(
            lambda: (copied(pg, shop, "fresh"), copied(pg, shop, "made")) == ([{"id": 1, "a": "a"}], [{"id": 2}]),
            "the tables",
        )


def test_what_a_foreign_key_changes_is_never_filled_and_check_names_it(shop, capture):
    shop.set(binlog_row_image="MINIMAL")
    shop.add_docs(1)
    shop.sql(
        "CREATE TABLE notes (id int PRIMARY KEY, n int, doc int,"
        " CONSTRAINT of_doc FOREIGN KEY (doc) REFERENCES docs (id) ON DELETE SET NULL)",
        "INSERT INTO notes VALUES (1, 0, 1)",
    )
    assert "of_doc" in capture.run().err
    shop.sql("DELETE FROM docs", "UPDATE notes SET n = 1")
    last = capture.run().records[-1]
    assert (after(last), flags(last)) == ({"id": 1, "n": 1, "doc": None}, {"looked-up": "doc"})
    (warning,) = [
        f
        for f in detoast("check", "--source", shop.dsn, "--table", "*", "--json").json["findings"]
        if f["level"] == "warn"
    ]
    assert warning["subject"] == f"{shop.name}.notes" and "of_doc (ON DELETE SET NULL)" in warning["text"]


@pytest.mark.sinks(is_table=True)
@pytest.mark.iceberg
def test_a_truncate_between_two_schema_changes_empties_a_copy(mariadb_binlog, tmp_path, target):
    with BinlogDatabase(mariadb_binlog) as shop:
        shop.set(binlog_row_image="FULL")
        capture, options = Capture(shop, tmp_path, ["keyed", "bag"]), [*target.options, "--schema-changes", "all"]
        for name, key in (("keyed", "PRIMARY KEY"), ("bag", "")):
            shop.sql(f"CREATE TABLE {name} (id int {key}, n int); INSERT INTO {name} VALUES (1, 1), (2, 2)")
        capture.run(*options)
        for name in capture.tables:
            shop.sql(f"ALTER TABLE {name} ADD a int; DELETE FROM {name} WHERE id = 2; TRUNCATE {name}")
            shop.sql(
                f"INSERT INTO {name} (id) VALUES (2), (3); DELETE FROM {name} WHERE id = 3",
                f"ALTER TABLE {name} ADD b int",
            )
        assert "DROP" not in capture.run(*options).err
        detoast("verify", "--source", shop.dsn, *target.options, "--lag", "10ms")
