"""What Confluent's registry has and Apicurio's lacks, against a model of its API."""

import json
import time
import uuid
from dataclasses import replace
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from harness.avro import OPTIONAL_TEXT, Schemas, encode, envelope_schema, prefix, serving
from harness.events import after, big, envelope
from harness.history import rows
from harness.kafka import Message
from harness.program import MARKER
from harness.protobuf import compiled

SCHEMA = envelope_schema({"id": "int", "body": OPTIONAL_TEXT})
PAIR = [("c", {"id": 1, "body": big(1)}), ("u", {"id": 1, "body": MARKER})]
KEY = b'{"id":1}'


class Contexts(Schemas):
    """Each context numbers its schemas from one. A schema's metadata and rules are a part of it."""

    def __init__(self):
        self.entries, self.subjects, self.requests, self.refusal = {"": []}, {}, [], None

    def add(self, schema, subject="tests", **more):
        entries = self.entries.setdefault(subject[: subject.rfind(":") + 1], [])
        entry = {"schema": schema, **more}
        if entry not in entries:
            entries.append(entry)
        self.subjects.setdefault(subject, set()).add(entries.index(entry) + 1)
        return entries.index(entry) + 1

    def schema(self, schema_id, is_global=False):
        return json.loads(self.entries[""][schema_id - 1]["schema"])

    def serve(self, request, body):
        self.requests.append((time.monotonic(), request))
        if self.refusal:
            return self.refusal
        status, answer = self.answer(urlsplit(request.path), body and json.loads(body))
        return status, json.dumps(answer).encode()

    def answer(self, url, body):
        _, _, name, *rest = map(unquote, url.path.split("/"))
        if body and rest:
            return 200, {"id": self.add(subject=name, **body)}
        if body:
            ids = [n for n in self.subjects.get(name, ()) if self.entries[name[: name.rfind(":") + 1]][n - 1] == body]
            return (200, {"id": ids[0]}) if ids else (404, {"error_code": 40403})
        number = uuid.UUID(rest[0]).int % 1000 if name == "guids" else int(rest[0])
        subject = parse_qs(url.query).get("subject", [""])[0]
        holders = [each for each, ids in self.subjects.items() if subject and each.endswith(subject) and number in ids]
        whole = holders[0] if holders else subject
        entries = self.entries.get(whole[: whole.rfind(":") + 1], [])
        return (
            (200, entries[number - 1] | {"subject": whole}) if number <= len(entries) else (404, {"error_code": 40403})
        )


@pytest.fixture
def model(relay):
    relay.broker.create(relay.topic)
    made = Contexts()
    with serving(made.serve) as origin:
        made.options = ["--schema-registry", origin]
        yield made


def send_pair(relay, start=b"", headers=()):
    relay.send(*(Message(KEY, start + encode(SCHEMA, envelope(*change)), list(headers)) for change in PAIR))


@pytest.mark.parametrize("named", [[], ["--schema-registry-context", ".shop"]])
def test_an_id_is_read_and_published_in_the_context_of_its_subject(relay, model, named):
    model.add('"string"')
    subject = "by-record-name" if named else f"{relay.topic}-value"
    assert model.add(json.dumps(SCHEMA), f":.shop:{subject}") == 1
    send_pair(relay, prefix(1))
    assert relay.run(*model.options, *named).summary == (2, 1, 0, 0)
    assert model.subjects[f":.shop:{relay.output}-value"] == {1} and len(model.entries[""]) == 1


def test_metadata_and_rules_go_along_so_that_the_id_stays(relay, model):
    rules = {"domainRules": [{"name": "hide", "type": "ENCRYPT", "tags": ["PII"], "params": {"encrypt.kek.name": "k"}}]}
    number = model.add(json.dumps(SCHEMA), metadata={"tags": {"**.body": ["PII"]}}, ruleSet=rules)
    send_pair(relay, prefix(number))
    run = relay.run(*model.options)
    assert run.summary == (2, 1, 0, 0) and "a rule encrypts fields" in run.err
    assert model.subjects[f"{relay.output}-value"] == {number}


def id_header(form, number):
    return prefix(number) if form == "id" else b"\1" + uuid.UUID(int=(10**30 + number)).bytes


@pytest.mark.parametrize("form", ["id", "guid"])
def test_the_id_may_be_in_a_header_also_if_the_value_starts_with_a_zero(relay, model, form):
    headers = [("__value_schema_id", id_header(form, model.add(json.dumps(SCHEMA))))]
    send_pair(relay, headers=headers)
    assert relay.run(*model.options).summary == (2, 1, 0, 0)
    for m in relay.read():
        assert m.value[0] == 0 and m.headers == headers
        assert after(model.line(replace(m, value=prefix(1) + m.value, headers=[])))["body"] == big(1)


def test_protobuf_has_its_message_indexes_in_the_header(relay, model):
    text = """syntax = "proto3"; message Unused {} message Row { int32 id = 1; string body = 2; }"""
    row = compiled(text)[1]
    headers = [("__value_schema_id", id_header("guid", model.add(text, schemaType="PROTOBUF")) + b"\2\2")]
    relay.send(*(Message(KEY, row(**values).SerializeToString(), headers) for _, values in PAIR))
    relay.run(*model.options)
    assert [row.FromString(m.value).body for m in relay.read()] == [big(1)] * 2


def test_a_damaged_header_concerns_one_record(relay, model):
    send_pair(relay, headers=[("__value_schema_id", b"\1short")])
    relay.run(*model.options, code=1).says("the header with the schema's id", "--on-miss dead-letter")


def test_nothing_is_registered_if_that_is_asked_for(db, capture, topics, relay, model):
    send_pair(relay, prefix(model.add(json.dumps(SCHEMA))))
    assert relay.run(*model.options, "--no-register").summary == (2, 1, 0, 0)
    db.sql(rows(1))
    avro = [*topics.options, "--format", "avro", *model.options]
    capture.run(*avro, "--no-register", code=1).says(f"the subject {topics.topic}-", "none may be registered")
    assert list(model.subjects) == ["tests"]
    capture.run(*avro)
    model.requests.clear()
    db.sql("DELETE FROM docs")
    assert capture.run(*avro, "--no-register").summary[0] == 1
    assert model.requests and not any(request.path.endswith("/versions") for _, request in model.requests)


def test_headers_are_sent_and_retry_after_is_heeded(relay, model):
    send_pair(relay, prefix(model.add(json.dumps(SCHEMA))))
    relay.run(*model.options, "--schema-registry-header", "a=b\nHost: c", code=2).says("one line")
    model.refusal = 429, b"", {"Retry-After": "3"}
    with relay.start(*model.options, "--schema-registry-header", "target-sr-cluster=lsrc-1") as running:
        running.wait_for_log("HTTP 429")
        model.refusal = None
        relay.catch_up(running)
    assert model.requests[1][0] - model.requests[0][0] >= 3
    assert {request.headers["target-sr-cluster"] for _, request in model.requests} == {"lsrc-1"}
