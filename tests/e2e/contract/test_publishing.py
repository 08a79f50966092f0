"""What all brokers have in common, beyond the delivery of changes."""

import base64
from contextlib import ExitStack

import pytest
from harness.brokers import MAX_MESSAGE_BYTES, WRITER
from harness.events import after, is_exact
from harness.history import TOUCH, RandomHistory, rows
from harness.postgres import Capture
from harness.program import detoast, parse_lines, peak_mib
from harness.proxy import Proxy

from contract.steps import advance
from contract.test_takeover import move_slot

pytestmark = pytest.mark.sinks("redis", "rabbitmq", "activemq")
HUGE = f"INSERT INTO docs (id, body) VALUES (2, repeat('x', {MAX_MESSAGE_BYTES + 500_000}))"


def test_a_key_change_is_a_delete_a_tombstone_and_a_create(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    db.sql("UPDATE docs SET id = 2")
    capture.run(*target.options)
    read, delete, tombstone, create = target.lines()
    assert [line["key"]["id"] for line in (read, delete, tombstone, create)] == [1, 1, 1, 2]
    assert tombstone["value"] is None and create["headers"] == {"__debezium.oldkey": '{"id":1}'} and is_exact(create)


def test_avro_arrives_as_bytes(db, capture, target, registry):
    db.sql(rows(1))
    capture.run(*target.options, "--format", "avro", *registry.options)
    (m,) = target.messages(target.topic)
    m.key = base64.b64decode(m.key) if target.lives_on == "activemq_server" else m.key
    assert registry.line(m)["key"] == {"id": 1} and [after(registry.line(m))] == db.docs()


def allowed(target):
    """The options for names that the user "writer" may write to."""
    target.topic = f"allowed.{target.topic}"
    if target.lives_on != "rabbit_server":
        return ["--topic-prefix", f"allowed.{target.prefix}"]
    target.server.bind(target.topic, "allowed")
    return ["--topic-prefix", f"allowed.{target.prefix}", "--exchange", "allowed"]


def test_a_login_over_tls_works_and_each_mistake_names_its_fix(db, capture, target):
    db.sql(rows(1))
    server, options = target.server, allowed(target)
    trusted = "?ssl-ca={}&ssl-cert={}&ssl-key={}".format(server.certificate, *server.client_files)
    for url, code, *phrases in [
        (server.tls_url("writer:wr0ng") + trusted, 1, "refuses the login", "password"),
        (server.tls_url(WRITER) + trusted.partition("&")[0], 1, "ssl-cert"),
        (server.tls_url(WRITER), 1, "not trusted", "ssl-ca"),
        (server.tls_url(WRITER, "localhost") + trusted, 1, "hostname mismatch"),
        (server.tls_url(WRITER) + "?ssl-ca=/nowhere", 2, "ssl-ca", "No such file"),
        (server.url(WRITER) + trusted, 2, "uses no TLS"),
        (server.url("writer:wr0ng/@"), 2, "percent-encoded"),
    ]:
        run = capture.run("--sink", url, *options, code=code)
        run.says(*phrases)
        report = detoast("check", "--source", db.dsn, "--sink", url, *options, code=1).text
        assert phrases[0] in report and not any(word in run.err + report for word in ("s3cret", "wr0ng"))
    url = server.tls_url(WRITER) + trusted
    assert "lets the user in" in detoast("check", "--source", db.dsn, "--sink", url, *options).text
    capture.run("--sink", url, *options)
    assert target.docs() == db.docs()


def test_a_missing_right_stops_with_the_fix_and_loses_nothing(db, capture, target):
    db.sql(rows(1))
    code = 2 if target.lives_on == "rabbit_server" else 1
    capture.run("--sink", target.server.url(WRITER), *target.options[2:], code=code).says(" the user")
    capture.run(*target.options)
    assert target.docs() == db.docs()


def test_a_server_of_another_kind_is_named(db, capture, target):
    run = detoast("check", "--source", db.dsn, "--sink", target.server.url(port=target.server.tls_port), code=1)
    assert "TLS" in run.text


def test_a_message_over_the_limit_stops_with_the_fix_or_is_set_aside(db, capture, target):
    capture.run(*target.options)
    db.sql(f"INSERT INTO docs (id) VALUES (1); {HUGE}; INSERT INTO docs (id) VALUES (3)")
    capture.run(*target.options, code=1).says("bytes is over", "Raise", "--offload")
    letters = capture.folder / "letters"
    capture.run(*target.options, "--on-miss", "dead-letter", "--dead-letter", letters)
    assert [after(line)["id"] for line in target.lines()] == [1, 3]
    assert [after(line) for line in parse_lines(letters.read_bytes())] == db.docs()[1:2]


def test_a_message_just_over_the_limit_is_found_among_others(db, capture, target):
    capture.run(*target.options)
    db.sql(f"INSERT INTO docs (id, body) VALUES (1, repeat('x', 3000000)); {HUGE}; INSERT INTO docs (id) VALUES (3)")
    capture.run(*target.options, "--on-miss", "dead-letter", "--dead-letter", capture.folder / "letters")
    assert [after(line)["id"] for line in target.lines()] == [1, 3]


@pytest.mark.sinks(names_messages=True)
def test_a_message_that_comes_again_has_the_same_id(db, capture, target):
    db.sql("CREATE TABLE other (id int PRIMARY KEY)")
    capture.tables.append("other")
    routed = [*target.options, "--route", f".*={target.topic}"]
    capture.run(*routed)
    db.sql("SELECT pg_copy_logical_replication_slot('detoast', 'earlier')")
    db.sql(f"{rows(2)}; UPDATE docs SET id = 3 WHERE id = 1", "TRUNCATE docs, other")
    capture.run(*routed)
    db.sql(
        "SELECT pg_drop_replication_slot('detoast')", "SELECT pg_copy_logical_replication_slot('earlier', 'detoast')"
    )
    Capture(db, capture.folder / "again", capture.tables).run(*routed, "--snapshot", "never")
    ids = [m.id for m in target.deliveries(target.topic)]
    assert len(set(ids)) == 7 and ids[:7] == ids[7:]
    assert all(m.facts.get("delivery_mode") == 2 or m.facts["persistent"] == "true" for m in target.taken[target.topic])


@pytest.mark.sinks(names_messages=True)
def test_standbys_take_turns_at_the_slots_position(db, tmp_path, target):
    db.sql(rows(30))
    captures, options = [Capture(db, tmp_path / name) for name in "ab"], [*target.options, "--standby"]
    with ExitStack() as stack:
        active = stack.enter_context(captures[0].start(*options))
        active.wait_for_log("following")
        with RandomHistory(db, 0.005) as history:
            for turn in (1, 0):
                waiting = stack.enter_context(captures[turn].start(*options))
                waiting.wait_for_log("standing by")
                move_slot(active, db)
                active.kill()
                active = waiting
                active.wait_for_log("following")
                advance(active, target)
        assert "taking over at the slot's position" in active.stop().err
    captures[0].run(*options)
    changes = [after(line)["views"] for line in target.lines() if line["value"] and line["value"]["op"] in "cu"]
    assert sorted(changes) == sorted(history.versions) and target.wrong() == []
    # Only the standby that had no state sent the rows again.
    assert 30 < sum(line["value"]["op"] == "r" for line in target.lines() if line["value"]) <= 30 + 60


@pytest.mark.slow
def test_an_outage_is_waited_out_within_the_memory(db, capture, target, admin):
    db.sql("DROP TRIGGER witness ON docs")
    capture.run(*target.options)
    with Proxy(target.server.port) as proxy:
        options = ["--sink", target.server.url(port=proxy.port), *target.options[2:], "--memory", "64MiB"]
        with capture.start(*options, *admin.options, "--server-timeout", "3s") as running:
            admin.wait_until_ready(running)
            proxy.flows.clear()
            db.sql("INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 1000) FROM generate_series(1, 3000) n")
            running.wait_for_log("trying again")
            running.wait_until(lambda: "running, but" in detoast("status", "--state", capture.state).text, "the reason")
            assert running.peak_mib() < 64
            running.stop()
    peak, _ = peak_mib(capture.folder, *capture.arguments(*target.options, "--memory", "64MiB", "--exit-at-end"))
    db.sql(TOUCH + " WHERE id = 1")
    capture.run(*target.options)
    assert peak < 64 and len(target.messages(target.topic)) == 3001
