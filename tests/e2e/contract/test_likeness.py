"""Each sink shows itself, and its troubles, in the same way."""

import json

import pytest
from harness.history import rows
from harness.ports import free_port
from harness.program import detoast

SERVERS = [
    "kafka://{}",
    "redis://{}",
    "amqp://{}",
    "activemq://{}",
    "postgresql://{}/a",
    "mysql://{}/a",
    "iceberg+http://{}",
]


@pytest.mark.iceberg
def test_status_names_the_sink_and_has_the_same_lines(db, capture, target):
    db.sql(rows(2))
    capture.run(*target.options)
    head = detoast("status", "--state", capture.state).text.partition("\n\n")[0].splitlines()
    assert [line.split("  ")[0] for line in head] == [
        "Pipeline",
        "Sink",
        "Condition",
        "Position",
        "Lag",
        "State",
        "Slot holds",
    ]
    status = detoast("status", "--state", capture.state, "--json").json
    assert status["sink"] == str(target.options[1]).replace("postgres@", "").replace("root@", "")
    assert [(table["table"], table["events"]) for table in status["tables"]] == [("public.docs", 2)]


def test_status_shows_no_password(db, capture, replica):
    for login, query in (("postgres:s3cret", ""), ("postgres", "?password=s3cret"), ("postgres", "?password=a@s3cret")):
        capture.run("--sink", replica.server.dsn(replica.name, login) + query)
        assert "s3cret" not in (capture.state / "status.json").read_text()


@pytest.mark.parametrize("url", SERVERS)
def test_a_server_that_is_away_at_the_start_is_named_with_a_fix(db, capture, url):
    port = free_port()
    run = capture.run(
        "--sink", url.format(f"127.0.0.1:{port}"), "--log-format", "json", "--server-timeout", "2s", code=1
    )
    (error,) = [line for line in map(json.loads, run.err.splitlines()) if line["level"] == "error"]
    assert error["code"] == "outage" and str(port) in error["message"] and ". Check the" in error["message"]
    assert db.slot("1") is None


@pytest.mark.parametrize(
    "url",
    [url.format("user:s3cret@127.0.0.1:99999") for url in SERVERS]
    + [url.format("127.0.0.1:1") + "?colour=red" for url in [*SERVERS, "sqlite:///copy.db", "iceberg+file:///./lake"]],
)
def test_a_wrong_url_is_a_mistake_in_the_configuration(db, capture, url):
    assert "s3cret" not in capture.run("--sink", url, code=2, cwd=capture.folder).err
    assert db.slot("1") is None
