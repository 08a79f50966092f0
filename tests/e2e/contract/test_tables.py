"""How changes are applied to the rows of a table sink."""

import shutil

import pytest
from harness.history import TOUCH, rows
from harness.program import detoast

pytestmark = pytest.mark.sinks(is_table=True)


@pytest.mark.versioned
def test_an_update_of_a_missing_row_inserts_it_whole(db, capture, target):
    db.sql(rows(4))
    capture.run(*target.options)
    target.sql("DELETE FROM docs WHERE id > 2", "DELETE FROM journal")
    db.sql("UPDATE docs SET views = 1 WHERE id < 4", "UPDATE docs SET id = 9 WHERE id = 4")
    capture.run(*target.options, "--no-lookup")
    assert target.journal() == [("UPDATE", 1), ("UPDATE", 2), ("INSERT", 3), ("INSERT", 9)]
    assert target.docs() == db.docs()


def test_an_unknown_value_is_kept_from_the_row_or_else_not_stored(db, capture, target):
    db.sql(rows(2))
    target.sql("INSERT INTO docs VALUES ({id}, {views}, '{witness}', '{body}')".format(**db.docs()[0]))
    options = [*target.options, "--snapshot", "never", "--no-lookup"]
    capture.run(*options)
    db.sql("UPDATE docs SET views = 1 WHERE id = 1", "UPDATE docs SET views = 1 WHERE id = 2")
    for _ in range(2):
        capture.run(*options, code=1).says("body of public.docs", "no row to keep it from", "backfill")
        assert target.docs() == db.docs()[:1] and len(target.journal()) == 2
    capture.backfill()
    capture.run(*options)
    assert target.docs() == db.docs()


def test_a_value_that_changed_with_no_event_is_written(db, capture, target):
    db.sql(rows(1), "DROP TRIGGER witness ON docs")
    capture.run(*target.options)
    db.sql("ALTER TABLE docs ALTER body TYPE text USING upper(body)", TOUCH)
    assert "read again" in capture.run(*target.options).err
    assert target.docs() == db.docs()


@pytest.mark.parametrize("has_old_state", [False, True])
def test_a_looked_up_value_does_not_replace_one_that_is_right(db, capture, target, has_old_state):
    db.sql(rows(1))
    capture.run(*target.options)
    if has_old_state:
        shutil.copytree(capture.state, capture.folder / "old")
        db.sql(TOUCH)
        capture.run(*target.options)
        capture.state = capture.folder / "old"
    else:
        detoast("state", "forget", "--state", capture.state)
        target.sql("ALTER TABLE docs ADD extra text")
        db.sql("ALTER TABLE docs ADD extra text", TOUCH, "ALTER TABLE docs DROP extra")
    db.sql(TOUCH, "UPDATE docs SET body = big('newer')")
    assert capture.run(*target.options, "--accept-gap").summary[2] > 0
    assert not target.wrong()


def test_readers_never_see_half_of_a_transaction(db, capture, target):
    count = 20_000
    db.sql(f"INSERT INTO docs (id, body) SELECT n, repeat('x', 600) FROM generate_series(1, {count}) n")
    capture.run(*target.options)
    db.sql(*[f"{TOUCH} WHERE id = 1; {TOUCH} WHERE id > 1"] * 3, f"TRUNCATE docs; {rows(1)}")
    seen = set()

    def has_ended():
        [row] = target.sql("SELECT count(*) AS count, min(views), max(views) FROM docs")
        seen.add(tuple(row.values()))
        return row["count"] == 1

    with capture.start(*target.options, "--memory", "64MiB") as running:
        running.wait_until(has_ended, "the truncate")
    assert len(seen) > 2 and seen <= {(1, 0, 0), *((count, n, n) for n in range(4))}
