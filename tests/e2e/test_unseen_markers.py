"""Input of other shapes and connectors, and options that match nothing: no marker passes without a word."""

import json
import subprocess

import pytest
from harness.events import after, big, compact, envelope, flags, lines, record
from harness.kafka import Message
from harness.program import MARKER, SAMPLES, detoast, parse_lines

BODY = big("one")
KEY_CHANGES = SAMPLES / "key-change"


@pytest.mark.parametrize(
    "program",
    [
        "{topic,key,payload}",
        "{key,payload,headers}",
        ".partition |= tostring",
        "{topic,key,payload:(.payload|fromjson?)}",
    ],
)
def test_kcat_lines_are_filled_after_jq(program):
    source = subprocess.run(["jq", "-c", program, KEY_CHANGES / "input.jsonl"], capture_output=True, check=True).stdout
    run = detoast("enrich", stdin=source)

    def row(payload):
        value = json.loads(payload) if isinstance(payload, str) else payload
        return value and value.get("payload", value)["after"]

    expected = [line for line in parse_lines((KEY_CHANGES / "expected.jsonl").read_bytes()) if line]
    assert [found for line in run.records if (found := row(line["payload"]))] == expected
    assert run.summary[1:] == (61, 0, 0)


def test_a_flattened_row_with_kcats_names_among_its_columns_is_a_row():
    source = lines(*({"id": 1, "topic": "t", "key": "k", "payload": body} for body in (BODY, MARKER)))
    assert detoast("enrich", "--key", "id", stdin=source).records[1]["payload"] == BODY


TOUCH = envelope("u", {"id": 1, "body": MARKER})
STRANGERS = {
    "wrapped": {"meta": {"seen": 1}, "event": TOUCH},
    "wrapped as text": {"message": compact(TOUCH)},
    "a string": compact(TOUCH),
    "a list in a record": {"topic": "t", "key": {"id": 1}, "value": {"events": [TOUCH]}},
    "bytes": {"event": {"after": {"raw": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="}}},
    "an unknown operation": TOUCH | {"op": "x"},
}


@pytest.mark.parametrize("shape", STRANGERS)
def test_a_marker_in_a_record_of_an_unknown_shape_is_counted_and_warned_of(shape):
    source = lines(STRANGERS[shape], STRANGERS[shape])
    run = detoast("enrich", stdin=source)
    assert (run.out, run.summary) == (source, (2, 0, 0, 2))
    assert run.err.count("warning") == 1 and "line 1" in run.err and "shape" in run.err
    detoast("enrich", "--on-miss", "stop", stdin=source, code=1).says("line 1", "marker")


def test_relay_counts_such_a_marker_too(broker, relay):
    broker.create(relay.topic)
    relay.send(Message(b'{"id":1}', compact(STRANGERS["wrapped"]).encode()))
    run = relay.run()
    assert run.summary == (1, 0, 0, 1) and "shape" in run.err and relay.read() == broker.read(relay.topic)


def test_events_of_another_debezium_connector_are_refused(broker, relay, tmp_path):
    sample = tmp_path / "input.jsonl"
    sample.write_text((SAMPLES / "mysql-noblob/input.jsonl").read_text().replace("mysql", "oracle"))
    letters = ["--on-miss", "dead-letter", "--dead-letter"]
    detoast("enrich", sample, *letters, tmp_path / "dead", code=2).says("line 1", "oracle connector")
    first = parse_lines(sample.read_bytes())[0]
    flattened = first | {"payload": compact(json.loads(first["payload"])["payload"]["after"])}
    detoast("enrich", stdin=lines(flattened), code=2).says("oracle connector")

    broker.create(relay.topic)
    relay.send(Message(first["key"].encode(), first["payload"].encode()))
    relay.run(*letters, f"{relay.group}-dead", code=2).says("offset 0", "oracle connector")
    assert relay.read() == []
    report = detoast("check", "--brokers", broker.address, "--topic", relay.topic, code=1)
    assert "oracle connector" in report.text


VECTORS = lines(*(record(op, {"id": 1, "vec": v, "Vec": v}) for op, v in (("c", [0.5] * 300), ("u", None))))


@pytest.mark.parametrize(
    ("rule", "filled"),
    [
        ("public.*:vec", ["vec"]),
        ("*.d*s:?ec,*ec", ["vec", "Vec"]),
        ("Public.DOCS:VEC", ["vec"]),
        ('shop.public.docs:"Vec"', ["Vec"]),
        ("Vec", ["Vec"]),
    ],
)
def test_rules_take_patterns_and_sql_names(rule, filled):
    run = detoast("enrich", "--null-is-unchanged", rule, stdin=VECTORS)
    assert [name for name in ("vec", "Vec") if after(run.records[1])[name]] == filled
    assert ("warning" in run.err) == ("?" in rule) and not flags(run.records[1])


@pytest.mark.parametrize("option", ["--null-is-unchanged", "--columns", "--key"])
def test_a_rule_for_no_table_is_warned_of(option):
    assert f"{option} names the table doks" in detoast("enrich", option, "doks:vec", stdin=VECTORS).err


@pytest.mark.parametrize("rule", ["docs:vek", "vek", '"VEC"'])
def test_a_rule_for_no_column_is_warned_of(rule):
    assert "matches no column" in detoast("enrich", "--null-is-unchanged", rule, stdin=VECTORS).err


def test_with_a_source_rules_and_unmarked_columns_are_judged_at_the_start(db, broker, relay):
    db.sql("ALTER TABLE docs ADD weights float8[], ADD price numeric DEFAULT 1, ADD bits varbit")
    broker.create(relay.topic)
    rules = [
        word for rule in (f"{relay.topic}:price,bits", "doks:a", "docs:b") for word in ("--null-is-unchanged", rule)
    ]
    warnings = [line for line in relay.run("--source", db.dsn, *rules).err.splitlines() if "warning" in line]
    expected = ["table doks", "names b,", "--null-is-unchanged public.docs:weights", "replace.null.with.default"]
    assert len(warnings) == 4 and all(phrase in line for phrase, line in zip(expected, warnings, strict=True))


def test_capture_says_what_matches_nothing(db, capture):
    db.sql("INSERT INTO docs (id) VALUES (1)", "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
    capture.tables = ["PUBLIC.*"]
    run = capture.run("--exclude-table", "Oth*", "--exclude-table", "othr", "--columns", "docs:bdy")
    assert [line["topic"] for line in run.records] == ["detoast.public.docs"]
    assert "--exclude-table othr matches none" in run.err and "Oth*" not in run.err and "names bdy" in run.err
