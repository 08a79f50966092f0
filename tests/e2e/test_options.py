"""Options from flags, variables and files; log formats; and passwords."""

import json
import os

import pytest
from harness.events import after, big, lines, record
from harness.history import TOUCH, rows
from harness.postgres import Database, Server
from harness.program import MARKER, detoast

PASSWORD = "s3cret-w0rd"


def with_variables(**variables):
    return {**os.environ, **variables}


def filled_marker(*arguments, **variables):
    """Which of four markers `enrich` fills."""
    markers = ["by-flag", "by-variable", "by-file", MARKER]
    events = [record(op, {"id": n, "body": v}) for n, m in enumerate(markers) for op, v in (("c", big(m)), ("u", m))]
    output = detoast("enrich", *arguments, stdin=lines(*events), env=with_variables(**variables)).records
    (filled,) = [m for m, line in zip(markers, output[1::2], strict=True) if after(line)["body"] == big(m)]
    return filled


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "detoast.conf").write_bytes(text.encode())
        return ["--config", str(tmp_path / "detoast.conf")]

    return write


def test_a_flag_beats_a_variable_which_beats_the_file(config):
    file = config("marker = by-file\n")
    assert filled_marker(*file, "--marker", "by-flag", DETOAST_MARKER="by-variable") == "by-flag"
    assert filled_marker(*file, DETOAST_MARKER="by-variable") == "by-variable"
    assert filled_marker(*file, DETOAST_MARKER="") == "by-file"
    assert filled_marker(DETOAST_CONFIG=file[1]) == "by-file"
    assert filled_marker() == MARKER


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffmarker=by-file\r\n",
        "# for all\nmarker = other\nslot = for_capture\n\n[enrich]\n  marker = 'by-file'  \n[relay]\nmarker = not",
        'marker = "by-file"',
    ],
)
def test_forms_of_the_file(config, text):
    assert filled_marker(*config(text)) == "by-file"


def test_repeated_options_and_switches_come_from_everywhere(db, tmp_path, config):
    db.sql(rows(1), "CREATE TABLE b (id int PRIMARY KEY); INSERT INTO b VALUES (1)")
    file = config(f'source = {db.dsn}\ntable = public.docs\ntable = "public"."b"\nexit-at-end = true\nschemas = true')
    topics = ["detoast.public.docs", "detoast.public.b"]
    run = detoast("capture", *file, "--state", tmp_path / "a", env=with_variables(DETOAST_SCHEMAS="false"))
    assert [(line["topic"], line["key"]) for line in run.records] == [(topic, {"id": 1}) for topic in topics]
    variables = with_variables(
        DETOAST_SOURCE=db.dsn, DETOAST_TABLE="docs", DETOAST_TABLE_1="b", DETOAST_EXIT_AT_END="1", DETOAST_SLOT="two"
    )
    assert [line["topic"] for line in detoast("capture", "--state", tmp_path / "b", env=variables).records] == topics


def test_misspellings_get_a_suggestion(config):
    detoast("enrich", "--on-mis", "stop", code=2).says("unknown option --on-mis", "Did you mean --on-miss?")
    detoast("enrich", *config("\non_miss = stop"), code=2).says("line 2 of", "Did you mean on-miss?")
    detoast("stauts", code=2).says("Did you mean status?")
    detoast("state", "verfy", code=2).says("Did you mean state verify?")
    run = detoast("enrich", env=with_variables(DETOAST_ON_MIS="stop", DETOAST_SERVICE_HOST="x"))
    assert "Did you mean DETOAST_ON_MISS?" in run.err and "SERVICE" not in run.err


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (f"source = host=db\n password={PASSWORD}", "line 2"),
        (PASSWORD, "on-miss = stop"),
        (f"no-lookup = {PASSWORD}", "true or false"),
        ("[enrihc]", "names no command"),
        ("marker =", "is empty"),
        ("marker = a\ron-miss = stop", "carriage return"),
        ("marker =\u00a0a", "no-break space"),
        ("state = ~/x", "whole path"),
        ("marker = a # why", "line of its own"),
        ("on-miss = stpo", "detoast.conf, must be one of"),
        ("marker = a\nmarker = b", "more than once"),
        ("#" * 2_000_000, "larger than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_and_not_quoted(config, text, phrase):
    run = detoast("enrich", *config(text), code=2)
    run.says(phrase)
    assert PASSWORD not in run.err


def test_json_log_lines():
    missed = lines(record("u", {"id": 1, 'bo"dy': MARKER})) + b"not json\n"
    entries = list(map(json.loads, detoast("enrich", "--log-format", "json", stdin=missed, code=1).err.splitlines()))
    assert [entry["level"] for entry in entries] == ["warning", "error", "info"]
    assert 'bo"dy' in entries[0]["message"] and entries[0]["time"].endswith("Z")
    assert json.loads(detoast("status", "--log-format", "json", code=2).err)["level"] == "error"


def test_a_repeated_warning_is_limited(tmp_path):
    with Server() as server, Database(server) as db:
        arguments = ["capture", "--source", db.dsn, "--table", "docs", "--state", tmp_path / "state"]
        detoast(*arguments, "--exit-at-end")
        for _ in range(20):
            detoast("backfill", "--state", tmp_path / "state", "--table", "public.missing")
        assert detoast(*arguments, "--exit-at-end").err.count("public.missing") == 5


def test_passwords_work_as_in_libpq_and_show_nowhere(tmp_path):
    with Server() as server, Database(server) as db:
        db.sql(rows(1), f"CREATE ROLE app LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        rules = server.folder / "data/pg_hba.conf"
        rules.write_text("host all app 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        server.stop()
        server.start()
        passfile = tmp_path / "pgpass"
        passfile.write_text(f"*:*:*:app:{PASSWORD}\n")
        passfile.chmod(0o600)
        state, bare, whole = tmp_path / "state", server.dsn(db.name, "app"), server.dsn(db.name, f"app:{PASSWORD}")

        def run(source, code=0, **variables):
            db.sql(TOUCH)
            arguments = ["--source", source, "--table", "docs", "--state", state, "--exit-at-end"]
            return detoast("capture", *arguments, code=code, env=with_variables(**variables))

        runs = [run(bare, PGPASSWORD=PASSWORD), run(bare, PGPASSFILE=str(passfile)), run(whole)]
        assert all(len(done.records) == 1 for done in runs)
        runs += [
            run(whole.replace("@", "x@"), 1),
            run(whole.replace("@", "%zz@"), 2),
            detoast("check", "--source", whole, "--sink", whole.replace("@", "x@"), "--json", code=1),
            detoast("status", "--state", state, "--json"),
            detoast("teardown", "--state", state, "--source", whole),
        ]
        stored = [path.read_bytes() for path in state.rglob("*") if path.is_file()]
        assert not any(PASSWORD.encode() in data for data in stored + [r.out + r.err.encode() for r in runs])


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n \r\n"])
def test_a_value_may_stand_in_a_file(config, tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved.format("by-file").encode())
    assert filled_marker(*config(f"marker = ${{file:{tmp_path}/secret}}")) == "by-file"
    assert filled_marker(DETOAST_MARKER_FILE=str(tmp_path / "secret")) == "by-file"


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("a-${WORD}-${WORD}", "a-${x}-${x}"),
        ('"${WORD}"', "${x}"),
        ("'${WORD}'", "${WORD}"),
        ("$${WORD}", "${WORD}"),
        ("${ABSENT:-other}", "other"),
        ("${topic}$1${", "${topic}$1${"),
    ],
)
def test_variables_in_the_file(config, value, wanted):
    rows = [record("c", {"id": 1, "body": big(1)}), record("u", {"id": 1, "body": wanted})]
    run = detoast("enrich", *config(f"marker = {value}"), stdin=lines(*rows), env=with_variables(WORD="${x}", x="no"))
    assert run.summary == (2, 1, 0, 0)


def test_a_value_that_cannot_be_had_is_refused(config, tmp_path):
    detoast("enrich", *config("marker = ${ABSENT}"), code=2).says("line 1", "ABSENT, which is not set")
    detoast("enrich", *config(f"marker = ${{file:{tmp_path}/absent}}"), code=2).says("line 1", "No such file")
    detoast("enrich", *config("marker = ${file:unclosed"), code=2).says("line 1", "lacks the }")
    detoast("enrich", *config("no-lookup"), code=2).says("no-lookup = true")
    assert PASSWORD not in detoast("enrich", env=with_variables(DETOAST_SOURCE_FILE=f"password={PASSWORD}"), code=2).err
    (tmp_path / "secret").write_text("s3cret\nmore")
    run = detoast("enrich", env=with_variables(DETOAST_MARKER_FILE=str(tmp_path / "secret")), code=2)
    run.says("DETOAST_MARKER_FILE", "not one line")
    assert "s3cret" not in run.err
    (tmp_path / "secret").write_text("s3cret \n")
    detoast("enrich", *config(f"marker = ${{file:{tmp_path}/secret}}"), code=2).says("ends with a space")
    detoast("enrich", env=with_variables(DETOAST_MARKER_FILE="a", DETOAST_MARKER="b"), code=2).says("both set")


@pytest.mark.parametrize(
    ("word", "is_on"), [("TRUE", True), ('"True"', True), ("'on'", True), ("No", False), ('"OFF"', False)]
)
def test_booleans_as_people_write_them(db, capture, config, word, is_on):
    capture.run()
    for options, variables in ((config(f"json = {word}"), {}), ([], {"DETOAST_JSON": word})):
        assert (
            detoast("status", "--state", capture.state, *options, env=with_variables(**variables)).text.startswith("{")
            == is_on
        )
