"""`relay` on Avro topics, with a real registry. fastavro is the reader that judges the output."""

import base64
import json
from dataclasses import replace

import pytest
from harness.avro import CONFLUENT_FRAMING, OPTIONAL_TEXT, prefix
from harness.debezium import Connector, jdbc_sink
from harness.events import after, big, compact, flags, fold, is_exact, record, witness
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import Message, message
from harness.program import MARKER, SAMPLES, parse_lines, wait_until


def relayed(relay, registry, *messages, options=()):
    """Sends the records, and returns their output as record lines, partition after partition."""
    if relay.topic not in relay.broker.topics():
        relay.broker.create(relay.topic, 2)
    known = relay.broker.ends(relay.output)
    relay.send(*messages)
    relay.run(*registry.options, *options)
    return [registry.line(m) for m in relay.read() if m.offset >= known.get(m.partition, 0)]


def bodies(lines):
    return [after(line)["body"] for line in lines]


def test_every_marker_of_the_sample_is_filled_and_nothing_else_changes(relay, registry):
    schemas = json.loads((SAMPLES / "avro/schemas.json").read_text())
    ids = {prefix(int(old)): prefix(registry.add(entry["schema"])) for old, entry in schemas.items()}

    def renumbered(text):
        data = text and base64.b64decode(text)
        return data and ids[data[:5]] + data[5:]

    source = [
        Message(
            renumbered(m["key"]),
            renumbered(m["value"]),
            [(n, v.encode()) for n, v in m["headers"].items()],
            m["partition"],
        )
        for m in parse_lines((SAMPLES / "avro/input.jsonl").read_bytes())
    ]
    relay.broker.create(relay.topic, 3)
    relay.send(*source)
    assert relay.run(*registry.options).summary[1:] == (67, 0, 0)
    first = {}
    for ours, theirs in zip(relay.read(), sorted(source, key=lambda m: m.partition), strict=True):
        assert replace(ours, value=None) == replace(theirs, value=None)
        line, original = registry.line(ours), registry.line(theirs)
        if not (line["value"] and after(line)):
            assert ours == theirs
            continue
        assert ours.value[:5] == theirs.value[:5] and {**line["value"], "after": None} == {
            **original["value"],
            "after": None,
        }
        row = after(line)
        assert (row["witness"] or "null") == witness(row["body"])
        kept = [row[name] for name in ("blob", "meta", "tags", "nums", "attrs", "title")]
        assert first.setdefault(row["id"] % 10, kept) == kept and MARKER not in str(kept)
    for side, wanted in (("key", ["2"]), ("value", ["3", "4"])):
        assert sorted(map(prefix, registry.ids(f"{relay.output}-{side}"))) == [ids[prefix(int(old))] for old in wanted]


FLATTENED = {
    "transforms": "flatten",
    "transforms.flatten.type": "io.debezium.transforms.ExtractNewRecordState",
    "transforms.flatten.add.fields": "op,table,lsn,source.ts_us,ts_us",
    "transforms.flatten.delete.tombstone.handling.mode": "rewrite",
}
FRAMINGS = {"confluent": CONFLUENT_FRAMING, "headers": {}, "global id": {"headers.enabled": "false"}}


def as_envelope(line):
    row = dict(line["value"])
    added = {name: row.pop(name) for name in list(row) if name.startswith("__")}
    return {**line, "value": {"op": added["__op"], "after": None if added["__op"] == "d" else row}}


@pytest.mark.parametrize("shape", [*FRAMINGS, "flattened"])
def test_real_debezium_across_key_changes_and_a_new_column(db, relay, connect, registry, pg, shape):
    framing = FRAMINGS.get(shape, CONFLUENT_FRAMING)
    db.sql(rows(30))
    with Connector(
        connect, db, relay.group, registry.converter(framing) | (FLATTENED if shape == "flattened" else {})
    ) as connector:
        for change in ("ALTER TABLE docs ADD note text DEFAULT 'new'", TOUCH):
            with RandomHistory(db) as history:
                wait_until(lambda history=history: len(history.versions) > 400, "some changes")
            db.sql(change)
        connector.catch_up()
    relay.run(*registry.options)
    lines = [registry.line(m) for m in relay.read()]
    lines = list(map(as_envelope, lines)) if shape == "flattened" else lines
    assert [(line["key"], flags(line)) for line in lines if not is_exact(line)] == [] and fold(lines) == db.docs()
    assert len(lines) == len(relay.broker.read(relay.topic))
    assert sum("__debezium.oldkey" in line["headers"] for line in lines) > 3
    if shape in ("confluent", "headers"):
        pg.sql("DROP TABLE docs")
        wanted = [tuple(row.values()) for row in db.docs()]
        with (
            registry.reading_converter(framing) as settings,
            jdbc_sink(connect, relay.output, pg, settings) as wait_for,
        ):
            wait_for("SELECT * FROM docs ORDER BY id", wanted)


def test_lookups_and_nulls_that_stand_for_values(db, relay, connect, registry):
    db.sql(
        "CREATE EXTENSION hstore",
        "ALTER TABLE docs ADD raw bytea, ADD tags text[], ADD pairs hstore, ADD weights float8[]",
        *(f"ALTER TABLE docs ALTER {name} SET STORAGE EXTERNAL" for name in ("raw", "tags", "pairs", "weights")),
        """INSERT INTO docs VALUES (1, 0, NULL, big('é"'), big('r')::bytea, ARRAY[big('t'), NULL],
             hstore('k', big('h')), array_fill(0.1, ARRAY[400]))""",
    )
    settings = registry.converter() | {"snapshot.mode": "no_data", "hstore.handling.mode": "map"}
    with Connector(connect, db, relay.group, settings) as connector:
        options = [*registry.options, "--source", db.dsn, "--null-is-unchanged", "weights"]
        for _ in range(2):
            db.sql(TOUCH)
            connector.catch_up()
            relay.run(*options)
    first, second = (registry.line(m) for m in relay.read())
    assert (flags(first), flags(second)) == ({"looked-up": "body,raw,tags,pairs,weights"}, {})
    [row] = db.sql("SELECT id, views, witness, body, raw, tags, pairs::json, weights FROM docs")
    assert after(second) == row == {**after(first), "views": 2}


@pytest.mark.parametrize(
    ("later", "marker", "is_filled"),
    [
        (["string", "null"], MARKER, True),
        (["null", {"type": "string", "connect.default": "x"}], MARKER, True),
        (["null", {"type": "string", "connect.name": "io.debezium.data.Json"}], MARKER, False),
        ("bytes", MARKER.encode(), False),
        ({"type": "array", "items": "string"}, [MARKER], False),
    ],
)
def test_a_value_is_filled_under_a_later_schema_if_its_type_still_fits(relay, registry, later, marker, is_filled):
    first = registry.message("c", {"id": 1, "body": big(1)}, {"id": "int", "body": "string"})
    second = registry.message("u", {"id": 1, "body": marker, "n": 5}, {"id": "int", "body": later, "n": "long"})
    _, line = relayed(relay, registry, first, second)
    assert (after(line), flags(line)) == (
        {"id": 1, "body": big(1) if is_filled else marker, "n": 5},
        {} if is_filled else {"unresolved": "body"},
    )


def test_an_array_whose_items_are_laid_out_differently_is_a_miss(relay, registry):
    def event(op, body, items):
        return registry.message(op, {"id": 1, "body": body}, {"id": "int", "body": {"type": "array", "items": items}})

    lines = relayed(relay, registry, event("c", [big(1)], OPTIONAL_TEXT), event("u", [MARKER], ["string", "null"]))
    assert bodies(lines) == [[big(1)], [MARKER]]


def test_a_topic_that_switches_formats_never_gets_the_other_ones_bytes(relay, registry):
    def avro(op, body):
        return registry.message(op, {"id": 1, "body": body})

    def plain(op, body):
        return message(record(op, {"id": 1, "body": body}))

    messages = [
        plain("c", big(1)),
        avro("u", MARKER),
        avro("u", big(2)),
        avro("u", MARKER),
        plain("u", None),
        avro("u", MARKER),
    ]
    lines = relayed(relay, registry, *messages, options=["--null-is-unchanged", "body"])
    assert bodies(lines) == [big(1), MARKER, big(2), big(2), None, MARKER]
    assert [bool(flags(line)) for line in lines] == [False, True, False, False, True, True]


def test_key_and_value_may_differ_in_format(relay, registry):
    first, second = registry.message("c", {"id": 1, "body": big(1)}), registry.message("u", {"id": 1, "body": MARKER})
    third, fourth = (
        message(record(op, {"id": 2, "body": body}, table="other")) for op, body in (("c", big(2)), ("u", MARKER))
    )
    messages = [
        first,
        replace(second, key=b'{"id":1}'),
        third,
        replace(fourth, key=registry.message("u", {"id": 2, "body": ""}).key),
    ]
    assert bodies(relayed(relay, registry, *messages)) == [big(1), big(1), big(2), big(2)]


def test_old_events_that_come_again_get_no_newer_value(relay, registry):
    events = [
        registry.message(op, {"id": 1, "body": body}) for op, body in (("c", big(1)), ("u", MARKER), ("u", big(2)))
    ]
    lines = relayed(relay, registry, *events, events[1], registry.message("u", {"id": 1, "body": MARKER}))
    assert bodies(lines) == [big(1), big(1), big(2), big(2)]


@pytest.mark.parametrize("key_format", ["avro", "json"])
@pytest.mark.parametrize("last", ["a", "c"], ids=["returns", "third"])
def test_a_row_that_comes_back_under_another_key_encoding_does_not_find_what_it_left(relay, registry, key_format, last):
    def event(encoding, partition, row, body, op="u"):
        made = registry.message(op, {"id": row, "body": body}, key_doc=encoding, partition=partition)
        wrapped = {"schema": {"type": "struct", "doc": encoding}, "payload": {"id": row}}
        return made if key_format == "avro" else replace(made, key=compact(wrapped).encode())

    # Row 1 moves from a partition that then has no event under the second encoding. Row 3 stays on the other.
    relayed(relay, registry, event("a", 0, 1, big(1), "c"), event("a", 1, 3, big(3), "c"))
    moved = [event("b", 1, 1, MARKER), event("b", 1, 3, MARKER), event("b", 1, 1, big("new")), event("b", 1, 3, big(4))]
    assert bodies(relayed(relay, registry, *moved)) == [MARKER, big(3), big("new"), big(4)]
    relay.folder = relay.folder / "another instance"
    back = [event(last, 0, 1, MARKER), event(last, 0, 1, big(5)), event(last, 0, 1, MARKER), event(last, 1, 3, MARKER)]
    assert bodies(relayed(relay, registry, *back)) == [MARKER, big(5), big(5), big(4)]


def test_a_schema_that_the_output_subject_refuses(relay, registry):
    subject = f"{relay.output}-value"
    registry.add(json.dumps("long"), subject)
    registry.call(f"/config/{subject}", {"compatibility": "BACKWARD"}, "PUT")
    relay.broker.create(relay.topic)
    relay.send(registry.message("c", {"id": 1, "body": big(1)}))
    relay.run(*registry.options, code=1).says(f"{relay.topic} partition 0 offset 0", subject, "compatibility rule")
    registry.call(f"/config/{subject}", {"compatibility": "NONE"}, "PUT")
    assert bodies(relayed(relay, registry)) == [big(1)]


def test_unknown_ids_and_wrong_urls_are_told_apart(relay, registry):
    relay.broker.create(relay.topic, 2)
    relay.send(
        Message(None, b"\x02", [("apicurio.value.globalId", (987654).to_bytes(8))]), Message(None, prefix(987654))
    )
    letters = ["--on-miss", "dead-letter", "--dead-letter", relay.group + ".letters"]
    relay.run(*letters, "--schema-registry", registry.origin + "/elsewhere", code=2).says(
        "Check the URL", "/apis/ccompat/v6"
    )
    relay.run(code=1).says("--schema-registry URL")
    relay.run(*letters, "--schema-registry", registry.origin + "/apis/registry/v2")
    reasons = [dict(m.headers)["detoast.reason"].decode() for m in relay.broker.read(letters[-1])]
    assert "does not have the schema with global id 987654" in reasons[0] and "with id 987654" in reasons[1]
