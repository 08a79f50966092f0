"""Which topics `relay` reads and makes, and what it does with records that it cannot pass on."""

import json

import pytest
from harness.events import after, big, flags, record
from harness.kafka import Message, message
from harness.program import MARKER, SAMPLES, detoast, parse_lines
from test_samples import FLAGS, OPTIONS, L, U, row_of, wrong_columns


def insert(key=1, size=3000):
    return message(record("c", {"id": key, "body": big(key, size)}))


def touch(key=1, **columns):
    return message(record("u", {"id": key, "body": MARKER, **columns}))


def dead_letters(relay):
    return ["--on-miss", "dead-letter", "--dead-letter", f"{relay.group}.dead"]


@pytest.mark.parametrize("name", FLAGS)
def test_the_samples_come_out_as_from_enrich_but_for_dropped_duplicates(broker, relay, name):
    lines = parse_lines((SAMPLES / name / "input.jsonl").read_bytes())
    truth = parse_lines((SAMPLES / name / "expected.jsonl").read_bytes())
    for topic in {line["topic"] for line in lines}:
        broker.create(f"{relay.group}.{topic}", 4)
        messages = []
        for number, line in enumerate(lines, 1):
            names, values = line["headers"][::2], line["headers"][1::2]
            headers = [("line", b"%d" % number), *zip(names, map(str.encode, values), strict=True)]
            key, value = (line[part] and line[part].encode() for part in ("key", "payload"))
            messages += [Message(key, value, headers, line["partition"], line["ts"])] * (line["topic"] == topic)
        broker.send(f"{relay.group}.{topic}", messages)
    relay.inputs = [rf"^{relay.group}\."]
    relay.run(*OPTIONS.get(name, []))

    outputs = [topic for topic in broker.topics() if topic.startswith(relay.group + ".") and topic.endswith("enriched")]
    output = {int(m.headers[0][1]): m for topic in outputs for m in broker.read(topic)}
    assert set(range(1, len(lines) + 1)) - set(output) == (set(FLAGS[name]) if name == "redelivery" else set())
    for number, m in output.items():
        found = {header: value.decode() for header, value in m.headers if header in (U, L)}
        assert found == FLAGS[name].get(number, {}), number
        wrong = wrong_columns(row_of(json.loads(m.value or "null")), truth[number - 1])
        assert set(wrong) <= set(",".join(found.values()).split(",")), number


def test_an_output_topic_gets_its_inputs_partitions_and_settings(broker, relay):
    kept = {"cleanup.policy": "compact", "min.compaction.lag.ms": "123456"}
    broker.create(relay.topic, 3, kept | {"message.timestamp.type": "LogAppendTime", "segment.bytes": "2000000"})
    relay.send(message(record("c", {"id": 1, "body": "a" * 500_000}), 2))
    assert "compacted" not in relay.run().err
    assert broker.topics()[relay.output] == broker.topics()[relay.changelog] == 3
    wanted = kept | {"message.timestamp.type": "CreateTime", "max.message.bytes": str(64 << 20)}
    assert broker.settings_of(relay.output).items() >= wanted.items()
    assert broker.settings_of(relay.changelog)["cleanup.policy"] == "compact"
    assert relay.read() == broker.read(relay.topic)


@pytest.mark.parametrize(("options", "codec"), [([], 3), (["-X", "compression.type=zstd"], 4)])
def test_output_is_lz4_unless_the_user_says_otherwise(broker, relay, options, codec):
    broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": "a" * 5000})))
    relay.run(*options)
    segment = min((broker.folder / f"data/{relay.output}-0").glob("*.log"))
    attributes_at = 22
    assert segment.read_bytes()[attributes_at] & 7 == codec


def test_an_existing_output_topic_is_checked_and_left_as_it_is(broker, relay):
    broker.create(relay.topic, 2)
    broker.create(relay.output, 3)
    relay.run(code=2).says("has 2 partitions", "has 3", "--suffix")
    broker.create(relay.topic + ".2", 2, {"message.timestamp.type": "LogAppendTime", "max.message.bytes": "20000"})
    before = broker.settings_of(relay.topic + ".2")
    relay.send(*[insert(key) for key in range(100)])
    run = relay.run("--suffix", ".2")
    assert "LogAppendTime" in run.err and "at most 20000 bytes" in run.err
    assert broker.settings_of(relay.topic + ".2") == before
    assert len(broker.read(relay.topic + ".2")) == 100


def test_a_pattern_picks_up_new_topics_and_never_our_own(broker, relay):
    relay.inputs = [f"^(?!.*heartbeat).*{relay.group}[.]"]
    with relay.start(*dead_letters(relay)) as running:
        running.wait_for_log("no topic matches")
        for count, topic in enumerate((relay.topic, f"{relay.group}.public.later"), 1):
            broker.create(topic)
            broker.send(topic, [insert(), touch()])
            running.wait_for_log(f"relaying {count} partition")
        running.wait_until(lambda: len(broker.read(topic + ".enriched")) == 2, "the later topic")
        running.stop()

    # A static member that returns with other topics must get them too.
    broker.create(f"{relay.group}.public.meanwhile")
    broker.send(f"{relay.group}.public.meanwhile", [insert(), touch()])
    run = relay.run(*dead_letters(relay))
    assert run.summary == (2, 1, 0, 0) and "relaying 3 partitions" in run.err


def test_a_missing_topic_is_waited_for_unless_the_run_is_to_end(broker, relay):
    relay.run(code=2).says(relay.topic, "does not exist")
    assert relay.topic not in broker.topics()


def test_aborted_input_is_not_relayed_and_the_end_is_reached_past_markers(broker, relay):
    broker.create(relay.topic)
    producer = broker.producer({"transactional.id": relay.group})
    producer.init_transactions(60)
    for messages, end in (([insert()], producer.commit_transaction), ([insert(2)], producer.abort_transaction)):
        producer.begin_transaction()
        broker.send(relay.topic, messages, producer)
        end()
    assert relay.run().summary == (1, 0, 0, 0)


@pytest.mark.parametrize(
    ("bad", "phrase"),
    [
        (Message(b"9", b'{"op":"u","secret'), "not valid JSON"),
        (Message(b"9", b"\0\0\0\0\7\x0csecret"), "Avro"),
        (Message(b"9", b"\x0csecret", [("apicurio.value.contentId", b"\0\0\0\7")]), "Avro"),
    ],
)
def test_an_unreadable_record_stops_the_run_or_is_dead_lettered(broker, relay, bad, phrase):
    broker.create(relay.topic)
    relay.send(insert(), bad, touch())
    for _ in range(2):
        run = relay.run(code=1)
        run.says(f"{relay.topic} partition 0 offset 1", phrase, "--on-miss dead-letter")
        assert len(relay.read()) == 1 and "secret" not in run.err

    relay.run(*dead_letters(relay))
    assert [after(line)["body"] for line in relay.lines()] == [big(1)] * 2
    (dead,) = broker.read(f"{relay.group}.dead")
    assert (dead.key, dead.value, dead.timestamp) == (bad.key, bad.value, bad.timestamp)
    origin = {"detoast.topic": relay.topic.encode(), "detoast.partition": b"0", "detoast.offset": b"1"}
    assert dict(dead.headers).items() >= (origin | dict(bad.headers)).items()
    assert phrase.encode() in dict(dead.headers)["detoast.reason"]


def test_an_unreadable_record_under_a_rows_key_leaves_no_stale_value(broker, relay):
    broker.create(relay.topic)
    relay.send(insert(), insert(2), Message(insert().key, b"{"), touch(2), touch())
    relay.run(*dead_letters(relay))
    assert [line["key"]["id"] for line in relay.lines()] == [1, 2, 2]


def test_a_record_too_large_once_filled_stops_the_run_or_is_dead_lettered(broker, relay):
    broker.create(relay.topic)
    for topic in (relay.output, f"{relay.group}.dead"):
        broker.create(topic, 1, {"max.message.bytes": "50000"})
    first = message(record("c", {"id": 1, "body": big(1, 30_000), "more": ""}))
    too_large = touch(more=big("more", 30_000))
    relay.send(first, too_large, message(record("u", {"id": 1, "body": "", "more": MARKER})))
    relay.run(code=1).says("partition 0 offset 1", f"too large for {relay.output}", "max.message.bytes")
    assert len(relay.read()) == 1

    relay.run(*dead_letters(relay))
    (dead,) = broker.read(f"{relay.group}.dead")
    assert dead.value == too_large.value and flags(dead.line)["unresolved"] == "body"
    assert after(relay.lines()[1])["more"] == big("more", 30_000)


def test_rows_of_many_megabytes_get_through(broker, relay):
    broker.create(relay.topic, 1, {"max.message.bytes": "30000000"})
    relay.send(insert(size=20_000_000))
    relay.run()
    relay.send(touch())
    assert relay.run(instance="restored").summary == (1, 1, 0, 0)
    assert after(relay.lines()[1])["body"] == big(1, 20_000_000)


def test_the_miss_policies(broker, relay):
    broker.create(relay.topic)
    relay.send(insert(), touch(2))
    relay.run("--on-miss", "stop", code=1).says("offset 1", "no value is known for body")
    relay.run()
    relay.send(touch(3))
    relay.run(*dead_letters(relay))
    assert [flags(line) for line in relay.lines()] == [{}, {"unresolved": "body"}]
    (dead,) = broker.read(f"{relay.group}.dead")
    assert dead.line["key"] == {"id": 3} and "no value is known" in flags(dead.line)["reason"]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--topic", "a,b"], "Repeat it"),
        (["--topic", "^(a"], "not a regular expression"),
        (["--topic", "a", "--topic", "a.enriched"], "relay itself writes"),
        (["--topic", "a", "--suffix", "/x"], "--suffix"),
        (["--topic", "a", "--grace", "soon"], "--grace"),
        (["--topic", "a", "--release-after", "-1s"], "--release-after"),
        (["--topic", "a", "--on-miss", "dead-letter", "--dead-letter", "./dead"], "names a topic"),
    ],
)
def test_wrong_options_are_refused_before_anything_is_made(tmp_path, options, phrase):
    detoast("relay", "--brokers", "127.0.0.1:1", "--state", tmp_path / "state", *options, code=2).says(phrase)
    assert not (tmp_path / "state").exists()
