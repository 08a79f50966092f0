"""Input that is compacted before `relay` has read it."""

from harness.events import after, big, flags, record
from harness.kafka import message
from harness.program import MARKER, wait_until

COMPACTED = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "1"}


def change(op, id, body, timestamp):
    made = message(record(op, {"id": id, "body": body}))
    made.timestamp += timestamp
    return made


def test_a_row_whose_new_value_was_compacted_away_is_a_miss_and_the_others_stay_exact(broker, relay):
    broker.create(relay.topic, 1, {"cleanup.policy": "delete"})
    broker.create(relay.output, 1, {"max.message.bytes": 2**26})
    relay.send(*(change("c", id, big(id), 0) for id in range(6)))
    relay.run()
    broker.alter(relay.topic, COMPACTED)
    relay.send(*(change("u", id, big(-id), 10) for id in (1, 2, 3)))
    relay.send(change("u", 1, MARKER, 20), change("u", 2, MARKER, 20), change("u", 3, big("newest"), 20))
    relay.send(change("c", 9, big(9), 30))
    wait_until(lambda: len(broker.read(relay.topic)) == 7, "the compaction")
    broker.alter(relay.topic, COMPACTED | {"min.compaction.lag.ms": 2**60})
    assert "was compacted" in relay.run().err

    # The new owner of the partition must know no more than the old one.
    relay.send(*(change("u", id, MARKER, 40) for id in (0, 1, 3, 4)))
    relay.run(instance="b")
    got = [(line["key"]["id"], after(line)["body"], bool(flags(line))) for line in relay.lines()[6:]]
    missed, newest = (MARKER, True), (big("newest"), False)
    assert got[:3] == [(1, *missed), (2, *missed), (3, *newest)]
    assert got[4:] == [(0, big(0), False), (1, *missed), (3, *newest), (4, big(4), False)]


def test_transaction_markers_and_aborted_records_are_no_compaction(broker, relay):
    broker.create(relay.topic, 1, {"cleanup.policy": "compact"})
    producer = broker.producer({"transactional.id": relay.group})
    producer.init_transactions()

    def transact(*changes, commits=True):
        producer.begin_transaction()
        broker.send(relay.topic, changes, producer)
        producer.commit_transaction() if commits else producer.abort_transaction()

    transact(change("c", 1, big(1), 0))
    relay.run()
    for _ in range(3):
        transact(change("u", 1, MARKER, 0))
        transact(change("u", 1, big("aborted"), 0), change("u", 1, big("aborted"), 0), commits=False)
        transact(change("u", 1, MARKER, 0))
    run = relay.run()
    assert run.summary == (6, 6, 0, 0) and "compacted" not in run.err
    assert {after(line)["body"] for line in relay.lines()} == {big(1)}
