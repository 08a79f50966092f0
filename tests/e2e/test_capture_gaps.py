"""Lost changes that the slot's position does not show: a restored source, and a publication that was missing."""

import signal

import pytest
from harness.events import after, flags, is_exact
from harness.history import TOUCH, rows
from harness.postgres import Capture, Database, Server
from harness.program import detoast
from harness.targets import PostgresTarget

pytestmark = pytest.mark.versioned

RESTORED = "is not in the source's history"
MISSING = "from before the publication detoast existed"
REMAKE = ["DROP PUBLICATION detoast", "INSERT INTO docs (id) VALUES (9)", "CREATE PUBLICATION detoast FOR TABLE docs"]


@pytest.fixture(scope="module")
def own_server():
    with Server() as started:
        yield started


@pytest.fixture
def source(own_server):
    """A database whose server may be restarted and restored."""
    with Database(own_server) as database:
        database.sql(rows(5), "CREATE TABLE other (filler text)")
        yield database


def fill_other(db):
    db.sql("INSERT INTO other SELECT md5(n::text) FROM generate_series(1, 2000) n")


def write_past(db, position):
    while db.value(f"SELECT pg_current_wal_flush_lsn() <= '{position}'"):
        fill_other(db)


def restore(db):
    """Returns how far the slot had been read."""
    position = db.slot("confirmed_flush_lsn")
    db.server.restore_disk()
    return position


def test_a_restored_source_that_has_written_past_the_position_is_a_gap(source, server, tmp_path):
    with PostgresTarget(server) as replica:
        capture, standby = Capture(source, tmp_path / "a"), Capture(source, tmp_path / "b")
        lines = Capture(source, tmp_path / "lines")
        capture.run(*replica.options)
        lines.run("--slot", "lines")
        source.server.copy_disk()
        source.sql("UPDATE docs SET body = big('abandoned')")
        capture.run(*replica.options)
        lines.run("--slot", "lines")
        position = restore(source)
        source.sql("INSERT INTO docs (id) VALUES (6)")
        write_past(source, position)
        source.sql(TOUCH)

        lines.run("--slot", "lines", code=1).says("the state's position", RESTORED, "--accept-gap")
        standby.run(*replica.options, "--standby", code=1).says("the sink's position", RESTORED)
        assert replica.progress() == 10

        updates = lines.run("--slot", "lines", "--accept-gap").records[1:]
        assert sorted((after(line) for line in updates), key=lambda row: row["id"]) == source.docs()
        assert [flags(line) for line in updates].count({"looked-up": "body"}) == 5
        capture.backfill()
        capture.run(*replica.options, "--accept-gap")
        assert replica.docs() == source.docs()
        assert capture.run(*replica.options).summary[0] == 0


def test_a_value_that_was_looked_up_beyond_the_position_does_not_outlast_a_restore(source, tmp_path):
    capture = Capture(source, tmp_path)
    capture.run("--snapshot", "never")
    source.sql("UPDATE docs SET body = big('kept') WHERE id = 3")
    source.sql(f"{TOUCH} WHERE id = 1", f"{TOUCH} WHERE id = 2", "DELETE FROM docs WHERE id = 2")
    source.server.copy_disk()
    source.sql("UPDATE docs SET body = big('abandoned') WHERE id = 1")
    assert after(capture.run("--on-miss", "stop", code=1).records[1])["body"].startswith("abandoned")
    end = source.value("SELECT pg_current_wal_insert_lsn()")
    restore(source)
    write_past(source, end)
    source.sql(f"{TOUCH} WHERE id = 1", f"{TOUCH} WHERE id = 3")
    run = capture.run()
    looked_up, kept = run.records[-2:]
    assert after(looked_up) == source.docs()[0] and run.summary[2] > 0 and is_exact(kept)


@pytest.mark.slow
@pytest.mark.parametrize("is_lost", [True, False])
def test_a_restore_that_undid_only_other_tables_is_a_gap_if_ours_changed_in_their_place(source, tmp_path, is_lost):
    capture = Capture(source, tmp_path)
    capture.run()
    source.sql(TOUCH)
    capture.run()
    # This has the slot's position written to disk, past our last transaction.
    source.sql("SELECT pg_replication_slot_advance('detoast', confirmed_flush_lsn) FROM pg_replication_slots")
    source.server.copy_disk()
    fill_other(source)
    capture.run()
    position = restore(source)
    source.sql(TOUCH if is_lost else "SELECT")
    write_past(source, position)
    source.sql(TOUCH)
    if is_lost:
        capture.run(code=1).says(RESTORED)
    else:
        assert [is_exact(line) for line in capture.run().records] == [True] * 5


def test_a_gap_stands_until_it_is_accepted(db, capture):
    db.sql(rows(1))
    capture.run()
    db.sql("SELECT pg_copy_logical_replication_slot('detoast', 'copy')", "SELECT pg_drop_replication_slot('detoast')")
    capture.run(code=1).says("no longer exists")
    db.sql("SELECT pg_copy_logical_replication_slot('copy', 'detoast')", TOUCH)
    for _ in range(2):
        capture.run(code=1).says("an earlier run found that the slot detoast no longer exists", "--accept-gap")
    assert [flags(line) for line in capture.run("--accept-gap").records] == [{"looked-up": "body"}]
    db.sql(TOUCH)
    assert [is_exact(line) for line in capture.run().records] == [True]


@pytest.mark.parametrize("has_landmark", [True, False], ids=["now", "as_0_1_0_left_it"])
def test_a_slot_that_has_fallen_back_as_after_a_crash_is_no_gap(db, tmp_path, replica, has_landmark):
    db.sql(rows(1), "CREATE TABLE left_out (id int PRIMARY KEY)", "CREATE TABLE other (filler text)")
    db.sql("CREATE PUBLICATION detoast FOR TABLE docs, left_out")
    capture = Capture(db, tmp_path / "a")
    capture.run(*replica.options)
    db.sql("SELECT pg_copy_logical_replication_slot('detoast', 'copy')", TOUCH, "INSERT INTO left_out VALUES (1)")
    fill_other(db)
    capture.run(*replica.options)
    db.sql("SELECT pg_drop_replication_slot('detoast')", "SELECT pg_copy_logical_replication_slot('copy', 'detoast')")
    if not has_landmark:
        assert replica.sql("DELETE FROM detoast.progress WHERE name = 'landmark' RETURNING 1")
        capture = Capture(db, tmp_path / "b")
    db.sql(TOUCH)
    capture.run(*replica.options, "--standby")
    assert replica.versions() == [0, 1, 2]


def test_changes_from_before_the_publication_are_a_gap(db, capture):
    db.sql(f"ALTER DATABASE {db.name} SET client_min_messages = error")
    db.sql("SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')", rows(1), REMAKE[-1])
    start = db.slot("confirmed_flush_lsn")
    for _ in range(2):
        capture.run("--snapshot", "never", code=1).says(MISSING, "--accept-gap")
    assert db.slot("confirmed_flush_lsn") == start
    capture.run("--snapshot", "never", "--accept-gap")
    db.sql(TOUCH)
    assert capture.run("--snapshot", "never").summary == (1, 0, 1, 0)


def test_a_publication_that_is_dropped_while_the_catalog_is_read_is_a_gap(db, capture):
    with capture.start() as running, db.connect() as other:
        running.wait_for_log("following")
        running.child.send_signal(signal.SIGSTOP)
        db.sql(rows(1))
        end = db.value("SELECT pg_current_wal_lsn()")
        running.wait_until(lambda: db.value(f"SELECT 1 FROM pg_stat_replication WHERE sent_lsn >= '{end}'"), "the row")
        # The reading of the table then waits between its snapshot and its look at the publication.
        with other.transaction():
            other.execute("LOCK pg_attrdef")
            running.child.send_signal(signal.SIGCONT)
            running.wait_until(lambda: other.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall(), "a wait")
            other.execute(REMAKE[0])
        db.sql(REMAKE[1])
        running.wait(code=1).says(MISSING, "--accept-gap")
    assert [line["value"]["op"] for line in capture.written()] == ["c"]
    assert MISSING in detoast("check", "--state", capture.state, code=1).text


def test_a_publication_that_is_made_again_stops_a_running_capture_before_the_skipped_changes(db, capture):
    with capture.start() as running:
        running.wait_for_log("following")
        db.sql(rows(1), *REMAKE[:2])
        skipped = db.value("SELECT pg_current_wal_lsn()")
        db.sql(REMAKE[2], TOUCH)
        running.wait_until(lambda: running.child.poll() is not None or len(capture.written()) > 1, "its end")
        running.stop(code=1).says(MISSING, "--accept-gap")
    assert [line["value"]["op"] for line in capture.written()] == ["c"]
    assert db.slot(f"confirmed_flush_lsn < '{skipped}'")
    capture.run(code=1).says("an earlier run found", MISSING)
