"""Pipes and FIFOs whose reader takes nothing."""

import fcntl
import os
import struct
import subprocess
import termios

import pytest
from harness.events import after, big, lines, record
from harness.history import TOUCH, rows
from harness.program import MARKER, Process, parse_lines


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


@pytest.fixture
def reader(fifo):
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as opened:
        yield opened


def unread(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def with_a_miss(db, capture, options):
    """Returns the options of a run that dead-letters one update, but for the path."""
    db.sql(rows(1))
    options = [*options, "--snapshot", "never", "--no-lookup", "--on-miss", "dead-letter", "--dead-letter"]
    capture.run(*options, capture.folder / "letters")
    db.sql(TOUCH)
    return options


@pytest.mark.sinks(dead_letters_go_to_a_file=True)
def test_a_dead_letter_that_is_not_taken_neither_holds_up_a_stop_nor_is_lost(db, capture, target, fifo, reader):
    options = with_a_miss(db, capture, target.options)
    with capture.start(*options, fifo) as running:
        running.wait_until(lambda: unread(reader), "the dead letter")
        assert "Nothing is lost" in running.stop().err
    capture.run(*options, capture.folder / "letters")
    assert [after(line)["id"] for line in parse_lines((capture.folder / "letters").read_bytes())] == [1]


def test_a_stall_is_reported_and_ends_with_the_reader(db, capture, replica, fifo, reader):
    options = with_a_miss(db, capture, replica.options)
    db.sql("INSERT INTO docs (id) VALUES (2)")
    with capture.start(*options, fifo) as running:
        running.wait_for_log("takes nothing")
        assert running.cpu_seconds() < 1.5 and not replica.docs()
        assert len(parse_lines(reader.read(100_000))) == 1
        running.wait_until(replica.docs, "the later row")
        running.stop()


def test_a_full_stdout_does_not_hold_up_a_stop_and_keeps_whole_lines(db, capture):
    capture.run()
    db.sql(rows(200))
    with Process(capture.folder, *capture.arguments(), stdout=subprocess.PIPE) as running:
        running.wait_until(lambda: unread(running.child.stdout) > 200_000, "a full pipe")
        running.stop()
        assert 0 < len(parse_lines(running.child.stdout.read())) < 200
    assert len(capture.run().records) == 200


def test_enrich_says_that_a_full_fifo_has_cost_lines(tmp_path, fifo, reader):
    (tmp_path / "in").write_bytes(lines(*[record("u", {"id": n, "a": big(n), "b": MARKER}) for n in range(200)]))
    with Process(tmp_path, "enrich", tmp_path / "in", "--on-miss", "dead-letter", "--dead-letter", fifo) as running:
        running.wait_until(lambda: unread(reader) > 200_000, "a full FIFO")
        running.stop(code=1).says(str(fifo), "give them again")


def test_a_fifo_without_a_reader_is_waited_for_until_a_stop(db, capture, fifo):
    db.sql(rows(1))
    with capture.start("--sink", fifo) as running:
        running.wait_for_log("waiting for a reader")
        running.stop(code=1).says(str(fifo), "Start its reader")
    with capture.start("--sink", fifo, "--exit-at-end") as running:
        running.wait_for_log("waiting for a reader")
        assert len(parse_lines(fifo.read_bytes())) == 1
        running.wait()
