"""`enrich`'s options, its state folder, and its waits."""

import json
import os
import resource
import signal
import subprocess

import pytest
from harness.events import after, big, compact, flags, key_change, lines, record
from harness.program import MARKER, Process, detoast, folder_bytes, parse_lines, peak_mib

BODY = big("one")


def insert(id=1, body=BODY, **options):
    return record("c", {"id": id, "body": body}, **options)


def touch(id=1, **options):
    return record("u", {"id": id, "body": MARKER}, **options)


def bodies(records):
    return [after(line) and after(line)["body"] for line in records]


def test_a_miss_keeps_the_marker_with_a_flag_and_one_warning():
    run = detoast("enrich", stdin=lines(touch(), touch(), insert(), touch()))
    assert [flags(line) for line in run.records] == [{"unresolved": "body"}] * 2 + [{}] * 2
    assert bodies(run.records) == [MARKER, MARKER, BODY, BODY]
    assert run.err.count("warning") == 1 and run.summary == (4, 1, 0, 2)


def test_a_miss_can_stop_the_run():
    run = detoast("enrich", "--on-miss", "stop", stdin=lines(insert(), touch(2), touch()), code=1)
    run.says("line 2", "body of shop.public.docs")
    assert bodies(run.records) == [BODY]


def test_a_dead_lettered_event_still_teaches_what_it_carries(tmp_path):
    source = lines(
        record("u", {"id": 1, "body": BODY, "notes": MARKER}), record("u", {"id": 1, "body": MARKER, "notes": None})
    )
    run = detoast("enrich", "--on-miss", "dead-letter", "--dead-letter", tmp_path / "dead", stdin=source)
    assert bodies(run.records) == [BODY]
    assert [flags(line) for line in parse_lines((tmp_path / "dead").read_bytes())] == [{"unresolved": "notes"}]


def test_flags_of_an_earlier_run_are_brought_up_to_date():
    source = lines(
        insert(),
        touch(headers={"a": "b", "detoast.unresolved": "body"}),
        record("u", {"id": 1, "body": big("newer")}, {"detoast.looked-up": "body"}),
        touch(),
    )
    headers = [line["headers"] for line in detoast("enrich", stdin=source).records]
    assert headers == [{}, {"a": "b"}, {"detoast.looked-up": "body"}, {"detoast.unresolved": "body"}]


def test_a_flag_is_added_where_there_are_no_headers_and_quotes_odd_names():
    line = record("u", {"id": 1, 'a,"b': MARKER, "c": MARKER})
    kcat = {"topic": "t", "partition": 0, "key": compact(line["key"]), "payload": compact(line["value"])}
    del line["headers"]
    got = detoast("enrich", stdin=lines(line, kcat)).records
    assert [r["headers"] for r in got] == [{"detoast.unresolved": '"a,""b",c'}, ["detoast.unresolved", '"a,""b",c']]


def test_only_the_listed_columns_are_remembered():
    source = lines(
        *(
            record(op, {"id": 1, "body": value, "notes": value}, table=table)
            for table in ("docs", "other")
            for op, value in (("c", BODY), ("u", MARKER))
        )
    )
    run = detoast("enrich", "--columns", "public.docs:body", stdin=source)
    assert [flags(line) for line in run.records] == [{}, {"unresolved": "notes"}, {}, {}]
    assert "(--columns names only body)" in run.err


def test_a_hex_marker_has_every_form():
    values = {"text": BODY, "bytes": "QUJD" * 500, "ints": list(range(300))}
    markers = {"text": "A\ufffd\x00", "bytes": "Qf8A", "ints": [65, -1, 0]}
    source = lines(record("c", {"id": 1, **values}), record("u", {"id": 1, **markers}))
    assert after(detoast("enrich", "--marker", "hex:41ff00", stdin=source).records[1]) == {"id": 1, **values}


def test_declared_nulls_are_filled_and_real_ones_stay():
    vector = [0.5] * 300
    delete, create = key_change(1, {"id": 3, "v": None})
    steps = [("c", 1, vector), ("u", 1, None), ("c", 2, None), ("u", 2, None), ("u", 9, None)]
    events = [record(op, {"id": id, "v": v}, lsn=n + 1, ts_ms=n + 1) for n, (op, id, v) in enumerate(steps)]
    got = detoast("enrich", "--null-is-unchanged", "v", stdin=lines(*events, create, delete)).records[:-1]
    assert [after(line)["v"] for line in got] == [vector, vector, None, None, None, vector]
    assert [bool(flags(line)) for line in got] == [False, False, False, False, True, False]


def test_a_state_folder_carries_values_to_the_next_run(tmp_path):
    detoast("enrich", "--state", tmp_path / "state", stdin=lines(insert()))
    assert bodies(detoast("enrich", "--state", tmp_path / "state", stdin=lines(touch())).records) == [BODY]
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0


def test_a_file_that_is_not_finished_leaves_the_state_as_it_was(tmp_path):
    state = ["--state", tmp_path / "state", "--memory", "64MiB"]
    detoast("enrich", *state, stdin=lines(insert()))
    # Far more than one batch, so that the changes have gone to disk.
    changes = lines(record("u", {"id": 1, "body": big("two")}), *(insert(n, big(n)) for n in range(2, 3000)))
    (tmp_path / "bad").write_bytes(changes + b"{\n")
    assert len(detoast("enrich", tmp_path / "bad", *state, code=1).records) == 2999
    (tmp_path / "good").write_bytes(changes)
    with Process(tmp_path, "enrich", tmp_path / "good", *state, stdout=subprocess.PIPE) as killed:
        killed.child.stdout.read(len(changes) * 2 // 3)
        killed.kill()
    assert bodies(detoast("enrich", *state, stdin=lines(touch(1), touch(2))).records) == [BODY, MARKER]


def test_a_closed_pipe_or_a_full_disk_stops_the_run_and_commits_nothing(tmp_path):
    state = ["--state", tmp_path / "state"]
    reader, writer = os.pipe()
    os.close(reader)
    detoast("enrich", *state, stdin=lines(insert()), stdout=writer, code=1).says("stdout", "Broken pipe")
    os.close(writer)
    with open("/dev/full", "wb") as full:
        detoast("enrich", *state, stdin=lines(insert()), stdout=full, code=1).says("No space left")
    assert bodies(detoast("enrich", *state, stdin=lines(touch())).records) == [MARKER]


def test_a_state_that_cannot_grow_stops_the_run_and_opens_again(tmp_path):
    state = ["--state", tmp_path / "state"]
    detoast("enrich", *state, stdin=lines(insert()))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # noqa: E731
    source = lines(*(insert(n, big(n)) for n in range(2, 200)))
    detoast("enrich", *state, stdin=source, preexec_fn=limit, code=1).says("the state in", "nothing is lost")
    assert bodies(detoast("enrich", *state, stdin=lines(touch())).records) == [BODY]


def test_forget_takes_away_one_table_or_all(tmp_path):
    state = ["--state", tmp_path / "state"]
    touches = lambda: bodies(detoast("enrich", *state, stdin=lines(touch(), touch(table="other"))).records)  # noqa: E731
    detoast("enrich", *state, stdin=lines(insert(), insert(table="other")))
    detoast("state", "forget", *state, "--table", "public.docs")
    assert touches() == [MARKER, BODY]
    detoast("enrich", *state, stdin=lines(insert()))
    assert touches() == [BODY, BODY]
    detoast("state", "forget", *state)
    assert touches() == [MARKER, MARKER]
    assert "has no table typo" in detoast("state", "forget", *state, "--table", "typo").err
    assert "no such table" in detoast("enrich", *state).err
    for pattern, left in (("public.*", [MARKER, MARKER]), ("OTH*", [BODY, MARKER])):
        detoast("enrich", *state, stdin=lines(insert(), insert(table="other")))
        assert "has no table" not in detoast("state", "forget", *state, "--table", pattern).err
        assert touches() == left


@pytest.mark.parametrize("how", ["delete", "truncate"])
@pytest.mark.threads
def test_deletes_and_truncates_free_the_disk(tmp_path, how):
    state = ["--state", tmp_path / "state"]
    detoast("enrich", *state, stdin=lines(*(insert(n, big(n, 50_000)) for n in range(400))))
    assert folder_bytes(tmp_path / "state") > 10_000_000
    removals = [record("d", {"id": n}) for n in range(400)] if how == "delete" else [record("t", {"id": 0})]
    detoast("enrich", *state, stdin=lines(*removals))
    assert folder_bytes(tmp_path / "state") < 500_000


def test_state_folders_that_cannot_be_used_are_refused(tmp_path):
    state = tmp_path / "state"
    with Process(tmp_path, "enrich", "--state", state, stdin=subprocess.PIPE) as holder:
        holder.wait_until((state / "requests").exists, "the folder to be open")
        detoast("enrich", "--state", state, code=1).says("locked", "Stop that process")
    capture = ["capture", "--source", "host=/nowhere", "--table", "t", "--state", state]
    detoast(*capture, code=2).says("another pipeline", "enrich")
    detoast("enrich", "--state", tmp_path, code=2).says("not a detoast state folder", "empty folder")
    detoast("state", "forget", "--state", tmp_path / "none", code=2).says("not a detoast state folder")
    (state / "detoast.json").write_text(json.dumps({"format_version": 2}))
    detoast("enrich", "--state", state, code=2).says("newer", "Upgrade")


def test_on_a_pipe_a_create_waits_for_its_delete_and_then_for_the_grace_period(tmp_path):
    first = insert()
    delete, create = key_change(1, {"id": 2, "body": MARKER})
    _, orphan = key_change(8, {"id": 9, "body": MARKER})
    with Process(tmp_path, "enrich", "--grace", "2s", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:

        def exchange(records, answers):
            run.child.stdin.write(lines(*records))
            return bodies(json.loads(run.child.stdout.readline()) for _ in range(answers))

        assert exchange([first, create, touch(2)], 1) == [BODY]
        assert exchange([delete], 3) == [BODY, BODY, None]
        assert exchange([orphan, touch(2)], 2) == [MARKER, BODY]
        assert run.stop(signal.SIGINT).summary == (6, 3, 0, 1)


@pytest.mark.slow
def test_many_lines_wait_in_bounded_memory_and_leave_in_order(tmp_path):
    count = 20_000
    inserts = [insert(n, big(n, 10_000)) for n in range(count)]
    moves = [key_change(n, {"id": n + count, "body": MARKER}) for n in range(count)]
    # As kcat prints a topic: the partition of the new keys, then that of the old ones.
    source = [create for _, create in moves] + inserts + [delete for delete, _ in moves]
    (tmp_path / "input").write_bytes(lines(*source))
    (tmp_path / "tmp").mkdir()
    with (tmp_path / "output").open("wb") as output:
        environment = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
        peak, _ = peak_mib(tmp_path, "enrich", tmp_path / "input", "--memory", "96MiB", stdout=output, env=environment)
    assert peak < 96
    assert bodies(parse_lines((tmp_path / "output").read_bytes())) == bodies(inserts) * 2 + [None] * count
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["enrich", "--mark", "x"], "unknown option --mark"),
        (["enrich", "a", "b"], "too many"),
        (["enrich", "/nowhere"], "No such file"),
        (["enrich", "--memory", "1MiB"], "64MiB"),
        (["enrich", "--memory", "lots"], "--memory"),
        (["enrich", "--on-miss", "skip"], "keep, stop, dead-letter"),
        (["enrich", "--on-miss", "dead-letter"], "--dead-letter PATH"),
        (["enrich", "--marker", "hex:4"], "hex digits"),
        (["enrich", "--key", "docs:"], "empty name"),
        (["enrich", "--source", "postgresql://u:secret@[/db"], "connection string"),
        (["enrich", "--source", "postgresql://u:my@secret@127.0.0.1/db"], "connection string"),
        (["capture", "--table", "t", "--state", "s"], "--source"),
        (["capture", "--source", "x", "--table", "t", "--state", "s", "--slot", "A b"], "--slot"),
        (["frobnicate"], "unknown"),
    ],
)
def test_wrong_usage_is_named(arguments, cause):
    run = detoast(*arguments, code=2)
    run.says(cause)
    assert "secret" not in run.err
