"""One history goes from each source to each sink, and each pair does what docs/pipelines.md says of it."""

import re
from collections import Counter

import pytest
from harness.binlogs import BinlogDatabase
from harness.debezium import Connector
from harness.events import after, big, flags, lines
from harness.postgres import Database
from harness.program import MARKER, ROOT, detoast, wait_until
from harness.targets import TARGETS, IcebergTarget
from torture.service import Service

A, B, C = (big(tag, 9000) for tag in "abc")
HISTORY = [
    f"INSERT INTO docs (id, views, body) VALUES (1, 1, '{A}'), (2, 2, '{B}'), (3, 3, 'short')",
    "UPDATE docs SET views = 4 WHERE id = 1",
    "UPDATE docs SET views = 5, id = 4 WHERE id = 2",
    f"UPDATE docs SET views = 6, body = '{C}' WHERE id = 1",
    "DELETE FROM docs WHERE id = 3",
    "UPDATE docs SET views = 7 WHERE id = 4",
    "UPDATE docs SET views = 8 WHERE id = 1",
]
BODIES = {1: A, 2: B, 3: "short", 4: A, 5: B, 6: C, 7: B, 8: C}
ROWS = [(1, 8, C), (4, 7, B)]

# As the manual's table has them.
SOURCES = ["Postgres", "MySQL", "Kafka", "A file"]
SINKS = {
    "A file": "unused",
    "Stdout": "-",
    "Nothing": "null://",
    "Kafka": "kafka://127.0.0.1:1",
    "Redis": "redis://127.0.0.1:1",
    "RabbitMQ": "amqp://127.0.0.1:1",
    "ActiveMQ": "activemq://127.0.0.1:1",
    "Postgres": "postgresql://127.0.0.1:1/copy",
    "MySQL": "mysql://127.0.0.1:1/copy",
    "SQLite": "sqlite:///unused.db",
    "Iceberg": "iceberg+file:///unused",
}
TITLES = {kind: title for title in SINKS for name, kind in TARGETS.items() if title.lower().endswith(name)}
TITLES |= {TARGETS["mariadb"]: "MySQL", IcebergTarget: "Iceberg"}


def documented_pairs():
    """What each promises after a crash. An outbox is no source of its own, and contract/test_outboxes.py has those."""
    page = (ROOT / "docs/pipelines.md").read_text()
    table = [row.split("|")[1:-1] for row in re.sub(r"\]\([^)]*\)|\[", "", page).splitlines() if row.count("|") == 7]
    return {
        (source, sink): re.match("Exactly once|At least once|Never", row[4].strip())[0]
        for row in table[2:]
        for source in SOURCES
        for sink in SINKS
        if source in row[0] and sink.lower() in row[1].lower() and "outbox" not in row[0]
    }


PAIRS = documented_pairs()


def crash_at_each_step(folder, arguments, steps):
    """The pipeline dies where its sink has committed a step and its state has not, and then runs to the end."""
    with Service(folder, folder / "state", arguments, {}) as service:
        for step in steps:
            wait_until(lambda: service.supervise() or service.progress(), "a start")
            service.order("before-state")
            wait_until(lambda: service.has_ended() or "faults: ordered" in service.log(), "the order to be taken")
            step()
            wait_until(service.has_ended, "the crash")
        wait_until(service.has_run_to_the_end, "the end")


def check(source, sink, versions, rows=ROWS):
    """`versions` is None for a sink that shows only its rows."""
    assert rows == ROWS
    if versions is not None:
        assert set(versions) == set(BODIES)
        assert PAIRS[source, sink] == ("Exactly once" if len(versions) == len(BODIES) else "At least once")


def versions_in(records):
    changed = [line for line in records if line["value"] and after(line)]
    assert all(after(line)["body"] == BODIES[after(line)["views"]] and not flags(line) for line in changed)
    return [after(line)["views"] for line in changed]


def check_target(source, target):
    rows = [(row["id"], row["views"], row["body"]) for row in target.docs()]
    if target.names_messages:
        assert Counter(versions_in(target.lines())) == Counter(list(BODIES)), "a message came again with another id"
        versions = versions_in(m.line for m in target.deliveries(target.topic))
    elif target.is_table:
        versions = None if target.dialect == "iceberg" else target.versions()
    else:
        versions = versions_in(target.lines())
    check(source, TITLES[type(target)], versions, rows)
    assert versions or PAIRS[source, "Iceberg"] == "Exactly once"


@pytest.fixture(params=["Postgres", "MySQL"])
def database(request, server):
    """Its title, the database, and the arguments that capture it."""
    is_mysql = request.param == "MySQL"
    with BinlogDatabase(request.getfixturevalue("mysql_binlog")) if is_mysql else Database(server) as db:
        if is_mysql:
            db.set(binlog_row_image="NOBLOB")
        yield request.param, db, ["capture", "--source", db.dsn, "--table", "docs", "--no-lookup"]


@pytest.mark.iceberg
def test_a_database_reaches_each_sink(database, target, tmp_path):
    title, db, arguments = database
    if target.is_broker and title == "MySQL":
        target.topic = f"{target.prefix}.{db.name}.docs"
        target.listen(target.topic)
    arguments += target.options + ["--map", "*=public.*"] * (target.dialect in ("postgres", "iceberg"))
    detoast(*arguments, "--state", tmp_path / "state", "--exit-at-end")
    crash_at_each_step(tmp_path, arguments, [lambda sql=sql: db.sql(sql) for sql in HISTORY])
    check_target(title, target)


def test_a_database_reaches_stdout_and_nothing(database, tmp_path, capfd):
    title, db, arguments = database
    detoast(*arguments, "--state", tmp_path / "state", "--exit-at-end")
    crash_at_each_step(tmp_path, arguments, [lambda sql=sql: db.sql(sql) for sql in HISTORY])
    check(title, "Stdout", versions_in(detoast("enrich", stdin=capfd.readouterr().out.encode()).records))
    db.sql("UPDATE docs SET views = 9")
    to_end = [*arguments, "--state", tmp_path / "state", "--exit-at-end"]
    assert detoast(*to_end, "--sink", "null://").summary[:2] == (2, 2)
    assert detoast(*to_end).records == [] and PAIRS[title, "Nothing"] == "Never"


@pytest.fixture(scope="module")
def from_debezium(server, connect):
    """The history's records, in their order."""
    settings = {
        "topic.creation.default.partitions": 1,
        "key.converter.schemas.enable": True,
        "value.converter.schemas.enable": True,
    }
    with Database(server) as db, Connector(connect, db, f"pairs{next(connect.broker.numbers)}", settings) as connector:
        db.sql(*HISTORY)
        connector.catch_up()
        records = connect.broker.read(connector.topic("docs"))
    assert sum(MARKER.encode() in (m.value or b"") for m in records) == 4
    return records


def relay_with_crashes(relay, records, *options):
    relay.broker.create(relay.topic)
    arguments = ["relay", "--brokers", relay.brokers, "--topic", relay.topic, "--group", relay.group, *options]
    steps = [lambda at=at: relay.send(*records[at : at + 3]) for at in range(0, len(records), 3)]
    crash_at_each_step(relay.folder, arguments, steps)


@pytest.mark.iceberg
@pytest.mark.sinks(is_table=True)
def test_a_topic_reaches_each_table_sink(from_debezium, relay, target):
    relay_with_crashes(relay, from_debezium, *target.options)
    check_target("Kafka", target)


def test_a_topic_reaches_a_topic(from_debezium, relay):
    relay_with_crashes(relay, from_debezium)
    check("Kafka", "Kafka", versions_in(relay.lines()))


def test_a_file_reaches_stdout(from_debezium, tmp_path):
    records = [m.line | {"topic": "shop.public.docs"} for m in from_debezium]
    runs = [detoast("enrich", "--state", tmp_path, stdin=lines(*part)) for part in (records[:4], records)]
    check("A file", "Stdout", versions_in(runs[0].records + runs[1].records))


def test_the_manual_has_the_pairs_that_are_run_here():
    tables = {TITLES[kind] for kind in TITLES if kind.is_table}
    captured = {(source, sink) for source in SOURCES[:2] for sink in {*TITLES.values(), "Stdout", "Nothing"}}
    assert set(PAIRS) == captured | {("Kafka", sink) for sink in {"Kafka", *tables}} | {("A file", "Stdout")}


@pytest.mark.parametrize(("source", "sink"), [(a, b) for a in SOURCES for b in SINKS if (a, b) not in PAIRS])
def test_a_pair_that_the_manual_lacks_is_refused(source, sink, tmp_path):
    command = ["relay", "--brokers", "127.0.0.1:1", "--topic", "a"] if source == "Kafka" else ["enrich"]
    detoast(*command, "--state", tmp_path, "--sink", SINKS[sink], code=2, cwd=tmp_path).says("--sink")
