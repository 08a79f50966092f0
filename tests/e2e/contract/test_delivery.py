"""Each change reaches the sink, through crashes, outages and very large transactions."""

import shutil
from contextlib import ExitStack

import pytest
from harness.history import TOUCH, RandomHistory, rows
from harness.postgres import Capture, Database, Server
from harness.program import peak_mib

from contract.steps import advance, check_each_arrived


@pytest.mark.slow
def test_a_random_history_survives_ten_kills(db, capture, target):
    db.sql(rows(30))
    capture.run(*target.options)
    # A sink without transactions keeps up with a writer that never pauses.
    with RandomHistory(db, 0.002 if target.stores_position or target.is_broker else 0) as history:
        for _ in range(10):
            with capture.start(*target.options, "--no-lookup", "--memory", "64MiB") as running:
                advance(running, target, history.rng.randrange(800))
                running.kill()
    capture.run(*target.options, "--no-lookup")
    check_each_arrived(target, history.versions)
    assert 0 in target.versions() and len(history.versions) > 1000
    assert target.docs() == db.docs() and target.flagged() == []


@pytest.mark.sinks(stores_position=True)
@pytest.mark.versioned
def test_what_the_sink_has_is_not_sent_again_when_the_state_and_the_slot_are_behind(db, capture, target):
    db.sql(rows(3), "CREATE TABLE other (id int PRIMARY KEY)")
    capture.tables.append("other")
    options = [*target.options, *(["--create-tables"] if target.is_table else [])]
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
    check_each_arrived(target, [1, 2, 3, 4, 5])


@pytest.mark.sinks(has_server=True)
@pytest.mark.slow
def test_restarts_of_the_source_and_the_sink(tmp_path, target_type):
    with ExitStack() as stack:
        db = stack.enter_context(Database(stack.enter_context(Server())))
        target = stack.enter_context(target_type(stack.enter_context(target_type.server_type())))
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
        check_each_arrived(target, first.versions | second.versions)
        assert target.docs() == db.docs() and target.flagged() == []


@pytest.mark.sinks(stores_position=True)
def test_a_sink_that_is_behind_the_state_is_a_gap(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    db.sql(TOUCH)
    capture.run()
    capture.run(*target.options, code=1).says("the sink has the changes only up to", "--accept-gap")
    capture.backfill()
    capture.run(*target.options, "--accept-gap")
    assert target.docs() == db.docs()


@pytest.mark.sinks(stores_position=True)
@pytest.mark.slow
def test_a_large_transaction_fits_a_small_memory(db, capture, target):
    db.sql("DROP TRIGGER witness ON docs")
    capture.run(*target.options)
    db.sql("INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 16) FROM generate_series(1, 200000) n")
    schemas = ["--schemas"] if target.takes_schemas else []
    peak, run = peak_mib(
        capture.folder, *capture.arguments(*target.options, *schemas, "--exit-at-end", "--memory", "80MiB")
    )
    assert peak < 80 and run.summary[0] == 200_000 <= target.progress()


def seed_rows(db, count):
    """Every other key, so that rows have somewhere to move."""
    db.sql(
        "CREATE TABLE seed AS SELECT big('seed', 2200) AS text",
        f"INSERT INTO docs (id, body) SELECT 2 * n, n || text FROM seed, generate_series(1, {count}) n",
    )


@pytest.mark.sinks(stores_position=True)
@pytest.mark.slow
def test_thirty_thousand_busy_rows_arrive_whole_through_three_kills(db, capture, target):
    seed_rows(db, 30_000)
    options = [*target.options, "--snapshot", "never", "--no-lookup", "--memory", "64MiB"]
    capture.run(*options)
    capture.backfill()
    with RandomHistory(db, 0.002, keys=62_000, sizes=(10, 2500), most=20_000) as history:
        for _ in range(3):
            goal = target.progress() + history.rng.randrange(3000, 7000)
            with capture.start(*options) as running:
                running.wait_until(lambda goal=goal: target.progress() > goal, "more rows")
                running.kill()
            assert "is done" not in running.log.read_text()
        with capture.start(*options) as running:
            running.wait_for_log("from where it stopped")
            running.wait_for_log("the backfill of public.docs is done")
            running.stop()
    capture.run(*options)
    assert target.docs() == db.docs() and target.wrong() == []
    # The backfill sent each row that the history left alone, and did not start over after a kill.
    assert 0 < db.value("SELECT count(*) FROM docs WHERE views = 0") <= target.versions().count(0) < 36_000
    db.sql(TOUCH + " WHERE id % 20 = 0")
    assert capture.run(*options).summary[2:] == (0, 0)
