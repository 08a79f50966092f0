"""Other writers of an Iceberg table: compaction, expiry, and another pipeline."""

import shutil

import pytest
from harness.history import TOUCH, RandomHistory, rows
from harness.iceberg import commit_of
from harness.postgres import Capture, Database
from harness.program import detoast

CHANGES = [f"{TOUCH} WHERE id % 2 = 0", "DELETE FROM docs WHERE id = (SELECT min(id) FROM docs)"]


def test_another_engine_compacts_a_folder_and_the_state_is_lost(db, capture, lake):
    db.sql(rows(20))
    capture.run(*lake.options)
    for step in (
        lambda: lake.java("compact", "docs"),
        lambda: lake.java("expire", "docs"),
        lambda: shutil.rmtree(capture.state),
    ):
        db.sql(*CHANGES)
        capture.run(*lake.options)
        step()
    db.sql(*CHANGES)
    capture.run(*lake.options)
    lake.check_copy(db, "docs")


def test_a_compaction_just_before_a_commit_loses_no_delete(db, capture, remote, gateway):
    db.sql(rows(20))
    capture.run(*remote.options)
    moments = ["progress", "docs", "docs"]

    def compact_first(request):
        if moments and commit_of(request.path, request.body) == moments[0] and b"assert" in request.body:
            remote.java("compact", "docs")
            if moments.pop(0) == "docs":
                remote.java("expire", "docs")
        return request.forward()

    gateway.handle = compact_first
    for _ in range(2):
        db.sql(*CHANGES)
        capture.run(*remote.options_at(gateway.url))
    assert not moments
    remote.check_copy(db, "docs")


def test_compact_leaves_one_file_and_only_what_the_kept_snapshots_need(db, capture, lake):
    db.sql(rows(20))
    for _ in range(4):
        capture.run(*lake.options)
        before = db.docs()
        db.sql(*CHANGES)
    assert detoast("compact", *lake.options).text.split()[-6:] == ["public.docs", "4", "3", "1", "0", "0"]
    table = lake.table("docs")
    assert lake.docs() == before and table.scan(snapshot_id=table.snapshots()[0].snapshot_id).count() == 20
    detoast("compact", *lake.options, "--table", "public.docs", "--keep-snapshots", "0")
    assert len(lake.files("docs")) == len(lake.table("docs").snapshots()) == 1 and lake.docs() == before
    assert detoast("compact", *lake.options).text.split()[-5:] == ["0"] * 5
    capture.run(*lake.options)
    lake.check_copy(db, "docs")
    detoast("compact", *lake.options, "--table", "public.nothing", code=2).says("no table public.nothing")


@pytest.mark.parametrize("meanwhile", [CHANGES, ["TRUNCATE docs"]], ids=["deletes", "truncate"])
def test_compact_keeps_what_the_pipeline_commits_meanwhile(db, capture, remote, gateway, meanwhile):
    db.sql(rows(20))
    for _ in range(2):
        capture.run(*remote.options)
        db.sql(*CHANGES)
    waiting = [meanwhile]

    def change_first(request):
        if waiting and commit_of(request.path, request.body):
            db.sql(*waiting.pop())
            capture.run(*remote.options)
        return request.forward()

    gateway.handle = change_first
    detoast("compact", *remote.access_at(gateway.url), "--keep-snapshots", "0", code=0 if meanwhile == CHANGES else 1)
    assert not waiting and remote.docs() == db.docs()
    db.sql(*CHANGES)
    capture.run(*remote.options)
    remote.check_copy(db, "docs")


def test_compact_runs_beside_a_busy_pipeline(db, capture, lake):
    with capture.start(*lake.options, "--commit-every", "200ms") as running, RandomHistory(db, 0.005, sizes=(10, 4000)):
        for _ in range(6):
            running.wait_until(lambda: (table := lake.table("docs")) and len(table.snapshots()) > 2, "more commits")
            detoast("compact", *lake.options, "--keep-snapshots", "0")
        running.stop()
    capture.run(*lake.options)
    lake.check_copy(db, "docs")


def test_a_table_has_one_pipeline_until_that_is_torn_down(server, db, capture, lake):
    db.sql(rows(2))
    capture.run(*lake.options)
    with Database(server) as other:
        other.sql(rows(1, 10))
        second, options = Capture(other, capture.folder / "second"), [*lake.options, "--slot", "second"]
        second.run(*options, code=2).says("written by another pipeline", "--map")
        assert lake.docs() == db.docs()
        removed = detoast("teardown", "--state", capture.state, "--source", db.dsn, *lake.options, "--yes")
        assert "rows of detoast.progress" in removed.text and not capture.state.exists()
        assert "rows of an earlier pipeline" in second.run(*options).err
        assert lake.docs() == other.docs()


def test_a_table_that_is_dropped_while_it_runs_is_filled_again(db, capture, lake):
    db.sql(rows(3))
    with capture.start(*lake.options, "--commit-every", "100ms") as running:
        running.wait_until(lambda: lake.docs() == db.docs(), "the snapshot")
        shutil.rmtree(lake.path("docs"))
        db.sql(f"{TOUCH} WHERE id = 1")
        running.wait_until(lambda: lake.docs() == db.docs(), "the rows")


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_table_that_is_rolled_back_gets_its_rows_again(db, capture, remote, is_compacted):
    db.sql(rows(6))
    with capture.start(*remote.options, "--commit-every", "0") as running:
        for change in ("SELECT 1", *CHANGES, "INSERT INTO docs (id) VALUES (9)"):
            db.sql(change)
            running.wait_until(lambda: remote.docs() == db.docs(), "the change")
        table = remote.table("docs")
        table.manage_snapshots().rollback_to_snapshot(
            sorted(table.snapshots(), key=lambda s: s.sequence_number)[1].snapshot_id
        ).commit()
        if is_compacted:
            detoast("compact", *remote.access_at(remote.address))
        db.sql(f"{TOUCH} WHERE id = 3")
        running.wait_until(lambda: remote.docs() == db.docs(), "the rows")
        assert "was rolled back" in running.stop().err
    assert "again" not in capture.run(*remote.options).err


@pytest.mark.parametrize("commits", [1, 2])
def test_a_table_that_is_restored_from_a_backup_is_noticed(db, capture, lake, commits):
    db.sql(rows(6))
    capture.run(*lake.options)
    backup = shutil.copytree(lake.path("docs"), capture.folder / "backup")
    for _ in range(commits):
        db.sql(*CHANGES)
        capture.run(*lake.options)
    shutil.rmtree(lake.path("docs"))
    backup.rename(lake.path("docs"))
    # It looks as if the last commit were still to be completed.
    if commits == 1:
        capture.run(*lake.options, code=1).says("has lost files", "Drop it")
        shutil.rmtree(lake.path("docs"))
    assert "read again" in capture.run(*lake.options).err
    assert lake.docs() == db.docs()


def test_verify_finds_what_another_engine_has_changed_and_a_backfill_mends_it(db, capture, remote):
    db.sql(rows(5))
    capture.run(*remote.options)
    remote.table("docs").delete("id = 2")
    verify = ["verify", "--source", db.dsn, *remote.access_at(remote.address)]
    assert detoast(*verify, "--json", code=1).json["tables"][0]["missing"] == 1
    detoast(*verify, "--repair", code=2).says("backfill --prune")
    capture.backfill("--prune")
    capture.run(*remote.options)
    detoast(*verify)
    assert remote.docs() == db.docs()
