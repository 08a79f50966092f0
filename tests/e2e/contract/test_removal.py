"""`teardown` removes what `capture` made, and leaves the rows that it delivered."""

import pytest
from harness.history import rows
from harness.program import detoast


def teardown_of(capture, *more, code=0):
    return detoast("teardown", "--state", capture.state, "--source", capture.dsn, *more, code=code)


@pytest.mark.versioned
def test_it_lists_and_then_removes_what_capture_made(db, capture, target):
    db.sql(rows(2))
    capture.run(*target.options, "--slot", "own")
    positions = target.positions(db, "own")
    assert len(positions) == target.stores_position
    things = ["the slot own", "the publication detoast", *positions, f"the state in {capture.state}"]
    listed = teardown_of(capture, *target.teardown_options).text.splitlines()
    assert listed[:-1] == [f"would remove {thing}" for thing in things]
    assert db.publications() == ["detoast"] and target.positions(db, "own") == positions

    removed = teardown_of(capture, *target.teardown_options, "--yes").text.splitlines()
    assert removed == [f"removed {thing}" for thing in things]
    assert not db.sql("SELECT 1 FROM pg_replication_slots") and not db.publications() and not capture.state.exists()
    assert target.positions(db, "own") == [] and target.docs() == db.docs()


@pytest.mark.sinks(stores_position=True)
def test_the_state_stays_until_all_else_can_go(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options, "--slot", "own")
    assert f"give {target.teardown_options[0]}" in teardown_of(capture, "--yes", code=1).text
    assert target.positions(db, "own") and capture.state.exists()
    teardown_of(capture, *target.teardown_options, "--yes")
    assert target.docs() == db.docs() and target.positions(db, "own") == [] and not capture.state.exists()
