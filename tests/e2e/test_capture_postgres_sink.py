"""What `capture` does to the tables of a Postgres sink."""

import pytest
from harness.history import TOUCH, RandomHistory, rows
from harness.mapping import mapping_scripts
from harness.ports import free_port
from harness.postgres import Capture, Database
from harness.program import wait_until


@pytest.mark.versioned
def test_every_type_arrives_in_tables_that_it_creates(db, tmp_path):
    before, later = mapping_scripts(db)
    capture = Capture(db, tmp_path, ["public.*", "Sales Data.*"])
    with Database(db.server) as sink:
        options = ["--sink", sink.dsn, "--create-tables", "--map", "public.*=copy.*", "--exclude-table", "keyless"]
        db.psql(before)
        capture.run(*options)
        db.psql(later)
        db.sql("UPDATE kinds SET c_integer = 5")
        capture.run(*options)
        for ours, theirs in (("kinds", "copy.kinds"), ('"Sales Data"."Order Items"',) * 2):
            wanted = db.sql(f"SELECT t::text FROM {ours} t ORDER BY 1")
            assert wanted and sink.sql(f"SELECT t::text FROM {theirs} t ORDER BY 1") == wanted


@pytest.mark.versioned
def test_withheld_values_are_not_rewritten_and_a_key_change_is_one_update(db, capture, replica):
    db.sql(rows(2))
    capture.run(*replica.options)
    toast = replica.value("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'docs'")
    chunks = f"SELECT array_agg(DISTINCT chunk_id) FROM {toast}"
    stored = replica.value(chunks)
    db.sql(TOUCH, "UPDATE docs SET id = 7 WHERE id = 2")
    capture.run(*replica.options)
    assert replica.value(chunks) == stored and len(stored) == 2
    db.sql("DELETE FROM docs WHERE id = 1")
    capture.run(*replica.options)
    assert replica.journal()[2:] == [("UPDATE", 1), ("UPDATE", 2), ("UPDATE", 7), ("DELETE", 1)]
    assert replica.docs() == db.docs()


def test_small_writes_that_share_statements_give_the_same_table(db, capture, replica):
    replica.sql("DROP TRIGGER journal ON docs")
    db.sql(rows(50, 20))
    capture.run(*replica.options)
    replica.sql("DELETE FROM docs WHERE id = 7")
    db.sql(TOUCH, r"""INSERT INTO docs (id, body) VALUES (70, 'NULL'), (71, '"\\,{ }'), (72, ''), (73, NULL)""")
    for _ in range(2):
        with RandomHistory(db, sizes=(10, 50, 3000)) as history:
            wait_until(lambda history=history: len(history.versions) > 3000, "some changes")
        capture.run(*replica.options)
        assert replica.docs() == db.docs()


@pytest.mark.versioned
def test_another_unique_index_gets_the_changes_in_order(db, capture, replica):
    replica.sql("DROP TRIGGER journal ON docs; CREATE UNIQUE INDEX ON docs (views)")
    capture.run(*replica.options)
    db.sql("INSERT INTO docs VALUES (1, 1), (2, 2)")
    capture.run(*replica.options)
    db.sql("INSERT INTO docs VALUES (3, 3)", "DELETE FROM docs WHERE id = 1", "INSERT INTO docs VALUES (4, 1)")
    capture.run(*replica.options)
    assert replica.docs() == db.docs()


@pytest.mark.versioned
def test_a_truncate_passes_foreign_keys(db, tmp_path, replica):
    for side in (db, replica):
        side.sql("CREATE TABLE notes (id int PRIMARY KEY REFERENCES docs)")
    capture = Capture(db, tmp_path, ["docs", "notes"])
    capture.run(*replica.options)
    db.sql(rows(2), "INSERT INTO notes VALUES (1)", "TRUNCATE docs CASCADE")
    capture.run(*replica.options)
    assert replica.docs() == [] and len(replica.journal()) == 4


def test_a_new_or_renamed_column_stops_the_run_at_its_first_event(db, capture, replica):
    db.sql(rows(1))
    capture.run(*replica.options)
    db.sql(TOUCH, "ALTER TABLE docs RENAME witness TO proof", TOUCH, "ALTER TABLE docs ADD note varchar(9)", TOUCH)
    replica.sql("DROP TRIGGER journal ON docs")
    capture.run(*replica.options, code=2).says("renamed witness to proof", 'RENAME COLUMN "witness" TO "proof"')
    assert replica.value("SELECT views FROM docs") == 1
    replica.sql("ALTER TABLE docs RENAME witness TO proof")
    fix = 'ALTER TABLE "public"."docs" ADD COLUMN "note" character varying(9)'
    capture.run(*replica.options, code=2).says(fix)
    replica.sql(fix)
    capture.run(*replica.options)
    assert replica.docs() == db.docs()


@pytest.mark.parametrize(
    ("narrow", "wide", "value"),
    [
        ("numeric(10,2)", "numeric(12,4)", "1.2345"),
        ("numeric(10,2)[]", "numeric[]", "'{1.2345}'"),
        ("int", "numeric", "1.5"),
        ("real", "float8", "1.23456789012"),
        ("date", "timestamp", "'2020-01-01 12:34'"),
        ("timestamptz(0)", "timestamptz(3)", "'2020-01-01 12:34:56.789Z'"),
        ("interval day", "interval", "'1 day 2 hours'"),
    ],
)
@pytest.mark.versioned
def test_a_column_that_would_round_stops_the_run_until_it_is_widened(db, tmp_path, replica, narrow, wide, value):
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {narrow})")
    capture, options = Capture(db, tmp_path, ["t"]), [*replica.options, "--create-tables"]
    capture.run(*options)
    db.sql("INSERT INTO t VALUES (1, NULL)", f"ALTER TABLE t ALTER v TYPE {wide}", f"INSERT INTO t VALUES (2, {value})")
    run = capture.run(*options, code=2)
    run.says("v of public.t", "would round")
    replica.sql(run.err.partition("error: ")[2].splitlines()[0].partition("Run ")[2])
    capture.run(*options)
    assert replica.sql("SELECT t::text FROM t ORDER BY id") == db.sql("SELECT t::text FROM t ORDER BY id")


@pytest.mark.versioned
def test_a_deferrable_key_needs_one_in_the_sink(db, tmp_path, replica):
    db.sql("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL")
    replica.sql("CREATE TABLE t (id int PRIMARY KEY)")
    Capture(db, tmp_path, ["t"]).run(*replica.options, code=2).says("two rows can share it", "deferrable")


@pytest.mark.versioned
def test_null_elements_stay_null_whatever_the_sink_is_set_to(db, tmp_path, replica):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v text[]); INSERT INTO t VALUES (1, ARRAY[NULL, 'NULL'])")
    replica.sql(f"ALTER DATABASE {replica.name} SET array_nulls = off")
    Capture(db, tmp_path, ["t"]).run(*replica.options, "--create-tables")
    assert replica.value("SELECT v FROM t") == [None, "NULL"]


@pytest.mark.parametrize(
    ("damage", "phrases"),
    [
        ("DROP TABLE docs", ["has no table public.docs", "--create-tables"]),
        ("ALTER TABLE docs DROP views", ["has no column views", 'ADD COLUMN "views" integer']),
        (
            "ALTER TABLE docs DROP CONSTRAINT docs_pkey",
            ["no primary key or unique index on (id)", "CREATE UNIQUE INDEX"],
        ),
    ],
)
@pytest.mark.versioned
def test_an_unfit_table_is_refused_before_the_slot_is_made(db, capture, replica, damage, phrases):
    replica.sql(damage)
    capture.run(*replica.options, code=2).says(*phrases)
    assert db.slot("1") is None


@pytest.mark.versioned
def test_each_missing_right_is_named_with_its_fix(db, capture, replica):
    role = f"writer_{replica.name}"
    db.sql(rows(1))
    replica.sql(f"CREATE ROLE {role} LOGIN; DROP TRIGGER journal ON docs")
    options = ["--sink", replica.server.dsn(replica.name, f"{role}:secret")]
    grant = f'GRANT SELECT, INSERT, UPDATE, DELETE ON "public"."docs" TO "{role}"'
    for fix in (f'CREATE SCHEMA detoast AUTHORIZATION "{role}"', grant):
        run = capture.run(*options, code=2)
        run.says(fix)
        assert "secret" not in run.err
        replica.sql(fix)
    with capture.start(*options) as running:
        running.wait_until(replica.docs, "the row")
        replica.sql(f"REVOKE UPDATE ON docs FROM {role}")
        db.sql(TOUCH)
        running.wait(2).says(grant)


@pytest.mark.parametrize(
    "obstacle",
    [
        "ALTER TABLE docs ADD CONSTRAINT obstacle CHECK (views = 0)",
        """CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no: %', NEW.body; END $$;
           CREATE TRIGGER obstacle BEFORE UPDATE ON docs FOR EACH ROW EXECUTE FUNCTION refuse()""",
    ],
    ids=["constraint", "trigger"],
)
@pytest.mark.versioned
def test_a_refused_change_stops_the_run_without_its_values_and_is_not_lost(db, capture, replica, obstacle):
    db.sql("INSERT INTO docs (id, body) VALUES (1, big('private'))")
    capture.run(*replica.options)
    replica.sql(obstacle)
    db.sql(TOUCH)
    run = capture.run(*replica.options, code=1)
    run.says("public.docs in the sink refuses", "Nothing is lost")
    assert "private" not in run.err
    replica.sql("ALTER TABLE docs DROP CONSTRAINT IF EXISTS obstacle; DROP TRIGGER IF EXISTS obstacle ON docs")
    capture.run(*replica.options)
    assert replica.docs() == db.docs()


@pytest.mark.versioned
def test_odd_names_and_keys(db, tmp_path, replica):
    table = '"s\'; --"."T=""x"'
    for side in (db, replica):
        side.sql("CREATE EXTENSION citext")
    db.sql(
        f'CREATE SCHEMA "s\'; --"; CREATE TABLE {table} ("i d" citext, kept int, "$1" text, PRIMARY KEY (kept, "i d"))'
    )
    capture = Capture(db, tmp_path, [table])
    options = [*replica.options, "--create-tables", "--map", f'{table}="Other"."a.b"']
    capture.run(*options)
    db.sql(
        f"INSERT INTO {table} VALUES ('it''s', 1, big('a')), ('b', 1, NULL)", f'UPDATE {table} SET "i d" = upper("i d")'
    )
    db.sql(f'UPDATE {table} SET "$1" = "$1"', f"DELETE FROM {table} WHERE \"i d\" = 'b'")
    capture.run(*options)
    assert replica.sql('SELECT * FROM "Other"."a.b"') == db.sql(f"SELECT * FROM {table}")


@pytest.mark.versioned
def test_a_table_added_later_is_not_followed_by_older_changes(db, capture, replica):
    db.sql(
        rows(2),
        "CREATE PUBLICATION detoast FOR ALL TABLES",
        "SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')",
    )
    db.sql(
        "UPDATE docs SET id = 3 WHERE id = 1",
        "INSERT INTO docs (id, body) VALUES (1, big('new'))",
        TOUCH,
        "DELETE FROM docs WHERE id = 2",
    )
    capture.run(*replica.options, "--no-lookup")
    assert replica.docs() == db.docs() and replica.wrong() == []


def test_wrong_uses_are_refused(db, capture, replica):
    capture.run("--sink", db.dsn, code=2).says("the source's own database")
    capture.run(*replica.options, "--map", "nowhere=docs", code=2).says("nowhere", "not captured")
    capture.run(*replica.options, "--map", "docs", code=2).says("SOURCE_TABLE=SINK_TABLE")
    capture.run(*replica.options, "--schemas", code=2).says("--schemas needs")
    capture.run("--create-tables", code=2).says("needs a Postgres, MySQL, SQLite or Iceberg sink")
    capture.run("--standby", code=2).says("with which another process can take over")
    capture.run("--sink", "oracle://app:secret@db/shop", code=2).says("unknown kind")
    for more in ([], ["--standby"]):
        run = capture.run("--sink", f"postgresql://app:secret@127.0.0.1:{free_port()}/shop", *more, code=1)
        run.says("the sink: cannot connect")
        assert "secret" not in run.err
    db.sql("CREATE TABLE keyless (n int)")
    capture.run(*replica.options, "--table", "keyless", code=2).says("has no key", "--exclude-table")
    capture.run(
        "--sink",
        db.dsn,
        "--map",
        "docs=copy",
        "--create-tables",
        "--table",
        "*",
        "--exclude-table",
        "key*",
        "--exclude-table",
        "copy",
    )
