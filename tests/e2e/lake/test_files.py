"""How many files and commits there are, and what the operator sees of them."""

import shutil
import subprocess

import pytest
from harness.history import TOUCH, rows
from harness.postgres import Capture
from harness.program import DETOAST, detoast, peak_mib

ROUTE = "/v1/snapshot-status/incremental"


def narrow(table, count):
    return (
        f"CREATE TABLE {table} (id int PRIMARY KEY, n int); INSERT INTO {table} SELECT n,"
        f" n FROM generate_series(1, {count}) n"
    )


@pytest.mark.slow
def test_a_backfill_of_a_million_rows_makes_few_files_and_no_deletes(db, tmp_path, lake):
    db.sql(narrow("t", 1_000_000))
    capture, options = Capture(db, tmp_path, ["t"]), [*lake.options, "--snapshot", "never"]
    capture.run(*options)
    # A chunk has the rows of a tenth of a second.
    capture.backfill("--rate", "10000")
    capture.run(*options)
    summary = lake.summary("t")
    assert summary["total-data-files"] <= 5 and (summary["total-records"], summary["total-delete-files"]) == (
        1_000_000,
        0,
    )


def test_a_snapshot_in_many_commits_needs_no_index_until_a_row_changes(db, tmp_path, lake):
    db.sql(narrow("t", 300_000))
    capture = Capture(db, tmp_path, ["t"])
    capture.run(*lake.options, "--commit-every", "0")
    assert lake.summary("t")["total-data-files"] > 1 and not (capture.state / "sink/index").exists()
    db.sql("UPDATE t SET n = 0 WHERE id IN (1, 300000)")
    capture.run(*lake.options)
    assert lake.summary("t")["total-position-deletes"] == 2


def test_a_snapshot_query_that_repeats_keys_leaves_one_row_for_each(db, tmp_path, lake):
    db.sql(narrow("t", 400_000))
    query = ["--snapshot-query", "public.t=SELECT * FROM t UNION ALL SELECT * FROM t"]
    Capture(db, tmp_path, ["t"]).run(*lake.options, "--commit-every", "0", *query)
    summary = lake.summary("t")
    assert summary["total-records"] - summary["total-position-deletes"] == 400_000


def test_files_roll_on_rows_and_on_bytes(db, tmp_path, lake):
    db.sql(narrow("t", 2500), rows(2000))
    Capture(db, tmp_path, ["t", "docs"]).run(*lake.options, "--file-rows", "1000", "--file-size", "1MiB")
    assert sorted(lake.table("t").inspect.files()["record_count"].to_pylist()) == [500, 1000, 1000]
    sizes = lake.table("docs").inspect.files()["file_size_in_bytes"].to_pylist()
    assert len(sizes) >= 3 and max(sizes) < 1.5 * 2**20


def test_changes_wait_for_their_commit_and_an_idle_table_gets_none(db, tmp_path, lake, admin):
    db.sql(rows(2), narrow("idle", 2))
    capture = Capture(db, tmp_path, ["docs", "idle"])
    with capture.start(*lake.options, *admin.options, "--commit-every", "1h") as running:
        running.wait_until(lambda: lake.docs() == db.docs() and lake.rows("idle"), "the end of the snapshot")
        confirmed = db.value("SELECT pg_current_wal_lsn()")
        db.sql(*[TOUCH] * 5)
        running.wait_until(lambda: admin.call("/status").json["lag_seconds"] == 0, "the changes to be read")
        assert lake.docs()[0]["views"] == 0 and db.slot(f"confirmed_flush_lsn <= '{confirmed}'")
        running.stop()
    capture.run(*lake.options)
    assert lake.docs() == db.docs()
    assert [len(lake.table(name).snapshots()) for name in ("docs", "idle")] == [2, 1]
    assert "/" in lake.table("docs").current_snapshot().summary["detoast.position"]


def test_manifests_are_merged_and_the_progress_table_stays_small(db, capture, lake):
    db.sql(rows(1, 10))
    with capture.start(*lake.options, "--commit-every", "0") as running:
        for views in range(1, 71):
            db.sql(TOUCH)
            running.wait_until(
                lambda views=views: (table := lake.table("docs")) and len(table.snapshots()) >= views, "a commit"
            )
        running.wait_until(lambda: lake.docs() == db.docs(), "the last change")
        running.stop()
    table = lake.table("docs")
    assert lake.summary("docs")["total-data-files"] >= 70 and len(table.current_snapshot().manifests(table.io)) < 32
    lake.check_copy(db, "docs")
    assert len(list((lake.folder / "detoast/progress/data").iterdir())) <= 25


@pytest.mark.slow
def test_hundreds_of_tables_stay_within_the_memory(db, tmp_path, lake):
    tables = [f"t{n}" for n in range(200)]
    db.sql("CREATE TABLE model AS SELECT n AS id, big(n::text, 1500) AS body FROM generate_series(1, 1000) n")
    db.sql(*[f"CREATE TABLE {table} (id int PRIMARY KEY, body text)" for table in tables])
    capture = Capture(db, tmp_path, ["t*"])
    capture.run(*lake.options)
    # Each table gets its rows in two turns, and all of them in one transaction.
    db.sql(
        ";".join(
            f"INSERT INTO {table} SELECT * FROM model WHERE id % 2 = {turn}" for turn in (0, 1) for table in tables
        )
    )
    peak, _ = peak_mib(tmp_path, *capture.arguments(*lake.options, "--exit-at-end"))
    assert peak < 256
    assert {(s["total-records"], s["total-data-files"]) for s in map(lake.summary, tables)} == {(1000, 1)}
    assert lake.rows("t199") == db.sql("TABLE model")


def test_status_has_the_tables_that_are_complete_and_those_in_progress(db, tmp_path, lake, admin):
    db.sql(rows(3), narrow("t", 5000))
    capture = Capture(db, tmp_path, ["docs", "t"])
    with capture.start(*lake.options, *admin.options, "--commit-every", "100ms") as running:
        admin.wait_until_ready(running)
        running.wait_until(lambda: admin.call(ROUTE).json["summary"]["completed"] == 2, "the snapshot")
        summary = lake.summary("docs")
        docs = {"table": "public.docs", "rows": 3, "files": 1, "bytes": summary["total-files-size"]}
        assert admin.call(ROUTE).json["completed"][0] == docs
        capture.backfill("--table", "t", "--rate", "50")
        running.wait_until(
            lambda: any(load["files"] > 1 for load in admin.call(ROUTE).json["in_progress"]), "files of the backfill"
        )
        running.stop()
    loads = detoast("status", "--state", capture.state, "--json").json["loads"]
    (t,) = loads["in_progress"]
    assert loads["completed"] == [docs] and t["table"] == "public.t" and 0 < t["rows"] < 5000
    assert loads["summary"] == {"completed": 1, "in_progress": 1} | {
        name: docs[name] + t[name] for name in ("rows", "files", "bytes")
    }
    assert "1 of 2 completed" in detoast("status", "--state", capture.state).text
    with capture.start(*lake.options, *admin.options) as running:
        admin.wait_until_ready(running)
        assert admin.call(ROUTE).json["in_progress"][0]["rows"] >= t["rows"]


def test_without_the_component_the_error_names_the_package(db, capture, lake):
    alone = shutil.copy(DETOAST, capture.folder)
    done = subprocess.run([alone, *map(str, capture.arguments(*lake.options))], capture_output=True, text=True)
    assert done.returncode == 2 and "Install the package detoast-iceberg" in done.stderr
    assert db.slot("slot_name") is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--memory", "100MiB"], "at least --memory 192MiB"),
        (["--iceberg-property", "hush"], "NAME=VALUE"),
        (["--iceberg-mode", "upsert"], "mirror"),
        (["--map", "docs=detoast.progress"], "positions"),
        (["--sink", "iceberg+file:///proc/lake"], "cannot create"),
        (["--sink", "null://", "--commit-every", "1s"], "needs an Iceberg sink"),
    ],
)
def test_an_option_that_cannot_work_is_refused(capture, lake, options, cause):
    run = capture.run(*([] if "--sink" in options else lake.options), *options, code=2)
    run.says(cause)
    assert "hush" not in run.err
