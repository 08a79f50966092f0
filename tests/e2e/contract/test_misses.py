"""What becomes of a withheld value that is not known."""

import pytest
from harness.events import after, flags
from harness.history import TOUCH, rows
from harness.program import MARKER, parse_lines

LATE = ["--snapshot", "never", "--no-lookup"]


@pytest.mark.sinks(is_table=False)
def test_an_unknown_value_is_published_as_a_flagged_marker(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options, *LATE)
    db.sql(TOUCH)
    capture.run(*target.options, *LATE)
    assert [(after(line)["body"], flags(line)) for line in target.lines()] == [(MARKER, {"unresolved": "body"})]


@pytest.mark.sinks(dead_letters_go_to_a_file=True)
def test_an_unknown_value_can_be_dead_lettered(db, capture, target):
    db.sql(rows(1))
    letters = capture.folder / "letters"
    options = [*target.options, *LATE, "--on-miss", "dead-letter", "--dead-letter", letters]
    capture.run(*options)
    db.sql(f"{TOUCH}; INSERT INTO docs (id) VALUES (2)")
    capture.run(*options)
    assert [after(line)["id"] for line in parse_lines(letters.read_bytes())] == [1]
    assert target.docs() == db.docs()[1:]
