"""`capture` through crashes, outages, stalls and very large transactions."""

import json
import os
import resource
import signal
import subprocess
import threading

import pytest
from harness.events import after, flags, fold, is_exact, witness
from harness.history import TOUCH, rows
from harness.postgres import Capture, Database, Server
from harness.program import Process, detoast, parse_lines, peak_mib, wait_until


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_after_a_clean_stop_inside_a_transaction_nothing_is_sent_twice(db, capture, number):
    capture.run()
    db.sql("INSERT INTO docs (id) SELECT generate_series(1, 50000)")
    with Process(capture.folder, *capture.arguments(), stdout=subprocess.PIPE) as running:
        head = running.child.stdout.read(1_000_000)
        running.child.send_signal(number)
        first = parse_lines(head + running.child.stdout.read())
        assert running.wait().summary[0] == len(first) < 50_000
    assert [line["key"]["id"] for line in first + capture.run().records] == list(range(1, 50_001))
    assert capture.run().records == []


@pytest.mark.versioned
def test_the_interrupted_snapshot_of_a_table_without_a_key_starts_over(db, capture):
    db.sql(rows(2000), "ALTER TABLE docs DROP CONSTRAINT docs_pkey, REPLICA IDENTITY FULL")
    with Process(capture.folder, *capture.arguments(), stdout=subprocess.PIPE) as running:
        running.child.stdout.readline()
        running.kill()
    assert [after(line) for line in capture.run().records] == db.docs()
    assert db.value("SELECT array_agg(slot_name::text) FROM pg_replication_slots") == ["detoast"]


@pytest.mark.versioned
def test_an_existing_slot_is_used_and_its_older_events_are_flagged(db, capture):
    db.sql(rows(1), "CREATE PUBLICATION detoast FOR TABLE docs")
    db.sql("SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')", TOUCH, "ANALYZE docs", TOUCH)
    records = capture.run("--no-lookup").records
    assert [(line["value"]["op"], flags(line)) for line in records] == [("r", {})] + [("u", {"looked-up": "body"})] * 2
    db.sql(TOUCH)
    assert [is_exact(line) for line in capture.run("--no-lookup").records] == [True]


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.versioned
def test_the_backlog_of_an_existing_slot_is_trusted_unless_the_table_changed_during_it(db, capture, rewritten):
    db.sql("DROP TRIGGER witness ON docs; CREATE PUBLICATION detoast FOR TABLE docs")
    db.sql("SELECT pg_create_logical_replication_slot('detoast', 'pgoutput')", rows(1))
    db.sql("ALTER TABLE docs ALTER body TYPE text USING upper(body)" if rewritten else "ANALYZE docs", TOUCH)
    assert capture.run("--snapshot", "never", "--no-lookup").summary == ((2, 0, 0, 1) if rewritten else (2, 1, 0, 0))


def test_a_torn_last_line_is_removed_and_other_text_is_kept(db, capture):
    capture.sink.write_bytes(b'"a note"')
    db.sql(rows(1))
    capture.run("--sink", capture.sink)
    whole = capture.sink.read_bytes()
    assert whole.startswith(b'"a note"\n{"topic"')
    for torn in (b'{"to', b'{"topic":"detoast' + b"x" * 200_000):
        capture.sink.write_bytes(whole + torn)
        capture.run("--sink", capture.sink)
        assert capture.sink.read_bytes() == whole
    capture.sink.write_bytes(whole + b'{"topic":')
    with capture.sink.open("ab") as appended:
        capture.run(stdout=appended)
    assert capture.sink.read_bytes() == whole


def test_a_full_disk_loses_nothing(db, capture):
    capture.run()
    db.sql(rows(200))
    capture.run("--sink", "/dev/full", code=1).says("No space left", "nothing is lost")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))  # noqa: E731
    capture.run("--sink", capture.sink, preexec_fn=limit, code=1).says("nothing is lost")
    assert not capture.sink.read_bytes().endswith(b"\n")
    capture.run("--sink", capture.sink)
    assert fold(parse_lines(capture.sink.read_bytes())) == db.docs()


def test_what_a_closed_pipe_still_held_is_sent_again(db, capture):
    capture.run()
    db.sql(rows(3))
    with Process(capture.folder, *capture.arguments(), stdout=subprocess.PIPE, bufsize=0) as running:
        assert running.child.stdout.read(1) == b"{"
        running.child.stdout.close()
        running.wait(1).says("stdout", "Broken pipe")
    assert fold(capture.run().records) == db.docs()


@pytest.mark.versioned
def test_it_reconnects_after_a_dropped_sender_and_a_restart(tmp_path):
    with Server() as server, Database(server) as db:
        db.sql(rows(1))
        capture = Capture(db, tmp_path)
        with capture.start() as running:
            running.wait_for_log("following")
            db.sql(f"SELECT pg_terminate_backend({db.slot('active_pid')})", TOUCH)
            running.wait_until(lambda: len(capture.written()) == 2, "the first update")
            server.stop()
            running.wait_for_log("cannot connect", 2)
            server.start()
            db.sql(TOUCH)
            running.wait_until(lambda: len(capture.written()) == 3, "the second update")
            assert running.stop().summary == (3, 2, 0, 0)
        assert all(map(is_exact, capture.written()))


@pytest.mark.versioned
def test_the_connection_lives_while_the_sink_blocks(db, capture):
    capture.run()
    db.sql(f"ALTER DATABASE {db.name} SET wal_sender_timeout = '1s'", rows(3000))
    with Process(capture.folder, *capture.arguments("--exit-at-end"), stdout=subprocess.PIPE) as running:
        outlived = "SELECT reply_time > backend_start + '4s' FROM pg_stat_replication WHERE state <> 'startup'"
        running.wait_until(lambda: db.value(outlived), "four timeouts to pass")
        assert len(parse_lines(running.child.stdout.read())) == 3000
        assert "trying again" not in running.wait().err


@pytest.mark.versioned
def test_the_slot_moves_on_while_only_other_tables_change(db, capture):
    with capture.start() as running:
        running.wait_for_log("following")
        db.sql("CREATE TABLE other AS SELECT generate_series(1, 100000)")
        end = db.value("SELECT pg_current_wal_lsn()")
        running.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "the slot to move")
        running.kill()
    assert capture.run().records == []


@pytest.mark.versioned
def test_an_unflushed_commit_is_delivered_before_the_end(db, capture):
    capture.run()
    db.sql("SET synchronous_commit = off", rows(1))
    assert len(capture.run().records) == 1


def test_forget_reaches_a_running_pipeline(db, capture):
    db.sql(rows(1))
    with capture.start() as running:
        running.wait_for_log("following")
        detoast("state", "forget", "--state", capture.state, "--table", "public.docs")
        db.sql(TOUCH)
        running.wait_until(lambda: len(capture.written()) == 2, "the update")
        wait_until(lambda: not list((capture.state / "requests").iterdir()), "the request to go")
        assert running.stop().summary == (2, 0, 1, 0)


def drain(capture, check):
    """Runs to the end through a pipe, so that the output needs no disk. Returns the peak memory and the summary."""
    reader, writer = os.pipe()
    exact = []
    with open(reader, "rb", buffering=2**20) as output:
        thread = threading.Thread(target=lambda: exact.append(sum(map(check, output))))
        thread.start()
        try:
            peak, run = peak_mib(capture.folder, *capture.arguments("--exit-at-end", "--no-lookup"), stdout=writer)
        finally:
            os.close(writer)
            thread.join()
    print(f"peak: {peak:.0f} MiB")
    assert peak < 256 and exact == [run.summary[0]]
    return run.summary


@pytest.mark.slow
def test_a_transaction_of_a_million_rows_fits_the_default_memory(db, capture):
    db.sql("DROP TRIGGER witness ON docs")
    capture.run()
    # Too long to be skipped as small, so that each row gets a record.
    db.sql("INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 16) FROM generate_series(1, 1000000) n")
    assert drain(capture, lambda line: b'"op":"c"' in line) == (1_000_000, 0, 0, 0)


@pytest.mark.slow
def test_a_transaction_that_touches_two_gigabytes_fits_the_default_memory(db, capture):
    def check(line):
        row = after(json.loads(line))
        return len(row["body"]) > 2**20 and witness(row["body"]) == row["witness"]

    db.sql("ALTER TABLE docs ALTER body SET STORAGE EXTERNAL", "CREATE TABLE seed AS SELECT big('a', 1048576) AS text")
    db.sql("INSERT INTO docs (id, body) SELECT n, n || text FROM seed, generate_series(1, 1024) n")
    assert drain(capture, check) == (1024, 0, 0, 0)
    db.sql(f"INSERT INTO docs (id, body) SELECT n, n || text FROM seed, generate_series(1025, 2048) n; {TOUCH}")
    assert drain(capture, check) == (3072, 2048, 0, 0)
