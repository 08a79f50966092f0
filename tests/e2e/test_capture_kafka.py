"""The topics that `capture` writes, and what does not fit them."""

import json

import pytest
from harness.events import after, flags
from harness.history import TOUCH, rows
from harness.ports import free_port
from harness.postgres import Capture
from harness.program import MARKER, parse_lines


def test_topics_get_the_default_partitions_and_take_large_rows(db, capture, topics):
    broker = topics.server
    db.sql(rows(1, 3_000_000))
    capture.run(*topics.options)
    db.sql(TOUCH)
    capture.run(*topics.options, "-X", "compression.type=zstd")
    assert broker.topics()[topics.topic] == 4 and topics.docs() == db.docs()
    position = f"detoast-internal.{db.value('SELECT system_identifier FROM pg_control_system()')}.detoast.position"
    assert broker.settings_of(position)["cleanup.policy"] == "compact"


def test_a_row_too_large_for_its_topic_stops_the_run_or_is_dead_lettered_whole(db, capture, topics):
    broker, letters = topics.server, topics.prefix + ".letters"
    broker.create(topics.topic, 2, {"max.message.bytes": "20000"})
    db.sql(rows(1, 30_000))
    capture.run(*topics.options, code=1).says("too large", "max.message.bytes")
    options = [*topics.options, "--on-miss", "dead-letter", "--dead-letter", letters]
    capture.run(*options)
    db.sql("UPDATE docs SET id = 2", "INSERT INTO docs (id) VALUES (3)")
    capture.run(*options)
    assert [line["key"] for line in topics.lines()] == [{"id": 3}]
    lines = [m.line for m in broker.read(letters)]
    assert [line["value"] and line["value"]["op"] for line in lines] == ["r", "d", None, "c"]
    assert after(lines[3]) == db.docs()[0] and lines[3]["headers"]["detoast.topic"] == topics.topic


@pytest.mark.parametrize(
    ("type_", "value", "kind", "plain"),
    [
        ("numeric", "'NaN'", "a decimal that is not finite", "NaN"),
        ("int[]", "'{{1},{2}}'", "an array of several dimensions", [[1], [2]]),
        ("interval", "'1000000 years'", "64 bits", 31557600000000000000),
    ],
)
@pytest.mark.versioned
def test_a_value_that_its_schema_cannot_hold(db, tmp_path, type_, value, kind, plain):
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {type_})")
    capture = Capture(db, tmp_path, ["t"])
    capture.run("--schemas")
    db.sql(f"INSERT INTO t VALUES (1, NULL), (2, {value}), (3, NULL)")
    run = capture.run("--schemas", code=1)
    run.says("v of public.t", kind, "dead-letter")
    rest = capture.run("--schemas", "--on-miss", "dead-letter", "--dead-letter", tmp_path / "letters")
    assert [line["key"]["payload"]["id"] for line in run.records + rest.records] == [1, 3]
    [letter] = parse_lines((tmp_path / "letters").read_bytes())
    assert after(letter)["v"] == plain and kind in flags(letter)["reason"]


def test_an_unknown_value_is_a_marker_only_where_the_schema_has_room(db, tmp_path):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, body text, v float8[]); ALTER TABLE t ALTER v SET STORAGE EXTERNAL")
    db.sql("INSERT INTO t VALUES (1, big('a'), NULL), (2, NULL, array_fill(1, ARRAY[500]))")
    capture = Capture(db, tmp_path, ["t"])
    options = ["--schemas", "--snapshot", "never", "--no-lookup"]
    capture.run(*options)
    db.sql("UPDATE t SET id = id")
    run = capture.run(*options, code=1)
    run.says("v of public.t holds an unknown value")
    assert [line["value"]["payload"]["after"]["body"] for line in run.records] == [MARKER]


@pytest.mark.versioned
def test_a_null_from_before_its_column_was_made_not_null_fits_its_schema(db, capture):
    capture.run()
    db.sql("INSERT INTO docs (id) VALUES (1)", "UPDATE docs SET body = ''", "ALTER TABLE docs ALTER body SET NOT NULL")
    schemas = [line["value"]["schema"]["fields"][1]["fields"][3] for line in capture.run("--schemas").records]
    assert [(field["field"], field["optional"]) for field in schemas] == [("body", True), ("body", False)]


def test_snapshot_rows_say_where_they_stand(db, tmp_path):
    for name, count in (("a", 0), ("b", 2), ("c", 3), ("d", 2), ("e", 0)):
        db.sql(f"CREATE TABLE t{name} (id int PRIMARY KEY); INSERT INTO t{name} SELECT generate_series({count}, 1, -1)")
    sources = [line["value"]["source"] for line in Capture(db, tmp_path, ["t*"]).run().records]
    first, last = "first_in_data_collection", "last_in_data_collection"
    assert [source["snapshot"] for source in sources] == ["first", last, first, "true", last, first, "last"]
    assert len({json.dumps([source[name] for name in ("txId", "lsn", "ts_us")]) for source in sources}) == 1


def test_wrong_uses_are_refused_before_the_slot_is_made(db, capture, topics):
    capture.run(*topics.options, "-X", "transactional.id=mine", code=2).says("transactional.id", "sets itself")
    capture.run(*topics.options, "-X", "partitioner=random", code=2).says("partitioner")
    capture.run("-X", "linger.ms=5", code=2).says("needs a Kafka sink")
    capture.run("--decimal-mode", "exact", code=2).says("precise, double, string")
    capture.run(*topics.options, "--on-miss", "dead-letter", "--dead-letter", "/tmp/letters", code=2).says(
        "names a topic"
    )
    for address in ("", "app:secret@localhost:9092"):
        run = capture.run("--sink", f"kafka://{address}", code=2)
        run.says("kafka://HOST:PORT")
        assert "secret" not in run.err
    capture.run("--sink", f"kafka://127.0.0.1:{free_port()}", code=1).says("cannot connect to Kafka")
    assert db.slot("1") is None


def test_two_tables_may_not_share_a_topic(db, tmp_path, topics):
    db.sql('CREATE TABLE "é" (id int PRIMARY KEY); CREATE TABLE "ü" (id int PRIMARY KEY)')
    Capture(db, tmp_path, ["public.*"]).run(*topics.options, code=2).says("public.é and public.ü", "share the topic")


@pytest.mark.parametrize("sink", ["localhost:9092", "kafka:127.0.0.1:9092", "host=db password=s3cret"])
def test_an_address_is_not_taken_for_a_file(db, capture, tmp_path, sink):
    run = capture.run("--sink", sink, cwd=tmp_path, code=2)
    run.says("kafka://LIST")
    assert "s3cret" not in run.err and not (tmp_path / sink).exists()
