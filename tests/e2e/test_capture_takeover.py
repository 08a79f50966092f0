"""`capture` in the place of a stopped connector, and what it says of that connector's settings."""

import json
import os

import pytest
from harness.debezium import PLAIN_JSON, Connector, jdbc_sink
from harness.events import after, flags, is_exact
from harness.history import TOUCH, RandomHistory, rows
from harness.program import Process, detoast, parse_lines, wait_until


class Takeover:
    """A connector's file, with a slot and a publication as that connector would have left them."""

    def __init__(self, db, folder, settings=None, publication="FOR ALL TABLES"):
        self.folder, self.state, self.path = folder, folder / "state", folder / "connector.json"
        self.settings = {
            "name": "shop",
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": "127.0.0.1",
            "database.port": db.server.port,
            "database.user": "postgres",
            "database.dbname": db.name,
            "topic.prefix": "shop",
            "extended.headers.enabled": False,
            **PLAIN_JSON,
            **(settings or {}),
        }
        self.path.write_text(json.dumps(self.settings))
        db.sql(f"CREATE PUBLICATION dbz_publication {publication}")
        db.sql("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')")

    def run(self, *more, **options):
        return detoast("capture", "--connector", self.path, "--state", self.state, "--exit-at-end", *more, **options)

    def check(self, *more, code=0):
        findings = detoast("check", "--connector", self.path, "--json", *more, code=code).json["findings"]
        return {(found["subject"], found["level"], found["text"]) for found in findings}


def test_the_connector_stops_under_load_and_comes_back(db, connect, topics, pg, tmp_path):
    prefix, broker = topics.prefix, topics.server
    db.sql(rows(40))
    pg.sql("DROP TABLE docs")
    schemas = {f"{side}.converter.schemas.enable": True for side in ("key", "value")}
    connector = Connector(connect, db, prefix, schemas | {"offset.mismatch.strategy": "trust_slot"})

    def is_ours(m):
        return b'"version":"detoast' in (m.value or b"")

    def write_more(count):
        wanted = len(history.versions) + count
        wait_until(lambda: len(history.versions) > wanted, "some changes")

    with connector, RandomHistory(db, pause=0.002) as history:
        write_more(300)
        options = [*connector.save(tmp_path), "--state", tmp_path / "state", "--sink", f"kafka://{broker.address}"]
        connect.call("PUT", f"{prefix}/stop")
        wait_until(lambda: db.value(connector.walsender()) is None, "the connector to stop")
        with Process(tmp_path, "capture", *options) as running:
            running.wait_for_log("the silent backfill of public.docs is done")
            stored_from = db.value("SELECT last_value FROM version")
            write_more(600)
            assert f"taking over the slot {prefix}" in running.stop().err
        connect.call("PUT", f"{prefix}/resume")
        write_more(300)
        history.__exit__()
        # Debezium sends markers again, which only new values mend.
        db.sql(
            "UPDATE docs SET body = body || '' WHERE id % 2 = 0", "UPDATE docs SET body = body || '' WHERE id % 2 = 1"
        )
        connector.catch_up()
    messages = broker.read(topics.topic)
    ours = [m.line for m in messages if is_ours(m)]
    assert len(ours) > 500 and not [line for line in ours if line["value"]["op"] == "r"]
    assert all(is_exact(line) or flags(line) for line in ours)
    assert all(is_exact(line) for line in ours if after(line) and after(line)["views"] > stored_from)
    assert history.versions <= {after(m.line)["views"] for m in messages if m.value and after(m.line)}
    with jdbc_sink(connect, topics.topic, pg) as wait_for:
        wait_for("SELECT * FROM docs ORDER BY id", [tuple(row.values()) for row in db.docs()])


@pytest.mark.versioned
def test_a_takeover_sends_what_the_slot_holds_and_stores_the_rest(db, tmp_path):
    db.sql(rows(3))
    takeover = Takeover(db, tmp_path)
    db.sql(TOUCH + " WHERE id = 1")
    assert [(line["topic"], line["value"]["op"]) for line in takeover.run().records] == [("shop.public.docs", "u")]
    db.sql(TOUCH)
    run = takeover.run("--no-lookup")
    assert run.summary == (3, 3, 0, 0) and all(map(is_exact, run.records))


def test_a_snapshot_is_sent_when_asked_for_and_for_a_table_that_the_connector_never_had(db, tmp_path):
    db.sql(rows(2), "CREATE TABLE more (id int PRIMARY KEY); INSERT INTO more VALUES (1)")
    takeover = Takeover(db, tmp_path, {"publication.autocreate.mode": "filtered"}, "FOR TABLE docs")
    assert [line["topic"] for line in takeover.run().records] == ["shop.public.more"]
    takeover.state = tmp_path / "other"
    assert len(takeover.run("--snapshot", "initial").records) == 3


def test_a_table_outside_the_connectors_publication_is_left_out_with_a_warning(db, tmp_path):
    db.sql("CREATE TABLE more (id int PRIMARY KEY)")
    run = Takeover(db, tmp_path, publication="FOR TABLE docs").run()
    assert "public.more is left out: the publication dbz_publication does not carry" in run.err


@pytest.mark.parametrize(("mode", "first", "second"), [("always", 0, 2), ("when_needed", 0, 0), ("no_data", 0, 0)])
def test_the_snapshot_mode_counts_from_the_second_start(db, tmp_path, mode, first, second):
    db.sql(rows(2))
    takeover = Takeover(db, tmp_path, {"snapshot.mode": mode})
    assert [len(takeover.run().records) for _ in range(2)] == [first, second]


def test_teardown_and_check_leave_the_connectors_slot_and_publication_alone(db, tmp_path):
    takeover = Takeover(db, tmp_path)
    texts = " ".join(text for _, _, text in takeover.check("--sink", "-"))
    assert "goes on from the connector's slot debezium" in texts and "nobody reads the slot" not in texts
    takeover.run()
    report = detoast("teardown", "--state", takeover.state, "--connector", takeover.path, "--yes").text
    assert "keeping the slot debezium" in report and "keeping the publication dbz_publication" in report
    assert (
        db.publications() == ["dbz_publication"]
        and db.value("SELECT count(*) FROM pg_replication_slots WHERE slot_name = 'debezium'") == 1
    )


UNSUPPORTED = {
    "transforms": "outbox",
    "transforms.outbox.type": "com.example.Mine",
    "column.propagate.source.type": ".*",
    "snapshot.mode": "custom",
    "database.password": "${vault:secret/shop:hunter2}",
    "table.include.lsit": "public.docs",
    "value.converter": "io.debezium.converters.CloudEventsConverter",
}


def test_each_setting_has_a_verdict_and_capture_refuses_the_unsupported_by_name(db, tmp_path):
    takeover = Takeover(
        db, tmp_path, UNSUPPORTED | {"max.batch.size": 10, "column.mask.hash.MD5.with.salt.hunter2": "x"}
    )
    findings = takeover.check("--sink", "-", code=1)
    verdicts = {name: text.split(" ")[0] for name, _, text in findings if " capture" in text}
    assert set(takeover.settings) - set(verdicts) == {"column.mask.hash.MD5.with.salt.hunter2"}
    refused = set(UNSUPPORTED) - {"transforms"}
    assert {name for name, verdict in verdicts.items() if verdict == "unsupported"} == refused
    assert (verdicts["max.batch.size"], verdicts["topic.prefix"]) == ("without", "honoured")
    run = takeover.run(code=2)
    run.says(*refused, "relay")
    assert "hunter2" not in run.err + str(findings) and not takeover.state.exists()


def test_references_are_resolved_from_the_environment_and_from_files(db, tmp_path):
    (tmp_path / "secrets").write_bytes(b"# comment\r\nprefix = from\\u0020file\r\n")
    (tmp_path / "user").write_text("postgres\n")
    prefix = f"${{file:{tmp_path}/secrets:prefix}}-${{env:STAGE}}"
    takeover = Takeover(db, tmp_path, {"topic.prefix": prefix, "database.user": f"${{dir:{tmp_path}:user}}"})
    db.sql(rows(1))
    takeover.run(code=2).says("topic.prefix", "STAGE is not set")
    [line] = takeover.run(env=os.environ | {"STAGE": "test"}).records
    assert line["topic"] == "from_file-test.public.docs"


def test_the_connectors_tls_settings_are_used(db, tmp_path):
    Takeover(db, tmp_path, {"database.sslmode": "require"}).run(code=1).says("SSL")


@pytest.mark.versioned
def test_new_partitions_get_topics_of_their_own(db, tmp_path):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)"
    )
    takeover, sink = Takeover(db, tmp_path, {"table.include.list": r"public\.t.*"}), tmp_path / "sink"
    with Process(
        tmp_path, "capture", "--connector", takeover.path, "--state", takeover.state, "--sink", sink
    ) as running:
        running.wait_for_log("following the slot")
        db.sql("CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (1), (2)")
        running.wait_for_log("the backfill of public.t2 is done")
        running.stop()
    created = [line["topic"] for line in parse_lines(sink.read_bytes()) if line["value"]["op"] == "c"]
    assert created == ["shop.public.t1", "shop.public.t2"]


def test_a_setting_that_only_some_versions_obey_is_refused_with_both_meanings(db, tmp_path):
    flatten = {"transforms": "t", "transforms.t.type": "io.debezium.transforms.ExtractNewRecordState"}
    takeover = Takeover(db, tmp_path, flatten | {"transforms.t.delete.handling.mode": "rewrite"})
    takeover.run(code=2).says(
        "transforms.t.delete.handling.mode", "as rewrite if your connector obeys it", "as tombstone"
    )
    takeover.run("--setting", "transforms.t.delete.tombstone.handling.mode=rewrite")
