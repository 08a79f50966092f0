"""`relay`'s state as partitions move, input is lost, and hand-offs fail to come."""

import shutil

import pytest
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions
from harness.admin import Admin
from harness.events import after, big, flags, record, witness
from harness.kafka import message, share
from harness.keyed_records import last_bodies, moved, touch, write
from harness.program import MARKER, detoast, folder_bytes, wait_until


@pytest.fixture
def relay(broker, relay):
    """Four partitions, with one row on each."""
    broker.create(relay.topic, 4)
    relay.send(*[write(key, "old") for key in range(4)])
    relay.run()
    return relay


def test_an_empty_or_stale_folder_is_restored_from_the_changelog(relay):
    shutil.copytree(relay.folder / "a", relay.folder / "stale")
    relay.send(write(0, "new", op="u"), message(record("d", {"id": 1}), 1))
    assert "restor" not in relay.run().err
    for instance, partitions in (("stale", 2), ("empty", 4)):
        # A key change shows what is left of the deleted row. An update of it would put the table's key in doubt.
        relay.send(*map(touch, (0, 2, 3)), *moved(1, 5))
        assert f"restored {partitions} partitions" in relay.run(instance=instance).err
        assert last_bodies(relay) == {0: big("new"), 1: None, 2: big("old"), 3: big("old"), 5: MARKER}


def test_a_restore_waits_for_what_an_open_transaction_hides(broker, relay):
    zombie = broker.producer({"transactional.id": relay.group})
    zombie.init_transactions(60)
    zombie.begin_transaction()
    broker.send(relay.changelog, [write(0, "never committed")], zombie)
    relay.send(write(0, "new", op="u"))
    relay.run()
    relay.send(touch(0))
    admin = Admin()
    with relay.start("--exit-at-end", *admin.options, instance="empty") as running:
        running.wait_until(lambda: "restoring 4 partitions" in admin.call("/readyz").text, "the restore")
        running.wait_for_log("restore of 4 partitions: ")
        zombie.abort_transaction()
        running.wait()
    assert last_bodies(relay)[0] == big("new")


def test_the_state_of_partitions_that_have_moved_away_is_freed(relay):
    relay.send(*[write(key, key, 100_000) for key in range(400)])
    relay.run()
    full_bytes = folder_bytes(relay.folder / "a")
    with relay.start("--release-after", "0") as first, relay.start(instance="b") as second:
        share(first, second)
        first.wait_for_log("freed the state of 2 partitions")
        first.wait_until(lambda: folder_bytes(relay.folder / "a") < 0.6 * full_bytes, "the disk space")
        second.kill()
        relay.send(*map(touch, range(400)))
        relay.catch_up(first)
    assert last_bodies(relay) == {key: big(key, 100_000) for key in range(400)}


def test_forget_reaches_every_instance_and_the_changelog(relay):
    with relay.start() as first, relay.start(instance="b") as second:
        share(first, second)
        detoast("state", "forget", "--state", relay.folder / "b", "--table", "public.docs")
        for running in (first, second):
            running.wait_for_log("forgetting any values of public.docs on 2 partitions")
        relay.send(write(0, "new", op="u"), *map(touch, range(4)))
        relay.catch_up(first)
    wanted = {0: big("new"), 1: MARKER, 2: MARKER, 3: MARKER}
    assert last_bodies(relay) == wanted
    relay.send(*map(touch, range(4)))
    assert "forgetting" not in relay.run(instance="empty").err
    assert last_bodies(relay) == wanted


def test_a_request_left_while_stopped_comes_before_the_first_record(relay):
    relay.send(*map(touch, range(4)))
    detoast("state", "forget", "--state", relay.folder / "a")
    assert relay.run().summary == (4, 0, 0, 4)


def test_a_create_waits_for_a_delete_that_comes_late_while_other_partitions_go_on(relay):
    delete, create = moved(0, 5)
    relay.send(create, touch(5), touch(2))
    with relay.start("--grace", "10m") as running:
        running.wait_until(lambda: relay.handled() == 5, "the other partition")
        running.stop()
    with relay.start("--grace", "10m") as running:
        relay.send(delete)
        relay.catch_up(running)
    assert [after(line)["body"] for line in relay.lines() if line["key"]["id"] == 5] == [big("old")] * 2


def test_a_dead_owner_prolongs_the_wait(relay):
    with relay.start("--grace", "100ms") as first, relay.start("--grace", "100ms", instance="b") as second:
        share(first, second)
        second.kill()
        relay.send(*[half for key in range(4) for half in moved(key, key + 5)])
        relay.catch_up(first)
    assert last_bodies(relay) == dict.fromkeys(range(4)) | dict.fromkeys(range(5, 9), big("old"))


@pytest.mark.parametrize("names", ["a", "ab"])
def test_creates_whose_deletes_never_come_are_misses_and_hold_up_no_other(relay, names):
    lost = [moved(key, key + 1)[1] for key in range(100, 140)]
    delete, create = moved(0, 5)
    with relay.start("--grace", "1s") as first, relay.start("--grace", "1s", instance=names[-1] + "2") as second:
        share(first, second)
        if names == "a":
            second.kill()
            first.wait_for_log("relaying 4")
        relay.send(create, *lost, delete)
        relay.catch_up(first, 30)
    assert last_bodies(relay)[5] == big("old")
    assert sum(flags(line) == {"unresolved": "body"} for line in relay.lines()) == 40


def test_a_partition_that_waits_holds_a_bounded_backlog(relay):
    delete, create = moved(0, 5)
    relay.send(create, *[write(9, "filler", 200_000, op="u")] * 1000, touch(5))
    with relay.start("--grace", "10m", "--memory", "96MiB") as running:
        running.wait_for_log("relaying 4")
        for count in range(5, 25):
            relay.send(touch(2))
            running.wait_until(lambda count=count: relay.handled() == count, "another partition")
        relay.send(delete)
        relay.catch_up(running)
        assert running.peak_mib() < 96
    ours = [m.line for m in relay.broker.stream(relay.output) if m.partition == 1]
    assert [witness(after(line)["body"]) for line in ours] == list(
        map(witness, [big("old")] * 2 + [big("filler", 200_000)] * 1000 + [big("old")])
    )


def test_a_copied_folder_is_found_out(relay):
    shutil.copytree(relay.folder / "a", relay.folder / "copy")
    with relay.start() as first, relay.start(instance="copy") as second:
        ended = wait_until(lambda: [p for p in (first, second) if p.child.poll() is not None], "one to give up")
        ended[0].wait(1).says("copy of the other", "new, empty --state")


def assert_gap(relay, *phrases):
    """The run stops until the gap is accepted, and then fills nothing from before it."""
    for _ in range(2):
        relay.run(code=1).says(*phrases, "--accept-gap")
    relay.run("--accept-gap")
    relay.send(touch(0), write(4, "new"), touch(4))
    assert relay.run(instance="empty").summary == (3, 1, 0, 1)


def test_input_lost_to_retention_stops_the_run(broker, relay):
    relay.send(write(0, "lost", op="u"))
    entry = ConfigEntry("retention.ms", "1", incremental_operation=AlterConfigOpType.SET)
    for value in ("1", "-1"):
        entry.value = value
        resource = ConfigResource("topic", relay.topic, incremental_configs=[entry])
        broker.admin.incremental_alter_configs([resource])[resource].result()
        wait_until(lambda: broker.watermarks(relay.topic)[0] == (2, 2), "retention")
    assert_gap(relay, f"{relay.topic} partition 0", "offsets 1 to 1 were deleted")


def test_a_changed_partition_count_stops_the_run(broker, relay):
    with relay.start() as running:
        running.wait_for_log("relaying 4")
        broker.admin.create_partitions([NewPartitions(relay.topic, 6)])[relay.topic].result()
        running.wait(1).says("from 4 to 6", f"Give {relay.output} 6 partitions", "--accept-gap")
    broker.admin.create_partitions([NewPartitions(relay.output, 6)])[relay.output].result()
    wait_until(lambda: broker.topics()[relay.output] == 6, "the new partitions")
    assert_gap(relay, "from 4 to 6")


def test_an_input_topic_that_was_made_again_stops_the_run(broker, relay):
    broker.delete(relay.topic)
    broker.create(relay.topic, 4)
    assert_gap(relay, "no offset")


def test_a_deleted_changelog_stops_the_run(broker, relay):
    broker.delete(relay.changelog)
    assert_gap(relay, "has lost records")


def test_offsets_that_were_moved_by_hand_stop_the_run(relay):
    relay.send(write(0, "skipped", op="u"))

    def move():
        try:
            return relay.watcher.commit(offsets=[TopicPartition(relay.topic, 0, 2)], asynchronous=False)
        except KafkaException:
            return None

    wait_until(move, "the group to be empty")
    assert_gap(relay, "set by another program")


def test_a_deleted_output_is_made_again_with_a_warning(broker, relay):
    broker.delete(relay.output)
    assert "only the records from here on" in relay.run().err


def test_a_folder_belongs_to_one_group(relay):
    relay.group += "other"
    relay.run(code=2).says("belongs to another pipeline")
