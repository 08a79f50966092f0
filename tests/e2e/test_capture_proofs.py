"""Lookups that the log shows to be exact, and those that it does not."""

import pytest
from harness.events import after, flags, is_exact
from harness.history import TOUCH, RandomHistory, rows
from harness.program import wait_until

pytestmark = pytest.mark.versioned

NEVER = ["--snapshot", "never"]
ONE = " WHERE id = 1"


def proven(run):
    return int(run.err.partition(" of the lookups proven")[0].rpartition(" ")[2]) if "proven" in run.err else 0


@pytest.mark.parametrize(
    ("later", "is_proven"),
    [
        ("SELECT", True),
        (TOUCH, True),
        ("UPDATE docs SET body = big('new') WHERE id = 2", True),
        ("DELETE FROM docs WHERE id = 2", True),
        ("UPDATE docs SET body = big('new')" + ONE, False),
        ("SET synchronous_commit = off; UPDATE docs SET body = big('new')" + ONE, False),
        ("DELETE FROM docs WHERE id = 1; INSERT INTO docs (id, body) VALUES (1, big('new'))", False),
        ("UPDATE docs SET id = 3 WHERE id = 1; UPDATE docs SET id = 1 WHERE id = 2", False),
        ("TRUNCATE docs; INSERT INTO docs (id, body) VALUES (1, big('new'))", False),
        ("DROP TRIGGER witness ON docs; ALTER TABLE docs ALTER body TYPE text USING upper(body)", False),
        ("ALTER TABLE docs RENAME body TO old; ALTER TABLE docs ADD body text DEFAULT 'new'", False),
        (
            "ALTER TABLE docs RENAME TO old; CREATE TABLE docs (LIKE old INCLUDING ALL);"
            "INSERT INTO docs VALUES (1, 0, '', 'new')",
            False,
        ),
    ],
)
@pytest.mark.parametrize("in_same_transaction", [False, True])
def test_a_lookup_is_proven_unless_something_may_have_changed_the_value(
    db, capture, later, is_proven, in_same_transaction
):
    db.sql(rows(2))
    capture.run(*NEVER)
    db.sql(f"{TOUCH}{ONE}; {later}") if in_same_transaction else db.sql(TOUCH + ONE, later)
    line = capture.run(*NEVER).records[0]
    assert is_exact(line) == is_proven and bool(flags(line)) != is_proven


def test_a_proven_value_is_stored_as_exact(db, capture):
    db.sql(rows(1))
    capture.run(*NEVER)
    db.sql(TOUCH)
    assert proven(capture.run(*NEVER)) == 1
    db.sql(TOUCH)
    assert [after(line) for line in capture.run(*NEVER, "--no-lookup").records] == db.docs()


def test_a_reader_that_is_far_behind_flags_instead_of_reading_on(db, capture):
    db.sql(rows(1))
    capture.run(*NEVER)
    db.sql(TOUCH, "INSERT INTO docs (id, body) SELECT n, big('x', 100000) FROM generate_series(2, 100) n")
    assert flags(capture.run(*NEVER).records[0]) == {"looked-up": "body"}


def test_under_random_writes_nine_lookups_in_ten_are_proven_and_none_of_those_is_wrong(db, capture):
    db.sql(rows(2500))
    with capture.start(*NEVER) as running:
        running.wait_for_log("following the slot")
        with RandomHistory(db, pause=0.002, keys=2500, sizes=(10, 4000)) as history:
            wait_until(lambda: len(history.versions) > 4000, "some changes")
        db.sql("INSERT INTO docs (id) VALUES (-1)")
        running.wait_until(lambda: capture.written()[-1]["key"] == {"id": -1}, "the last change")
        run = running.stop()
    assert all(is_exact(line) or flags(line) for line in capture.written())
    looked_up = run.summary[2]
    print(f"{proven(run)} of {looked_up} lookups proven")
    assert looked_up > 1000 and proven(run) >= 0.9 * looked_up
