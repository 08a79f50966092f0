"""Columns that are left out, masked, hashed or cut."""

import hashlib

import pytest
from harness.events import after, flags
from harness.history import TOUCH, rows
from harness.program import detoast

HASH = ["--hash-column", "docs:body", "--hash-salt", "pepper"]
RULES = {
    "exclude": (["--exclude-column", "docs:body"], lambda body: None),
    "include": (["--include-column", "docs:id,views,witness,other"], lambda body: None),
    "mask": (["--mask-column", "BODY=3"], lambda body: "***"),
    "hash": (HASH, lambda body: hashlib.sha256(f"pepper{body}".encode()).hexdigest()),
    "truncate": (["--truncate-column", "public.docs:body=5"], lambda body: body[:5]),
}


def stored_bytes(capture):
    return b"".join(path.read_bytes() for path in capture.state.rglob("*") if path.is_file())


@pytest.mark.parametrize("snapshot", ["initial", "never"])
@pytest.mark.parametrize("rule", RULES)
def test_a_hidden_value_reaches_no_event_state_or_log(db, capture, rule, snapshot):
    options, shown = RULES[rule]
    db.sql(
        "ALTER TABLE docs ADD other text DEFAULT big('other')", "INSERT INTO docs (id, body) VALUES (1, big('first'))"
    )
    runs = [capture.run(*options, "--snapshot", snapshot)]
    db.sql("INSERT INTO docs (id, body) VALUES (2, big('second'))", TOUCH)
    runs.append(capture.run(*options, "--snapshot", snapshot))
    state = stored_bytes(capture)
    for row, line in zip(db.docs(), runs[1].records[1:], strict=True):
        assert (after(line).get("body"), after(line)["other"], flags(line)) == (shown(row["body"]), row["other"], {})
        secret = row["body"][10:40].encode()
        assert secret not in state + b"".join(run.out + run.err.encode() for run in runs)
    assert db.value("SELECT big('other')")[10:40].encode() in state


def test_a_dead_letter_is_masked_too(db, capture, tmp_path):
    db.sql("ALTER TABLE docs ADD other text DEFAULT big('other')", rows(1))
    options = [
        *HASH,
        "--snapshot",
        "never",
        "--no-lookup",
        "--on-miss",
        "dead-letter",
        "--dead-letter",
        tmp_path / "dead",
    ]
    capture.run(*options)
    db.sql("UPDATE docs SET body = 'a secret'")
    assert capture.run(*options).records == []
    dead = (tmp_path / "dead").read_text()
    assert RULES["hash"][1]("a secret") in dead and "a secret" not in dead


def test_values_that_were_stored_under_other_masks_are_not_filled_in(db, capture):
    db.sql(rows(1))
    capture.run()
    body = db.docs()[0]["body"]
    for options, wanted in [(HASH, RULES["hash"][1](body)), ([], body)]:
        db.sql(TOUCH)
        run = capture.run(*options)
        assert [after(line)["body"] for line in run.records] == [wanted] and "are forgotten" in run.err


def test_a_renamed_column_does_not_keep_the_value_of_its_old_mask(db, capture):
    db.sql("DROP TRIGGER witness ON docs", rows(1))
    rules = [*HASH, "--truncate-column", "docs:short=5"]
    capture.run(*rules)
    db.sql("ALTER TABLE docs RENAME body TO short", TOUCH)
    run = capture.run(*rules)
    assert after(run.records[0])["short"] == db.docs()[0]["short"][:5] and "matches no column" in run.err


def test_a_key_column_is_masked_in_the_row_and_stays_in_the_key(db, capture):
    db.sql("CREATE TABLE users (email text PRIMARY KEY, n int); INSERT INTO users VALUES ('a@b', 1)")
    capture.tables = ["users"]
    run = capture.run("--mask-column", "email")
    [line] = run.records
    assert (line["key"], after(line)) == ({"email": "a@b"}, {"email": "********", "n": 1})
    assert "email of public.users is in a key" in run.err


def test_a_table_sink_gets_only_what_is_shown(db, capture, replica):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'secret', 'secret')")
    capture.tables = ["t"]
    options = [*replica.options, "--create-tables", "--exclude-column", "a", "--mask-column", "b=2"]
    capture.run(*options, "--exclude-column", "id", code=2).says("a key column of public.t")
    capture.run(*options)
    assert replica.sql("SELECT * FROM t") == [{"id": 1, "b": "**"}]


def test_an_excluded_column_needs_no_right_to_be_read(db, capture):
    role = f"reader_{db.name}"
    db.sql(rows(1), f"CREATE ROLE {role} LOGIN REPLICATION", f"GRANT SELECT (id, views, witness) ON docs TO {role}")
    db.sql("CREATE PUBLICATION detoast FOR TABLE docs")
    capture.dsn = db.server.dsn(db.name, role)
    assert [list(after(line)) for line in capture.run("--exclude-column", "body").records] == [
        ["id", "views", "witness"]
    ]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--mask-column", "views"], "has no effect on views of public.docs"),
        (["--hash-column", "body"], "--hash-salt"),
        (["--truncate-column", "body"], "needs a length"),
        (["--message-key", "id"], "must name its table"),
        (["--setting", "column.exclude.lst=x"], "column.exclude.lst"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(db, capture, options, phrase):
    capture.run(*options, code=2).says(phrase)
    assert db.publications() == []


def test_the_help_says_that_columns_is_no_filter():
    assert "no filter" in detoast("capture", "--help").text


@pytest.mark.parametrize("rule", ["--exclude-column", "--mask-column"])
@pytest.mark.parametrize("later", ["SELECT", "ALTER TABLE docs ADD more int"])
def test_a_renamed_column_stays_hidden(db, capture, rule, later):
    db.sql("ALTER TABLE docs ADD ssn text", "INSERT INTO docs (id, ssn) VALUES (1, 'secret')")
    capture.run(rule, "docs:ssn")
    db.sql("ALTER TABLE docs RENAME ssn TO tax_id", "INSERT INTO docs (id, tax_id) VALUES (2, 'secret')", later)
    for _ in range(2):
        stopped = capture.run(rule, "docs:ssn", code=2)
        assert "ssn of public.docs is masked or left out, and may have been renamed to tax_id" in stopped.err
        assert stopped.out == b""
    run = capture.run(rule, "docs:ssn,tax_id")
    assert [after(line)["id"] for line in run.records] == [2] and b"secret" not in run.out + stored_bytes(capture)


def test_a_rule_on_a_partitioned_table_must_name_the_partitions_that_are_captured_apart(db, capture):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, ssn text) PARTITION BY LIST (id)")
    db.sql("CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)", "INSERT INTO t VALUES (1, 'secret')")
    capture.tables = ["public.t"]
    for rule in (["--exclude-column", "t:ssn"], ["--include-column", "t:id"]):
        capture.run("--topic-per-partition", *rule, code=2).says("not in its partition public.t1", "public.t*")
    run = capture.run("--topic-per-partition", "--exclude-column", "public.t*:ssn")
    assert [after(line) for line in run.records] == [{"id": 1}]
