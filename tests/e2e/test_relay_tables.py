"""`relay --sink` applies Debezium's topics to a database."""

import json
import shutil

import pytest
from harness.copies import check_copy
from harness.debezium import Connector
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import Message
from harness.mapping import GARBLED, LEFT_OUT, mapping_scripts
from harness.postgres import Capture
from harness.program import MARKER, detoast, parse_lines
from harness.proxy import Proxy

WITH_SCHEMAS = {"key.converter.schemas.enable": True, "value.converter.schemas.enable": True}
# Of which Debezium's events lack a part: months, a time's zone, leading zeros, an array's bounds, a NULL enum.
LOSSY = {"c_enum_array", "c_interval", "c_timetz", "c_timetz_array", "c_varbit", "c_varbit_1", "c_int_array"}


def change(op, key, row=None, lsn=0, partition=0):
    source = {"connector": "postgresql", "name": "shop", "schema": "public", "table": "docs", "lsn": lsn, "ts_ms": lsn}
    value = {"before": None, "after": row and {"id": key, **row}, "source": source, "op": op}
    return Message(json.dumps({"id": key}).encode(), json.dumps(value).encode(), partition=partition)


def doc(views, witness=None, body=None):
    return {"views": views, "witness": witness, "body": body}


def tombstone(key):
    return Message(json.dumps({"id": key}).encode())


@pytest.mark.sinks(is_table=True)
@pytest.mark.slow
def test_a_random_history_arrives_once_through_kills_and_a_lost_state(db, connect, relay, target):
    db.sql(rows(30))
    with Connector(connect, db, relay.group, WITH_SCHEMAS) as connector:
        with RandomHistory(db, 0.01) as history:
            for turn in range(4):
                goal = target.progress() + history.rng.randrange(50, 400)
                with relay.start(*target.options) as running:
                    running.wait_until(lambda goal=goal: target.progress() > goal, "more changes")
                    running.kill()
                if turn == 1:
                    shutil.rmtree(relay.folder / "a")
        connector.catch_up()
    assert relay.run(*target.options).summary[2:] == (0, 0)
    assert target.docs() == db.docs() and target.wrong() == []
    assert sorted(version for version in target.versions() if version) == sorted(history.versions)
    detoast("verify", "--source", db.dsn, *target.options, "--lag", "10ms")
    removed = detoast("teardown", "--state", relay.folder / "a", *target.options, "--yes").text
    assert "removed this pipeline's rows" in removed and target.positions(db, "") == []


@pytest.mark.parametrize("types_from", ["schemas", "avro", "sink", "source", "other modes"])
def test_every_type_arrives_as_the_source_has_it(db, connect, registry, relay, replica, types_from):
    before, later = mapping_scripts(db, is_finite=True)
    # As a text, Debezium writes the end of a day as its start.
    db.psql(before.replace("24:00", "23:00") if types_from == "other modes" else before)
    replica.psql(before.partition("-- Row base")[0])
    settings = {
        "table.include.list": "public.kinds,public.marks",
        "column.exclude.list": ",".join(f"public.kinds.{name}" for name in LEFT_OUT | GARBLED | LOSSY),
    }
    settings |= {
        "schemas": WITH_SCHEMAS,
        "avro": registry.converter(),
        "other modes": {
            "decimal.handling.mode": "string",
            "binary.handling.mode": "hex",
            "hstore.handling.mode": "map",
            "time.precision.mode": "isostring",
        }
        | WITH_SCHEMAS,
    }.get(types_from, {})
    relay.inputs = [f"{relay.group}.public.kinds"]
    with Connector(connect, db, relay.group, settings) as connector:
        db.psql(later + "; DELETE FROM kinds WHERE id = 108")
        connector.catch_up()
        options = [*replica.options, *(connector.save(relay.folder) if types_from != "schemas" else [])]
    options += {"avro": registry.options, "source": ["--source", db.dsn]}.get(types_from, [])
    if types_from == "sink":
        relay.run(*options, code=1).says("c_timestamp of public.kinds", "milliseconds or microseconds", "--source")
        relay.run(*options, "--on-miss", "dead-letter", "--dead-letter", relay.folder / "letters")
        db.sql("DELETE FROM kinds WHERE id % 100 = 6")
    relay.run(*options)
    different = []
    for name in [column.name for column in db.connection.execute("SELECT * FROM kinds LIMIT 0").description]:
        # Debezium drops the zeros at the end of a decimal that has no fixed scale.
        shown = (
            f"trim_scale({name})"
            if name in ("c_numeric", "c_numeric_2")
            else f"{name}[1]::float"
            if name == "c_numeric_array"
            else name
        )
        query = f"SELECT id, format('%s', {shown}) AS v FROM kinds ORDER BY id"
        if name not in LEFT_OUT | GARBLED | LOSSY and replica.sql(query) != db.sql(query):
            different.append(
                (name, [(a, b) for a, b in zip(replica.sql(query), db.sql(query), strict=True) if a != b][:2])
            )
    assert different == []


@pytest.mark.sinks(is_table=True)
def test_tables_are_created_and_changed_by_the_events_schemas(db, connect, relay, target):
    db.sql(
        "CREATE TABLE t (name text, day date, n smallint, price numeric(6,2), at timestamp, body text DEFAULT 'none',"
        " PRIMARY KEY (name, day))"
    )
    db.sql(
        "INSERT INTO t SELECT 'k' || n, '2024-01-02', n, n / 4.0, '2024-01-02 03:04:05', big(n::text)"
        " FROM generate_series(1, 9) n"
    )
    relay.inputs = [f"^{relay.group}\\.public\\.t$"]
    with Connector(connect, db, relay.group, WITH_SCHEMAS) as connector:
        db.sql("DELETE FROM t WHERE n = 1", "UPDATE t SET name = 'moved' WHERE n = 2")
        db.sql("ALTER TABLE t ADD note text, ALTER n TYPE bigint", "UPDATE t SET note = 'x', n = 5e9 + n WHERE n > 5")
        connector.catch_up()
    relay.run(*target.options, "--schema-changes", "stop", code=2).says("has no table", "--create-tables")
    assert "replace.null.with.default=false" in relay.run(*target.options, "--schema-changes", "add").err
    check_copy(db, target, "t")


def test_protobuf_tells_null_from_empty_or_stops(db, tmp_path, registry, relay, replica):
    for side in (db, replica):
        side.sql("CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL, note text, price numeric(6,2), tags text[])")
    db.sql("INSERT INTO t VALUES (0, '', '', 1.5, '{a}'), (1, 'b', NULL, NULL, NULL), (2, 'c', 'd', 0, '{e}')")
    capture, relay.inputs = Capture(db, tmp_path / "capture", ["t"]), [f"{relay.group}.public.t"]
    options = [
        "--sink",
        f"kafka://{relay.brokers}",
        "--topic-prefix",
        relay.group,
        "--format",
        "protobuf",
        *registry.options,
    ]
    capture.run(*options)
    db.sql("DELETE FROM t WHERE id = 2")
    capture.run(*options)
    relay.run(*replica.options, *registry.options)
    check_copy(db, replica, "t")
    db.sql("UPDATE t SET tags = '{}' WHERE id = 0")
    capture.run(*options)
    relay.run(*replica.options, *registry.options, code=1).says("tags of public.t", "NULL, or zero or empty")


def test_flattened_rows_and_their_tombstones(db, connect, relay, replica):
    db.sql(rows(4))
    flat = {
        "transforms": "flat",
        "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState",
        "transforms.flat.delete.tombstone.handling.mode": "tombstone",
    }
    with Connector(connect, db, relay.group, flat) as connector:
        db.sql(TOUCH, "DELETE FROM docs WHERE id = 2")
        connector.catch_up()
    relay.run(*replica.options)
    assert replica.docs() == db.docs()


def test_older_events_have_a_column_that_the_source_has_dropped(db, broker, relay, replica):
    broker.create(relay.topic, 2)
    options = [*replica.options, "--source", db.dsn, "--schema-changes", "all"]
    db.sql("ALTER TABLE docs ADD extra int")
    relay.send(change("c", 1, doc(1) | {"extra": 1}, 10))
    relay.run(*options)
    db.sql("ALTER TABLE docs DROP extra")
    relay.send(change("u", 1, doc(2), 30))
    assert 'DROP COLUMN "extra"' in relay.run(*options).err
    relay.send(change("c", 2, doc(3) | {"extra": 2}, 20, 1), change("c", 3, doc(4) | {"brief": "x"}, 40, 1))
    assert relay.run(*options).err.count("which the source and the sink lack, so it is left out") == 2
    assert replica.sql("SELECT * FROM docs ORDER BY id") == [{"id": n, **doc(n + 1)} for n in (1, 2, 3)]

    db.sql("ALTER TABLE docs ADD new_name int")
    relay.send(change("u", 1, doc(5) | {"old_name": 7}, 50))
    relay.run(*options, code=2).says("may have been renamed to new_name", "Add old_name to the sink")
    replica.sql("ALTER TABLE docs ADD old_name int")
    relay.run(*options)
    assert replica.sql("SELECT views, old_name FROM docs WHERE id = 1") == [{"views": 5, "old_name": 7}]


def test_changes_that_come_again_leave_the_newest_values(broker, relay, replica):
    broker.create(relay.topic)
    a, b = "a" * 3000, "b" * 3000
    sent = [
        change("c", 1, doc(1, a, a), 10),
        change("u", 1, doc(2, b, MARKER), 20),
        change("u", 1, doc(3, MARKER, b), 30),
        change("c", 2, doc(1, a, a), 40),
        change("u", 2, doc(2, MARKER, MARKER), 50),
        change("d", 2, None, 60),
        tombstone(2),
    ]
    relay.send(*sent)
    relay.run(*replica.options)
    relay.send(*sent[:3], *sent[4:])
    relay.run(*replica.options)
    assert replica.docs() == [{"id": 1, **doc(3, b, b)}]
    # Compaction leaves only the tombstone of a delete.
    relay.send(tombstone(1))
    relay.run(*replica.options)
    assert replica.docs() == []


def test_a_sink_that_went_back_gets_the_records_again_and_lost_ones_are_a_gap(broker, relay, replica):
    broker.create(relay.topic)
    relay.send(change("c", 1, doc(1, body="a" * 3000), 10), change("u", 1, doc(2, body=MARKER), 20))
    relay.run(*replica.options)
    replica.sql("DELETE FROM docs; DELETE FROM detoast.progress")
    assert relay.run(*replica.options).summary == (2, 1, 0, 0)
    assert replica.docs() == [{"id": 1, **doc(2, body="a" * 3000)}]
    broker.delete(relay.topic)
    broker.create(relay.topic)
    relay.send(change("u", 1, doc(3, body=MARKER), 30))
    relay.run(*replica.options, code=1).says("a gap", "--accept-gap")
    relay.run(*replica.options, "--accept-gap")
    assert replica.docs() == [{"id": 1, **doc(3, body="a" * 3000)}]


def test_what_cannot_be_applied_stops_the_run_or_is_set_aside(broker, relay, replica):
    broker.create(relay.topic, 2)
    truncate = change("t", 0, lsn=30)
    truncate.key = None
    bad = [
        change("c", 1, doc("private"), 10),
        change("u", 2, doc(1, body=MARKER), 20),
        truncate,
        Message(b"\xff", b"{"),
    ]
    relay.send(*bad, change("c", 3, doc(1), 40))
    run = relay.run(*replica.options, code=1)
    run.says("offset 0", "views of public.docs")
    assert "private" not in run.err
    letters = relay.folder / "letters"
    relay.run(*replica.options, "--on-miss", "dead-letter", "--dead-letter", letters)
    lines = parse_lines(letters.read_bytes())
    assert [line["payload"].encode() for line in lines] == [m.value for m in bad] and lines[3]["key_base64"] == "/w=="
    assert "truncate" in lines[2]["headers"][-1] and [row["id"] for row in replica.docs()] == [3]


@pytest.mark.sinks(is_table=True)
@pytest.mark.iceberg
def test_a_truncate_in_the_only_partition_empties_the_table(db, broker, relay, target):
    broker.create(relay.topic)
    truncate = change("t", 0, lsn=20)
    truncate.key = None
    relay.send(change("c", 1, doc(1), 10), truncate, change("c", 2, doc(2), 30))
    relay.run(*target.options, "--source", db.dsn)
    assert [row["id"] for row in target.docs()] == [2]


def test_a_second_relay_waits_for_the_first_and_new_topics_are_found(broker, relay, replica):
    relay.inputs = [f"^{relay.group}"]
    with relay.start(*replica.options) as first:
        first.wait_for_log("no topic matches")
        broker.create(relay.topic)
        relay.send(change("c", 1, doc(1), 10))
        first.wait_until(replica.docs, "the row")
        with relay.start(*replica.options, instance="b") as second:
            second.wait_for_log("waiting for it to end")
            first.kill()
            relay.send(change("u", 1, doc(2), 20))
            second.wait_until(lambda: replica.versions() == [1, 2], "the update")
            detoast("state", "forget", "--state", relay.folder / "b")
            second.wait_for_log("forgetting")
            assert "relay into a table sink" in detoast("status", "--state", relay.folder / "b").text


def test_its_own_session_that_the_network_has_lost_is_ended(broker, relay, replica):
    broker.create(relay.topic)
    relay.send(change("c", 1, doc(1), 10))
    with Proxy(replica.server.port) as proxy:
        with relay.start("--sink", replica.dsn_at(proxy.port), "--server-timeout", "2s") as running:
            running.wait_until(replica.docs, "the row")
            proxy.lose_connections()
            relay.send(change("u", 1, doc(2), 20))
            running.wait_until(lambda: replica.versions() == [1, 2], "the update")
            assert "another process" not in running.log.read_text()


def test_wrong_uses_are_refused(broker, relay, replica):
    broker.create(relay.topic)
    relay.run("--create-tables", code=2).says("--create-tables needs --sink")
    relay.run("--sink", "kafka://x", code=2).says("not the URL of a table sink")
    assert "--suffix has no effect" in relay.run(*replica.options, "--suffix", ".x").err
    detoast("check", "--brokers", broker.address, "--topic", relay.topic, "--state", relay.folder / "a")
    relay.send(change("c", 1, doc(1) | {"note": 5}, 10))
    relay.run(*replica.options, code=2).says("no column note", "do not say its type")
