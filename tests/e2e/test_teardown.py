"""`detoast teardown` on the source and on a relay. What it does to sinks is in contract/."""

import pytest
from harness.events import big, record
from harness.history import rows
from harness.kafka import Relay, message
from harness.postgres import Capture, Database
from harness.program import MARKER, detoast


def teardown_of(state, *more, code=0):
    return detoast("teardown", "--state", state, *more, code=code)


def test_what_was_there_before_stays(db, capture):
    db.sql(
        "CREATE PUBLICATION detoast FOR TABLE docs", "SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')"
    )
    capture.run()
    (capture.state / "notes.txt").write_text("mine")
    text = teardown_of(capture.state, "--source", db.dsn, "--yes").text
    assert "keeping the slot detoast" in text and "keeping the publication detoast" in text
    assert db.slot("slot_name") and db.publications() == ["detoast"]
    assert [path.name for path in capture.state.iterdir()] == ["notes.txt"]


def test_what_was_made_again_under_the_same_names_stays(db, tmp_path):
    old, new = Capture(db, tmp_path / "a"), Capture(db, tmp_path / "b")
    old.run()
    db.sql("DROP PUBLICATION detoast", "SELECT pg_drop_replication_slot('detoast')")
    new.run()
    assert "ahead of this state" in teardown_of(old.state, "--source", db.dsn, "--yes").text
    db.sql(rows(1))
    assert len(new.run().records) == 1


def test_a_publication_that_another_slot_may_need_stays(db, tmp_path):
    first, second = Capture(db, tmp_path / "a"), Capture(db, tmp_path / "b")
    first.run()
    second.run("--slot", "second")
    assert "keeping the publication" in teardown_of(first.state, "--source", db.dsn, "--yes").text
    db.sql(rows(1))
    assert len(second.run("--slot", "second").records) == 1


def test_a_running_pipeline_and_another_database_are_refused(db, capture):
    db.sql(rows(1))
    with capture.start() as running:
        running.wait_until(capture.written, "the snapshot")
        teardown_of(capture.state, "--source", db.dsn, "--yes", code=1).says("in use")
        running.stop()
    with Database(db.server) as other:
        teardown_of(capture.state, "--source", other.dsn, "--yes", code=2).says("not the database")
    assert db.slot("slot_name") and db.publications() == ["detoast"]


@pytest.fixture
def relay(broker, relay):
    broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": big("a")})))
    return relay


def test_a_relay_loses_its_offsets_and_the_internal_topics_that_it_made(broker, relay, tmp_path):
    handoffs = f"detoast-internal.{relay.group}.handoffs"
    broker.create(handoffs)
    neighbour = Relay(broker, tmp_path, relay.topic)
    neighbour.run("--suffix", ".other", instance="b")
    relay.run("--on-miss", "dead-letter", "--dead-letter", relay.group + ".letters")
    before = set(broker.topics())
    assert f"keeping the topic {handoffs}" in teardown_of(tmp_path / "a", "--brokers", broker.address, "--yes").text
    assert before - set(broker.topics()) == {relay.changelog} and len(relay.read()) == 1
    assert (relay.handled(), neighbour.handled()) == (0, 1) and not (tmp_path / "a").exists()
    neighbour.watcher.close()


def test_a_relay_of_another_topic_in_the_same_group_goes_on(broker, relay):
    other = relay.topic + "2"
    broker.create(other)
    broker.send(other, [message(record("c", {"id": 1, "body": big("b")}))])
    relay.run()
    relay.inputs = [other]
    relay.run(instance="b")
    assert "other changelogs need it" in teardown_of(relay.folder / "a", "--brokers", broker.address, "--yes").text
    broker.send(other, [message(record("u", {"id": 1, "body": MARKER}))])
    assert relay.run(instance="b").summary == (1, 1, 0, 0) and relay.changelog not in broker.topics()


def test_a_group_with_a_running_instance_is_refused(broker, relay):
    relay.run()
    with relay.start(instance="b") as running:
        running.wait_for_log("relaying 1 partition")
        teardown_of(relay.folder / "a", "--brokers", broker.address, "--yes", code=1).says("still has members")
    assert relay.changelog in broker.topics() and (relay.folder / "a").exists()
