"""`enrich` on topics from real Debezium, in every line shape."""

import json
import subprocess

import pytest
from harness.events import compact
from harness.program import MARKER, SAMPLES, detoast, parse_lines

U, L = "detoast.unresolved", "detoast.looked-up"

# The flags that each line must have, and no other may.
FLAGS = {
    "demo": {},
    "types": {},
    "types-alt": {},
    "key-change": {},
    "flattened": {},
    "flattened-bare": dict.fromkeys([13, 14], {U: "details,payload"}),
    "redelivery": dict.fromkeys([28, 31, 33, 42, 44, 46], {U: "body"}),
    "ddl": dict.fromkeys([11, 12], {U: "abstract"}) | dict.fromkeys([15, 16, 17, 18], {U: "abstract,body"}),
    "incremental": dict.fromkeys([1, 2], {U: "body"}),
    "blocking-snapshot": {5: {L: "body"}},
}
OPTIONS = {"types-alt": ["--marker", "(not sent)"]}


def read(name):
    return (SAMPLES / name / "input.jsonl").read_bytes(), parse_lines((SAMPLES / name / "expected.jsonl").read_bytes())


def row_of(value):
    if value and set(value) == {"schema", "payload"}:
        value = value["payload"]
    if value is None or value.get("__deleted") == "true":
        return None
    return value["after"] if "op" in value else {name: cell for name, cell in value.items() if name[:2] != "__"}


def kcat_row(line):
    return row_of(json.loads(line["payload"] or "null"))


def kcat_flags(line):
    headers = line.get("headers", [])
    return {name: value for name, value in zip(headers[::2], headers[1::2], strict=True) if name in (U, L)}


def wrong_columns(row, truth):
    assert (row is None) == (truth is None)
    return [name for name in truth or {} if row[name] != truth[name]]


def raw_members(text):
    """The text of each member's value in a compact JSON object."""
    members, at, decoder = {}, 1, json.JSONDecoder()
    while at < len(text) - 1:
        name, start = decoder.raw_decode(text, at)
        _, end = decoder.raw_decode(text, start + 1)
        members[name], at = text[start + 1 : end], end + 1
    return members


@pytest.mark.parametrize("name", FLAGS)
def test_every_value_is_right_or_flagged(name):
    data, truth = read(name)
    output = detoast("enrich", SAMPLES / name / "input.jsonl", *OPTIONS.get(name, [])).records
    for number, (line, source, row) in enumerate(zip(output, parse_lines(data), truth, strict=True), 1):
        flags = kcat_flags(line)
        assert flags == FLAGS[name].get(number, {}), number
        assert set(wrong_columns(kcat_row(line), row)) <= set(",".join(flags.values()).split(",")), number
        for column in flags[U].split(",") if U in flags else []:
            assert kcat_row(line)[column] == kcat_row(source)[column] == MARKER


@pytest.mark.parametrize("name", FLAGS)
def test_only_the_markers_and_the_flags_change(name):
    data, _ = read(name)
    output = detoast("enrich", *OPTIONS.get(name, []), stdin=data).out.decode().split("\n")
    truths = (SAMPLES / name / "expected.jsonl").read_text().split("\n")
    escaped = lambda text: compact(text)[1:-1]  # noqa: E731
    for number, (line, wanted, truth) in enumerate(zip(output, data.decode().split("\n"), truths, strict=True), 1):
        flags = FLAGS[name].get(number, {})
        if L in flags:
            continue
        if flags:
            wanted = wanted.replace('],"key":', f',"{U}","{flags[U]}"],"key":', 1)
        for column, value in raw_members(truth).items() if truth.startswith("{") else []:
            sent = kcat_row(json.loads(wanted))[column]
            if sent != json.loads(value) and column not in flags.get(U, "").split(","):
                wanted = wanted.replace(escaped(f'"{column}":{compact(sent)}'), escaped(f'"{column}":{value}'), 1)
        assert line == wanted, number


def as_record_line(line):
    headers = dict(zip(line["headers"][::2], line["headers"][1::2], strict=True))
    topic, key, value = compact(line["topic"]), line["key"] or "null", line["payload"] or "null"
    return f'{{"topic":{topic},"key":{key},"headers":{compact(headers)},"value":{value}}}'


# How to write a kcat line in each shape, and how to get the value back.
SHAPES = {
    "record": (as_record_line, lambda text: json.loads(text)["value"]),
    "tab": (
        lambda k: f"{k['key'] or ''}\t{k['payload'] or ''}",
        lambda text: json.loads(text.split("\t")[1] or "null"),
    ),
    "bare": (lambda k: k["payload"] or "null", json.loads),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", FLAGS)
def test_the_other_shapes_get_the_same_values(name, shape):
    data, truth = read(name)
    write, value_of = SHAPES[shape]
    source = "".join(write(line) + "\n" for line in parse_lines(data)).encode()
    keys = ["--key", "id", "--key", "pages:page,book"] if shape == "bare" else []
    output = detoast("enrich", *OPTIONS.get(name, []), *keys, stdin=source).out.decode().split("\n")[:-1]
    for number, (text, row) in enumerate(zip(output, truth, strict=True), 1):
        got, flags = row_of(value_of(text)), FLAGS[name].get(number, {})
        if shape == "record" and L in flags:
            assert json.loads(text)["headers"][L] == flags[L]
            continue
        open_columns = ",".join(flags.values()).split(",") if flags else []
        assert wrong_columns(got, row) == open_columns, number
        assert all(got[column] == MARKER for column in open_columns)


def test_indented_output_of_jq_is_read_and_stays_indented():
    data, truth = read("types")
    source = "".join(as_record_line(line) + "\n" for line in parse_lines(data)).encode()
    indented = subprocess.run(["jq", "."], input=source, capture_output=True, check=True).stdout
    output = detoast("enrich", stdin=indented).out
    assert output.startswith(b'{\n  "topic"')
    again = subprocess.run(["jq", "-c", ".value.after"], input=output, capture_output=True, check=True).stdout
    assert parse_lines(again) == truth


def test_types_without_a_marker_pass_through_unless_declared():
    data, truth = read("no-marker")
    plain = detoast("enrich", stdin=data)
    assert plain.summary == (8, 3, 0, 0)
    assert kcat_row(plain.records[1])["c_vector"] is None

    # The declaration holds up to line 6. Line 7 sets columns to NULL, and one column has a default.
    columns = [name for name in truth[0] if name.startswith("c_") and name != "c_numeric_default"]
    declared = detoast("enrich", "--null-is-unchanged", "kinds:" + ",".join(columns), stdin=data).records
    for line, row in zip(declared[:6], truth[:6], strict=True):
        assert set(wrong_columns(kcat_row(line), row)) <= {"c_numeric_default"}
        assert not kcat_flags(line)


def test_a_topic_without_markers_is_unchanged():
    path = SAMPLES / "mapping/input.jsonl"
    assert detoast("enrich", path).out == path.read_bytes()
