"""What needs Postgres 18 or pgvector. Only `./dev test pg18` collects this file."""

import json

import pytest
from harness.cases import CASES, check_case
from harness.debezium import Connector
from harness.events import after, flags
from harness.postgres import Capture
from harness.program import detoast

pytestmark = pytest.mark.versioned

TOUCH = "UPDATE t SET views = views + 1"
NUMBERS = "ARRAY(SELECT n / 8.0 FROM generate_series(1, 1536) n)"


@pytest.mark.parametrize("type_", ["vector", "halfvec", "sparsevec"])
def test_a_withheld_vector_is_filled(db, tmp_path, replica, type_):
    for side in (db, replica):
        side.sql("CREATE EXTENSION vector")
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, views int, v {type_}(1536)); INSERT INTO t VALUES (1, 0, {NUMBERS})")
    lines, table = Capture(db, tmp_path / "lines", ["t"]), Capture(db, tmp_path / "table", ["t"])
    to_table = [*replica.options, "--create-tables", "--slot", "second", "--no-lookup"]
    lines.run()
    table.run(*to_table)
    replica.sql("DELETE FROM t")
    db.sql(TOUCH, "UPDATE t SET id = 2")
    run = lines.run("--no-lookup", "--schemas")
    text = db.value("SELECT v::text FROM t")
    assert run.summary == (2, 2, 0, 0)
    assert run.records[-1]["value"]["payload"]["after"]["v"] == (text if type_ == "sparsevec" else json.loads(text))
    table.run(*to_table)
    assert replica.sql("SELECT id, v::text FROM t") == [{"id": 2, "v": text}]


def test_vectors_have_debeziums_schemas(db, tmp_path, connect, topics):
    db.sql("CREATE EXTENSION vector; CREATE TABLE t (id int PRIMARY KEY, v vector(2), h halfvec(2), s sparsevec(9))")
    db.sql("INSERT INTO t VALUES (1, '[0.1,2e7]', '[0.5,3]', '{2:1.5,7:3}/9')")
    [ours] = (
        Capture(db, tmp_path, ["t"]).run("--schemas", "--extension-structs", "--topic-prefix", topics.prefix).records
    )
    with Connector(connect, db, topics.prefix, {"value.converter.schemas.enable": True}) as connector:
        connector.catch_up()
    [theirs] = (json.loads(m.value) for m in topics.server.read(ours["topic"]))
    assert ours["value"]["schema"] == theirs["schema"]
    assert ours["value"]["payload"]["after"] == theirs["payload"]["after"]


def test_a_published_generated_column_is_filled_until_its_expression_changes(db, tmp_path):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, views int, a text, g text GENERATED ALWAYS AS (upper(a)) STORED)")
    db.sql("CREATE PUBLICATION detoast FOR TABLE t WITH (publish_generated_columns = stored)")
    db.sql("INSERT INTO t VALUES (1, 0, big('a'))")
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    db.sql(TOUCH)
    assert [after(line) for line in capture.run("--no-lookup").records] == db.sql("SELECT * FROM t")
    db.sql("ALTER TABLE t ALTER g SET EXPRESSION AS (reverse(a))", TOUCH)
    [line] = capture.run().records
    assert (flags(line), [after(line)]) == ({"looked-up": "g"}, db.sql("SELECT * FROM t"))


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("-pg18")])
def test_case(server, tmp_path, name):
    assert check_case(server, tmp_path, name) == ("refused" if name.startswith("generated") else "equal")


STORED = "g int GENERATED ALWAYS AS (id * 2) STORED"
FULL = "ALTER TABLE t REPLICA IDENTITY FULL"
REFUSING = {
    "stored": f"CREATE TABLE t (id int PRIMARY KEY, views int, {STORED}); {FULL}",
    "virtual": f"CREATE TABLE t (id int PRIMARY KEY, views int, g int GENERATED ALWAYS AS (id * 2)); {FULL}",
    "key": f"CREATE TABLE t (id int, views int, {STORED} PRIMARY KEY)",
    "index": f"""CREATE TABLE t (id int PRIMARY KEY, views int, {STORED} NOT NULL); CREATE UNIQUE INDEX i ON t (id, g);
                 ALTER TABLE t REPLICA IDENTITY USING INDEX i""",
    "partition": f"""CREATE TABLE t (id int PRIMARY KEY, views int, {STORED}) PARTITION BY LIST (id);
                     CREATE TABLE one PARTITION OF t FOR VALUES IN (2); CREATE TABLE rest PARTITION OF t DEFAULT;
                     ALTER TABLE rest REPLICA IDENTITY FULL""",
}


def make_table(db, kind):
    db.sql(REFUSING[kind], "INSERT INTO t (id, views) VALUES (1, 0)")


@pytest.mark.parametrize("kind", REFUSING)
def test_a_table_whose_identity_holds_a_generated_column_is_never_published(db, tmp_path, kind):
    make_table(db, kind)
    Capture(db, tmp_path, ["docs", "t"]).run(code=2).says("generated column g", "UPDATEs and DELETEs fail")
    Capture(db, tmp_path, ["t*"]).run(code=2).says("every table is left out", "generated column g")
    assert db.sql("SELECT 1 FROM pg_publication UNION ALL SELECT 1 FROM pg_replication_slots") == []
    assert "public.t is left out" in Capture(db, tmp_path, ["*.*"]).run().err
    Capture(db, tmp_path, ["docs", "t"]).run(code=2).says("generated column g")
    assert "generated column g" in detoast("check", "--source", db.dsn, "--table", "t", code=1).text
    db.sql(TOUCH, "CREATE PUBLICATION proof FOR TABLE t")
    with pytest.raises(Exception, match="cannot update"):
        db.sql(TOUCH)


def test_a_publication_that_carries_stored_columns_takes_only_those(db, tmp_path):
    make_table(db, "stored")
    db.sql("CREATE TABLE v (id int, g int GENERATED ALWAYS AS (id)); ALTER TABLE v REPLICA IDENTITY FULL")
    Capture(db, tmp_path).run()
    db.sql("ALTER PUBLICATION detoast SET (publish_generated_columns = stored)")
    run = Capture(db, tmp_path, ["*.*"]).run()
    assert [after(line) for line in run.records] == db.sql("SELECT * FROM t") and "public.v is left out" in run.err
    db.sql(TOUCH, "DELETE FROM v")
    assert "refuses" not in Capture(db, tmp_path, ["*.*"]).run().err


def test_a_table_that_is_published_so_already_is_warned_of_with_a_fix_that_works(db, tmp_path):
    make_table(db, "stored")
    db.sql("CREATE PUBLICATION detoast FOR TABLE t; COMMENT ON PUBLICATION detoast IS 'Created by detoast'")
    fix = 'ALTER TABLE "public"."t" REPLICA IDENTITY DEFAULT'
    run = Capture(db, tmp_path, ["*.*"]).run()
    assert len(run.records) == 1
    for text in (run.err, detoast("check", "--source", db.dsn, code=1).text):
        assert "Postgres refuses the application's UPDATEs and DELETEs" in text and fix in text
    db.sql(fix, TOUCH)


def test_full_identity_is_not_advised_for_a_table_with_a_generated_column(db, tmp_path):
    db.sql(f"CREATE TABLE t (id int, {STORED})", f"ALTER TABLE docs ADD {STORED}")
    run = Capture(db, tmp_path, ["t"]).run(code=2)
    run.says("no replica identity", "no generated column")
    assert "FULL" not in run.err
    report = detoast("check", "--source", db.dsn, "--table", "docs").text
    assert "under REPLICA IDENTITY FULL, Postgres refuses its UPDATEs" in report
