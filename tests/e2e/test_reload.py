"""SIGHUP, and a file sink that rotates."""

import json
import signal
import subprocess

import pytest
from harness.events import after
from harness.history import TOUCH, rows
from harness.program import Process, parse_lines


def hang_up(running):
    running.child.send_signal(signal.SIGHUP)


@pytest.fixture
def configured(db, capture, tmp_path):
    """A capture that runs, and a function that rewrites its configuration and has that reloaded."""
    db.sql(rows(1), "CREATE TABLE items (id int PRIMARY KEY, secret text); INSERT INTO items VALUES (1, 'x')")
    config = tmp_path / "detoast.conf"
    config.write_text("table = docs")
    with Process(
        tmp_path, "capture", "--source", db.dsn, "--state", capture.state, "--sink", capture.sink, "--config", config
    ) as running:

        def reload(text):
            config.write_text(text)
            hang_up(running)

        running.wait_for_log("following")
        yield running, reload


def await_events(running, capture, *wanted):
    def seen():
        return [f"{line['value']['op']} {line['value']['source']['table']}" for line in capture.written()]

    running.wait_until(lambda: len(seen()) >= len(wanted), "the events")
    assert seen() == list(wanted)


def test_tables_are_added_and_removed_without_a_restart(db, capture, configured):
    running, reload = configured
    reload("table = docs\ntable = items")
    await_events(running, capture, "r docs", "r items")
    reload("table = items")
    running.wait_for_log("is no longer captured")
    db.sql(TOUCH, "DELETE FROM items WHERE false", "UPDATE items SET secret = 'y'")
    await_events(running, capture, "r docs", "r items", "u items")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("table = docs\ntable = items\nexclude-column = items:secret", "also changes exclude-column"),
        ("tabel = items", "Did you mean table"),
        ("", "no table is named"),
        ("table = docs\ntable = absent", "going on with the tables from before the reload"),
        ("table = docs", "the configuration is as it was"),
    ],
)
def test_a_reload_that_cannot_be_followed_changes_nothing(db, capture, configured, text, phrase):
    running, reload = configured
    reload(text)
    running.wait_for_log(phrase)
    db.sql("UPDATE items SET secret = 'y'", TOUCH)
    await_events(running, capture, "r docs", "u docs")


def connector(tables):
    settings = {"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput"}
    return json.dumps(
        settings | {"topic.prefix": "shop", "table.include.list": tables, "key.converter": "JsonConverter"}
    )


def test_a_connectors_list_of_tables_is_reloaded_unless_it_came_from_a_pipe(db, capture, tmp_path):
    db.sql("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)")
    command = ["capture", "--source", db.dsn, "--state", capture.state, "--sink", capture.sink, "--connector"]
    with Process(tmp_path, *command, "/dev/stdin", stdin=subprocess.PIPE) as running:
        running.child.stdin.write(connector("public.docs").encode())
        running.child.stdin.close()
        running.wait_for_log("following")
        hang_up(running)
        running.wait_for_log("--connector is gone, or is no plain file")
        running.stop()
    file = tmp_path / "connector.json"
    file.write_text(connector("public.docs"))
    with Process(tmp_path, *command, file) as running:
        running.wait_for_log("following")
        file.write_text(connector("public.docs,public.items"))
        hang_up(running)
        assert [line["topic"] for line in running.wait_until(capture.written, "the row")] == ["shop.public.items"]


def test_a_file_that_was_moved_away_is_opened_anew(db, capture, configured):
    running, _ = configured
    await_events(running, capture, "r docs")
    moved = capture.sink.rename(capture.folder / "moved")
    hang_up(running)
    running.wait_for_log("reopened")
    db.sql(TOUCH)
    await_events(running, capture, "u docs")
    assert len(parse_lines(moved.read_bytes())) == 1


def test_a_file_rotates_between_lines_and_its_parts_sort_in_order(db, capture):
    db.sql(rows(100))
    options = ["--sink", capture.sink, "--rotate-size", "50KiB"]
    capture.run(*options)
    db.sql(TOUCH)
    capture.run(*options)
    parts = sorted(capture.folder.glob("sink.*"))
    assert len(parts) > 10 and all(50 << 10 <= part.stat().st_size < 56 << 10 for part in parts)
    seen = [after(line) for part in [*parts, capture.sink] for line in parse_lines(part.read_bytes())]
    assert [(row["views"], row["id"]) for row in seen] == [(views, n) for views in (0, 1) for n in range(1, 101)]
    assert "--rotate-size has no effect" in capture.run("--rotate-size", "1MiB").err


def test_a_relay_lives_through_it(broker, relay):
    broker.create(relay.topic)
    with relay.start() as running:
        running.wait_for_log("relaying")
        hang_up(running)
        running.stop()
