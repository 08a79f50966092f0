"""`cutover`, between a real relay and a real consumer."""

import json
import re
from dataclasses import replace

import pytest
from confluent_kafka import KafkaError, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from harness.avro import FaultyRegistry
from harness.events import big, record
from harness.kafka import Message, message
from harness.program import MARKER, detoast, wait_until


class Group:
    """A consumer group of the relay's input."""

    def __init__(self, relay, name=None):
        self.relay, self.broker = relay, relay.broker
        self.name = name or f"sink{next(self.broker.numbers)}"

    def consumer(self, **settings):
        return self.broker.consumer(self.name, {"auto.offset.reset": "earliest", **settings})

    def stop_at(self, *offsets, topic=None):
        """One offset for each partition; None for no offset."""
        consumer = self.consumer()
        places = [TopicPartition(topic or self.relay.topic, n, at) for n, at in enumerate(offsets) if at is not None]
        consumer.commit(offsets=places, asynchronous=False)
        consumer.close()
        return self

    def partitions(self):
        return [TopicPartition(self.relay.output, n) for n in range(self.broker.topics()[self.relay.output])]

    def offsets(self):
        consumer = self.consumer()
        found = [p.offset if p.offset >= 0 else None for p in consumer.committed(self.partitions(), 60)]
        consumer.close()
        return found

    def cutover(self, *more, code=0):
        groups = ["--consumer-group", self.name, *([] if "--group" in more else ["--group", self.relay.group])]
        return detoast("cutover", "--brokers", self.broker.address, *groups, *more, code=code)

    def go_on(self):
        """The numbers of the records that the group gets from the output. It commits them."""
        consumer = self.consumer(**{"enable.partition.eof": True})
        consumer.assign(self.partitions())
        numbers, left = [], len(self.partitions())
        while left:
            m = consumer.poll(60)
            assert m is not None and (not m.error() or m.error().code() == KafkaError._PARTITION_EOF)
            if m.error():
                left -= 1
                continue
            numbers.append(int(re.search(rb"#(\d+)#", m.value())[1]))
            last = m
        if numbers:
            consumer.commit(last, asynchronous=False)
        consumer.close()
        return sorted(numbers)

    def move(self, repeats="none"):
        assert re.search(f"  {repeats}\n", self.cutover("--yes").text)
        return self.go_on()


def change(number, key=1, body=MARKER, partition=0, op=None, **source):
    """All have the same timestamp."""
    row = {"id": key, "number": f"#{number}#", "body": body}
    return message(record(op or ("u" if body == MARKER else "c"), row, **source), partition)


def changes(count):
    return [change(0, body=big("a")), *(change(n) for n in range(1, count))]


def relayed(relay, messages, *options, settings=None):
    relay.broker.create(relay.topic, 1, settings)
    relay.send(*messages)
    relay.run(*options)


def expire(broker, topic, before):
    (done,) = broker.admin.delete_records([TopicPartition(topic, 0, before)]).values()
    done.result()


def test_a_group_goes_on_where_it_stopped_and_is_never_rewound(broker, relay):
    broker.create(relay.topic, 4)
    producer = broker.producer({"transactional.id": relay.group})
    producer.init_transactions()
    for numbers, end in (((0, 1), "commit"), ((8, 9), "abort"), ((2, 3), "commit")):
        producer.begin_transaction()
        sent = [change(10 * p + n, p, MARKER if n else big(p), p) for p in range(3) for n in numbers]
        broker.send(relay.topic, sent, producer)
        getattr(producer, f"{end}_transaction")()
    relay.run()
    # At a marker before aborted records, within a transaction, at the very end, and nowhere.
    group = Group(relay, f"connect-{relay.group}").stop_at(2, 7, 9, None)

    plan = group.cutover()
    assert re.search(rf"{relay.topic} +1 +7 +{relay.output} +\d+ +none\n", plan.text) and "add --yes" in plan.text
    assert "no offset on 1 partition" in plan.err and group.offsets() == [None] * 4
    done = group.cutover("--yes").text
    assert "Set 3 offsets" in done and "consumer.override.isolation.level" in done and group.offsets()[3] is None

    relay.send(change(24, 2, partition=2))
    relay.run()
    assert "has these offsets already" in group.cutover("--yes").text
    assert group.go_on() == [2, 3, 13, 24]
    moved_on = group.offsets()
    group.cutover("--yes", code=1).says("already has another offset", "--delete-offsets")
    assert group.offsets() == moved_on


@pytest.mark.parametrize("time_type", ["CreateTime", "LogAppendTime"])
def test_every_place_among_dropped_and_dead_lettered_records(broker, relay, time_type):
    broker.create(relay.output, 1, {"message.timestamp.type": time_type})
    sent = changes(5)
    missed = change(98, key=2)
    sent[3:3] = [sent[1], Message(b'{"id":3}', b'{"op":'), missed]
    sent = [replace(m, timestamp=m.timestamp - n % 2) for n, m in enumerate(sent)]
    relayed(relay, sent, "--on-miss", "dead-letter", "--dead-letter", f"{relay.group}.letters")
    assert len(relay.read()) == 5
    for offset, first in ((0, 0), (3, 3), (7, 4)):
        assert Group(relay).stop_at(offset).move() == list(range(first, 5)), offset
    assert "no twin for at least 3 records" in Group(relay).stop_at(3).cutover().err


def test_avro_is_matched_without_a_registry_and_a_doubt_is_a_repeat(relay):
    with FaultyRegistry() as registry:
        columns = {"id": "int", "number": "string", "body": ["null", "string"]}
        rows = [{"id": 1, "number": f"#{n}#", "body": MARKER if n else big("a")} for n in range(6)]
        sent = [registry.message("u" if n else "c", row, columns) for n, row in enumerate(rows)]
        relayed(relay, sent, "--schema-registry", registry.url)
        assert Group(relay).stop_at(3).move() == [3, 4, 5]
        relay.send(sent[1])
        relay.run("--schema-registry", registry.url)
    assert Group(relay).stop_at(3).move("up to 1") == [2, 3, 4, 5]


def test_retention_on_either_side(broker, relay):
    relayed(relay, changes(8))
    expire(broker, relay.topic, 4)
    assert Group(relay).stop_at(2).move("up to 2") == [2, 3, 4, 5, 6, 7]
    expire(broker, relay.output, relay.read()[6].offset)
    assert Group(relay).stop_at(6).move() == [6, 7]
    for offset in (2, 5):
        group = Group(relay).stop_at(offset)
        group.cutover("--yes", code=1).says("would be lost", f"offsets {offset} to 5", "read on")
        assert group.offsets() == [None]


def test_a_relay_that_started_later_or_is_behind(broker, relay):
    broker.create(relay.topic)
    relay.send(*changes(6))
    Group(relay).stop_at(1).cutover(code=2).says(relay.output, "does not exist", "Run relay")
    Group(relay, relay.group).stop_at(3)
    relay.run()
    Group(relay).stop_at(1).cutover(code=1).says("would be lost", "relay started after")
    assert Group(relay).stop_at(3).move() == [3, 4, 5]
    relay.send(change(6))
    Group(relay).stop_at(7).cutover(code=1).says("relay has not reached", "it is at 6", "catch up")


@pytest.fixture
def eager_cleaner(broker):
    def alter(operation, value):
        entry = ConfigEntry("log.cleaner.backoff.ms", value, incremental_operation=operation)
        (done,) = broker.admin.incremental_alter_configs(
            [ConfigResource("broker", "1", incremental_configs=[entry])]
        ).values()
        done.result()

    alter(AlterConfigOpType.SET, "100")
    yield
    alter(AlterConfigOpType.DELETE, None)


def test_the_record_at_the_offset_was_compacted_away(broker, relay, eager_cleaner):
    broker.create(relay.output)
    held = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    broker.create(relay.topic, 1, held)
    relay.send(*[change(n, key, big(n)) for n, key in enumerate([1, 2, 3])])
    relay.run()
    for number, key in ((3, 2), (4, 4)):
        relay.send(replace(change(number, key, big(number)), timestamp=1_700_000_000_000 + 1000 * number))
    relay.run()
    wait_until(lambda: [m.offset for m in broker.read(relay.topic)] == [0, 2, 3, 4], "the compaction")
    assert Group(relay).stop_at(1).move("up to 1") == [1, 2, 3, 4]
    assert Group(relay).stop_at(2).move() == [2, 3, 4]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_group_with_members_is_refused(relay, protocol):
    relayed(relay, changes(3))
    group = Group(relay).stop_at(1)
    member = group.consumer(**{"group.protocol": protocol})
    member.subscribe([relay.topic])
    assert member.poll(60).offset() == 1
    member.commit(asynchronous=False)
    for more in ([], ["--yes"]):
        group.cutover(*more, code=1).says("live members", "Stop its consumers")
    member.close()
    assert group.move() == [2]


def test_wrong_groups_and_topics_are_named(broker, relay):
    relayed(relay, changes(3))
    Group(relay, relay.group).cutover(code=2).says("relay's own")
    Group(relay, relay.group).cutover("--group", "other", code=2).says("relay's own")
    Group(relay).cutover(code=2).says("no offsets", "connect-NAME")
    other = f"{relay.group}.other"
    broker.create(other)
    group = Group(relay).stop_at(1).stop_at(0, topic=other)
    group.cutover("--group", "other", code=2).says("no relay's offset", "--group")
    group.cutover("--topic", other, code=2).says(f"{other}.enriched does not exist")
    assert f"{other} is not relayed" in group.cutover().err
    assert group.cutover("--topic", f"^{relay.group}\\.public").err == ""


def test_a_large_topic_is_not_read_whole_while_relay_runs(broker, relay):
    count = 40_000
    broker.create(relay.topic)
    producer = broker.producer({"batch.size": 50_000})
    for n in range(count):
        row = {"id": n % 7, "number": f"#{n}#", "body": big(n, 200)}
        producer.produce(relay.topic, json.dumps(row), str(n % 7), timestamp=1_700_000_000_000 + n // 3)
    assert producer.flush(60) == 0
    with relay.start() as running:
        relay.catch_up(running)
        for offset in (count // 2, count - 10):
            group = Group(relay).stop_at(offset)
            small = ["-X", "max.partition.fetch.bytes=50000", "-X", "queued.min.messages=500"]
            run = group.cutover("--yes", "-X", "debug=fetch", *small)
            # The backlog and its twins would be `count` records. How far librdkafka reads ahead depends on timing.
            assert 0 < sum(map(int, re.findall(r"Enqueue (\d+) message", run.err))) < count
            assert "  none\n" in run.text and group.go_on() == list(range(offset, count))
