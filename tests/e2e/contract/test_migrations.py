"""A table sink follows the source's schema, and the changes that come with no event."""

import pytest
from harness.copies import check_copy, rows_of, statements_in
from harness.postgres import Capture
from harness.program import detoast, parse_lines

pytestmark = pytest.mark.sinks(is_table=True)

TABLE = """
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE t (id int PRIMARY KEY, n smallint NOT NULL, name varchar(5), price numeric(6,2), m mood, body text);
    INSERT INTO t SELECT n, n, 'r' || n, n / 4.0, 'sad', big(n::text) FROM generate_series(1, 5) n
"""
TOUCH = "UPDATE t SET n = n + 1 WHERE id = 1"
# Those that lose nothing. A row of the new shape follows most.
ADDITIONS = {
    "column": "ALTER TABLE t ADD note text; UPDATE t SET note = 'x' WHERE id = 2",
    "column with no later row": "ALTER TABLE t ADD note text DEFAULT 'it''s'",
    "default": "ALTER TABLE t ADD k int DEFAULT 7; ALTER TABLE t ALTER k SET DEFAULT 8; INSERT INTO t VALUES (9, 9)",
    "volatile default": "ALTER TABLE t ADD k int DEFAULT (random() * 1e6)::int",
    "serial": "ALTER TABLE t ADD k serial; INSERT INTO t (id, n) VALUES (9, 9)",
    "wider number": "ALTER TABLE t ALTER n TYPE bigint; UPDATE t SET n = 5e9 WHERE id = 2",
    "wider key": "ALTER TABLE t ALTER id TYPE bigint; UPDATE t SET id = 5e9 WHERE id = 2",
    "wider text": "ALTER TABLE t ALTER name TYPE text; UPDATE t SET name = repeat('x', 300) WHERE id = 2",
    "wider decimal": "ALTER TABLE t ALTER price TYPE numeric(12,4); UPDATE t SET price = 12345.6789 WHERE id = 2",
    "null": "ALTER TABLE t ALTER n DROP NOT NULL; UPDATE t SET n = NULL WHERE id = 2",
    "label": "ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad'; COMMIT; UPDATE t SET m = 'calm' WHERE id = 2",
    "rewrite": "ALTER TABLE t ALTER body TYPE text USING upper(body)",
    "amid a transaction": f"{TOUCH}; ALTER TABLE t ADD a int DEFAULT 1; {TOUCH}; ALTER TABLE t ADD b int; {TOUCH}",
}
LOSSES = {
    "types amid a transaction": f"{TOUCH}; ALTER TABLE t ALTER n TYPE int; {TOUCH};"
    " ALTER TABLE t ALTER n TYPE bigint; UPDATE t SET n = 5e9",
    "drop": "ALTER TABLE t DROP name",
    "rename": "ALTER TABLE t RENAME body TO content; UPDATE t SET n = 0",
    "swap": "ALTER TABLE t RENAME body TO x; ALTER TABLE t RENAME name TO body; ALTER TABLE t RENAME x TO name",
    "drop and add again": "ALTER TABLE t DROP name; ALTER TABLE t ADD name int; UPDATE t SET name = 5 WHERE id = 2",
    "other type": "ALTER TABLE t ALTER name TYPE int USING length(name); UPDATE t SET name = 77 WHERE id = 2",
    "amid a transaction": f"{TOUCH}; ALTER TABLE t RENAME name TO title; {TOUCH}; ALTER TABLE t DROP price; {TOUCH}",
}


@pytest.fixture
def copy(db, tmp_path, target):
    """Runs a capture of every table but `docs`, which has copied `t` already."""
    db.sql(TABLE)
    capture = Capture(db, tmp_path, ["public.*"])

    def run(changes="stop", *more, code=0):
        options = ["--exclude-table", "docs", "--create-tables", "--schema-changes", changes]
        return capture.run(*target.options, *options, *more, code=code)

    run.capture = capture
    run()
    return run


@pytest.mark.parametrize(("changes", "migrations"), [("add", ADDITIONS), ("all", LOSSES)], ids=["add", "all"])
@pytest.mark.versioned
@pytest.mark.iceberg
def test_each_migration_is_followed_in_order_with_the_rows(db, target, copy, changes, migrations):
    names = {name: f"t{number}" for number, name in enumerate(migrations)}

    def of(table, sql):
        return sql.replace(" t ", f" {table} ").replace("mood", f"mood_{table}")

    db.sql(*[of(table, TABLE) for table in names.values()])
    copy(changes)
    for name, table in names.items():
        db.sql(of(table, TOUCH), of(table, migrations[name]))
    copy(changes)
    assert [name for name, table in names.items() if rows_of(target, table) != rows_of(db, table)] == []
    db.sql(*[of(table, TOUCH) for table in names.values()])
    assert "again" not in copy(changes).err
    check_copy(db, target, *names.values())


@pytest.mark.iceberg
def test_a_running_capture_follows_without_a_later_row(db, target, copy):
    options = ["--exclude-table", "docs", "--schema-changes", "all"]
    with copy.capture.start(*target.options, *options) as running:
        running.wait_for_log("following")
        for migration in (
            "ALTER TABLE t ADD k int DEFAULT 3; ALTER TABLE t RENAME name TO title; ALTER TABLE t DROP price",
            "ALTER TABLE t ALTER body TYPE text USING left(body, 9)",
        ):
            db.sql(migration)
            running.wait_until(lambda: rows_of(target, "t") == rows_of(db, "t"), migration)
        db.sql("CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (1)", "ALTER TABLE t RENAME TO u")
        running.wait_until(lambda: {"fresh", "u"} <= set(target.tables()), "the tables")
        db.sql("UPDATE u SET n = 0", "INSERT INTO fresh VALUES (2)")
        running.wait_until(lambda: all(rows_of(target, t) == rows_of(db, t) for t in ("u", "fresh")), "their rows")
        db.sql("DROP TABLE fresh")
        running.wait_until(lambda: not {"fresh", "t"} & set(target.tables()), "the drop")


def test_a_change_that_is_not_followed_names_the_column_and_a_statement_that_works(db, target, copy):
    for migration, column in (
        ("ALTER TABLE t ADD note text DEFAULT 'old'", "note"),
        ("ALTER TABLE t RENAME name TO title", "title"),
    ):
        db.sql(migration, TOUCH)
        run = copy(code=2)
        run.says(column, "ALTER TABLE")
        target.sql(*statements_in(run.err.partition("error:")[2].splitlines()[0]))
        copy()
        check_copy(db, target, "t")
    db.sql("ALTER TABLE t DROP price")
    run = copy("add")
    assert "no longer have the column price" in run.err and "DROP COLUMN" in run.err
    assert "price" in target.sql("SELECT * FROM t")[0]


@pytest.mark.iceberg
def test_a_name_that_comes_back_brings_no_old_values(db, target, copy):
    db.sql("CREATE TABLE d (id int PRIMARY KEY); INSERT INTO d VALUES (1), (2)")
    copy("add")
    db.sql("DROP TABLE d", "ALTER TABLE t DROP name")
    copy("add")
    db.sql("CREATE TABLE d (id int PRIMARY KEY); INSERT INTO d VALUES (3)", "ALTER TABLE t ADD name varchar(5)", TOUCH)
    copy("add")
    check_copy(db, target, "t", "d")


@pytest.mark.versioned
@pytest.mark.iceberg
def test_a_column_that_joins_the_events_gets_the_values_of_older_rows(db, target, copy):
    db.sql("CREATE TABLE g (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)")
    db.sql(
        "CREATE TABLE h (id int PRIMARY KEY, note text)", "INSERT INTO g VALUES (1), (2); INSERT INTO h VALUES (1, 'a')"
    )
    copy("add", "--exclude-column", "h:note")
    db.sql(
        "ALTER TABLE g ALTER twice DROP EXPRESSION",
        "UPDATE g SET twice = 100 WHERE id = 1",
        "INSERT INTO h VALUES (2, 'b')",
    )
    copy("stop", code=2).says("ALTER TABLE")
    copy("add")
    check_copy(db, target, "g", "h")


@pytest.mark.iceberg
def test_a_type_that_changes_with_no_rewrite(db, target, copy):
    db.sql("CREATE TABLE z (id int PRIMARY KEY, at timestamp); INSERT INTO z VALUES (1, '2024-01-02 03:04')")
    copy("all")
    db.sql("SET timezone = UTC; ALTER TABLE z ALTER at TYPE timestamptz")
    copy("all")
    detoast("verify", "--source", db.dsn, *target.options)


PARTS = """
    CREATE TABLE p (id int PRIMARY KEY, body text) PARTITION BY RANGE (id);
    CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
    CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
    CREATE TABLE p3 PARTITION OF p FOR VALUES FROM (20) TO (30);
    CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (30) TO (40);
    INSERT INTO p SELECT n, big(n::text) FROM generate_series(0, 39, 3) n;
    CREATE SCHEMA aside;
    CREATE TABLE aside.p5 (LIKE p INCLUDING ALL);
    INSERT INTO aside.p5 VALUES (41, big('late'))
"""


@pytest.mark.versioned
@pytest.mark.iceberg
def test_rows_that_come_and_go_with_a_partition(db, target, copy):
    db.sql(PARTS)
    copy()
    for change in (
        "ALTER TABLE p ATTACH PARTITION aside.p5 FOR VALUES FROM (40) TO (50)",
        "ALTER TABLE p DETACH PARTITION p1; ALTER TABLE p1 SET SCHEMA aside",
        "DROP TABLE p2",
        "TRUNCATE p3; INSERT INTO p VALUES (22, 'after'); UPDATE p SET id = 21 WHERE id = 30",
    ):
        db.sql(change)
        copy()
        check_copy(db, target, "p")
    kept = rows_of(target, "p")
    db.sql("DROP TABLE p4")
    copy("stop", "--keep-extra-rows")
    assert rows_of(target, "p") == kept


@pytest.mark.iceberg
def test_an_accepted_gap_leaves_no_row_that_the_source_has_lost(db, target, copy):
    db.sql("CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (1), (1), (2)")
    copy()
    db.sql("DELETE FROM t WHERE id < 3", "UPDATE t SET n = 0", "DELETE FROM bag WHERE n = 2")
    db.sql("SELECT pg_replication_slot_advance('detoast', pg_current_wal_lsn())", "UPDATE t SET id = 1 WHERE id = 5")
    copy(code=1).says("--accept-gap")
    copy("stop", "--accept-gap")
    check_copy(db, target, "t", "bag")


def test_backfill_prunes_only_when_asked(db, target, copy):
    target.sql("INSERT INTO t (id, n) VALUES (77, 0)")
    copy.capture.backfill()
    copy()
    assert len(rows_of(target, "t")) == 6
    copy.capture.backfill("--prune")
    copy()
    check_copy(db, target, "t")


def test_a_row_that_the_sink_refuses_stops_the_run_or_is_dead_lettered(db, target, copy):
    target.sql("CREATE UNIQUE INDEX one_each ON t (n)")
    db.sql("INSERT INTO t (id, n, name) VALUES (6, 6, 'a'), (7, 1, 'hush'), (8, 8, 'c')", "DELETE FROM t WHERE id = 2")
    run = copy(code=1)
    run.says("t in the sink refuses", "--on-miss dead-letter")
    assert "hush" not in run.err and len(rows_of(target, "t")) == 5
    letters = copy.capture.folder / "letters"
    copy("stop", "--on-miss", "dead-letter", "--dead-letter", letters)
    [letter] = parse_lines(letters.read_bytes())
    assert letter["value"]["after"]["id"] == 7 and "refuses" in letter["headers"]["detoast.reason"]
    db.sql("DELETE FROM t WHERE id = 7")
    check_copy(db, target, "t")
