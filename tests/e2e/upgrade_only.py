"""An earlier release hands running pipelines over to this one. Only `./dev test upgrade` builds that, and runs this."""

import os
import shutil

import pytest
from contract.steps import advance, check_each_arrived
from harness.debezium import Connector
from harness.events import after, flags, fold, is_exact
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import IMPATIENT
from harness.program import MARKER, Process, detoast

OLD = {"executable": os.environ["EARLIER_DETOAST"]}


def test_the_two_programs_are_of_different_releases():
    assert detoast("--version", **OLD).text.split()[1] < detoast("--version").text.split()[1]


@pytest.mark.sinks("file", "kafka", "postgres")
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_capture_goes_on_with_the_values_and_the_position(db, capture, target, ending):
    db.sql(rows(30), "INSERT INTO docs (id, body) VALUES (1000, big('untouched'))")
    options = [*target.options, "--no-lookup"]
    capture.run(*options, **OLD)
    with RandomHistory(db, 0.005) as history:
        with Process(capture.folder, *capture.arguments(*options), **OLD) as old:
            advance(old, target, 300)
            getattr(old, ending)()
        with capture.start(*options) as new:
            advance(new, target, 300)
            assert "backfill" not in new.stop().err
    capture.run(*options)
    check_each_arrived(target, history.versions)
    assert target.stores_position or ending == "kill" or len(set(target.versions())) == len(target.versions()) - 30
    db.sql("UPDATE docs SET id = 1001 WHERE id = 1000")
    assert capture.run(*options).summary[1:] == (1, 0, 0)
    assert target.docs() == db.docs() and target.flagged() == []
    detoast("state", "verify", "--state", capture.state)
    detoast("teardown", "--state", capture.state, "--source", db.dsn, *target.teardown_options, "--yes")
    assert db.slot("1") is None and target.positions(db, "detoast") == []


@pytest.mark.sinks("kafka", "postgres")
def test_a_standby_takes_over_at_the_position_in_the_sink(db, capture, target):
    db.sql(rows(30))
    with (
        RandomHistory(db, 0.005) as history,
        Process(capture.folder, *capture.arguments(*target.options), **OLD) as old,
    ):
        old.wait_for_log("following")
        advance(old, target, 300)
        before = set(history.versions)
        advance(old, target, 100)
        old.kill()
    shutil.rmtree(capture.state)
    assert "taking over" in capture.run(*target.options, "--standby").err
    versions = [version for version in target.versions() if version in history.versions - before]
    assert sorted(versions) == sorted(history.versions - before) and target.wrong() == []


def test_a_backfill_goes_on_where_it_stopped(db, capture):
    db.sql(rows(40))
    capture.run("--snapshot", "never", **OLD)
    detoast("backfill", "--state", capture.state, "--rate", "10", **OLD)
    with Process(capture.folder, *capture.arguments("--sink", capture.sink), **OLD) as old:
        old.wait_until(capture.written, "the backfill to begin")
        old.stop()
    assert "from where it stopped" in capture.run("--sink", capture.sink).err
    assert [after(line) for line in capture.written()] == db.docs()


@pytest.mark.parametrize("instance", ["a", "b"], ids=["with its state", "from its changelog"])
def test_relay_goes_on(db, connect, relay, instance):
    db.sql(rows(30))
    with Connector(connect, db, relay.group) as connector:
        with RandomHistory(db, 0.01) as history:
            connector.catch_up()
            with Process(relay.folder, *relay.arguments(*IMPATIENT), **OLD) as old:
                old.wait_until(lambda: relay.handled() > 400, "changes")
                old.kill()
        db.sql("UPDATE docs SET views = 0")
        connector.catch_up()
    filled = relay.run(instance=instance).summary[1]
    lines = relay.lines()
    assert filled > 0 and all(map(is_exact, lines)) and not any(map(flags, lines)) and fold(lines) == db.docs()
    versions = [after(line)["views"] for line in lines if line["value"] and after(line)]
    assert sorted(filter(None, versions)) == sorted(history.versions)


def test_guards_go_on(sink):
    detoast("guard", "install", "--sink", sink.url(), **OLD)
    sink.insert("docs", (1, 0, "real"))
    for action in ("status", "install"):
        sink.guard(action)
        sink.sql(f"{TOUCH}, body = '{MARKER}'")
        assert sink.bodies() == ["real"]
    sink.guard("remove")
    assert not sink.objects()
