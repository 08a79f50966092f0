"""What is particular to Redis."""

import shutil

import pytest
from harness.brokers import RedisServer
from harness.events import after
from harness.history import TOUCH, rows
from harness.ports import free_port
from harness.postgres import Capture
from harness.program import detoast
from harness.proxy import Proxy
from harness.targets import RedisTarget

pytestmark = pytest.mark.sinks("redis")


def test_keys_keep_their_streams_and_a_cap_trims_them(db, capture, target):
    db.sql(rows(40, 10))
    capture.run(*target.options, "--partitions", "3")
    db.sql(TOUCH)
    capture.run(*target.options, "--partitions", "3")
    keys = [[m.line["key"]["id"] for m in target.messages(f"{target.topic}-{n}")] for n in range(3)]
    assert all(keys) and sorted(key for its in keys for key in set(its)) == list(range(1, 41))
    assert sum(map(len, keys)) == 80

    db.sql(*[TOUCH] * 50)
    assert "--partitions was 3 and is now 1" in capture.run(*target.options, "--stream-length", "100").err
    assert 100 <= target.progress() < 200


def test_a_commit_whose_answer_is_lost_is_not_sent_again(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    with Proxy(target.server.port, lambda data: b"XADD" in data and data.endswith(b"EXEC\r\n")) as proxy:
        with capture.start("--sink", target.server.url(port=proxy.port), *target.options[2:]) as running:
            running.wait_for_log("following")
            proxy.loses_answer.set()
            db.sql(TOUCH)
            running.wait_for_log("following", 2)
            db.sql(TOUCH)
            running.wait_until(lambda: 2 in target.versions(), "the next change")
    assert target.versions() == [0, 1, 2]


def test_a_writer_whose_token_was_replaced_commits_nothing(db, capture, target):
    """Its MULTI is held back until another writer has left its token."""
    db.sql(rows(1))
    capture.run(*target.options)
    client = target.server.client
    (key,) = client.keys("detoast:*")

    def replace_writer(data):
        if b"XADD" in data and proxy.loses_answer.is_set():
            client.hset(key, "writer", "another")
            proxy.loses_answer.clear()

    with Proxy(target.server.port, replace_writer) as proxy:
        proxy.loses_answer.set()
        db.sql(TOUCH)
        run = capture.run("--sink", target.server.url(port=proxy.port), *target.options[2:])
    assert "another process has taken over" in run.err and target.versions() == [0, 1]


def test_a_server_that_was_emptied_is_a_gap(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    with capture.start(*target.options, "--server-timeout", "3s") as running:
        running.wait_for_log("following")
        target.server.client.flushall()
        running.wait(1).says("has lost what it acknowledged", "--accept-gap")
    capture.run(*target.options, code=1).says("has lost what it acknowledged")
    capture.backfill()
    capture.run(*target.options, "--accept-gap")
    capture.run(*target.options)
    assert target.docs() == db.docs()
    target.server.client.flushall()
    capture.run(*target.options, code=1).says("has lost what it acknowledged")


def test_a_server_that_went_back_to_its_snapshot_is_a_gap(db, capture, target_type):
    with RedisServer("--appendonly", "no") as server:
        target = RedisTarget(server)
        db.sql(rows(1))
        assert "appendonly off" in capture.run(*target.options).err
        assert "appendonly off" in detoast("check", "--source", db.dsn, *target.options).text
        server.client.save()
        db.sql(TOUCH)
        capture.run(*target.options)
        server.kill()
        server.start()
        capture.run(*target.options, code=1).says("the sink has the changes only up to", "--accept-gap")


def test_a_full_server_is_waited_for(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    client = target.server.client
    with capture.start(*target.options) as running:
        running.wait_for_log("following")
        client.config_set("maxmemory", 1)
        try:
            db.sql(TOUCH)
            running.wait_for_log("Raise its maxmemory")
        finally:
            client.config_set("maxmemory", 0)
        running.wait_until(lambda: target.versions() == [0, 1], "the change")


def test_a_key_of_another_type_stops_the_run_before_anything_is_written(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    client = target.server.client
    with capture.start(*target.options) as running:
        db.sql(TOUCH)
        running.wait_until(lambda: target.progress() == 2, "the change")
        client.set(target.topic, "taken")
        db.sql(TOUCH)
        running.wait(1).says(f"the key {target.topic} in Redis is a string")
    assert "is a string" in detoast("check", "--source", db.dsn, *target.options, code=1).text
    client.delete(target.topic)
    capture.run(*target.options)
    assert [after(line)["views"] for line in target.lines()] == [2]


def test_a_command_that_fails_within_the_commit_puts_the_position_back(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    target.server.client.xadd(target.topic, {"key": "last"}, f"{2**64 - 1}-{2**64 - 1}")
    db.sql(TOUCH)
    capture.run(*target.options, code=1).says("last possible ID", "position was put back")
    target.server.client.delete(target.topic)
    capture.run(*target.options)
    assert target.versions() == [1]


def test_a_cluster_and_a_newer_format_are_refused(db, tmp_path, target):
    with RedisServer("--cluster-enabled", "yes", "--cluster-port", free_port()) as cluster:
        Capture(db, tmp_path).run("--sink", cluster.url(), code=2).says("without cluster mode")
    shutil.rmtree(tmp_path / "state")
    target.server.client.hset(f"detoast:{db.system_id()}.detoast:position", "format", 2)
    Capture(db, tmp_path).run(*target.options, code=2).says("newer detoast")
