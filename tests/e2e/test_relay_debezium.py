"""`relay` behind real Debezium, with the witness column as the oracle."""

import shutil
from contextlib import ExitStack
from dataclasses import replace

import pytest
from harness.debezium import Connector
from harness.events import after, flags, fold, is_exact, witness
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import Message, freeze, share
from harness.program import MARKER


@pytest.fixture
def debezium(connect, db, relay):
    return lambda settings=None: Connector(connect, db, relay.group, settings)


def unfilled(output, source):
    """The output record with the marker back where its input had one."""
    if MARKER.encode() not in (source.value or b""):
        return output
    return replace(output, value=output.value.replace(after(output.line)["body"].encode(), MARKER.encode(), 1))


def assert_exact_copy(relay):
    """Each input record has come out once and in order, with only its marker replaced, and by the right value."""
    source, output = relay.broker.read(relay.topic), relay.read()
    assert len(output) == len(source)
    for ours, theirs in zip(output, source, strict=True):
        assert is_exact(ours.line), (ours.partition, theirs.offset, flags(ours.line))
        assert unfilled(ours, theirs) == theirs
    return [m.line for m in output]


def test_two_instances_stay_exact_through_kills_a_lost_folder_a_freeze_and_a_broker_restart(db, relay, debezium):
    db.sql(rows(30))
    with debezium() as connector, ExitStack() as stack:
        running = {}

        def start(name):
            running[name] = stack.enter_context(relay.start(instance=name))

        def make_progress(offsets, seen_by="a"):
            goal = relay.handled() + offsets
            running[seen_by].wait_until(lambda: relay.handled() > goal, "the group to move on")

        with RandomHistory(db, pause=0.01) as history:
            for name in "ab":
                start(name)
            share(*running.values())
            for name in history.rng.choices("ab", k=12):
                make_progress(history.rng.randrange(20, 300))
                running[name].kill()
                start(name)

            running["b"].kill()
            shutil.rmtree(relay.folder / "b")
            start("b")
            running["b"].wait_for_log("restored")
            share(*running.values())
            make_progress(200)

            owned_all = running["a"].log.read_text().count("relaying 4")
            freeze(running["b"])
            running["a"].wait_for_log("relaying 4", owned_all + 1)
            make_progress(200)
            warnings = running["b"].log.read_text().count("trying again")
            freeze(running["b"], False)
            running["b"].wait_for_log("trying again", warnings + 1)
            share(*running.values())
            make_progress(200)

            relay.broker.kill()
            relay.broker.start()
            make_progress(500)
        connector.catch_up()
        relay.catch_up(running["a"])
        for instance in running.values():
            instance.stop()

    lines = assert_exact_copy(relay)
    assert fold(lines) == db.docs()
    assert sum("__debezium.oldkey" in line["headers"] for line in lines) > 100


def test_old_events_that_come_again_after_a_kill_of_connect_get_no_wrong_value(db, relay, connect, debezium):
    db.sql(rows(30))
    with debezium({"snapshot.mode": "no_data"}) as connector, relay.start() as running:
        db.sql("UPDATE docs SET body = body || '.'")
        connector.catch_up()
        # A clean stop saves the offset that Debezium goes back to.
        connect.stop()
        connect.start()
        connector.start()
        with RandomHistory(db, pause=0.002):
            running.wait_until(lambda: relay.handled() > 3000, "a history")
        connector.catch_up()
        connect.kill()
        db.sql(TOUCH)
        connect.start()
        connector.start()
        connector.catch_up()
        relay.catch_up(running)
        summary = running.stop().err

    source, lines = [m.line for m in relay.broker.read(relay.topic)], relay.lines()
    updates = [line["value"]["source"]["lsn"] for line in source if line["value"] and line["value"]["op"] == "u"]
    assert len(updates) > len(set(updates)) + 1000
    assert f"{len(source) - len(lines)} duplicates dropped" in summary
    assert all(map(is_exact, lines))
    assert fold(lines) == db.docs()


@pytest.mark.parametrize("names", ["a", "ab"])
def test_twenty_thousand_key_changes_in_one_statement(db, relay, debezium, names):
    db.sql(rows(20_000, 2500))
    with debezium() as connector, ExitStack() as stack:
        connector.catch_up()
        running = [stack.enter_context(relay.start(instance=name)) for name in names]
        if len(running) == 2:
            share(*running)
        relay.catch_up(running[0])
        db.sql("UPDATE docs SET id = id + 1000000")
        running[0].wait_until(lambda: relay.handled() >= 80_000, "the key changes")
    assert sum(MARKER.encode() in (m.value or b"") for m in relay.broker.stream(relay.topic)) == 20_000
    assert len(assert_exact_copy(relay)) == 80_000


def test_records_that_are_no_row_changes_pass_through(db, relay, debezium):
    broker, heartbeats = relay.broker, f"__debezium-heartbeat.{relay.group}"
    db.sql("CREATE TABLE keyless (note text); ALTER TABLE keyless REPLICA IDENTITY FULL")
    settings = {
        "skipped.operations": "none",
        "heartbeat.interval.ms": 100,
        "provide.transaction.metadata": "true",
        "key.converter.schemas.enable": "true",
        "value.converter.schemas.enable": "true",
    }
    with debezium(settings) as connector:
        db.sql(rows(2), "DELETE FROM docs WHERE id = 1", "TRUNCATE docs", "INSERT INTO keyless VALUES ('a')")
        connector.catch_up()
    odd_headers = [("a", None), ("b", b""), ("a", b"\0\xff")]
    relay.send(Message(None, None, odd_headers), Message(b"", b"", odd_headers), Message(b"\xff", b"7", timestamp=-1))
    relay.inputs = [rf"^{relay.group}\.", heartbeats]
    relay.run()

    for topic in (relay.topic, f"{relay.group}.public.keyless", f"{relay.group}.transaction", heartbeats):
        source = broker.read(topic)
        assert source and broker.read(topic + ".enriched") == source
    from_debezium = [m.line["value"] for m in relay.read() if m.headers and m.headers != odd_headers]
    assert sorted(value["op"] if value else "tombstone" for value in from_debezium) == [*"ccdt", "tombstone"]
    assert broker.read(f"{relay.group}.public.keyless.enriched")[0].key is None


def test_a_marker_event_adds_nothing_to_the_changelog(db, relay, debezium):
    db.sql(rows(20, 100_000))
    with debezium() as connector:
        connector.catch_up()
        relay.run()
        before = relay.broker.read(relay.changelog)
        db.sql(*[TOUCH] * 10)
        connector.catch_up()
    assert relay.run().summary == (200, 200, 0, 0)
    added = [m for m in relay.broker.read(relay.changelog) if m not in before]
    assert sum(len(m.value or b"") for m in before) > 1_000_000
    # A row's first change after the snapshot notes its position.
    assert len(added) < 30 and all(len(m.value or b"") < 200 for m in added)
    assert_exact_copy(relay)


@pytest.mark.parametrize(
    "modes", [{}, {"decimal.handling.mode": "string", "binary.handling.mode": "hex"}], ids=["default", "text"]
)
def test_a_topic_without_its_early_history_is_filled_by_lookups(db, relay, debezium, modes):
    db.sql(
        "CREATE TABLE odd (u uuid, n numeric(10,2), free numeric, d date, t timestamp, views int, body text, raw bytea,"
        " PRIMARY KEY (u, n, free, d, t))",
        "INSERT INTO odd SELECT gen_random_uuid(), i / -4.0, i / 8.0, date '1969-12-01' + i, '2024-02-29 01:02:03.4',"
        " 0, big(i::text), big(-i || '')::bytea FROM generate_series(1, 100) i",
    )
    relay.topic = f"{relay.group}.public.odd"
    relay.inputs, relay.output = [relay.topic], relay.topic + ".enriched"
    with debezium({"snapshot.mode": "no_data", **modes}) as connector:
        db.sql("UPDATE odd SET views = 1")
        connector.catch_up()
        assert relay.run("--source", db.dsn).summary == (100, 0, 200, 0)
        db.sql("UPDATE odd SET views = 2", "UPDATE odd SET views = 3, body = body || '', raw = raw || ''")
        connector.catch_up()
    db.sql("DROP TABLE odd")
    assert relay.run("--source", db.dsn, instance="restored").summary == (200, 200, 0, 0)

    versions = {(after(line)["u"], after(line)["views"]): line for line in relay.lines()}
    for (key, views), line in versions.items():
        assert after(line) == after(versions[key, 3]) | {"views": views}
        assert flags(line) == ({"looked-up": "body,raw"} if views == 1 else {})
    assert len({witness(after(line)["body"]) for line in versions.values()}) == 100
