"""`status`, `state get`, `state verify`, and the live line."""

import os
import pty
import re
import resource
import select
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.events import big, lines, record
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import message
from harness.program import DETOAST, MARKER, detoast, wait_until


def status(state):
    return detoast("status", "--state", state, "--json").json


def get(state, key, table="public.docs", code=0):
    return detoast("state", "get", "--state", state, "--table", table, "--key", key, code=code)


def verify(state, code=0):
    return detoast("state", "verify", "--state", state, code=code)


def test_status_while_running_stopped_and_killed(db, capture):
    db.sql(rows(3))
    capture.run()
    db.sql(TOUCH)
    capture.run()
    stopped = status(capture.state)
    (table,) = stopped["tables"]
    assert not stopped["running"] and db.value(
        f"SELECT '{stopped['position']}' >= '{db.slot('confirmed_flush_lsn')}'::pg_lsn"
    )
    assert (table["table"], table["rows"], table["events"], table["filled"]) == ("public.docs", 3, 6, 3)
    assert 12_000 <= table["bytes"] < 12_500
    assert (stopped["lag_seconds"], stopped["lag_bytes"]) == (0, None), "it delivered all that it was asked for"

    with capture.start() as running:
        db.sql(TOUCH, "DELETE FROM docs WHERE id = 1")

        def has_caught_up():
            now = status(capture.state)
            return now["ready"] and (now["tables"][0]["filled"], now["tables"][0]["rows"], now["lag_seconds"]) == (
                6,
                2,
                0,
            )

        running.wait_until(has_caught_up, "the status")
        assert re.search("Condition +running\n", detoast("status", "--state", capture.state).text)
        running.kill()
    text = detoast("status", "--state", capture.state).text
    assert re.search("Condition +KILLED", text) and re.search(r"public.docs +2 +7.9 KiB +10 +6 +0 +0 +-", text), text


def test_status_shows_a_backfill_after_a_stop(db, capture):
    db.sql(rows(500, 600), "ANALYZE docs")
    capture.run("--snapshot", "never")
    capture.backfill("--rate", "10")
    assert status(capture.state)["waiting_requests"] == 1
    with capture.start() as running:
        running.wait_until(capture.written, "the first rows")
        running.stop()
    backfill = status(capture.state)["tables"][0]["backfill"]
    assert (backfill["done"], backfill["total"]) == (len(capture.written()), 500)


def test_a_damaged_status_file_costs_only_the_counts(db, capture):
    db.sql(rows(1))
    capture.run()
    for text in ("", '{"tables":[{"table":7}],"ready":3,"lag_seconds":"x"}'):
        (capture.state / "status.json").write_text(text)
        assert re.search(r"public.docs +1 ", detoast("status", "--state", capture.state).text)
        capture.run()


def test_a_folder_that_is_no_state_is_refused_and_left(tmp_path):
    for command in (["status"], ["state", "verify"], ["teardown", "--yes"]):
        detoast(*command, "--state", tmp_path, code=2).says("not a detoast state folder")
    assert not list(tmp_path.iterdir())


def test_get_shows_one_row_of_a_capture(db, capture):
    db.sql(
        rows(2), "CREATE TABLE t (a text, b int, v text, PRIMARY KEY (b, a)); INSERT INTO t VALUES ('é', 1, big('v'))"
    )
    capture.tables.append("t")
    capture.run()
    assert get(capture.state, '{"id":2}').json["columns"]["body"] == {"bytes": 4000, "value": db.docs()[1]["body"]}
    assert get(capture.state, '{"a":"é","b":1}', "t").json["columns"]["v"]["value"] == db.value("SELECT v FROM t")
    get(capture.state, '{"id":3}', code=1).says("no values of that row")
    get(capture.state, '{"id":1}', "other", code=1).says("no table other")
    get(capture.state, '{"ID":1}', code=2).says("lacks id")
    get(capture.state, "id=1", code=2).says("not JSON")


def test_all_three_work_on_a_relay(broker, relay):
    broker.create(relay.topic, 2)
    changes = [("c", 1, big("a")), ("c", 2, big("b")), ("u", 1, MARKER)]
    relay.send(*[message(record(op, {"id": key, "body": body}), key % 2) for op, key, body in changes])
    relay.run()
    state = relay.folder / "a"
    (table,) = status(state)["tables"]
    assert (table["rows"], table["filled"], status(state)["position"]) == (2, 1, "3 offsets into 2 partitions")
    assert get(state, '{ "id": 2 }').json["columns"]["body"]["value"] == big("b")
    assert verify(state).text == "checked 2 rows and 2 long values\n"


def test_verify_finds_a_flipped_byte(tmp_path):
    state = tmp_path / "state"
    detoast("enrich", "--state", state, stdin=lines(*[record("c", {"id": n, "body": big(n)}) for n in range(20)]))
    # Opening it again moves the values from RocksDB's log to a blob file.
    detoast("enrich", "--state", state)
    assert verify(state).text == "checked 20 rows and 20 long values\n"
    (blob,) = state.rglob("*.blob")
    data = bytearray(blob.read_bytes())
    data[data.index(big(7)[100:120].encode())] ^= 1
    blob.write_bytes(data)
    run = verify(state, 1)
    run.says("damaged", "state forget")
    assert "public.docs: 1 row damaged" in run.text
    detoast("state", "forget", "--state", state)
    detoast("enrich", "--state", state)
    verify(state)


def state_of_many_files(folder, count):
    """Each start moves the values of the one before to a blob file."""
    for n in range(count):
        detoast("enrich", "--state", folder, stdin=lines(record("c", {"id": n, "body": big(n)})))
    detoast("enrich", "--state", folder)
    return sorted(folder.rglob("*.blob"))


def looks(state):
    get_row = ["state", "get", "--table", "docs", "--key", '{"id":1}']
    return [[*command, "--state", str(state)] for command in (["state", "verify"], get_row, ["status"], ["check"])]


def blames_no_damage(command, *fixes, **options):
    """Returns whether it worked. If not, it must have named one of the fixes."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert not re.search("damage|[Cc]orrupt|remove|forget", done.stdout.replace(command[-1], "")), done.stdout
    assert done.returncode == 0 or any(fix in done.stdout for fix in fixes), done.stdout
    return done.returncode == 0


def test_few_descriptors_are_enough_and_too_few_are_no_damage(tmp_path):
    state = tmp_path / "state"
    blobs = state_of_many_files(state, 28)
    assert len(blobs) > 24

    def limit(count):
        return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}

    for look in looks(state):
        worked = [blames_no_damage([DETOAST, *look], "ulimit -n", **limit(count)) for count in (4, 7, 12, 24)]
        assert worked[-1] and not worked[0], look
    blobs[3].write_bytes(blobs[3].read_bytes()[:500])
    blobs[9].unlink()
    assert "2 rows damaged" in detoast("state", "verify", "--state", state, code=1, **limit(24)).text


def test_a_file_that_may_not_be_read_is_no_damage(tmp_path):
    state = tmp_path / "state"
    blobs = state_of_many_files(state, 2)
    # Root reads any file unless it gives that right up.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    files = [next(state.glob(f"db/{pattern}")) for pattern in ("*.sst", "*.log", "MANIFEST*", "CURRENT")]
    for path, mode in [*((file, 0) for file in (blobs[1], *files)), (state / "db", 0), (state / "db", 0o100)]:
        before = path.stat().st_mode
        path.chmod(mode)
        worked = [blames_no_damage([*as_user, DETOAST, *look], "user who owns", "permissions") for look in looks(state)]
        assert not worked[0], path
        path.chmod(before)
    verify(state)


@pytest.mark.slow
def test_looking_at_a_busy_pipeline_disturbs_nothing(db, capture, replica):
    capture.run(*replica.options)
    with capture.start(*replica.options, "--memory", "64MiB") as running:
        with RandomHistory(db, sizes=(4000, 200_000), most=6000):
            running.wait_until(
                lambda: verify(capture.state) and status(capture.state) and len(replica.versions()) > 3000, "load"
            )
        running.wait_until(lambda: replica.docs() == db.docs(), "the sink")
        assert "warning" not in running.stop().err and not replica.wrong()


@contextmanager
def on_terminal(*arguments, **options):
    """Gives the process, and a function that waits for a pattern on its terminal."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def wait_for(pattern):
        def is_shown():
            if select.select([ours], [], [], 0.1)[0]:
                shown.extend(os.read(ours, 10_000))
            return re.search(pattern, shown.decode())

        wait_until(is_shown, pattern)

    command = [DETOAST, *map(str, arguments)]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}, **options) as child:
        try:
            yield child, wait_for
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)


def test_a_terminal_gets_a_live_line_and_bars(db, capture):
    db.sql(rows(300), "ANALYZE docs")
    with on_terminal(*capture.arguments(), stdout=subprocess.PIPE) as (child, wait_for):
        wait_for(r"snapshot of public.docs \[")
        for _ in range(300):
            child.stdout.readline()
        db.sql(TOUCH + " WHERE id = 1")
        child.stdout.readline()
        wait_for(r"\d+/s, lag 0.0 s, 1 filled, 0 missed")
        capture.backfill("--rate", "3")
        wait_for(r"backfill of public.docs \[[# ]+\] \d+%, \d+ (s|min) left")


def test_enrich_shows_how_far_it_is_in_a_file(tmp_path):
    (tmp_path / "in").write_bytes(lines(*[record("c", {"id": n, "body": big(n, 30_000)}) for n in range(1000)]))
    with on_terminal("enrich", "in", stdout=subprocess.PIPE, cwd=tmp_path) as (child, wait_for):
        wait_for(r"in \[")
        child.stdout.read(15_000_000)
        wait_for(r"in \[#+ +\] \d+%, \d+ s left")


def test_a_failed_pipeline_shows_its_error_and_what_its_slot_holds(db, capture):
    db.sql(rows(1))
    capture.run("--snapshot", "never")
    db.sql(TOUCH, "CREATE TABLE filler AS SELECT big(n::text) FROM generate_series(1, 500) n")
    capture.run("--no-lookup", "--on-miss", "stop", code=1)
    text = detoast("status", "--state", capture.state).text
    assert re.search(r"Condition +FAILED.*\nError .*no value is known.*\(unknown_value\)\nFix .*--on-miss keep", text)
    assert "give --source" in text
    now = detoast("status", "--state", capture.state, "--source", db.dsn, "--json").json
    assert (now["condition"], now["error"]["table"]) == ("failed", "public.docs") and now["source"]["lag_bytes"] > 2e6
    assert "unknown: " in detoast("status", "--state", capture.state, "--source", db.server.dsn("absent")).text
    capture.run()
    assert (status(capture.state)["condition"], status(capture.state)["error"]) == ("stopped", None)


def test_a_dropped_table_is_no_longer_listed(db, capture):
    db.sql('CREATE TABLE "odd"".name" (id int PRIMARY KEY); INSERT INTO "odd"".name" VALUES (1)', rows(1))
    capture.tables = ["public.*"]
    capture.run()
    db.sql("DROP TABLE docs")
    capture.run()
    assert [table["table"] for table in status(capture.state)["tables"]] == ['public.odd".name']


def test_running_out_of_memory_names_the_row_and_loses_nothing(db, capture):
    db.sql("INSERT INTO docs (id) VALUES (1)")
    with capture.start("--exclude-column", "docs:witness") as running:
        running.wait_for_log("following")
        used = int(Path(f"/proc/{running.child.pid}/statm").read_text().split()[0]) * resource.getpagesize()
        resource.prlimit(running.child.pid, resource.RLIMIT_AS, (used + (120 << 20),) * 2)
        db.sql("UPDATE docs SET body = repeat('0123456789', 10000000)")
        running.wait(1).says("no more memory", "three times the largest row")
    assert len(capture.run().records[-1]["value"]["after"]["body"]) == 10**8
