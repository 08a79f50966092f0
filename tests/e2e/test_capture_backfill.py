"""Reading rows again while changes keep flowing."""

import json
import signal
import subprocess
import threading
import time
from collections import Counter

import pytest
from harness.events import after, flags, fold, is_exact
from harness.history import TOUCH, rows
from harness.postgres import Capture, Database, Server
from harness.program import Process, detoast, parse_lines, peak_mib

LATE = ["--snapshot", "never", "--no-lookup"]


def read_keys(records):
    return [line["key"] for line in records if line["value"] and line["value"]["op"] == "r"]


@pytest.mark.threads
def test_rows_that_change_and_move_without_pause_still_arrive_whole(db, capture):
    db.sql(rows(200, 2200))
    capture.run(*LATE)
    done = threading.Event()

    def shuffle():
        with db.connect() as connection:
            while not done.wait(0.002):
                connection.execute("UPDATE docs SET id = -id, views = views + 1 WHERE abs(id) % 40 = 0")

    mover = threading.Thread(target=shuffle)
    mover.start()
    try:
        with capture.start(*LATE) as running:
            capture.backfill("--rate", "400")
            running.wait_for_log("is done")
            done.set()
            running.stop()
    finally:
        done.set()
        mover.join()
    records = capture.written() + capture.run(*LATE).records
    assert {abs(key["id"]) for key in read_keys(records)} == set(range(1, 201))
    assert all(is_exact(line) or flags(line) == {"unresolved": "body"} for line in records)
    assert fold(records) == db.docs()


@pytest.mark.threads
def test_a_row_that_moves_behind_the_scan_or_past_its_end_is_followed(db, capture):
    db.sql(rows(60))
    capture.run(*LATE)
    capture.backfill("--rate", "10")
    with capture.start(*LATE) as running:
        running.wait_until(lambda: len(capture.written()) >= 2, "the first rows")
        running.stop()
    db.sql(
        "UPDATE docs SET id = 0 WHERE id = 50",
        "UPDATE docs SET id = 99 WHERE id = 51",
        "UPDATE docs SET id = -5 WHERE id = 0",
    )
    db.sql("DELETE FROM docs WHERE id BETWEEN 20 AND 60", "INSERT INTO docs (id) VALUES (100)")
    records = capture.written() + capture.run(*LATE).records
    assert sorted(key["id"] for key in read_keys(records)) == [-5, *range(1, 20), 99]
    assert fold(records) == db.docs()


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.versioned
def test_a_chunk_waits_for_a_commit_that_is_streamed_but_not_visible(tmp_path, restarts):
    with Server("synchronous_standby_names=absent", "synchronous_commit=local") as server, Database(server) as db:
        db.sql(rows(1))
        capture = Capture(db, tmp_path)
        capture.run(*LATE)
        held = threading.Thread(
            target=db.connect().execute, args=["SET synchronous_commit = on; UPDATE docs SET body = big('new')"]
        )
        held.start()
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        try:
            if restarts:
                with capture.start(*LATE) as running:
                    running.wait_until(capture.written, "the update")
                    running.stop()
            with capture.start(*LATE) as running:
                running.wait_until(capture.written, "the update")
                capture.backfill()
                running.wait_for_log("not visible yet")
                db.sql(f"SELECT pg_cancel_backend(pid) {waiting}")
                running.wait_for_log("is done")
                running.stop()
        finally:
            db.sql(f"SELECT pg_cancel_backend(pid) {waiting}")
            held.join()
        assert [after(line) for line in capture.written()] == db.docs() * 2


@pytest.mark.versioned
def test_neither_an_open_transaction_nor_a_lock_holds_up_the_stream(db, tmp_path):
    db.sql(rows(2), "CREATE TABLE other (id int PRIMARY KEY)")
    capture = Capture(db, tmp_path, ["docs", "other"])
    with capture.start(*LATE) as running, db.connect() as session:
        running.wait_for_log("following")
        with session.transaction():
            session.execute("LOCK docs")
            capture.backfill("--table", "docs")
            running.wait_for_log("waiting for a lock")
            db.sql("INSERT INTO other VALUES (1)")
            running.wait_until(capture.written, "the insert")
        running.wait_for_log("is done")
        with session.transaction():
            session.execute(TOUCH)
            capture.backfill("--table", "docs")
            running.wait_for_log("is done", 2)
        running.wait_until(lambda: len(capture.written()) == 7, "the update")
    assert all(map(is_exact, capture.written()[1:]))


@pytest.mark.versioned
def test_keys_tables_and_all(db, tmp_path):
    db.sql(
        rows(3),
        "CREATE TABLE pairs (day date, code char(4), PRIMARY KEY (code, day))",
        "INSERT INTO pairs VALUES ('1970-01-03', 'a'), ('2020-01-01', 'b')",
    )
    db.sql(
        "CREATE TABLE empty (id int PRIMARY KEY)",
        "CREATE TABLE keyless (n int); ALTER TABLE keyless REPLICA IDENTITY FULL",
    )
    capture = Capture(db, tmp_path, ["public.*"])
    capture.run(*LATE)

    def ask(*words):
        capture.backfill(*words)
        return capture.run(*LATE)

    run = ask(
        "--table", "docs", "--key", '{"id":2}', "--key", '{"id":77}', "--key", '{"id":"private"}', "--key", '{"n":1}'
    )
    assert read_keys(run.records) == [{"id": 2}] and run.err.count("is left out") == 2 and "private" not in run.err
    assert run.records[0]["value"]["source"]["snapshot"] == "incremental"
    pairs = [{"code": "a   ", "day": 2}, {"code": "b   ", "day": 18262}]
    run = ask("--table", "pairs", "--key", json.dumps(pairs[0]), "--key", '{"day":"2020-01-01","code":"b"}')
    assert sorted(read_keys(run.records), key=str) == pairs
    assert read_keys(ask("--table", "public.p*").records) == pairs
    warnings = capture.backfill("--table", "missing", "--table", "PAIRS", "--table", "public.p*", "--cancel").err
    assert warnings.count("has no table") == 1 and "has no table missing" in warnings
    assert "missing, which is not captured" in capture.run(*LATE).err
    run = ask()
    assert run.summary[0] == 5 and "public.keyless is gone or has no key" in run.err
    assert capture.run(*LATE).records == []


KEYS = {
    "citext": ("k citext PRIMARY KEY", "CASE n % 2 WHEN 0 THEN upper(md5(n::text)) ELSE md5(n::text) END"),
    "citext after int": ("j int DEFAULT 1, k citext, PRIMARY KEY (j, k)", "chr(65 + n % 2 * 32 + n % 26) || n"),
    "two columns": ("j int GENERATED ALWAYS AS IDENTITY (INCREMENT -1), k int, PRIMARY KEY (k, j)", "n % 3"),
    "enum domain": ("j serial, k shade, PRIMARY KEY (k, j)", "((ARRAY['z', 'a'])[n % 2 + 1])::colour"),
    "varchar": ("k varchar(40) PRIMARY KEY", "'it''s \"{' || n"),
    "timestamp": ("k timestamptz PRIMARY KEY", "now() + n * interval '1.000001 s'"),
    "bytea": ("k bytea PRIMARY KEY", "sha256(n::text::bytea)"),
}


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.versioned
def test_chunks_follow_the_order_of_any_key(db, tmp_path, name):
    columns, key = KEYS[name]
    db.sql("CREATE EXTENSION citext; CREATE TYPE colour AS ENUM ('z', 'a'); CREATE DOMAIN shade AS colour")
    db.sql(f"CREATE TABLE t (id int, {columns}); INSERT INTO t (id, k) SELECT n, {key} FROM generate_series(1, 3000) n")
    capture = Capture(db, tmp_path, ["t"])
    capture.run(*LATE)
    capture.backfill()
    assert sorted(after(line)["id"] for line in capture.run(*LATE).records) == list(range(1, 3001))


def test_the_rate_is_a_limit_and_a_cancel_ends_it(db, capture):
    db.sql(rows(2000, 10))
    with capture.start(*LATE) as running:
        running.wait_for_log("following")
        began = time.monotonic()
        capture.backfill("--rate", "50")
        running.wait_until(lambda: len(capture.written()) >= 50, "some rows")
        capture.backfill("--cancel")
        running.wait_for_log("cancelled the backfill of public.docs")
        assert running.stop().summary[0] <= 50 * (time.monotonic() - began) + 5
    assert capture.run(*LATE).records == []


def test_a_clean_stop_repeats_no_row(db, capture):
    db.sql(rows(3000))
    capture.run(*LATE)
    capture.backfill()
    with Process(capture.folder, *capture.arguments(*LATE), stdout=subprocess.PIPE) as running:
        head = running.child.stdout.read(2_000_000)
        running.child.send_signal(signal.SIGTERM)
        first = parse_lines(head + running.child.stdout.read())
        running.wait()
    assert len(first) < 3000 and [key["id"] for key in read_keys(first + capture.run(*LATE).records)] == list(
        range(1, 3001)
    )


def test_an_interrupted_snapshot_goes_on_as_a_backfill(db, capture):
    db.sql(rows(4000))
    with Process(capture.folder, *capture.arguments("--memory", "64MiB"), stdout=subprocess.PIPE) as running:
        sent = [json.loads(running.child.stdout.readline()) for _ in range(2500)]
        running.kill()
    db.sql(
        "DELETE FROM docs WHERE id = 1",
        "UPDATE docs SET id = 1 WHERE id = 4000",
        "UPDATE docs SET views = 1 WHERE id IN (2, 3999)",
    )
    records = capture.run("--no-lookup").records
    assert fold(sent + records) == db.docs()
    assert 1500 <= len(read_keys(records)) < 2500
    assert Counter(str(flags(line)) for line in records if not is_exact(line)) == {str({"unresolved": "body"}): 2}
    db.sql(TOUCH)
    assert capture.run("--no-lookup").summary == (3999, 3999, 0, 0)


@pytest.mark.versioned
def test_a_backfill_after_a_rewrite_makes_the_values_exact_again(db, capture):
    db.sql(rows(3), "DROP TRIGGER witness ON docs")
    capture.run()
    db.sql("ALTER TABLE docs ALTER body TYPE text USING upper(body)")
    capture.backfill()
    assert fold(capture.run().records) == db.docs()
    db.sql(TOUCH)
    run = capture.run("--no-lookup")
    assert run.summary == (3, 3, 0, 0) and fold(run.records) == db.docs()


@pytest.mark.versioned
def test_a_rewritten_key_starts_the_scan_over(db, capture):
    db.sql(rows(12))
    capture.run(*LATE)
    capture.backfill("--rate", "10")
    with capture.start(*LATE) as running:
        running.wait_until(lambda: len(capture.written()) >= 2, "the first rows")
        running.stop()
    db.sql("ALTER TABLE docs ALTER id TYPE int USING -id")
    assert fold(capture.run(*LATE).records) == db.docs()


def test_rows_that_grow_do_not_swell_a_chunk(db, capture):
    db.sql("DROP TRIGGER witness ON docs", rows(3000, 5))
    db.sql("INSERT INTO docs (id, body) SELECT n, repeat('x', 500000) FROM generate_series(3001, 3400) n")
    capture.run(*LATE)
    capture.backfill()
    arguments = capture.arguments(*LATE, "--exit-at-end", "--memory", "64MiB")
    peak, run = peak_mib(capture.folder, *arguments, stdout=subprocess.DEVNULL)
    assert run.summary[0] == 3400 and peak < 64


def test_wrong_requests_are_refused_at_once(db, capture, tmp_path):
    capture.backfill(code=2).says("not a detoast state folder")
    capture.run()
    capture.backfill("--key", '{"id":1}', code=2).says("exactly one --table")
    capture.backfill("--table", "docs", "--key", "1", code=2).says("not a JSON object", '{"id":1}')
    capture.backfill("--rate", "fast", code=2).says("--rate must be a number")
    capture.backfill("--cancel", "--rate", "5", code=2).says("--cancel")
    detoast("enrich", "--state", tmp_path / "other")
    detoast("backfill", "--state", tmp_path / "other", code=2).says("only capture")
    assert list((capture.state / "requests").iterdir()) == []


@pytest.mark.parametrize("given", ['"1234"', "1234", '"1234.00"', '"AeII"'])
def test_a_decimal_key_is_found_in_each_spelling(db, tmp_path, given):
    db.sql("CREATE TABLE t (n numeric(8,2) PRIMARY KEY); INSERT INTO t VALUES (1234), (5)")
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    capture.backfill("--table", "t", "--key", f'{{"n":{given}}}')
    assert [line["key"] for line in capture.run().records] == [{"n": "AeII"}]
