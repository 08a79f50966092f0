"""A short fault run, and proof that its checker can fail."""

import json

import pytest
from harness.events import compact
from torture import checker
from torture.checker import Arrival, Truth, delivery_faults
from torture.pipelines import pipeline_named
from torture.rounds import RESTORE, run_round

SEED = 1


@pytest.mark.parametrize(
    ("name", "threads", "round_trip_ms"),
    [
        ("postgres:file+offload+masks", 1, 0),
        ("postgres:kafka", 2, 10),
        ("mariadb:postgres", 1, 0),
        ("postgres:iceberg", 1, 0),
        ("debezium:kafka", 2, 10),
    ],
)
@pytest.mark.slow
def test_a_short_run_finds_nothing(name, threads, round_trip_ms):
    with pipeline_named(name, threads, round_trip_ms) as pipeline:
        verdict = run_round(pipeline, SEED, 8)
    assert verdict.problems == [] and verdict.fired.total() == 8 and verdict.changes > 20


@pytest.mark.slow
def test_a_failover_a_takeover_a_full_disk_and_a_restore_find_nothing():
    names = ["source failed over", "takeover from a dead holder", "full disk under the sink", RESTORE]
    with pipeline_named("mariadb:sqlite") as pipeline:
        verdict = run_round(pipeline, SEED, names=names)
    assert verdict.problems == [] and list(verdict.fired) == names


def test_a_state_that_is_committed_before_its_sink_is_caught():
    with pipeline_named("postgres:file") as pipeline:
        verdict = run_round(pipeline, SEED, script=lambda faults: faults.order("state-first"))
    assert any(problem.startswith("lost") for problem in verdict.problems), verdict


def plant_in_a_stream(pipeline):
    """Of three updates of different rows, one is lost, one comes twice, and one has its row's former value."""
    redis, topic = pipeline.sink.server.client, pipeline.sink.topic
    entries, former, updates = redis.xrange(topic), {}, {}
    for place, (_, fields) in enumerate(entries):
        if row := json.loads(fields.get(b"value", b"{}")).get("after"):
            if former.get(row["id"], row["body"]) != row["body"]:
                updates[row["id"]] = place, former[row["id"]]
            former[row["id"]] = row["body"]
    (lost, _), (twice, _), (stale, body) = list(updates.values())[:3]
    value = json.loads(entries[stale][1][b"value"])
    entries[stale][1][b"value"] = compact(value | {"after": value["after"] | {"body": body}})
    redis.delete(topic)
    for place, (_, fields) in enumerate(entries):
        for _ in range({lost: 0, twice: 2}.get(place, 1)):
            redis.xadd(topic, fields)


def plant_in_a_table(pipeline):
    """A row of `truth` is lost, two changes are applied again, and a row gets a value back that it once had."""
    busiest = "SELECT id FROM journal GROUP BY id ORDER BY count(views) DESC"
    again = f"SELECT id, views, witness FROM journal WHERE id = ({busiest})"
    pipeline.sink.target.sql(
        "DELETE FROM truth WHERE n = (SELECT max(n) FROM truth)",
        f"INSERT INTO journal (id, views, witness) {again} AND views > 0",
        "UPDATE docs SET body = (SELECT witness FROM journal WHERE views = 0) WHERE id = (SELECT max(id) FROM docs)",
    )


@pytest.mark.parametrize(
    ("name", "plant", "loss"),
    [("postgres:redis", plant_in_a_stream, "lost"), ("postgres:sqlite", plant_in_a_table, "differs from the table")],
)
def test_a_planted_loss_duplicate_and_stale_value_are_caught(name, plant, loss):
    def write(faults):
        faults.wait(lambda: faults.history.commits > 80, "a history")

    with pipeline_named(name) as pipeline:
        verdict = run_round(pipeline, SEED, script=write, tamper=plant)
    assert {loss, "twice", "wrong value"} <= {problem.partition(":")[0] for problem in verdict.problems}, verdict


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


def test_a_flag_excuses_any_value_and_a_sink_without_flags_only_a_newer_one():
    truth = checker.truth_of([{"op": "write", "id": 1, "version": n, "digest": d} for n, d in enumerate("abc")])
    stale, exact, newer = (Arrival(1, 1, digest) for digest in "abc")
    assert len(checker.wrong_values([stale, exact, newer, Arrival(1, 1, "a", is_flagged=True)], truth)) == 2
    assert [len(checker.wrong_values([each], truth, has_flags=False)) for each in (stale, exact, newer)] == [1, 0, 0]


def test_only_changes_of_a_row_that_the_sink_lacks_may_be_skipped():
    truth = Truth({7: [1, None, 2, 3, 4]})
    checker.excuse_skipped_rows(truth, [Arrival(7, 3)], [])
    assert truth.changes == {7: [3, 4]}
