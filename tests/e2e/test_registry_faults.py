"""What `relay` and `capture` do when the registry, a schema or a body is at fault."""

import base64
import json
import subprocess
from dataclasses import replace

import pytest
from harness.avro import OPTIONAL_TEXT, FaultyRegistry, encode, envelope_schema, prefix, record_schema
from harness.events import after, big, compact, envelope
from harness.history import rows
from harness.kafka import IMPATIENT, Message
from harness.program import MARKER, peak_mib


@pytest.fixture
def faulty(relay):
    relay.broker.create(relay.topic)
    with FaultyRegistry() as started:
        yield started


def send_pair(relay, registry):
    relay.send(*(registry.message(op, {"id": 1, "body": body}) for op, body in (("c", big(1)), ("u", MARKER))))


def bodies(relay, registry):
    return [after(registry.line(m))["body"] for m in relay.read()]


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_registry_that_is_down_is_retried_and_then_asked_once(relay, faulty, method):
    send_pair(relay, faulty)
    faulty.intercept = lambda request: (503, {}) if request.command == method else None
    with relay.start(*faulty.options, "--on-miss", "dead-letter", "--dead-letter", relay.group + ".letters") as running:
        running.wait_for_log("HTTP 503; trying again", 2)
        faulty.intercept = lambda request: None
        relay.catch_up(running)
        asked = len(faulty.requests)
        send_pair(relay, faulty)
        relay.catch_up(running)
        assert running.stop().summary == (4, 2, 0, 0)
    assert bodies(relay, faulty) == [big(1)] * 4 and len(faulty.requests) == asked


def test_capture_waits_for_the_registry(db, capture, topics, faulty):
    db.sql(rows(3))
    faulty.intercept = lambda request: (500, {})
    with capture.start(*topics.options, "--format", "avro", *faulty.options) as running:
        running.wait_for_log("HTTP 500; trying again", 2)
        faulty.intercept = lambda request: None
        running.wait_for_log("is done")
        running.stop()
    assert sorted(faulty.line(m)["key"]["id"] for m in topics.server.read(topics.topic)) == [1, 2, 3]


def test_logins_and_tls(relay, tmp_path):
    pem, login = tmp_path / "both.pem", tmp_path / "login"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tester -addext subjectAltName=IP:127.0.0.1"
    pem.write_bytes(subprocess.run([*request.split(), "-keyout", "-"], check=True, capture_output=True).stdout)
    relay.broker.create(relay.topic)
    accepted = ["Basic " + base64.b64encode(b"app:s3cret/@").decode(), "Bearer s3cret"]

    def run(url, *more, code=0):
        done = relay.run("--schema-registry", url, *more, code=code)
        assert "s3cret" not in done.err
        return done

    with FaultyRegistry(pem) as registry:
        registry.intercept = lambda request: (
            None if request.headers["Authorization"] in accepted else (401, {"message": "s3cret"})
        )
        send_pair(relay, registry)
        trusting, with_login = ["--schema-registry-ca", pem], registry.url.replace("://", "://app:s3cret%2F%40@")
        run(with_login, code=2).says("certificate", "--schema-registry-ca")
        run(with_login.replace("%2F%40", "x"), *trusting, code=2).says("HTTP 401", "login")
        run(with_login.replace("%2F%40", "/@"), code=2).says("percent-encoded")
        assert run(with_login + "/", *trusting).summary[0] == 2
        for text in ("app:s3cret/@\n", "Bearer s3cret"):
            login.write_text(text)
            send_pair(relay, registry)
            assert run(registry.url, *trusting, "--schema-registry-login", login).summary[0] == 2
        login.write_text("Bearer s3cret\nX-Other: header")
        run(registry.url, "--schema-registry-login", login, code=2).says("one line")
    relay.run("--schema-registry-ca", pem, code=2).says("needs --schema-registry")
    run("ftp://app:s3cret@localhost", code=2).says("https://HOST")


def test_references_are_resolved_and_registered_with_the_schema(relay, faulty):
    def referring(schema, *ids):
        references = [{"name": "any", "subject": f"id{number}", "version": 1} for number in ids]
        return faulty.add(json.dumps(schema), **({"references": references} if ids else {}))

    whole = envelope_schema({"id": "int", "body": OPTIONAL_TEXT, "tag": {"type": "fixed", "name": "a.Tag", "size": 1}})
    tag = referring({"type": "fixed", "name": "Tag", "namespace": "a", "size": 1})
    row = referring(record_schema("shop.Value", {"id": "int", "body": OPTIONAL_TEXT, "tag": "a.Tag"}), tag)
    apart = {**whole, "fields": [{"name": "before", "type": ["null", "Value"]}, *whole["fields"][1:]]}
    start = prefix(referring(apart, row, tag))
    events = [envelope(op, {"id": 1, "body": body, "tag": b"x"}) for op, body in (("c", big(1)), ("u", MARKER))]
    relay.send(*(Message(b"1", start + encode(whole, event)) for event in events))
    relay.run(*faulty.options)
    assert relay.read()[1].value == start + encode(whole, events[1] | {"after": events[0]["after"]})
    assert ("POST", f"/a/path/subjects/{relay.output}-value/versions") in faulty.requests


def test_json_behind_confluents_prefix(relay, faulty):
    start = prefix(faulty.add('{"type":"object"}', schemaType="JSON"))
    events = [envelope(op, {"id": 1, "body": body}) for op, body in (("c", big(1)), ("u", MARKER))]
    relay.send(*(Message(start + b'{"id":1}', start + compact(event).encode()) for event in events))
    relay.run(*faulty.options)
    assert relay.read()[1].value == start + compact(events[1] | {"after": events[0]["after"]}).encode()


def test_registrations_that_fail(relay, faulty):
    send_pair(relay, faulty)
    faulty.intercept = lambda request: (200, {"id": 77}) if request.command == "POST" else None
    relay.run(*faulty.options, code=1).says("offset 0", "the id 77", f"{relay.output}-key")
    faulty.intercept = lambda request: (403, {}) if request.command == "POST" else None
    relay.run(*faulty.options, code=1).says("offset 0", "HTTP 403", "right to write")
    # A login that may only read is enough where the subjects have the schemas already.
    faulty.intercept = lambda request: (403, {}) if request.path.endswith("/versions") else None
    assert relay.run(*faulty.options).summary == (2, 1, 0, 0)


def nested(depth):
    return '{"type":"array","items":' * depth + '"int"' + "}" * depth


def doubling(depth):
    """Records that take no bytes, and each hold the one before twice."""
    schema = record_schema("T0", {})
    for n in range(1, depth):
        schema = record_schema(f"T{n}", {"a": schema, "b": f"T{n - 1}"})
    return json.dumps(schema)


LONGS, HUGE = '{"type":"array","items":"long"}', encode("long", 2**62)
# A schema, what else the registry says of it, a body, and the cause to be named.
FAULTS = [
    ('"string"', {}, encode("string", "secret")[:-1], "truncated"),
    ('"bytes"', {}, HUGE, "length past its end"),
    ('"bytes"', {}, encode("long", -5), "length past its end"),
    ('"long"', {}, b"\xff" * 20, "truncated"),
    ('"long"', {}, b"\x02secret", "goes on past the end"),
    (LONGS, {}, HUGE + b"\x02", "block count or size past its end"),
    (LONGS, {}, encode("long", -(2**63)) + b"\x02\x02", "block count or size past its end"),
    ('["null","int"]', {}, b"\x04", "union branch"),
    (json.dumps(record_schema("List", {"next": ["null", "List"]})), {}, b"\0", "recursive: List"),
    (nested(70), {}, b"\0", "nested more than 64"),
    (nested(50_000), {}, b"\0", "nested more than 64"),
    ('"Missing"', {}, b"\0", "does not define"),
    ('{"type":"record"}', {}, b"\0", "not a valid Avro schema"),
    ('"int"', {"references": [{"name": "x", "subject": "id999", "version": 1}]}, b"\0", "version 1 of id999"),
    (json.dumps("x" * 3_000_000), {}, b"\0", "larger than 2 MiB"),
    ('syntax = "proto3"; message A {', {"schemaType": "PROTOBUF"}, b"\0", "not valid Protobuf"),
    ('syntax = "proto3"; message B {}', {}, b"\x02\x08", "a message that its schema lacks"),
]


def test_each_bad_schema_or_body_is_named_and_set_aside_in_little_memory(relay, faulty):
    bad = [Message(b"1", prefix(faulty.add(schema, **more)) + body) for schema, more, body, _ in FAULTS]
    nulls = prefix(faulty.add('{"type":"array","items":"null"}')) + HUGE + b"\0"
    harmless = [Message(b"1", nulls), Message(b"1", prefix(faulty.add(doubling(60))))]
    keys = [replace(harmless[0], key=m.value) for m in harmless]
    unknown = [Message(b"1", prefix(999))] * 2000
    relay.send(*bad, *harmless, *keys, *unknown)
    run = relay.run(*faulty.options, code=1)
    run.says(f"{relay.topic} partition 0 offset 0", "truncated", "dead-letter")

    letters = relay.group + ".letters"
    options = [*faulty.options, *IMPATIENT, "--exit-at-end", "--on-miss", "dead-letter", "--dead-letter", letters]
    peak, rest = peak_mib(relay.folder, *relay.arguments(*options))
    causes = (
        [fault[3] for fault in FAULTS]
        + ["its key cannot be read"] * 2
        + ["does not have the schema with id 999"] * 2000
    )
    for letter, original, cause in zip(relay.broker.read(letters), bad + keys + unknown, causes, strict=True):
        assert cause in dict(letter.headers)["detoast.reason"].decode() and letter.value == original.value
    assert relay.read() == harmless and "secret" not in run.err + rest.err
    assert peak < 128 and len(faulty.requests) < 100


def test_a_broken_body_takes_away_the_values_that_it_may_have_changed(relay, faulty):
    events = [faulty.message(op, {"id": 1, "body": body}) for op, body in (("c", big(1)), ("u", big(2)), ("u", MARKER))]
    events[1].value = events[1].value[:-1]
    relay.send(*events)
    relay.run(*faulty.options, "--on-miss", "dead-letter", "--dead-letter", relay.group + ".letters")
    assert bodies(relay, faulty) == [big(1)]
