"""One process writes to a sink at a time, and a standby goes on where it stopped."""

from contextlib import ExitStack

import pytest
from harness.admin import Admin
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import freeze
from harness.postgres import Capture

from contract.steps import advance, check_each_arrived

pytestmark = pytest.mark.sinks(stores_position=True)


def move_slot(running, db):
    """Until then another process could go on from its own state, and would not take over."""
    now = db.value("SELECT pg_current_wal_lsn()")
    running.wait_until(lambda: db.slot(f"confirmed_flush_lsn > '{now}'"), "the slot to move")


def test_standbys_take_turns(db, tmp_path, target):
    db.sql(rows(30))
    captures = [Capture(db, tmp_path / name) for name in "ab"]
    options = [*target.options, "--standby"]
    with ExitStack() as stack:
        active = stack.enter_context(captures[0].start(*options))
        active.wait_for_log("following")
        with RandomHistory(db, 0.005) as history:
            for turn in (1, 0, 1):
                waiting = stack.enter_context(captures[turn].start(*options))
                waiting.wait_for_log("standing by")
                advance(active, target, 200)
                assert "trying again" not in active.log.read_text()
                move_slot(active, db)
                active.kill()
                waiting.wait_for_log("taking over")
                active = waiting
            advance(active, target, 200)
        active.stop()
    captures[1].run(*options)
    check_each_arrived(target, history.versions)
    captures[1].backfill()
    captures[1].run(*options)
    assert target.docs() == db.docs()


# Nothing can take SQLite's write lock from a frozen process.
@pytest.mark.sinks(has_server=True)
@pytest.mark.slow
def test_a_frozen_process_is_replaced_and_then_stands_by(db, tmp_path, target):
    db.sql(rows(30), f"ALTER DATABASE {db.name} SET wal_sender_timeout = '2s'")
    with Capture(db, tmp_path / "a").start(*target.options) as first:
        first.wait_for_log("following")
        with Capture(db, tmp_path / "b").start(*target.options, "--standby") as second:
            with RandomHistory(db, 0.005) as history:
                advance(first, target)
                freeze(first)
                second.wait_for_log("taking over")
                move_slot(second, db)
                freeze(first, False)
                first.wait_for_log("standing by")
                second.kill()
                first.wait_for_log("taking over")
                advance(first, target)
            first.stop()
    Capture(db, tmp_path / "a").run(*target.options)
    check_each_arrived(target, history.versions)


def test_a_standby_finishes_what_the_first_had_not_read(db, tmp_path, target):
    db.sql(rows(300))
    first, second = (Capture(db, tmp_path / name) for name in "ab")
    first.run(*target.options, "--snapshot", "never")
    first.backfill("--rate", "10")
    with first.start(*target.options) as running:
        advance(running, target, 0)
        running.kill()
    assert "backfilling public.docs" in second.run(*target.options, "--standby").err
    assert target.docs() == db.docs()
    assert Capture(db, tmp_path / "c").run(*target.options, "--standby").summary[0] == 0


@pytest.mark.versioned
def test_a_second_capture_without_standby_fails_and_disturbs_nothing(db, tmp_path, target):
    db.sql(rows(1))
    with Capture(db, tmp_path / "a").start(*target.options) as running:
        running.wait_for_log("following")
        Capture(db, tmp_path / "b").run(*target.options, code=1).says("in use", "--standby")
        db.sql(TOUCH)
        running.wait_until(lambda: sorted(target.versions()) == [0, 1], "the update")
        assert "trying again" not in running.stop().err


@pytest.mark.versioned
def test_a_standby_does_not_take_over_across_lost_changes(db, tmp_path, target):
    db.sql(rows(1))
    Capture(db, tmp_path / "a").run(*target.options)
    db.sql(TOUCH, "SELECT pg_replication_slot_advance('detoast', pg_current_wal_lsn())")
    Capture(db, tmp_path / "b").run(*target.options, "--standby", code=1).says(
        "past the sink's position", "--accept-gap"
    )


def test_a_standby_says_so(db, tmp_path, target, admin):
    other = Admin()
    with Capture(db, tmp_path / "a").start(*target.options, *admin.options) as first:
        admin.wait_until_ready(first)
        with Capture(db, tmp_path / "b").start(*target.options, "--standby", *other.options) as second:
            second.wait_until(lambda: other.call("/readyz").text == "standing by for the slot detoast\n", "standby")
            first.kill()
            other.wait_until_ready(second)
