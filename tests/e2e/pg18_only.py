"""What needs Postgres 18 or pgvector. Only `./dev test pg18` collects this file."""

import json

import pytest
from harness.debezium import Connector
from harness.events import after, flags
from harness.postgres import Capture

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
    db.sql("CREATE EXTENSION vector; CREATE TABLE t (id int PRIMARY KEY, v vector(2), h halfvec(2))")
    db.sql("INSERT INTO t VALUES (1, '[0.1,2e7]', '[0.5,3]')")
    [ours] = Capture(db, tmp_path, ["t"]).run("--schemas", "--topic-prefix", topics.prefix).records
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
