"""Postgres, Debezium, Kafka and Debezium's JDBC sink, into each kind of sink database."""

import json

import pytest
from harness.debezium import Connector, jdbc_sink
from harness.program import MARKER
from harness.sinks import DIGITS, PostgresSink

COLUMNS = {"body": "big({})", "raw": "big({})::bytea", "pairs": "hstore('k', big({}))"}
# With the default marker, the sink stops at these on Postgres. On MariaDB it stops at any array.
JSON = {"details": "jsonb_build_object('k', big({}))"}
ARRAYS = {
    "words": "ARRAY[big({})]",
    "numbers": "(SELECT array_agg(hashtext({} || i)) FROM generate_series(1, 2000) i)",
    "ids": "(SELECT array_agg(md5({} || i)::uuid) FROM generate_series(1, 500) i)",
}


def comparable(value):
    return json.loads(value) if isinstance(value, str) and value.startswith("{") else value


@pytest.mark.parametrize("marker", [MARKER, DIGITS])
def test_a_destroyed_sink_is_audited_repaired_and_then_kept_whole(db, sink, connect, marker):
    is_postgres = isinstance(sink, PostgresSink)
    columns = COLUMNS | (ARRAYS if is_postgres else {}) | (JSON if marker == DIGITS or not is_postgres else {})

    def values(tag):
        return ", ".join(f"{value.format(tag)} AS {name}" for name, value in columns.items())

    db.sql(
        "CREATE EXTENSION hstore",
        f"CREATE TABLE items AS SELECT n AS id, 0 AS views, {values('n::text')} FROM generate_series(1, 30) n",
        "ALTER TABLE items ADD PRIMARY KEY (id)",
    )
    prefix, chosen = sink.name + marker[-2:] + str(sink.server.port), ["--table", "items", "--marker", marker]
    schemas = {f"{side}.converter.schemas.enable": "true" for side in ("key", "value")}

    def arrive(wait_for):
        wanted = [tuple(row.values()) for row in db.sql("SELECT id, views FROM items ORDER BY id")]
        wait_for("SELECT id, views FROM items ORDER BY id", wanted)

    def is_equal():
        names = ", ".join(columns)
        ours = db.sql(
            f"SELECT {names} FROM (SELECT id, {names.replace('pairs', 'pairs::json pairs')} FROM items) t ORDER BY id"
        )
        theirs = sink.sql(f"SELECT {names} FROM items ORDER BY id")
        return [list(row.values()) for row in ours] == [list(map(comparable, row)) for row in theirs]

    with Connector(connect, db, prefix, schemas | {"unavailable.value.placeholder": marker}) as connector:
        connector.catch_up()
        with jdbc_sink(connect, f"{prefix}.public.items", sink) as wait_for:
            arrive(wait_for)
            assert is_equal() and not sink.damage(*chosen, code=0)

            db.sql("UPDATE items SET views = 1 WHERE id % 3 = 0")
            arrive(wait_for)
            assert not is_equal()
            found = sink.damage(*chosen, "--samples", "30")
            assert set(found) == {f"items.{name}" for name in columns}
            assert all(entry["sample_keys"] == [{"id": str(n)} for n in range(3, 31, 3)] for entry in found.values())
            sink.audit(*chosen, "--repair", "--source", db.dsn)
            assert is_equal()

            sink.guard("install", *chosen)
            db.sql(
                f"UPDATE items SET ({', '.join(columns)}) = (SELECT {values('(-id)::text')}) WHERE id < 10",
                "UPDATE items SET body = NULL WHERE id = 20",
                "DELETE FROM items WHERE id = 21",
                "UPDATE items SET views = views + 1",
            )
            arrive(wait_for)
            assert is_equal() and not sink.damage(*chosen, code=0)
