"""What `capture` needs of the source, and what it says when that is missing."""

import pytest
from harness.events import after
from harness.ports import free_port
from harness.postgres import Capture, Database, Server

pytestmark = pytest.mark.versioned

ROW = "INSERT INTO docs (id, body) VALUES (1, big('a'))"
TOUCH = "UPDATE docs SET views = views + 1"


@pytest.fixture
def role(db, capture):
    """Makes `capture` connect as a role that has REPLICATION and nothing else."""
    name = f"reader_{db.name}"
    db.sql(f"CREATE ROLE {name} LOGIN REPLICATION")
    capture.dsn = db.server.dsn(db.name, f"{name}:secret")
    return name


def made_nothing(db):
    return db.value("SELECT (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM pg_replication_slots)") == 0


def fills(db, capture):
    capture.run()
    db.sql(TOUCH)
    return capture.run().summary == (1, 1, 0, 0)


def test_the_owner_of_the_tables_needs_no_superuser(db, capture, role):
    db.sql(ROW, f"ALTER TABLE docs OWNER TO {role}; GRANT CREATE ON DATABASE {db.name} TO {role}")
    assert fills(db, capture)
    assert not any(b"secret" in file.read_bytes() for file in capture.state.rglob("*") if file.is_file())


def test_each_missing_right_is_named_with_its_fix(db, capture, role):
    db.sql(ROW, f"ALTER ROLE {role} NOREPLICATION; ALTER TABLE docs ENABLE ROW LEVEL SECURITY")
    for fix in (
        f'ALTER ROLE "{role}" REPLICATION',
        'CREATE PUBLICATION "detoast" FOR TABLE ONLY "public"."docs"',
        f'GRANT SELECT ON "public"."docs" TO "{role}"',
        f'ALTER ROLE "{role}" BYPASSRLS',
    ):
        run = capture.run(code=2)
        run.says(fix)
        assert "secret" not in run.err and db.slot("1") is None
        db.sql(fix)
    assert fills(db, capture)


def test_snapshots_and_lookups_honour_the_row_filter_and_the_column_list(db, capture, role):
    publication = "CREATE PUBLICATION detoast FOR TABLE docs (id, views, body) WHERE (id < 10)"
    if db.version < 15:
        with pytest.raises(Exception, match="syntax error"):
            db.sql(publication)
        return
    db.sql(publication, f"GRANT SELECT (id, views, body) ON docs TO {role}")
    db.sql("INSERT INTO docs (id, body) VALUES (1, big('a')), (11, big('b'))")
    assert [after(line) for line in capture.run().records] == db.sql("SELECT id, views, body FROM docs WHERE id = 1")
    db.sql("UPDATE docs SET id = 2 WHERE id = 11")
    run = capture.run()
    assert [after(line) for line in run.records] == db.sql("SELECT id, views, body FROM docs WHERE id = 2")
    assert run.summary == (1, 0, 1, 0)


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("SELECT", "does not exist"),
        ("CREATE VIEW t AS SELECT 1", "not a table"),
        ("CREATE UNLOGGED TABLE t (id int PRIMARY KEY)", "SET LOGGED"),
        ("CREATE TABLE t (id int)", "no replica identity"),
        ("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)", "not deferrable"),
        ("CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING", "IDENTITY DEFAULT"),
        (
            """CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF t DEFAULT;
               ALTER TABLE t REPLICA IDENTITY FULL""",
            "public.leaf has no replica identity",
        ),
    ],
)
def test_a_table_that_cannot_be_captured_is_refused_before_anything_is_made(db, tmp_path, setup, cause):
    db.sql(setup)
    Capture(db, tmp_path, ["docs", "t"]).run(code=2).says(cause)
    assert made_nothing(db)


def test_inheritance_children_are_neither_published_nor_read(db, capture):
    db.sql("CREATE TABLE child () INHERITS (docs); INSERT INTO child (id) VALUES (7)", ROW)
    assert [line["key"] for line in capture.run().records] == [{"id": 1}]
    db.sql("UPDATE child SET views = 1")


def test_someone_elses_publication_is_checked_but_never_altered(db, capture):
    db.sql("CREATE PUBLICATION theirs WITH (publish = 'insert')")
    capture.run("--publication", "theirs", code=2).says("SET (publish")
    db.sql("ALTER PUBLICATION theirs SET (publish = 'insert, update, delete')")
    capture.run("--publication", "theirs", code=2).says('ALTER PUBLICATION "theirs" ADD TABLE')
    assert db.value("SELECT count(*) FROM pg_publication_rel") == 0


def test_odd_names_stay_text(db, tmp_path):
    table = '"s\'; --"."T.""x"'
    db.sql(f'CREATE SCHEMA "s\'; --"; CREATE TABLE {table} ("i d" int PRIMARY KEY, n int, "mask" text)')
    db.sql(f"INSERT INTO {table} VALUES (1, 0, big('a'))")
    capture = Capture(db, tmp_path, [table])
    options = ["--publication", "p'\", x", "--snapshot", "never"]
    capture.run(*options)
    db.sql(f"UPDATE {table} SET n = 1")
    [line] = capture.run(*options).records
    assert (line["topic"], after(line)) == ("detoast.s___--.T._x", db.sql(f"SELECT * FROM {table}")[0])


def test_a_slot_in_use_or_of_another_kind_is_refused(db, capture, tmp_path):
    other = Capture(db, tmp_path / "other")
    with capture.start() as running:
        running.wait_for_log("following")
        other.run(code=1).says("in use", "--slot")
    db.sql("SELECT pg_create_logical_replication_slot('raw', 'test_decoding')")
    Capture(db, tmp_path / "third").run("--slot", "raw", code=2).says("not for pgoutput")


def test_a_slot_older_than_its_publication(db, capture):
    db.sql("SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')", ROW)
    capture.run("--snapshot", "never", code=1).says("older than the publication", "--accept-gap")
    assert fills(db, capture)


def test_a_state_folder_serves_one_slot_and_one_database(db, capture):
    capture.run()
    capture.run("--slot", "other", code=2).says("another pipeline", "slot detoast")
    with Database(db.server) as other:
        db.sql("SELECT pg_drop_replication_slot('detoast')")
        Capture(other, capture.folder).run(code=2).says("another pipeline", db.name)


def test_a_wrong_wal_level_is_named(tmp_path):
    with Server("wal_level=replica") as server, Database(server) as db:
        Capture(db, tmp_path).run(code=2).says("wal_level = replica", "ALTER SYSTEM SET wal_level = logical")
        assert made_nothing(db)


def test_an_unreachable_source_fails_at_once(capture):
    capture.dsn = f"postgresql://app:secret@127.0.0.1:{free_port()}/shop"
    run = capture.run(code=1)
    run.says("cannot connect")
    assert "secret" not in run.err


def test_patterns_are_resolved_at_each_start_and_only_new_tables_are_read(db, tmp_path):
    db.sql(ROW, 'CREATE SCHEMA "Shop"; CREATE TABLE "Shop".orders (id int PRIMARY KEY) PARTITION BY LIST (id)')
    db.sql('CREATE TABLE "Shop".orders_rest PARTITION OF "Shop".orders DEFAULT; INSERT INTO "Shop".orders VALUES (1)')
    db.sql("CREATE TABLE keyless (n int); CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY); CREATE VIEW v AS SELECT")
    capture = Capture(db, tmp_path, ["public.*", '"Shop".ord*'])

    def tables(*more):
        return [(line["value"]["source"]["table"], line["value"]["op"]) for line in capture.run(*more).records]

    assert tables() == [("docs", "r"), ("orders", "r")]
    assert capture.run().err.count("is left out") == 2
    db.sql("CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)", TOUCH)
    assert tables() == [("later", "r"), ("docs", "u")]
    db.sql("INSERT INTO later VALUES (2)", TOUCH)
    assert tables("--exclude-table", "d*s") == [("later", "c")]
    capture.run("--table", "nowhere.*", code=2).says("matches no table")
    capture.run("--exclude-table", "*.*", code=2).says("every table is left out")


def test_a_table_that_is_no_longer_captured_is_warned_of(db, capture):
    db.sql("CREATE TABLE other (id int PRIMARY KEY)")
    assert "no longer captured" not in capture.run("--table", "other").err
    assert '"public"."other" is no longer captured' in capture.run().err
