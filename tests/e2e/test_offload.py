"""Values that are too large for the transport."""

import hashlib
import json
import subprocess

import pytest
from harness.events import after, big, lines, record
from harness.history import TOUCH, rows
from harness.kafka import message
from harness.program import MARKER, Process, detoast
from harness.s3 import S3

SMALL = ["--offload-above", "2KiB"]


@pytest.fixture(scope="module")
def s3():
    with S3() as started:
        yield started


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "values").mkdir()
    return tmp_path / "values"


def reference_of(value):
    return "detoast/offload/" + hashlib.sha256(json.dumps(value).encode()).hexdigest()


def test_a_20_mb_value_passes_a_small_topic_and_is_stored_once(db, capture, topics, s3):
    topics.server.create(topics.topic, 1, {"max.message.bytes": 1_000_000})
    db.sql(rows(1, 20_000_000))
    options = [*topics.options, "--offload", "s3://values/shop/"]
    capture.run(*options, env=s3.variables())
    stored = s3.objects("shop")
    db.sql(*[TOUCH] * 100)
    capture.run(*options, env=s3.variables())
    reference = reference_of(db.docs()[0]["body"])
    assert s3.objects("shop") == stored and list(stored) == [reference.rpartition("/")[2]]
    assert [(after(line)["body"], line["headers"]) for line in topics.lines()] == [
        (reference, {"detoast.offloaded": "body"})
    ] * 101
    kcat = ["kcat", "-C", "-J", "-q", "-b", topics.server.address, "-t", topics.topic, "-o", "beginning", "-c", "2"]
    read = subprocess.run(kcat, capture_output=True, check=True).stdout
    whole = detoast("enrich", "--offload", "s3://values/shop", stdin=read, env=s3.variables()).records
    assert [(json.loads(line["payload"])["after"]["body"], line["headers"]) for line in whole] == [
        (db.docs()[0]["body"], [])
    ] * 2


@pytest.mark.parametrize("options", [[], ["--schemas"], ["--flatten"]])
def test_enrich_gives_back_what_capture_would_have_sent(db, tmp_path, capture, folder, options):
    db.sql("ALTER TABLE docs ADD raw bytea, ADD tags text[], ADD ns int[], ADD shape polygon, REPLICA IDENTITY FULL")
    capture.run()
    points = "(SELECT string_agg(format('(%s,1)', n), ',') FROM generate_series(1, 500) n)::polygon"
    db.sql(
        f"INSERT INTO docs VALUES (1, 0, NULL, big('a'), big('b')::bytea, ARRAY[NULL, big('c')], "
        f"ARRAY(SELECT generate_series(1, 999)), {points})"
    )
    db.sql(TOUCH, "DELETE FROM docs")
    db.sql("SELECT pg_copy_logical_replication_slot('detoast', 'second')")
    offloaded = capture.run("--offload", folder, *SMALL, *options)
    capture.state = tmp_path / "second"
    plain = capture.run("--slot", "second", "--snapshot", "never", *options)
    assert len(list(folder.iterdir())) == 5 and offloaded.records[0]["headers"] == {
        "detoast.offloaded": "body,raw,tags,ns,shape"
    }

    def comparable(run):
        values = [(line["value"] or {}).get("payload", line["value"]) or {} for line in run.records]
        rows = [[value.get(name) for name in ("before", "after")] if "op" in value else value for value in values]
        return rows, [line["headers"] for line in run.records]

    assert comparable(detoast("enrich", "--offload", folder, stdin=offloaded.out)) == comparable(plain)


def test_a_text_that_only_looks_like_a_reference_stays(folder):
    (folder / reference_of("secret").rpartition("/")[2]).write_text('"secret"')
    row = {"id": 1, "body": reference_of("secret")}
    plain, marked = record("c", row), record("c", row, {"detoast.offloaded": "body"})
    run = detoast("enrich", "--offload", folder, stdin=lines(plain, marked))
    assert [after(line)["body"] for line in run.records] == [row["body"], "secret"]


@pytest.mark.parametrize(("contents", "phrase"), [(None, "is missing"), ('"other"', "is damaged")])
def test_a_value_that_is_gone_stops_enrich(folder, contents, phrase):
    if contents:
        (folder / reference_of("a").rpartition("/")[2]).write_text(contents)
    line = record("c", {"id": 1, "body": reference_of("a")}, {"detoast.offloaded": "body"})
    run = detoast("enrich", "--offload", folder, stdin=lines(line), code=1)
    run.says("line 1", phrase)
    assert run.out == b""


def test_relay_offloads_what_it_fills_and_what_it_passes(relay, folder):
    body = big("a", 5000)
    relay.broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": body})), message(record("u", {"id": 1, "body": MARKER})))
    relay.run("--offload", folder, *SMALL)
    assert [(after(line)["body"], line["headers"]) for line in relay.lines()] == [
        (reference_of(body), {"detoast.offloaded": "body"})
    ] * 2
    assert [json.loads(path.read_text()) for path in folder.iterdir()] == [body]


def test_no_event_goes_out_before_its_value_is_stored(db, capture, s3):
    capture.run()
    db.sql(rows(1))
    options = ["--offload", "s3://values/late", *SMALL]
    refused = capture.run(*options, env=s3.variables(AWS_SECRET_ACCESS_KEY="hunter2"), code=2)
    refused.says("cannot write to the bucket values", "SignatureDoesNotMatch")
    assert refused.out == b"" and "hunter2" not in refused.err
    s3.stop()
    with Process(capture.folder, *capture.arguments("--sink", capture.sink, *options), env=s3.variables()) as running:
        running.wait_for_log("cannot reach the bucket values")
        assert capture.written() == []
        s3.start()
        running.wait_until(capture.written, "the event")
    assert len(s3.objects("late")) == 1


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--offload", "missing"], "is not a folder"),
        (["--offload", "gs://bucket"], "unknown kind"),
        (["--offload", "s3://key:hunter2@bucket"], "s3://BUCKET/PREFIX"),
        (["--offload-above", "1MiB"], "needs --offload"),
        (["--offload", ".", "--sink", "null://"], "takes events"),
    ],
)
def test_an_unfit_place_is_refused(capture, options, phrase):
    run = capture.run(*options, code=2)
    run.says(phrase)
    assert "hunter2" not in run.err
