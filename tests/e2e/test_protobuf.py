"""Protobuf in Confluent's framing, against a real registry and Google's own library."""

import json
from decimal import Decimal

import pytest
from harness.avro import FaultyRegistry, prefix
from harness.events import big, envelope
from harness.history import TOUCH, rows
from harness.kafka import Message
from harness.program import MARKER
from harness.protobuf import compiled, decode, framed, plain, register

KEY = 'syntax = "proto3"; message Key { int32 id = 1; }'
ENVELOPE = """syntax = "proto3"; package shop; import "google/protobuf/wrappers.proto";
    message Envelope {{
      Value before = 1; Value after = 2; Source source = 3; string op = 4; int64 ts_ms = 5;
      message Value {{ {} }}
      message Source {{ string name = 1; string db = 2; string schema = 3; string table = 4; int64 ts_ms = 5;
                        google.protobuf.Int64Value lsn = 6; }}
      message ConnectDefault1Entry {{ string key = 1; string value = 2; }}
    }}"""
# By column: its type, a value and its marker.
COLUMNS = {
    "text": ("string", big("a"), MARKER),
    "maybe": ("optional string", big("b"), MARKER),
    "wrapped": ("google.protobuf.StringValue", {"value": big("c")}, {"value": MARKER}),
    "raw": ("bytes", big("d").encode(), MARKER.encode()),
    "tags": ("repeated string", [big("e"), ""], [MARKER]),
    "numbers": ("repeated int32", list(range(-5, 900)), list(MARKER.encode())),
    "attrs": ("repeated ConnectDefault1Entry", [{"key": "k", "value": big("f")}], [{"key": MARKER, "value": MARKER}]),
}


def schema_of(*first):
    fields = [*first, "int32 id", "int32 views", *[f"{column[0]} {name}" for name, column in COLUMNS.items()]]
    return ENVELOPE.format(" ".join(f"{field} = {number};" for number, field in enumerate(fields, 1)))


def event(add, text, op, row, **source):
    value = envelope(op, row, **source)
    value["source"]["lsn"] = {"value": value["source"]["lsn"]}
    key = framed(add(KEY), compiled(KEY)[0](id=row["id"]))
    return Message(key, framed(add(text), compiled(text)[0](**value)))


def row_of(which, **more):
    return {"id": 0, **{name: COLUMNS[name][which] for name in COLUMNS}, **more}


def test_relay_fills_each_kind_of_marker_also_after_fields_are_numbered_anew(relay, registry):
    def add(text):
        return register(registry, text, f"{relay.group}-{hash(text)}")

    relay.broker.create(relay.topic)
    relay.send(
        event(add, schema_of("int32 gone"), "c", row_of(1)),
        event(add, schema_of("int32 gone"), "u", row_of(2, views=1)),
        event(add, schema_of(), "u", row_of(2, views=2)),
        event(add, schema_of(), "u", row_of(2, id=7)),
    )
    assert relay.run(*registry.options).summary == (4, 14, 0, 7)
    sent, output = relay.broker.read(relay.topic), relay.read()
    first, second, third, _ = (decode(registry, m.value)["after"] for m in output)
    assert second == first | {"views": 1} and third == {name: second[name] for name in third} | {"views": 2}
    assert [output[0], output[3].value] == [sent[0], sent[3].value]
    assert dict(output[3].headers)["detoast.unresolved"].decode() == ",".join(COLUMNS)
    assert len(registry.ids(f"{relay.output}-value")) == 2


def test_relay_looks_values_up_and_offloads_them(db, relay, registry, tmp_path):
    text = ENVELOPE.format("int32 id = 1; optional string body = 2;")
    db.sql(rows(1))
    relay.broker.create(relay.topic)
    source = {"db": db.name, "lsn": 1}
    relay.send(
        event(
            lambda one: register(registry, one, f"{relay.group}-{len(one)}"),
            text,
            "u",
            {"id": 1, "body": MARKER},
            **source,
        )
    )
    (tmp_path / "values").mkdir()
    relay.run(*registry.options, "--source", db.dsn, "--offload", tmp_path / "values", "--offload-above", "1KiB")
    [m] = relay.read()
    name = decode(registry, m.value)["after"]["body"].rpartition("/")[2]
    assert json.loads((tmp_path / "values" / name).read_text()) == db.docs()[0]["body"]
    assert m.headers == [("detoast.looked-up", b"body"), ("detoast.offloaded", b"body")]


def test_relay_follows_imports_and_message_indexes_to_a_flattened_row(relay):
    types = 'syntax = "proto3"; package types; message Text { string value = 1; }'
    text = """syntax = "proto3"; import "types.proto";
        message Other {} message Row { int32 id = 1; string body = 2; types.Text note = 3; string __op = 4; }"""
    row = compiled(text, (("types.proto", types),))[1]
    with FaultyRegistry() as registry:
        references = [
            {"name": "types.proto", "subject": f"id{registry.add(types, schemaType='PROTOBUF')}", "version": 1}
        ]
        schema_id = registry.add(text, schemaType="PROTOBUF", references=references)
        values = [
            row(id=1, body=big("a"), note={"value": "x"}, **{"__op": "c"}),
            row(id=1, body=MARKER, **{"__op": "u"}),
        ]
        relay.broker.create(relay.topic)
        relay.send(*[Message(b'{"id":1}', framed(schema_id, value, b"\x02\x02")) for value in values])
        relay.run(*registry.options)
    assert plain(row.FromString(relay.read()[1].value[7:])) == {"id": 1, "body": big("a"), "note": None, "__op": "u"}


@pytest.mark.parametrize(
    ("text", "body", "phrase"),
    [
        ('syntax = "proto3"; message A { string a = 1; }', b"\0\x0a\x09short", "Protobuf body"),
        ('syntax = "proto3"; message A { string a = 1; }', b"\x02\x08", "a message that its schema lacks"),
        ('syntax = "proto3"; message A { A a = 1; }', b"\0", "recursive"),
        ('syntax = "proto3"; message A { B a = 1; }', b"\0", "not valid Protobuf"),
        ('syntax = "proto3";' + "message A {" * 50_000, b"\0", "levels deep"),
    ],
    ids=["cut", "index", "recursive", "unknown type", "deep"],
)
def test_a_record_that_cannot_be_read_stops_relay_with_its_cause(relay, text, body, phrase):
    with FaultyRegistry() as registry:
        relay.broker.create(relay.topic)
        relay.send(Message(b'{"id":1}', prefix(registry.add(text, schemaType="PROTOBUF")) + body))
        relay.run(*registry.options, code=1).says("offset 0", phrase)


TYPES = """CREATE EXTENSION hstore;
    ALTER TABLE docs ADD small smallint, ADD price numeric(8,2), ADD any_number numeric, ADD ratio real, ADD ok boolean,
      ADD raw bytea, ADD tags text[], ADD attrs hstore, ADD day date, ADD at timestamp, ADD opens time, ADD spot point,
      ADD "odd name" text, ADD "Value" text"""
VALUES = """INSERT INTO docs VALUES (0, 0, NULL, big('a'), -3, -12.5, 1.234, 0.5, false, 'x', '{a,""}', 'k=>v,n=>NULL',
    '2026-01-02', '1969-12-31 23:59:59.25', '08:30:01.5', '(1,2)', '', 'v'); INSERT INTO docs (id) VALUES (1)"""


def test_capture_writes_every_type_and_keeps_nulls_apart_from_zeros(db, capture, topics, registry):
    db.sql(TYPES, VALUES)
    options = [
        *topics.options,
        *registry.options,
        "--format",
        "protobuf",
        "--time-mode",
        "connect",
        "--hstore-mode",
        "map",
    ]
    capture.run(*options)
    db.sql(TOUCH + " WHERE id = 0", "DELETE FROM docs WHERE id = 1")
    capture.run(*options)
    messages = sorted(topics.server.read(topics.topic), key=lambda m: m.key)
    assert [decode(registry, m.key) for m in messages] == [{"id": 0}] * 2 + [{"id": 1}] * 3
    read, update, empty, delete, tombstone = (decode(registry, m.value) for m in messages)
    row = update["after"]
    assert row == read["after"] | {"views": 1} and (update["op"], update["source"]["table"]) == ("u", "docs")
    price = Decimal(int.from_bytes(row["price"]["value"], signed=True)).scaleb(-row["price"]["scale"])
    assert (price, row["any_number"]) == (Decimal("-12.50"), {"scale": 3, "value": (1234).to_bytes(2)})
    assert [row[name] for name in ("body", "small", "ratio", "ok", "raw", "tags", "odd_name", "Value")] == [
        db.docs()[0]["body"],
        -3,
        0.5,
        False,
        b"x",
        ["a", ""],
        "",
        "v",
    ]
    assert row["attrs"] == [{"key": "k", "value": "v"}, {"key": "n", "value": None}]
    assert (row["day"], row["at"]) == ({"year": 2026, "month": 1, "day": 2}, {"seconds": -1, "nanos": 250_000_000})
    assert row["opens"] == {"hours": 8, "minutes": 30, "seconds": 1, "nanos": 500_000_000} and row["spot"]["y"] == 2
    assert {name: value for name, value in empty["after"].items() if value is not None} == {
        "id": 1,
        "views": 0,
        "witness": "null",
        "tags": [],
        "attrs": [],
    }
    assert (messages[1].headers, messages[2].headers) == ([], [("detoast.null", b"tags,attrs")])
    assert (delete["before"]["id"], delete["after"], tombstone) == (1, None, None)


def test_a_null_in_an_array_has_no_protobuf_and_stops_capture(db, capture, topics, registry):
    db.sql("ALTER TABLE docs ADD tags text[]", "INSERT INTO docs (id, tags) VALUES (1, '{a,NULL}')")
    capture.run(*topics.options, *registry.options, "--format", "protobuf", code=1).says(
        "tags of public.docs", "Protobuf"
    )


@pytest.mark.parametrize(
    ("setting", "null"), [("wrapper.for.nullables=true", None), ("optional.for.nullables=false", "")]
)
def test_relay_fills_what_capture_writes_with_each_kind_of_nullable(
    db, capture, topics, registry, relay, setting, null
):
    options = [*topics.options, *registry.options, "--format", "protobuf", "--setting", f"value.converter.{setting}"]
    db.sql("ALTER TABLE docs ADD note text")
    options += ["--columns", "note", "--no-lookup"]
    capture.run(*options)
    db.sql(rows(1), TOUCH)
    assert capture.run(*options).summary == (2, 0, 0, 1)
    relay.inputs = [topics.topic]
    relay.run(*registry.options)
    last = topics.server.read(topics.topic + ".enriched")[-1]
    assert (decode(registry, last.value)["after"], last.headers) == (db.docs()[0] | {"note": null}, [])
