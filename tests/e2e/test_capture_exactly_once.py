"""Each change reaches Kafka and Postgres once, through crashes, outages and takeovers."""

import shutil
from contextlib import ExitStack

import pytest
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import Broker, freeze
from harness.postgres import Capture, Database, Server
from harness.program import peak_mib
from harness.targets import KafkaTarget, PostgresTarget


def advance(running, target, changes=50):
    goal = target.progress() + changes
    running.wait_until(lambda: target.progress() > goal, "more changes in the sink", 120)


def move_slot(running, db):
    """Until then another process could go on from its own state, and would not take over."""
    now = db.value("SELECT pg_current_wal_lsn()")
    running.wait_until(lambda: db.slot(f"confirmed_flush_lsn > '{now}'"), "the slot to move")


def check_once_each(db, target, versions):
    assert sorted(version for version in target.versions() if version != 0) == sorted(versions)
    assert target.wrong() == []


def test_a_random_history_survives_kills(db, capture, target):
    db.sql(rows(30))
    capture.run(*target.options)
    with RandomHistory(db, 0.002) as history:
        for _ in range(8):
            with capture.start(*target.options, "--no-lookup", "--memory", "64MiB") as running:
                advance(running, target, history.rng.randrange(600))
                running.kill()
    capture.run(*target.options, "--no-lookup")
    check_once_each(db, target, history.versions)
    assert target.docs() == db.docs() and target.flagged() == [] and len(history.versions) > 1000


def test_what_the_sink_has_is_not_sent_again_when_the_state_and_the_slot_are_behind(db, capture, target):
    db.sql(rows(3), "CREATE TABLE other (id int PRIMARY KEY)")
    capture.tables.append("other")
    options = [*target.options, *(["--create-tables"] if isinstance(target, PostgresTarget) else [])]
    capture.run(*options)
    db.sql("SELECT pg_copy_logical_replication_slot('detoast', 'earlier')")
    shutil.copytree(capture.state, capture.folder / "earlier")
    db.sql(
        "TRUNCATE docs, other",
        rows(2),
        "UPDATE docs SET views = id",
        "UPDATE docs SET views = 3, body = big('x') WHERE id = 1",
    )
    capture.run(*options)
    db.sql(
        "SELECT pg_drop_replication_slot('detoast')", "SELECT pg_copy_logical_replication_slot('earlier', 'detoast')"
    )
    shutil.rmtree(capture.state)
    shutil.move(capture.folder / "earlier", capture.state)
    db.sql("UPDATE docs SET views = id + 3")
    assert capture.run(*options, "--no-lookup").summary == (2, 2, 0, 0)
    check_once_each(db, target, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("kind", ["kafka", "postgres"])
@pytest.mark.slow
def test_restarts_of_the_source_and_the_sink(tmp_path, kind):
    with ExitStack() as stack:
        db = stack.enter_context(Database(stack.enter_context(Server())))
        if kind == "kafka":
            target = KafkaTarget(stack.enter_context(Broker()))
        else:
            target = stack.enter_context(PostgresTarget(stack.enter_context(Server())))
        db.sql(rows(30))
        capture = Capture(db, tmp_path)
        running = stack.enter_context(capture.start(*target.options, "--no-lookup"))
        running.wait_for_log("following")
        with RandomHistory(db, 0.02) as first:
            advance(running, target)
            target.server.kill()
            running.wait_for_log("trying again")
            target.server.start()
            advance(running, target)
        db.server.stop()
        db.server.start()
        with RandomHistory(db, 0.02) as second:
            running.wait_for_log("following", 3)
            advance(running, target)
        running.stop()
        capture.run(*target.options, "--no-lookup")
        check_once_each(db, target, first.versions | second.versions)
        assert target.docs() == db.docs() and target.flagged() == []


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
    check_once_each(db, target, history.versions)
    captures[1].backfill()
    captures[1].run(*options)
    assert target.docs() == db.docs()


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
    check_once_each(db, target, history.versions)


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


def test_a_second_capture_without_standby_fails_and_disturbs_nothing(db, tmp_path, target):
    db.sql(rows(1))
    with Capture(db, tmp_path / "a").start(*target.options) as running:
        running.wait_for_log("following")
        Capture(db, tmp_path / "b").run(*target.options, code=1).says("in use", "--standby")
        db.sql(TOUCH)
        running.wait_until(lambda: sorted(target.versions()) == [0, 1], "the update")
        assert "trying again" not in running.stop().err


def test_a_standby_does_not_take_over_across_lost_changes(db, tmp_path, target):
    db.sql(rows(1))
    Capture(db, tmp_path / "a").run(*target.options)
    db.sql(TOUCH, "SELECT pg_replication_slot_advance('detoast', pg_current_wal_lsn())")
    Capture(db, tmp_path / "b").run(*target.options, "--standby", code=1).says(
        "past the sink's position", "--accept-gap"
    )


def test_a_sink_that_is_behind_the_state_is_a_gap(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    db.sql(TOUCH)
    capture.run()
    capture.run(*target.options, code=1).says("the sink has the changes only up to", "--accept-gap")
    capture.backfill()
    capture.run(*target.options, "--accept-gap")
    assert target.docs() == db.docs()


@pytest.mark.slow
def test_a_large_transaction_fits_a_small_memory(db, capture, target):
    db.sql("DROP TRIGGER witness ON docs")
    capture.run(*target.options)
    db.sql("INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 16) FROM generate_series(1, 200000) n")
    schemas = ["--schemas"] if isinstance(target, KafkaTarget) else []
    peak, run = peak_mib(
        capture.folder, *capture.arguments(*target.options, *schemas, "--exit-at-end", "--memory", "80MiB")
    )
    assert peak < 80 and run.summary[0] == 200_000 <= target.progress()
