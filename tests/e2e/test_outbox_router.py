"""Debezium's outbox router: `capture` beside the real one, and what `capture` refuses."""

import json

import pytest
from harness.debezium import Connector
from harness.history import TOUCH, rows
from harness.outboxes import DEBEZIUM, TRAM, event, literal, tram_message
from harness.postgres import Capture
from harness.program import MARKER, detoast, wait_until

TABLE = """CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype text NOT NULL,
             aggregateid text, type text DEFAULT 'Made', payload jsonb, body text, raw bytea, account bigint DEFAULT 7,
             part int, made timestamp DEFAULT '2026-01-02 03:04:05.678')"""
PAYLOADS = [
    '{"id": 1, "name": "größe\\n", "price": 12.5, "big": 9007199254740993, "no": null, "none": [], "o": {"p": [1, 2]}}',
    '{"items": [{"a": 1}, {"b": "x", "a": null}, {"c": {"d": true}}], "lists": [[1], [2, 3]], "some": ["a", null]}',
    '{"mixed": [1, "a"]}',
    '"text"',
    None,
]
STRINGS = {f"{side}.converter": "org.apache.kafka.connect.storage.StringConverter" for side in ("key", "value")}
SCHEMAS = {f"{side}.converter.schemas.enable": "true" for side in ("key", "value")}
EXPANDED = {"table.expand.json.payload": "true"}
# The router's settings, and the connector's.
CASES = {
    "defaults": ({}, {}),
    "strings": ({"route.tombstone.on.empty.payload": "true", "table.field.event.payload": "body"}, STRINGS),
    "placed": (
        {
            "table.fields.additional.placement": "type:header:eventType,account:envelope,type:envelope:kind,"
            "part:partition,gone:header",
            "table.field.additional.missing": "ignore",
            "table.field.event.key": "account",
            "table.field.event.timestamp": "made",
        },
        {},
    ),
    "expanded": (EXPANDED, {}),
    "expanded with schemas": (EXPANDED | {"table.json.payload.null.behavior": "optional_bytes"}, SCHEMAS),
    "bytes": ({"table.field.event.payload": "raw"}, {"value.converter": "io.debezium.converters.BinaryDataConverter"}),
}


def without_order(members):
    """Where an array's structs differ, Debezium has their fields in a hash table's order, and has them not optional."""
    members = [member for member in members if member[0] != "optional" or ("name", "payload.items") not in members]
    return {
        name: sorted(value, key=lambda field: field["field"]) if name == "fields" else value for name, value in members
    }


def shown(m, case):
    value = json.loads(m.value, object_pairs_hook=without_order) if m.value and "expanded" in case else m.value
    return m.partition, m.key, value, [h for h in m.headers if "runId" not in h[0]], case == "placed" and m.timestamp


@pytest.mark.parametrize("case", CASES)
def test_the_same_messages_as_debezium(db, tmp_path, broker, connect, topics, case):
    router, more = CASES[case]
    prefix = topics.prefix
    router = router | {"type": "io.debezium.transforms.outbox.EventRouter", "predicate": "outbox"}
    router |= {"route.topic.regex": "(?<kind>[a-z]+)(-.*)?", "route.topic.replacement": prefix + ".${kind}.events"}
    settings = {f"transforms.outbox.{name}": value for name, value in router.items()} | more
    settings |= {"transforms": "outbox,side", "table.include.list": "public.outbox", "predicates": "outbox"}
    settings |= {"predicates.outbox.type": "org.apache.kafka.connect.transforms.predicates.TopicNameMatches"}
    settings |= {"predicates.outbox.pattern": ".*outbox", "transforms.side.regex": "(.*)events"}
    settings |= {"transforms.side.type": "org.apache.kafka.connect.transforms.RegexRouter"}
    db.sql(TABLE, event("order", "first"))
    connector = Connector(connect, db, prefix, settings | {"transforms.side.replacement": "$1real"})
    (tmp_path / "file").write_text(json.dumps(connector.settings | {"transforms.side.replacement": "$1ours"}))
    options = [
        "--connector",
        tmp_path / "file",
        "--state",
        tmp_path / "state",
        "--slot",
        "ours",
        "--publication",
        "ours",
    ]
    detoast("capture", *options, "--sink", topics.url, "--exit-at-end")
    with connector:
        for n, payload in enumerate(PAYLOADS):
            route, raw = ["order", "customer-eu"][n % 2], f"\\x00ff0{n}"
            values = ", ".join(map(literal, [route, f"k{n}", payload, payload or " ", raw, str(n % 4)]))
            db.sql(
                f"INSERT INTO outbox (aggregatetype, aggregateid, payload, body, raw, part) VALUES ({values}); "
                f"DELETE FROM outbox WHERE aggregateid = 'k{n - n % 2}'"
            )
        db.sql("UPDATE outbox SET type = 'Changed'", event("order", "last"))
        detoast("capture", *options, "--sink", topics.url, "--exit-at-end")
        for kind, count in (("order", 5), ("customer", 2)):
            wait_until(
                lambda kind=kind, count=count: (
                    len(broker.read(f"{prefix}.{kind}.real")) >= count or connector.check_task()
                ),
                "Debezium's messages",
            )
            real, ours = ([shown(m, case) for m in broker.read(f"{prefix}.{kind}.{side}")] for side in ("real", "ours"))
            assert len(ours) == len(real) == count
            for own, theirs in zip(ours, real, strict=True):
                assert own == theirs, f"\n{own}\n{theirs}"


@pytest.mark.parametrize("form", ["avro", "protobuf"])
def test_each_route_has_its_own_subjects(db, tmp_path, topics, registry, form):
    db.sql(DEBEZIUM, event(topics.prefix, "k", '{"a": [{"b": 1}], "c": "d"}'))
    expanded = ["--outbox-setting", "table.expand.json.payload=true"]
    Capture(db, tmp_path, ["outbox"]).run(
        "--sink", topics.url, "--outbox", "debezium", *expanded, "--format", form, *registry.options
    )
    topic = f"outbox.event.{topics.prefix}"
    (m,) = topics.messages(topic)
    assert [int.from_bytes(m.value[1:5])] == list(registry.ids(f"{topic}-value"))
    assert form != "avro" or (registry.line(m)["key"], registry.line(m)["value"]) == ("k", {"a": [{"b": 1}], "c": "d"})


def test_a_table_that_was_an_outbox_for_a_while_gets_no_stale_value(db, capture):
    columns = [
        f"--outbox-setting={name}"
        for name in ("route.by.field=witness", "table.field.event.key=id", "table.field.event.payload=body")
    ]
    db.sql(rows(1))
    capture.run()
    db.sql("UPDATE docs SET body = big('new')")
    capture.run("--outbox", "debezium", *columns)
    db.sql(TOUCH)
    assert capture.run("--no-lookup").records[0]["value"]["after"]["body"] == MARKER


def test_a_publication_of_inserts_is_enough_and_a_rewrite_asks_for_no_backfill(db, tmp_path):
    db.sql(DEBEZIUM, "CREATE PUBLICATION detoast FOR TABLE outbox WITH (publish = 'insert')")
    capture = Capture(db, tmp_path, ["outbox"])
    capture.run("--outbox", "debezium")
    db.sql(event("order", "1"), "ALTER TABLE outbox ALTER type TYPE text USING reverse(type)", event("order", "2"))
    run = capture.run("--outbox", "debezium")
    assert [line["key"] for line in run.records] == ["1", "2"] and "warning" not in run.err


def test_an_update_can_stop_the_run(db, tmp_path):
    db.sql(DEBEZIUM, event("order", "k"))
    capture, options = Capture(db, tmp_path, ["outbox"]), ["--outbox", "debezium"]
    assert [(line["topic"], line["key"], line["value"]) for line in capture.run(*options).records] == [
        ("outbox.event.order", "k", "{}")
    ]
    db.sql("UPDATE outbox SET type = 'Other'")
    capture.run(*options, "--outbox-setting", "table.op.invalid.behavior=fatal", code=1).says("was updated")


def test_ids_that_the_database_makes_need_the_outboxes_id(db, tmp_path):
    db.sql(TRAM, "ALTER TABLE message DROP CONSTRAINT message_pkey, ADD dbid bigserial PRIMARY KEY")
    db.sql("INSERT INTO message (dbid, id, destination, headers, payload) VALUES (255, '', 'c', '{\"n\": 1}', 'p')")
    db.sql(tram_message(1, "c"), "UPDATE message SET published = 1 WHERE id <> ''")
    capture, options = Capture(db, tmp_path, ["message"]), ["--outbox", "tram", "--snapshot", "initial"]
    capture.run(*options, code=2).says("--outbox-id")
    (line,) = capture.run(*options, "--outbox-id", "16").records
    made = "00000000000000ff-0000000000000010"
    assert (line["key"], line["value"]) == (made, {"payload": "p", "headers": {"n": 1, "ID": made}})
    db.sql("INSERT INTO message (id, destination, headers) VALUES ('x', 'c', 'secret')")
    assert "secret" not in capture.run(*options, code=1).err


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--outbox debezium", "has no column aggregatetype"),
        ("--outbox tram", "has no column destination"),
        ("--outbox debezium --outbox-setting route.topic.replacement=${other}", "names a group"),
        ("--outbox debezium --outbox-setting table.fields.additional.placement=type", "COLUMN:header"),
        ("--outbox debezium --outbox-setting route.by=type", "does not have this setting"),
        ("--outbox debezium --on-table-error park", "cannot be parked"),
        ("--outbox debezium --sink sqlite:///copy.db", "which takes messages"),
        ("--outbox debezium --route a=b", "route.topic.replacement"),
        ("--outbox debezium --skip-operations c", "does not apply to an outbox's"),
        ("--outbox debezium --poll --setting skipped.operations=c", "send none"),
        ("--outbox tram --flatten", "does not apply to Eventuate's"),
        ("--outbox tram --poll --slot mine", "no effect with --poll"),
        ("--outbox-id 1", "needs --outbox tram"),
        ("--poll", "Give --outbox"),
        ("--outbox tram --after-publish delete", "needs --poll"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_made(db, capture, options, phrase):
    capture.run(*options.split(), code=2).says(phrase)
    assert not db.publications()
