"""Pipelines that share a publication with each other, or with whoever alters it."""

from contextlib import ExitStack

import pytest
from harness.events import after
from harness.history import rows
from harness.postgres import Capture

SWAP = """
    CREATE TABLE new (LIKE docs INCLUDING ALL); INSERT INTO new (id) VALUES (7), (8);
    ALTER TABLE docs RENAME TO old; ALTER TABLE new RENAME TO docs
"""
PUBLISH = "ALTER PUBLICATION detoast ADD TABLE docs"


def test_a_swapped_table_is_read_again_though_another_pipeline_has_published_it(db, tmp_path):
    db.sql(rows(1))
    pipelines = {name: Capture(db, tmp_path / name) for name in "ab"}
    for turn in range(3):
        if turn == 1:
            db.sql(SWAP)
        for name, capture in pipelines.items():
            run = capture.run("--slot", f"{db.name}_{name}")
            assert [after(line)["id"] for line in run.records] == [[1], [7, 8], []][turn]
            assert ("warning" in run.err) == (turn == 1)


@pytest.mark.parametrize("is_running", [False, True])
def test_a_table_that_was_out_of_the_publication_is_warned_of(db, capture, is_running):
    capture.run()
    absence = f"ALTER PUBLICATION detoast DROP TABLE docs; {rows(1)}; {PUBLISH}"
    if is_running:
        with capture.start() as running:
            running.wait_for_log("following")
            db.sql(absence)
            running.wait_for_log("public.docs was published anew")
    else:
        db.sql(absence)
        assert "run detoast backfill" in capture.run().err
        assert "warning" not in capture.run().err


def test_pipelines_that_start_together_take_turns_at_the_publication(db, tmp_path):
    with ExitStack() as stack:
        blocker = stack.enter_context(db.connect())
        blocker.execute("BEGIN; LOCK docs IN SHARE UPDATE EXCLUSIVE MODE")
        options = [["--slot", f"{db.name}_{name}", "--exit-at-end"] for name in "abcd"]
        for own in options:
            (tmp_path / own[1]).mkdir()
        pipelines = [stack.enter_context(Capture(db, tmp_path / own[1]).start(*own)) for own in options]
        for running in pipelines:
            running.wait_for_log("waiting to publish")
        blocker.execute("COMMIT")
        for running in pipelines:
            running.wait()
    comment = db.value("SELECT obj_description(oid, 'pg_publication') FROM pg_publication")
    assert all(own[1] in comment for own in options)
