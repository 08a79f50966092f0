"""`--sink null://`, which has nothing to read back and so cannot join the contract tests."""

import pytest
from harness.events import after, flags
from harness.history import TOUCH, rows
from harness.program import detoast, parse_lines

NULL = ["--sink", "null://"]


def test_it_discards_events_says_so_and_warms_the_state(db, capture):
    db.sql(rows(3))
    run = capture.run(*NULL, cwd=capture.folder)
    assert run.out == b"" and run.summary[0] == 3 and "null:// discards every event" in run.err
    assert not list(capture.folder.glob("null*"))
    db.sql(TOUCH)
    assert capture.run(*NULL).summary == (3, 3, 0, 0)

    db.sql(f"{TOUCH} WHERE id = 2")
    [line] = capture.run("--no-lookup").records
    assert after(line)["body"] == db.value("SELECT body FROM docs WHERE id = 2") and not flags(line)


def test_dead_letters_are_still_kept(db, capture):
    db.sql(rows(1))
    letters = capture.folder / "letters"
    options = [*NULL, "--snapshot", "never", "--no-lookup", "--on-miss", "dead-letter", "--dead-letter", letters]
    capture.run(*options)
    db.sql(TOUCH)
    capture.run(*options)
    assert [flags(line) for line in parse_lines(letters.read_bytes())] == [{"unresolved": "body"}]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ([*NULL, "--standby"], "with which another process can take over"),
        ([*NULL, "--schemas"], "needs a file, Kafka, Redis, RabbitMQ or ActiveMQ sink"),
        ([*NULL, "--create-tables"], "needs a Postgres, MySQL, SQLite or Iceberg sink"),
        (["--sink", "null://somewhere"], "takes nothing after the slashes"),
    ],
)
def test_what_it_cannot_do_is_refused_before_a_slot_is_made(db, capture, options, phrase):
    capture.run(*options, code=2).says(phrase)
    assert not db.sql("SELECT 1 FROM pg_replication_slots WHERE database = current_database()")


def test_an_option_without_effect_says_so(capture):
    assert "--decimal-mode has no effect" in capture.run(*NULL, "--decimal-mode", "string").err


def test_check_warns_of_it():
    findings = detoast("check", *NULL, "--json").json["findings"]
    assert [(found["level"], found["text"][:28]) for found in findings] == [("warn", "null:// discards every event")]


def test_a_table_sink_that_follows_it_is_told_to_backfill_once(db, capture, replica):
    db.sql(rows(1))
    capture.run(*NULL)
    assert "run detoast backfill" in capture.run(*replica.options).err
    assert "run detoast backfill" not in capture.run(*replica.options).err
