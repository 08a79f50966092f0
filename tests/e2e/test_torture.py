"""A short fault run, and proof that its checker can fail."""

import pytest
from torture.checker import Arrival, delivery_faults, table_faults, wrong_values
from torture.history import Truth
from torture.pipelines import PIPELINES, ToFile
from torture.rounds import run_round

SEED = 1


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.slow
def test_a_short_run_finds_nothing(name):
    """The pipelines that end in Kafka have two threads, and servers that are some way off."""
    with PIPELINES[name](*((2, 10) if name in ("kafka", "relay") else ())) as pipeline:
        verdict = run_round(pipeline, SEED, 8)
    assert verdict.problems == [] and verdict.fired.total() == 8 and verdict.changes > 20


def test_a_state_that_is_committed_before_its_sink_is_caught():
    with ToFile() as pipeline:
        verdict = run_round(pipeline, SEED, script=lambda faults: faults.order("state-first"))
    assert any(problem.startswith(("lost", "truncates")) for problem in verdict.problems), verdict


@pytest.mark.parametrize(
    ("versions", "exactly_once", "at_least_once"),
    [
        ([1, None, 2, 3], None, None),
        ([1, 2, 3], "lost", "lost"),
        ([1, None, 2, 3, 4], "invented", "invented"),
        ([1, None, 1, None, 2, 3], "twice", None),
        ([1, None, 3, 2], "out of order", "out of order"),
        ([1, None, 3, 2, 3], "twice", "out of order"),
    ],
)
def test_the_checker_tells_faults_of_delivery_apart(versions, exactly_once, at_least_once):
    changes, truth = [Arrival(7, version) for version in versions], Truth({7: [1, None, 2, 3]})
    for is_exactly_once, wanted in ((True, exactly_once), (False, at_least_once)):
        found = [problem.partition(":")[0] for problem in delivery_faults(changes, truth, is_exactly_once)]
        assert found == ([wanted] if wanted else [])


def test_the_checker_sees_wrong_values_and_rows():
    assert wrong_values([Arrival(1, 1), Arrival(2, 5, is_honest=False)]) == ["wrong value: key 2, version 5"]
    assert len(table_faults([{"id": 1, "body": "old"}, {"id": 2}], [{"id": 1, "body": "new"}, {"id": 3}])) == 3
