"""`relay --threads`."""

import pytest
from harness.events import big, record
from harness.kafka import Message, message
from harness.keyed_records import last_bodies, moved, touch, write
from harness.program import MARKER, detoast

TWO = ["--threads", "2"]


def wait_for_shares(running, *counts):
    def has_them():
        shares = [int(part.split()[0]) for part in running.log.read_text().split("relaying ")[1:]]
        return sorted(shares[-len(counts) :]) == sorted(counts)

    running.wait_until(has_them, "the workers to share the partitions")


@pytest.mark.threads
def test_workers_share_the_partitions_and_show_as_one_pipeline(broker, relay, admin):
    broker.create(relay.topic, 4)
    state = ["--state", relay.folder / "a"]
    with relay.start(*TWO, *admin.options) as running:
        wait_for_shares(running, 2, 2)
        relay.send(*[write(key, key) for key in range(40)], *map(touch, range(40)))
        relay.send(*[half for key in range(20) for half in moved(key, key + 101)])
        relay.catch_up(running)
        running.wait_until(lambda: admin.call("/status").json["events"] == 120, "the counts of both workers")
        running.wait_until(lambda: admin.call("/status").json["lag_seconds"] == 0, "no lag")
        assert admin.call("/readyz").code == 200
        assert admin.call("/status").json["position"] == "120 offsets into 4 partitions"
        wanted = dict.fromkeys(range(20)) | {key: big(key) for key in range(20, 40)}
        assert last_bodies(relay) == wanted | {key + 101: big(key) for key in range(20)}

        detoast("state", "forget", *state)
        running.wait_for_log("forgetting any values of all tables on 2 partitions", 2)
        relay.send(*map(touch, range(20, 24)))
        relay.catch_up(running)
        assert running.stop().summary == (124, 60, 0, 4)
    assert {last_bodies(relay)[key] for key in range(20, 24)} == {MARKER}


def test_the_number_of_threads_can_change_and_the_state_shows_each_rows_newest_values(broker, relay):
    broker.create(relay.topic, 4)
    state = ["--state", relay.folder / "a"]
    relay.send(*[write(key, "old") for key in range(4)])
    relay.run()
    with relay.start(*TWO) as running:
        wait_for_shares(running, 2, 2)
        relay.send(*[write(key, "new", op="u") for key in range(4)])
        relay.catch_up(running)
        running.stop()
    for key in range(4):
        row = detoast("state", "get", *state, "--table", "public.docs", "--key", f'{{"id":{key}}}').json
        assert row["columns"]["body"]["value"] == big("new")
    assert detoast("status", *state, "--json").json["tables"][0]["rows"] == 4
    assert "checked 4 rows" in detoast("state", "verify", *state).text

    relay.send(*map(touch, range(4)))
    assert relay.run(*TWO).summary == (4, 4, 0, 0)
    relay.send(*map(touch, range(4)))
    assert relay.run().summary == (4, 4, 0, 0)
    assert last_bodies(relay) == dict.fromkeys(range(4), big("new"))
    assert [path.name for path in (relay.folder / "a").glob("db*")] == ["db"]


def test_a_worker_without_a_partition_is_no_obstacle_and_options_are_judged_by_all_tables(broker, relay, admin):
    relay.inputs.append(other := f"{relay.group}.public.other")
    for topic, table in zip(relay.inputs, ("docs", "other"), strict=True):
        broker.create(topic)
        broker.send(topic, [message(record("c", {"id": 1, "body": big(1)}, table=table))])
    rules = [word for table in ("docs", "other", "absent") for word in ("--columns", f"{table}:body")]
    with relay.start("--threads", "3", *rules, *admin.options) as running:
        wait_for_shares(running, 1, 1, 0)
        running.wait_for_log("absent")
        admin.wait_until_ready(running)
        running.wait_until(lambda: admin.call("/status").json["lag_seconds"] == 0, "no lag")
        assert running.stop().err.count("--columns") == 1
    assert len(broker.read(other + ".enriched")) == 1
    detoast("teardown", "--state", relay.folder / "a", "--brokers", broker.address, "--yes")
    assert not (relay.folder / "a").exists()


@pytest.mark.threads
def test_an_error_of_one_worker_stops_them_all(broker, relay):
    broker.create(relay.topic, 4)
    with relay.start(*TWO) as running:
        wait_for_shares(running, 2, 2)
        relay.send(Message(b'{"id":3}', b"{broken", partition=3))
        running.wait(1).says("partition 3 offset 0", "not valid JSON")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [(["--threads", "0"], "from 1 to 64"), (["--threads", "8"], "--memory 288MiB")],
)
def test_a_number_that_cannot_work_is_refused(tmp_path, options, phrase):
    arguments = ["--brokers", "127.0.0.1:1", "--topic", "docs", "--state", tmp_path / "state", *options]
    detoast("relay", *arguments, code=2).says(phrase)
    assert not (tmp_path / "state").exists()
