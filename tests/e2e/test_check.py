"""`detoast check`."""

import pytest
from harness.events import big, record
from harness.history import TOUCH, rows
from harness.kafka import Message, message
from harness.ports import free_port
from harness.postgres import Database, Server
from harness.program import MARKER, detoast


class Report:
    def __init__(self, *arguments, code=0):
        report = detoast("check", "--json", *arguments, code=code).json
        assert report["ok"] == (code == 0)
        self.findings = report["findings"]
        self.tables = {table["table"]: table for table in report["tables"]}
        assert all(bool(finding["fix"]) == (finding["level"] != "pass") for finding in self.findings)

    def has(self, level, *phrases):
        """Returns the fix of the one finding of this level with these phrases."""
        texts = [(f"{f['subject']} {f['text']} {f['fix']}", f) for f in self.findings if f["level"] == level]
        found = [finding for text, finding in texts if all(phrase in text for phrase in phrases)]
        assert len(found) == 1, self.findings
        return found[0]["fix"]

    def warnings(self):
        return [finding["text"] for finding in self.findings if finding["level"] == "warn"]


def test_it_changes_nothing(db, replica, tmp_path):
    db.sql(rows(5), f"ALTER DATABASE {db.name} SET log_statement = mod")
    logged = len(db.server.log())
    text = detoast("check", "--source", db.dsn, *replica.options, "--state", tmp_path / "state").text
    assert "statement:" not in db.server.log()[logged:] and not (tmp_path / "state").exists()
    assert db.slot("slot_name") is None and not replica.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'detoast'")
    assert all(line[:5] in ("pass ", "warn ") for line in text.split("\n\n")[0].splitlines())
    assert "Affected: 1 of 1 tables" in text and "public.docs can take the rows" in text


def test_am_i_affected(db, capture):
    db.sql(
        "INSERT INTO docs (id, body) SELECT n, big(n::text, CASE n % 4 WHEN 0 THEN 8000 ELSE 20 END) "
        "FROM generate_series(1, 2000) n",
        "CREATE TABLE narrow (id int PRIMARY KEY, at timestamptz, code char(2)); INSERT INTO narrow VALUES (1)",
        "CREATE TABLE odd (id int PRIMARY KEY, amount numeric, weights float8[], tags text[], doc jsonb)",
    )
    report = Report("--source", db.dsn)
    docs, narrow, odd = (report.tables[f"public.{name}"] for name in ("docs", "narrow", "odd"))
    assert (docs["columns"], docs["rows"], docs["share_with_large_values"]) == (["witness", "body"], 2000, 0.25)
    assert (narrow["columns"], narrow["share_with_large_values"], narrow["state_bytes"]) == ([], 0, 0)
    assert odd["columns_without_marker"] == ["amount", "weights"]
    report.has("warn", "public.odd", "amount (numeric)", "--null-is-unchanged")

    capture.run()
    (stored,) = detoast("status", "--state", capture.state, "--json").json["tables"]
    assert docs["state_bytes"] == pytest.approx(stored["bytes"], rel=0.1)

    def wal_of_an_update():
        db.sql("VACUUM FULL docs", "CHECKPOINT")
        before = db.value("SELECT pg_current_wal_insert_lsn()")
        db.sql(TOUCH)
        return float(db.value(f"SELECT pg_current_wal_insert_lsn() - '{before}'")) / 2000

    plain = wal_of_an_update()
    db.sql("ALTER TABLE docs REPLICA IDENTITY FULL")
    assert docs["full_identity_wal_bytes"] == pytest.approx(wal_of_an_update() - plain, rel=0.1)


def test_a_large_table_is_only_sampled(db):
    db.sql("CREATE TABLE t AS SELECT n, repeat('x', 500) AS v FROM generate_series(1, 100000) n")
    table = Report("--source", db.dsn).tables["public.t"]
    assert table["sampled_rows"] < 25_000 and table["rows"] == pytest.approx(100_000, rel=0.2)


def test_the_verdict_allows_for_rare_values_full_identity_and_unread_tables(db):
    def verdict(dsn=db.dsn):
        return detoast("check", "--source", dsn).text.splitlines()[-1]

    assert verdict().startswith("Not affected")
    db.sql(rows(1), "INSERT INTO docs (id, body) SELECT n, repeat('x', 900) FROM generate_series(2, 80000) n")
    assert verdict().startswith("Affected: 1 of 1")
    db.sql(
        f"CREATE ROLE {db.name}_weak LOGIN REPLICATION",
        "CREATE TABLE open (id int PRIMARY KEY); GRANT SELECT ON open TO public",
    )
    assert verdict(db.server.dsn(db.name, f"{db.name}_weak")).startswith("Unknown: 1 table could not be read")
    db.sql("ALTER TABLE docs REPLICA IDENTITY FULL")
    assert verdict().startswith("Not affected")


def test_what_capture_would_refuse(db, tmp_path):
    Report("--sink", tmp_path / "missing/file", code=1).has("fail", "folder", "does not exist")
    Report("--sink", "localhost:9092", code=1).has("fail", "kafka://")
    detoast("check", "--source", db.dsn, "--slot", "Bad-Name", code=2).says("--slot must be")


def test_it_fails_each_sink_that_capture_refuses(db, capture, my, topics, tmp_path):
    for options, phrase in (
        (["--sink", my.url()], "has no column witness"),
        (["--sink", "nats://127.0.0.1:1/0"], "unknown kind"),
        (["--sink", "host=127.0.0.1 port=1"], "server's address"),
        (["--sink", tmp_path], str(tmp_path)),
        (["--sink", "-", "--create-tables"], "needs a Postgres, MySQL, SQLite or Iceberg sink"),
        (["--sink", capture.sink, "-X", "linger.ms=1"], "needs a Kafka sink"),
        ([*topics.options, "--map", "docs=other"], "needs a Postgres, MySQL, SQLite or Iceberg sink"),
        ([*topics.options, "-X", "partitioner=random"], "partitioner"),
        ([*topics.options, "-X", "batch.size=5000000"], "batch.size"),
    ):
        capture.run(*options, code=2).says(phrase)
        Report("--source", db.dsn, *options, code=1).has("fail", "sink", phrase)


def test_it_reports_guards_as_guard_status_does(sink):
    Report("--sink", sink.url(), code=1).has("fail", "docs", "body (missing)", "guard install")
    sink.guard("install")
    report = Report("--sink", sink.url())
    report.has("pass", "guards are in place on 1 column")
    report.has("warn", "key change")
    Report("--sink", sink.url(), "--marker", "other", code=1).has("fail", "body (other marker)")
    sink.sql("CREATE TABLE weak (id int PRIMARY KEY, details json)")
    sink.guard("install")
    Report("--sink", sink.url(), code=1).has("fail", "weak", "details", "not JSON")
    Report("--sink", sink.url(), "--table", "docs")


def test_a_table_without_identity_fails_only_if_it_is_named(db):
    db.sql('CREATE TABLE "a""b" (n int, v text)')
    Report("--source", db.dsn).has("warn", 'a"b', "replica identity")
    Report("--source", db.dsn, "--table", '"a""b"', code=1).has("fail", "replica identity", "ALTER TABLE")
    Report("--source", db.dsn, "--table", "missing", code=1).has("fail", "does not exist")


def test_the_limits_of_debezium_that_the_source_shows(db):
    db.sql(
        f"INSERT INTO docs (id, body) VALUES (1, '{MARKER}')",
        "CREATE UNIQUE INDEX by_views ON docs (views); ALTER TABLE docs REPLICA IDENTITY USING INDEX by_views",
    )
    report = Report("--source", db.dsn)
    report.has("warn", "marker as real data")
    report.has("warn", "replica identity is (views)")


def test_a_copy_gets_no_advice_about_debezium(db, replica):
    db.sql(
        "CREATE TABLE odd (id int PRIMARY KEY, code int NOT NULL UNIQUE, body text, price numeric)",
        "ALTER TABLE odd REPLICA IDENTITY USING INDEX odd_code_key",
        "INSERT INTO odd VALUES (1, 1, '__debezium_unavailable_value')",
    )
    phrases = ["false keys", "marker as real data"]
    alone, with_sink = (
        detoast("check", "--source", db.dsn, *more).text for more in ([], ["--sink", replica.dsn, "--create-tables"])
    )
    assert all(phrase in alone and phrase not in with_sink for phrase in phrases)


def test_a_server_that_is_not_set_up():
    with Server("wal_level=replica", "max_replication_slots=0") as server, Database(server) as db:
        db.sql("CREATE ROLE app LOGIN")
        report = Report("--source", server.dsn(db.name, "app"), "--table", "docs", code=1)
        report.has("fail", "ALTER SYSTEM SET wal_level = logical")
        report.has("fail", "max_replication_slots")
        report.has("fail", "CREATE PUBLICATION")
        report.has("fail", "GRANT SELECT")
        report.has("warn", "max_slot_wal_keep_size")
        db.sql(report.has("fail", "REPLICATION right").removeprefix("Run "))
        Report("--source", server.dsn(db.name, "app"), code=1).has("pass", "may replicate")


def test_a_slot_that_nobody_reads_and_its_state(db, capture):
    capture.run()
    report = Report("--source", db.dsn, "--state", capture.state)
    report.has("warn", "nobody reads the slot detoast")
    report.has("pass", "state", "stopped")
    Report("--state", capture.folder, code=1).has("fail", "not a detoast state folder")


def test_what_a_postgres_sink_lacks(db, replica):
    arguments = ["--source", db.dsn, *replica.options]
    replica.sql("ALTER TABLE docs ALTER body TYPE int USING 0")
    Report(*arguments).has("warn", "body of public.docs in the sink is integer")
    replica.sql("ALTER TABLE docs DROP body")
    Report(*arguments, code=1).has("fail", "sink", "body")
    replica.sql("DROP TABLE docs")
    Report(*arguments, code=1).has("fail", "CREATE TABLE")
    Report(*arguments, "--create-tables").has("pass", "will be created")
    assert replica.value("SELECT to_regclass('docs')") is None


def test_servers_that_cannot_be_reached():
    nowhere = f"127.0.0.1:{free_port()}"
    report = Report("--source", f"postgresql://{nowhere}/x", "--brokers", nowhere, "--sink", "/proc/x/y", code=1)
    report.has("fail", "source ")
    report.has("fail", "brokers ")
    detoast("check", code=2).says("nothing to check")


def test_sound_topics_pass_and_none_is_made(broker, relay):
    broker.create(relay.topic)
    relay.send(*[message(record(op, {"id": 1, "body": body})) for op, body in (("c", big("a")), ("u", MARKER))])
    before = broker.topics()
    report = Report("--brokers", broker.address, "--topic", f"^{relay.group}\\.")
    report.has("pass", "2 records", "1 marker")
    assert broker.topics() == before and [text for text in report.warnings() if "clock" not in text] == []
    Report("--brokers", broker.address, "--topic", "missing", code=1).has("fail", "does not exist")


def test_relay_needs_no_right_to_replicate(broker, relay, db):
    broker.create(relay.topic)
    role = f"reader_{db.name}"
    db.sql(f"CREATE ROLE {role} LOGIN", f"GRANT SELECT ON docs TO {role}")
    source = ["--source", db.server.dsn(db.name, role), "--table", "docs"]
    Report(*source, code=1).has("fail", "REPLICATION right")
    Report(*source, "--brokers", broker.address, "--topic", relay.topic).has("warn", "REPLICATION right")


def test_the_limits_of_debezium_that_a_topic_shows(broker, relay, db):
    broker.create(relay.topic, 1, {"cleanup.policy": "compact"})
    broker.create(relay.output, 2)
    by_views = record("c", {"id": 1, "views": 1}, lsn=2**40) | {"key": {"views": 1}}
    restarted = record("c", {"id": 2, "views": 2}, lsn=100) | {"key": {"views": 2}}
    relay.send(message(by_views), message(restarted), Message(b'{"id":1}', b'{"id":1}'), Message(b"1", b'{"op":'))
    report = Report("--brokers", broker.address, "--topic", relay.topic, "--source", db.dsn, code=1)
    for phrase in ("compacted", "max.message.bytes", "no lsn", "clock", "LSNs start again"):
        report.has("warn", phrase)
    report.has("fail", "message key (views)", "--key public.docs:id")
    report.has("fail", "2 partitions")
    report.has("fail", "cannot be read")


def test_a_kafka_sink(db, topics):
    Report("--source", db.dsn, *topics.options).has("pass", topics.topic, "will be created")
    topics.server.create(topics.topic)
    Report("--source", db.dsn, *topics.options).has("warn", topics.topic, "max.message.bytes")
