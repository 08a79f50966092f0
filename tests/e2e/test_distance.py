"""Kafka transactions when the broker is far away, and when topics grow."""

import pytest
from confluent_kafka.admin import NewPartitions
from harness.distance import distant_broker
from harness.events import big, is_exact
from harness.history import TOUCH, rows
from harness.kafka import Broker, Relay
from harness.keyed_records import last_bodies, touch, write
from harness.program import wait_until
from harness.targets import KafkaTarget

ROUND_TRIP_MS = 20
# The values are 24 MB, of which a batch holds half a megabyte in memory.
ROWS, SIZE, LEAST_MEMORY = 1200, 20_000, ["--memory", "64MiB"]
BATCHES = 48


@pytest.fixture(scope="module")
def far_broker():
    broker = Broker()
    with distant_broker(broker, [ROUND_TRIP_MS]) as addresses:
        yield broker, addresses[ROUND_TRIP_MS]


def transactions(broker, topic):
    """In the first partition, where each ends with a marker that takes an offset."""
    offsets = {m.offset for m in broker.stream(topic) if m.partition == 0}
    return sum(offset + 1 not in offsets for offset in offsets)


def wait_for_uncommitted_output(running, broker, topic, count):
    running.wait_until(lambda: sum(broker.ends(topic).values()) >= count, "some of the output")


@pytest.mark.threads
def test_relay_makes_transactions_larger_than_memory_and_a_crash_undoes_one_whole(far_broker, tmp_path):
    broker, address = far_broker
    relay = Relay(broker, tmp_path)
    relay.brokers = address
    broker.create(relay.topic, 4)
    relay.send(*[write(key, "old") for key in range(ROWS)])
    relay.run()
    # A value that outlived its transaction would be filled into the update that comes before it.
    relay.send(*[m for key in range(ROWS) for m in (touch(key), write(key, key, SIZE, "u"))], *map(touch, range(ROWS)))
    before = transactions(broker, relay.output)
    with relay.start(*LEAST_MEMORY) as running:
        wait_for_uncommitted_output(running, broker, relay.output, 2 * ROWS)
    relay.run(*LEAST_MEMORY)
    bodies = {key: [] for key in range(ROWS)}
    for line in relay.lines():
        bodies[line["key"]["id"]].append(line["value"]["after"]["body"])
    assert bodies == {key: [big("old")] * 2 + [big(key, SIZE)] * 2 for key in range(ROWS)}
    assert transactions(broker, relay.changelog) - before < BATCHES / 2

    relay.send(*map(touch, range(ROWS)))
    assert "restored 4 partitions" in relay.run(instance="empty").err
    assert last_bodies(relay) == {key: big(key, SIZE) for key in range(ROWS)}
    relay.watcher.close()


@pytest.mark.threads
def test_capture_does_the_same(far_broker, db, capture):
    broker, address = far_broker
    topics = KafkaTarget(broker)
    options = ["--sink", f"kafka://{address}", "--topic-prefix", topics.prefix, "--no-lookup", *LEAST_MEMORY]
    db.sql(rows(ROWS))
    capture.run(*options)
    before = transactions(broker, topics.topic)
    db.sql(TOUCH, f"UPDATE docs SET body = big(id || 'new', {SIZE})", TOUCH)
    with capture.start(*options) as running:
        wait_for_uncommitted_output(running, broker, topics.topic, 2.5 * ROWS)
    wait_until(lambda: not db.slot("active"), "the slot to be free")
    capture.run(*options)
    lines = topics.lines()
    assert len(lines) == 4 * ROWS and all(map(is_exact, lines))
    assert transactions(broker, topics.topic) - before < BATCHES / 2


def test_capture_uses_partitions_that_are_added_while_it_runs(broker, db, capture, topics):
    db.sql(rows(100, 10))
    with capture.start(*topics.options, "-X", "topic.metadata.refresh.interval.ms=100") as running:
        running.wait_for_log("following")
        broker.admin.create_partitions([NewPartitions(topics.topic, 5)])[topics.topic].result()
        running.wait_until(lambda: db.sql(TOUCH) or broker.ends(topics.topic).get(4), "a record in the new partition")
