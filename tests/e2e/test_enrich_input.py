"""What `enrich` makes of untidy and bad input."""

import gzip
import json

import pytest
from harness.events import after, big, compact, envelope, key_change, lines, record
from harness.program import MARKER, detoast, peak_mib

BODY = big("one")
INSERT = record("c", {"id": 1, "body": BODY})
TOUCH = record("u", {"id": 1, "body": MARKER})
GOOD = lines(INSERT, TOUCH)
LINE = compact(TOUCH).encode()

UNTIDY = {
    "bom": b"\xef\xbb\xbf" + GOOD,
    "crlf": GOOD.replace(b"\n", b"\r\n"),
    "blank lines": b"\n \r\n" + GOOD.replace(b"\n", b"\n\n\t\n"),
    "no last newline": GOOD[:-1],
    "spaces": "".join(" " + json.dumps(r, separators=(" , ", " : ")) + " \n" for r in (INSERT, TOUCH)).encode(),
    "tabs": "".join("\t" + json.dumps(r, separators=(",\t", ":\t")) + "\t\n" for r in (INSERT, TOUCH)).encode(),
    "trailing tab": GOOD.replace(b"\n", b"\t\n"),
    "sorted members": "".join(json.dumps(r, sort_keys=True) + "\n" for r in (INSERT, TOUCH)).encode(),
    "escaped names": lines(INSERT) + LINE.replace(b'"body"', b'"b\\u006fdy"').replace(b"__d", b"\\u005f_d") + b"\n",
}


@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_input_is_filled(name):
    run = detoast("enrich", stdin=UNTIDY[name])
    assert [after(line)["body"] for line in run.records] == [BODY, BODY]
    assert run.out.endswith(b"\n")


def test_spacing_and_numbers_keep_their_spelling():
    odd = b'{"id" : 1,"n":123456789012345678901234567890, "x":1.50E+400,"s":"\\u00E9\\/" ,"body": "%s" }'
    source = GOOD.replace(b'{"id":1,"body":"%s"}' % BODY.encode(), odd % BODY.encode())
    source = source.replace(b'{"id":1,"body":"%s"}' % MARKER.encode(), odd % MARKER.encode()).replace(b"\n", b"\r\n")
    assert source.count(b"1.50E+400") == 2
    assert detoast("enrich", stdin=source).out == source.replace(MARKER.encode(), BODY.encode())


def test_empty_input_is_no_error():
    assert detoast("enrich").summary == (0, 0, 0, 0)


BAD = {
    "truncated": LINE[:-20],
    "cut before the last brace": LINE[:-1],
    "two documents": LINE + LINE,
    "two documents and a tab": LINE + b"\t" + LINE,
    "bad literal": LINE.replace(b"null", b"nul"),
    "bad number": LINE.replace(b'"id":1', b'"id":01'),
    "bad escape": LINE.replace(b'"shop"', b'"\\q"'),
    "bad array": LINE.replace(b"null", b"[1,,2]"),
    "not utf-8": LINE.replace(b"shop", b"\xff"),
    "too deep": b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    "too long": b'{"a":"' + b"secret " * 300_000 + b'"}',
    "text": b"secret words",
    "array": b"[" + LINE + b"]",
    "bad kcat payload": b'{"topic":"t","partition":0,"key":null,"payload":"{\\"secret\\":"}',
    "no after": LINE.replace(b'"after"', b'"other"'),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_line_stops_the_run_after_the_lines_before_it(name):
    run = detoast("enrich", "--max-line", "1MiB", stdin=GOOD + b"\n" + BAD[name] + b"\n" + GOOD, code=1)
    run.says("line 4", "--on-miss dead-letter")
    assert [after(line)["body"] for line in run.records] == [BODY, BODY]
    assert "secret" not in run.err


@pytest.mark.parametrize("name", BAD)
def test_a_bad_line_is_dead_lettered_whole(name, tmp_path):
    dead = tmp_path / "dead"
    source = lines(INSERT) + BAD[name] + b"\n" + lines(TOUCH)
    run = detoast("enrich", "--max-line", "1MiB", "--on-miss", "dead-letter", "--dead-letter", dead, stdin=source)
    assert [after(line)["body"] for line in run.records] == [BODY, BODY]
    assert dead.read_bytes() == BAD[name] + b"\n"
    assert "line 2" in run.err and run.err.endswith("1 dead-lettered\n")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (GOOD.decode().encode("utf-16"), "UTF-16"),
        (GOOD.decode().encode("utf-16-le"), "UTF-16"),
        (GOOD.decode().encode("utf-16-be"), "UTF-16"),
        (gzip.compress(GOOD), "gzip"),
        (json.dumps([INSERT, TOUCH]).encode(), "top-level JSON array"),
        (json.dumps([INSERT, TOUCH], indent=2).encode(), "top-level JSON array"),
        (b'{"topic":"t","partition":0,"key":null,"payload":"\\u0000\\u0000\\u0001a"}', "Avro"),
        (BAD["too deep"], "256 levels"),
    ],
    ids=range(8),
)
def test_input_of_another_kind_is_named(source, cause):
    detoast("enrich", stdin=source, code=1).says("line 1", cause)


def test_a_truncated_indented_document_does_not_swallow_the_next(tmp_path):
    first, second = (json.dumps(r, indent=2) + "\n" for r in (INSERT, TOUCH))
    cut = "".join(second.splitlines(keepends=True)[:-5])
    options = ["--on-miss", "dead-letter", "--dead-letter", tmp_path / "dead"]
    run = detoast("enrich", *options, stdin=(first + cut + second + cut).encode())
    assert run.out.decode() == first + second.replace(MARKER, BODY)
    assert (tmp_path / "dead").read_text() == cut * 2
    assert f"line {first.count(chr(10)) + 1}:" in run.err


def test_a_line_without_end_is_refused_in_bounded_memory(tmp_path):
    with (tmp_path / "input").open("wb") as file:
        file.writelines(b"x" * 2**20 for _ in range(400))
    options = ["--on-miss", "dead-letter", "--dead-letter", tmp_path / "dead"]
    assert peak_mib(tmp_path, "enrich", tmp_path / "input", *options)[0] < 256
    assert (tmp_path / "dead").stat().st_size == 400 * 2**20 + 1


def test_lines_that_wait_are_delivered_before_a_later_bad_line():
    _, create = key_change(1, {"id": 2, "body": MARKER})
    run = detoast("enrich", stdin=lines(create, INSERT) + b"{\n" + lines(TOUCH), code=1)
    run.says("line 3")
    assert [after(line)["body"] for line in run.records] == [MARKER, BODY]


def test_bare_envelopes_need_a_key():
    source = lines(envelope("c", {"id": 1, "body": BODY}), envelope("u", {"id": 1, "body": MARKER}))
    detoast("enrich", stdin=source, code=2).says("line 1", "--key")
    detoast("enrich", "--key", "other", stdin=source, code=2).says("--key", "other")
    assert detoast("enrich", "--key", "public.docs:id", stdin=source).records[1]["after"]["body"] == BODY


def test_records_that_are_not_row_changes_pass_through():
    others = lines(
        {"topic": "__debezium-heartbeat.shop", "key": {"serverName": "shop"}, "headers": {}, "value": {"ts_ms": 1}},
        {"status": "BEGIN", "id": "5:100", "event_count": None},
        {"op": "m", "source": {}, "message": {"prefix": "p", "content": MARKER}},
        None,
        7,
    )
    assert detoast("enrich", stdin=others).out == others


def pair(op, body, part=1):
    return record(op, {"id": 1, "part": part, "body": body}) | {"key": {"id": 1, "part": part}}


SHAPES = {
    "record": compact,
    "kcat": lambda r: compact({"topic": "t", "partition": 0, "key": compact(r["key"]), "payload": compact(r["value"])}),
    "tab": lambda r: compact(r["key"]) + "\t" + compact(r["value"]),
    "bare": lambda r: compact(r["value"]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("damage", ["cut short", "too long"])
def test_a_dead_lettered_line_that_may_have_changed_its_row_leaves_no_stale_value(tmp_path, shape, damage):
    records = [pair("c", big("old")), pair("c", big("other"), 2), pair("u", big("new", 9000))]
    texts = [SHAPES[shape](line) for line in (*records, pair("u", MARKER), pair("u", MARKER, 2))]
    if damage == "cut short":
        texts[2] = texts[2][:500]
    options = ["--key", "id,part", "--max-line", "8KiB", "--on-miss", "dead-letter", "--dead-letter", tmp_path / "dead"]
    run = detoast("enrich", *options, stdin="\n".join(texts).encode())
    assert (run.out.count(big("old").encode()), run.out.count(big("other").encode())) == (1, 2)
    assert "forgotten" in run.err


def test_a_change_without_a_key_leaves_no_stale_value():
    source = lines(pair("c", big("old")), pair("u", big("new")) | {"key": None}, pair("u", MARKER))
    assert after(detoast("enrich", stdin=source).records[2])["body"] == MARKER


def test_a_connection_string_in_place_of_the_file_is_not_quoted():
    assert "secret" not in detoast("enrich", "postgresql://app:secret@localhost/shop", code=2).err
