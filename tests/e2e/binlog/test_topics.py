"""relay and enrich on the topics of Debezium's MySQL connector."""

import json
import random

import pytest
from harness.debezium import MysqlConnector
from harness.events import after, compact, flags, fold, lines
from harness.kafka import Message, Relay
from harness.program import MARKER, SAMPLES, detoast, parse_lines, wait_until
from harness.protobuf import compiled, decode, framed, register

from binlog.steps import TOUCH, copied, only_mysql

START_US = 1_800_000_000_000_001


def test_the_sample_is_filled_but_for_an_insert_and_what_follows_a_lost_update():
    output = parse_lines(detoast("enrich", SAMPLES / "mysql-noblob/input.jsonl").out)
    found = {}
    for number, line in enumerate(output, 1):
        if row := line["payload"] and json.loads(line["payload"])["payload"]["after"]:
            found[number] = "?" if "detoast.unresolved" in line["headers"] else (row["body"], row["raw"])
    assert found == {
        **dict.fromkeys([1, 2], ("body 1", "AQ==")),
        **dict.fromkeys([3, 6], ("body 2", "AQ==")),
        **dict.fromkeys([9, 16], "?"),
        **dict.fromkeys([10, 13], ("body 3", "Aw==")),
        11: ("body 4", "BA=="),
        12: (None, None),
        14: ("first", "Aw=="),
        15: ("second", "Aw=="),
    }


def change(op, key, body, pos, time_us=None, file=1, **headers):
    source = {
        "connector": "mysql",
        "name": "shop",
        "db": "shop",
        "table": "docs",
        "file": f"binlog.{file:06}",
        "pos": pos,
    }
    value = {
        "op": op,
        "after": None if op == "d" else {"id": key, "body": body},
        "source": source | {"ts_us": START_US + (pos if time_us is None else time_us)},
    }
    named = {f"__debezium.{name}": compact({"id": other}) for name, other in headers.items()}
    return {"topic": "shop.shop.docs", "key": {"id": key}, "headers": named, "value": value}


def move(old, new, pos):
    return [change("d", old, None, pos, newkey=new), change("c", new, MARKER, pos, oldkey=old)]


def filled(*records):
    """The bodies, with a ? before each that has a flag."""
    output = detoast("enrich", "--grace", "100ms", stdin=lines(*records)).records
    return [
        "?" + after(line)["body"].replace(MARKER, "") if flags(line) else after(line)["body"]
        for line in output
        if after(line)
    ]


def test_a_null_is_filled_in_and_an_insert_gets_nothing_from_a_delete_at_its_place():
    assert filled(change("c", 1, None, 1), change("u", 1, MARKER, 2)) == [None, None]
    assert filled(
        change("c", 1, "a", 1), change("d", 1, None, 2), change("c", 2, MARKER, 2), change("c", 1, MARKER, 3)
    ) == ["a", "?", "?"]


def test_key_changes_at_one_place_are_told_apart_in_any_order():
    first, second = move(1, 3, 5), move(2, 4, 5)
    assert filled(change("c", 1, "a", 1), change("c", 2, "b", 2), first[0], second[1], second[0], first[1])[2:] == [
        "b",
        "a",
    ]
    again = [*move(1, 2, 5), *move(2, 1, 5), change("u", 1, "b", 5), *move(1, 2, 5)]
    assert filled(change("c", 1, "a", 1), *again)[-1] == "?"


def test_a_marker_at_the_place_of_its_value_is_flagged():
    transaction = [change("u", 1, MARKER, 2), change("u", 1, "b", 2)]
    assert filled(change("c", 1, "a", 1), *transaction, *transaction, change("u", 1, MARKER, 3)) == [
        "a",
        "a",
        "b",
        "?b",
        "b",
        "b",
    ]


@pytest.mark.parametrize("seed", range(12))
def test_events_that_come_again_also_from_another_server_get_no_wrong_value(seed):
    """Transactions share a time and, if they are compressed, a place. After a failover all places are others."""
    rng = random.Random(seed)
    history, bodies, pos = [], {}, 0
    for time_us in range(60):
        is_compressed, pos = rng.random() < 0.3, pos + 1
        for _ in range(rng.randint(1, 4)):
            key, pos = rng.randrange(3), pos + (not is_compressed)
            op = rng.choice("uuuud") if key in bodies else "c"
            is_new = op == "c" or rng.random() < 0.4
            bodies[key] = rng.choice([f"v{len(history)}"] * 3 + [None]) if is_new else bodies[key]
            history.append(
                (
                    op,
                    key,
                    bodies[key] if is_new else MARKER,
                    pos,
                    time_us,
                    bodies.pop(key) if op == "d" else bodies[key],
                )
            )
    sent, truth, at, file = [], [], 0, 50
    while at < len(history):
        *parts, body = history[at]
        sent.append(change(*parts, file=file))
        truth += [body] * (parts[0] != "d")
        at += 1
        if rng.random() < 0.04:
            file = rng.choice([file, file, rng.randrange(100)])
            # It goes back to the start of an earlier transaction.
            at = next(i for i, event in enumerate(history) if event[4] >= parts[4] - rng.randint(1, 3))
    output = [line for line in detoast("enrich", stdin=lines(*sent)).records if after(line)]
    sure = [(after(line)["body"], body) for line, body in zip(output, truth, strict=True) if not flags(line)]
    assert all(found == body for found, body in sure) and len(sure) > 0.5 * len(truth)


def test_flattened_rows_without_their_operation_get_no_stored_value():
    def rows(**more):
        added = [{"__connector": "mysql", **{name: value[n] for name, value in more.items()}} for n in (0, 1)]
        return [
            {"topic": "t", "key": {"id": 1}, "value": {"id": 1, "body": body, **added[n]}}
            for n, body in enumerate(("a", MARKER))
        ]

    assert detoast("enrich", stdin=lines(*rows(__op="cu"))).summary == (2, 1, 0, 0)
    run = detoast("enrich", stdin=lines(*rows()))
    assert run.summary == (2, 0, 0, 1) and "add.fields" in run.err


def test_a_null_is_filled_into_protobuf(relay, registry):
    text = """syntax = "proto3";
        message Row { int32 id = 1; optional string body = 2; string __op = 3; string __connector = 4; }"""
    schema_id, row = register(registry, text, f"{relay.group}-rows"), compiled(text)[0]
    values = [
        row(id=1, **{"__op": op, "__connector": "mysql"}, **body) for op, body in (("c", {}), ("u", {"body": MARKER}))
    ]
    relay.broker.create(relay.topic)
    relay.send(*[Message(b'{"id":1}', framed(schema_id, value)) for value in values])
    assert relay.run(*registry.options).summary == (2, 1, 0, 0)
    assert decode(registry, relay.read()[1].value)["body"] is None


@only_mysql
@pytest.mark.parametrize("form", ["json", "avro"])
def test_real_debezium_with_key_changes_lookups_and_a_migration(shop, connect, broker, form, request, tmp_path, pg):
    registry = request.getfixturevalue("registry") if form == "avro" else None
    shop.set(binlog_row_image="NOBLOB")
    shop.sql("ALTER TABLE docs ADD small tinyint DEFAULT -1, ADD raw blob")
    shop.add_docs(9)
    shop.sql("UPDATE docs SET body = NULL, raw = x'ff' WHERE id > 6")
    schemas = {f"{side}.converter.schemas.enable": "true" for side in ("key", "value")}
    with MysqlConnector(
        connect, shop, f"mysql{next(broker.numbers)}", registry.converter() if registry else schemas
    ) as connector:
        relay = Relay(broker, tmp_path, connector.topic("docs"))
        options = ["--source", shop.dsn, *connector.save(tmp_path), *(registry.options if registry else [])]
        read = 0

        def relayed(*statements):
            nonlocal read
            shop.sql(*statements)
            connector.catch_up()
            relay.run(*options)
            output = [registry.line(m) if registry else m.line for m in relay.read()]
            rows = [row | {"raw": row["raw"] and b"\xff"} for row in fold(output)]
            assert rows == shop.docs()
            earlier, read = read, sum(map(bool, map(flags, output)))
            return read - earlier

        assert relayed(TOUCH, "UPDATE docs SET id = id + 100 WHERE id % 2 = 0", TOUCH) == 0
        assert relayed("DELETE FROM docs WHERE id = 1", "INSERT INTO docs (id) VALUES (1)") == 1
        assert relayed(TOUCH) == 0
        assert relayed("SET sql_mode = ''", "ALTER TABLE docs MODIFY body tinytext", TOUCH) == 9
        assert relayed(TOUCH) == 0
    assert "fail" not in detoast("check", "--brokers", broker.address, "--topic", relay.topic, *options).text
    to_tables = Relay(broker, tmp_path, relay.topic)
    to_tables.run(*options, "--sink", pg.url(), "--create-tables", instance="tables")
    assert [row | {"raw": row["raw"] and b"\xff"} for row in copied(pg, shop)] == shop.docs()
    shop.set(binlog_row_value_options="PARTIAL_JSON")
    relay.run(*options, code=2).says("PARTIAL_JSON")
    for one in (relay, to_tables):
        one.watcher.close()


def differences(ours, theirs, name=None):
    """The names of the parts that differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and list(ours) == list(theirs):
        return {found for key in ours for found in differences(ours[key], theirs[key], key)}
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple) and len(ours) == len(theirs):
        return {found for pair in zip(ours, theirs, strict=True) for found in differences(*pair, name)}
    if ours != theirs:
        print(f"{name}: ours {str(ours)[:300]}, theirs {str(theirs)[:300]}")
    return set() if ours == theirs else {name}


MODES = {
    "decimal.handling.mode": "string",
    "binary.handling.mode": "hex",
    "time.precision.mode": "connect",
    "bigint.unsigned.handling.mode": "precise",
    "column.truncate.to.2.chars": ".*body",
    "provide.transaction.metadata": "true",
}


@only_mysql
@pytest.mark.parametrize("settings", [{}, MODES], ids=["defaults", "modes"])
def test_capture_sends_what_the_connector_does(shop, connect, broker, tmp_path, settings):
    shop.sql(
        "ALTER TABLE docs ADD big bigint unsigned DEFAULT 5, ADD price decimal(9,2) NOT NULL DEFAULT 1.5,"
        " ADD raw varbinary(3) DEFAULT NULL,"
        " ADD day date DEFAULT '2020-02-03', ADD clock time(3), ADD moment datetime(6),"
        " ADD stamp timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,"
        " ADD size enum('s','m') NOT NULL DEFAULT 'm', ADD spot point",
        "CREATE TABLE keyless (n int)",
    )
    schemas = {f"{side}.converter.schemas.enable": "true" for side in ("key", "value")}
    only = {"snapshot.mode": "no_data", "topic.creation.default.partitions": 1, "skipped.operations": "none"}
    with MysqlConnector(connect, shop, f"mysql{next(broker.numbers)}", schemas | only | settings) as connector:
        options = ["capture", *connector.save(tmp_path), "--state", tmp_path / "state", "--exit-at-end"]
        detoast(*options)
        shop.add_docs(2, 9)
        shop.sql(
            "BEGIN",
            "UPDATE docs SET raw = x'00ff', clock = '01:02:03.5', moment = NOW(6), spot = POINT(1, 2)",
            "UPDATE docs SET id = 7 WHERE id = 1",
        )
        shop.sql(
            "DELETE FROM docs WHERE id = 2",
            "INSERT INTO keyless VALUES (1)",
            "UPDATE keyless SET n = 2",
            "COMMIT",
            "TRUNCATE docs",
        )
        connector.catch_up()
    ours = detoast(*options).records

    def comparable(value):
        payload = value and {name: part for name, part in value["payload"].items() if not name.startswith("ts_")}
        return value and (value["schema"], payload)

    for topic in map(connector.topic, ("docs", "keyless")):
        theirs = [(json.loads(m.key or "null"), comparable(json.loads(m.value or "null"))) for m in broker.read(topic)]
        mine = [(line["key"], comparable(line["value"])) for line in ours if line["topic"] == topic]
        is_truncated = topic.endswith("docs")
        assert differences(mine[: len(mine) - is_truncated], theirs[: len(theirs) - is_truncated]) == {"version"}
        assert differences(mine, theirs) <= {"version", "thread", "ts_us", "ts_ns", "transaction"}


@only_mysql
def test_capture_takes_over_at_the_connectors_offset(shop, connect, broker, tmp_path):
    shop.set(binlog_row_image="NOBLOB")
    shop.add_docs(2)
    with MysqlConnector(connect, shop, f"mysql{next(broker.numbers)}") as connector:
        connector.catch_up()
        options = [
            "capture",
            *connector.save(tmp_path),
            "--state",
            tmp_path / "state",
            "--exit-at-end",
            "--snapshot",
            "silent",
        ]
        connect.call("PUT", f"{connector.prefix}/stop")
        (stored,) = wait_until(lambda: connect.call("GET", f"{connector.prefix}/offsets")["offsets"], "the offset")
    shop.sql(TOUCH)
    records = detoast(*options, "--start-at", "{file}:{pos}".format(**stored["offset"])).records
    assert [after(line) for line in records if line["topic"] == connector.topic("docs")] == shop.docs()
