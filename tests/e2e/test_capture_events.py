"""The options that shape events, and what is sent besides rows. test_capture_connectors.py has the oracle."""

import pytest
from harness.events import after, is_exact
from harness.history import TOUCH, rows


def ops(run):
    return [line["value"] and line["value"]["op"] for line in run.records]


def test_flattened_and_routed_rows_are_filled(db, capture):
    db.sql(rows(1))
    options = ["--flatten", "--route", r".*\.(\w+)=all-$1", "--setting", "transforms.flatten.add.fields=op"]
    capture.run(*options)
    db.sql(TOUCH)
    [row] = db.docs()
    db.sql("DELETE FROM docs")
    records = capture.run(*options).records
    assert [(line["topic"], line["value"]) for line in records] == [
        ("all-docs", row | {"__op": "u"}),
        ("all-docs", None),
    ]


def test_a_skipped_operation_still_keeps_the_state_true(db, capture):
    capture.run()
    db.sql(rows(1), TOUCH, "DELETE FROM docs")
    run = capture.run("--skip-operations", "c", "--no-tombstones", "--no-lookup")
    assert ops(run) == ["u", "d"] and is_exact(run.records[0])


def test_a_message_key_of_other_columns_changes_as_a_key_does(db, capture):
    db.sql("ALTER TABLE docs REPLICA IDENTITY FULL", rows(1))
    capture.run()
    db.sql(TOUCH)
    run = capture.run("--message-key", "docs:views,id")
    assert ops(run) == ["d", None, "c"]
    assert [line["key"] for line in run.records] == [{"views": 0, "id": 1}] * 2 + [{"views": 1, "id": 1}]


def test_the_modes_of_values(db, capture):
    db.sql("CREATE EXTENSION hstore", 'ALTER TABLE docs ADD at timestamp, ADD wait interval, ADD "a b" hstore')
    db.sql("INSERT INTO docs VALUES (1, 0, NULL, NULL, '2026-01-02 03:04:05', '90 min', 'k=>v')")
    modes = ["--time-mode", "isostring", "--interval-mode", "string", "--hstore-mode", "map", "--adjust-names", "avro"]
    row = after(capture.run(*modes).records[0])
    assert (row["at"], row["wait"], row["a_b"]) == ("2026-01-02T03:04:05Z", "P0Y0M0DT1H30M0S", {"k": "v"})


@pytest.mark.versioned
def test_a_snapshot_query_chooses_what_is_sent_and_not_what_is_stored(db, capture):
    db.sql(rows(3))
    query = "docs=SELECT id, 'other' AS body FROM docs WHERE id = 2;"
    assert [after(line) for line in capture.run("--snapshot-query", query).records] == [
        {"id": 2, "views": None, "witness": None, "body": "other"}
    ]
    db.sql(TOUCH)
    assert [after(line) for line in capture.run("--no-lookup").records] == db.docs()


def test_a_snapshot_query_that_fails_names_its_table(db, capture):
    capture.run("--snapshot-query", "docs=SELECT * FROM none", code=2).says("snapshot query of public.docs")


def test_a_snapshot_by_itself_ends_the_run(db, capture):
    db.sql(rows(2))
    with capture.start("--snapshot", "only") as running:
        running.wait()
    assert len(capture.written()) == 2


@pytest.mark.versioned
def test_silent_rows_fill_later_events_and_are_not_sent(db, capture):
    db.sql(rows(3))
    assert capture.run("--snapshot", "silent").records == []
    for prepare in (lambda: None, lambda: (capture.backfill("--silent"), capture.run())):
        prepare()
        db.sql(TOUCH)
        run = capture.run("--no-lookup")
        assert [after(line) for line in run.records] == db.docs()


def test_heartbeats_go_on_while_nothing_changes_and_run_their_query(db, capture):
    db.sql("CREATE TABLE beats (at timestamptz)")
    with capture.start("--heartbeat", "50ms", "--heartbeat-query", "INSERT INTO beats VALUES (now())") as running:
        running.wait_until(lambda: len(capture.written()) >= 3, "three heartbeats")
        assert running.stop().summary[0] == 0
    assert {(line["topic"], line["key"]["serverName"]) for line in capture.written()} == {
        ("__debezium-heartbeat.detoast", "detoast")
    }
    assert db.value("SELECT count(*) FROM beats") >= 3


@pytest.mark.versioned
def test_a_transactions_numbers_and_messages_survive_kills_in_its_middle(db, capture, topics):
    options = [*topics.options, "--transaction-metadata", "--logical-messages", "--memory", "64MiB"]
    count = 6000
    capture.run(*options)
    db.sql(f"""DO $$ BEGIN FOR n IN 1..{count} LOOP
                 INSERT INTO docs (id, body) VALUES (n, big(n::text));
                 IF n % 100 = 0 THEN PERFORM pg_logical_emit_message(true, 'app', n::text); END IF;
               END LOOP; END $$""")
    for share in (0.3, 0.6):
        with capture.start(*options, "-X", "transaction.timeout.ms=4000") as running:
            running.wait_until(lambda share=share: topics.progress() > share * count, "a part of the transaction")
            running.kill()
    capture.run(*options)
    orders = {after(line)["id"]: line["value"]["transaction"]["total_order"] for line in topics.lines()}
    assert orders == {n: n + (n - 1) // 100 for n in range(1, count + 1)} and len(topics.lines()) == count
    marks = [m.line["value"] for m in topics.server.read(f"{topics.prefix}.transaction")]
    assert sorted((mark["status"], mark["event_count"]) for mark in marks) == [
        ("BEGIN", None),
        ("END", count + count // 100),
    ]
    assert len(topics.server.read(f"{topics.prefix}.message")) == count / 100


@pytest.mark.versioned
def test_messages_can_be_switched_on_and_off_between_runs(db, capture):
    capture.run()
    for options, wanted in [(["--logical-messages"], ["m", "m"]), ([], []), (["--logical-messages"], ["m", "m"])]:
        db.sql("SELECT pg_logical_emit_message(false, 'a', 'x')", "SELECT pg_logical_emit_message(true, 'a', 'y')")
        assert ops(capture.run(*options)) == wanted


def test_new_topics_get_the_settings_that_are_given(db, capture, topics):
    capture.run(*topics.options, "--topic-setting", "partitions=7", "--topic-setting", "cleanup.policy=compact")
    assert len(topics.server.partitions(topics.topic)) == 7
    assert topics.server.settings_of(topics.topic)["cleanup.policy"] == "compact"
