"""`verify` finds the rows that stay different, and mends them."""

import pytest
from harness.copies import check_copy
from harness.history import RandomHistory, rows
from harness.postgres import Capture
from harness.program import detoast, peak_mib

from contract.steps import advance

pytestmark = pytest.mark.sinks(is_table=True)


def verify(db, target, *more, code=0):
    return detoast("verify", "--source", db.dsn, *target.options, *more, code=code)


def findings(run):
    return {(row["kind"], *row["key"].values(), *row["columns"]) for t in run.json["tables"] for row in t["samples"]}


@pytest.mark.slow
def test_one_byte_one_missing_row_and_one_extra_row_among_a_million(db, tmp_path, target):
    db.sql("CREATE TABLE many AS SELECT 2 * n AS id, md5(n::text) AS body FROM generate_series(1, 1000000) n")
    db.sql("ALTER TABLE many ADD PRIMARY KEY (id)")
    Capture(db, tmp_path, ["many"]).run(*target.options, "--create-tables")
    body = db.value("SELECT body FROM many WHERE id = 777776")
    target.sql(
        f"UPDATE many SET body = '{body[:-1]}X' WHERE id = 777776",
        "DELETE FROM many WHERE id = 2000000",
        "INSERT INTO many VALUES (1234567, 'x')",
    )
    with (tmp_path / "report").open("w+b") as report:
        peak, run = peak_mib(
            tmp_path, "verify", "--source", db.dsn, *target.options, "--json", "--repair", stdout=report
        )
    run.out = (tmp_path / "report").read_bytes()
    assert findings(run) == {("different", "777776", "body"), ("missing", "2000000"), ("extra", "1234567")}
    assert run.json["tables"][0]["rows"] == 1_000_000 and peak < 100
    three = "SELECT * FROM many WHERE id IN (777776, 2000000, 1234567) ORDER BY id"
    assert target.sql(three) == db.sql(three)


@pytest.mark.slow
def test_under_load_it_finds_nothing_but_what_is_there(db, capture, target):
    db.sql(rows(3000, 100))
    with capture.start(*target.options) as running:
        running.wait_for_log("following")
        with RandomHistory(db, 0.003, keys=400, sizes=(10, 3000)):
            advance(running, target, 3100)
            for _ in range(4):
                assert findings(verify(db, target, "--json")) == set()
            target.sql("UPDATE docs SET views = -1 WHERE id = 2999")
            assert findings(verify(db, target, "--json", code=1)) == {("different", "2999", "views")}
            # The repair of these meets the pipeline's own writes.
            target.sql("UPDATE docs SET views = -1 WHERE id > 300", "INSERT INTO docs (id) VALUES (-5)")
            verify(db, target, "--repair")
        running.wait_until(lambda: not target.sql("SELECT 1 FROM docs WHERE id < 0"), "the repair")
        verify(db, target, "--repair")
        running.stop()
    capture.run(*target.options)
    check_copy(db, target, "docs")


@pytest.mark.versioned
def test_it_takes_names_masks_and_filters_from_the_pipeline(db, tmp_path, target):
    db.sql(
        "CREATE TABLE people (site bytea, name text, card text, note text, PRIMARY KEY (name, site))",
        r"INSERT INTO people VALUES ('\x00ff', 'a', '11', 'x'), ('\x00ff', 'A', '2222', 'y'), ('', 'b ', '3', 'z')",
        "CREATE TABLE bag (n int); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (1), (1), (NULL)",
    )
    capture = Capture(db, tmp_path, ["people", "bag"])
    hidden = ["--mask-column", "people:card", "--exclude-column", "people:note"]
    options = [*target.options, "--create-tables", "--map", "people=folk", *hidden]
    capture.run(*options)
    run = verify(db, target)
    assert "No difference is left" in run.text and "card, note" in run.err

    target.sql("DELETE FROM folk WHERE name = 'A'", "UPDATE bag SET n = 2 WHERE n IS NULL")
    run = verify(db, target, "--repair", code=1)
    assert "name=A, site=\\x00ff" in run.text and "missing" in run.text and "backfill --prune" in run.text
    assert "2222" not in str(target.sql("SELECT * FROM folk"))
    capture.backfill("--prune")
    capture.run(*options)
    verify(db, target)


def test_a_sink_that_another_tool_writes_to(db, target):
    db.sql(rows(2))
    verify(db, target, code=2).says("no table that is copied", "--table")
    verify(db, target, "--table", "nowhere", code=2).says("nowhere", "matches no table")
    options = ["--table", "docs", "--lag", "10ms"]
    assert "no such table" in verify(db, target, *options, "--map", "docs=other", code=1).text
    target.sql("INSERT INTO docs (id) VALUES (3)")
    assert findings(verify(db, target, *options, "--json", "--keep-extra-rows", code=1)) == {
        ("missing", "1"),
        ("missing", "2"),
    }
    assert "add --repair" in verify(db, target, *options, code=1).text
    verify(db, target, *options, "--repair")
    assert target.docs() == db.docs()
