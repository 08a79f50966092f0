"""What every release has stored still opens. Run as a program, this writes the current version's."""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition
from harness.binlogs import BinlogDatabase, MariadbBinlogServer
from harness.events import after, big, flags, lines, record
from harness.history import rows
from harness.kafka import Broker, Message, Relay, message
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, ROOT, detoast
from harness.sinks import MysqlServer, MysqlSink, PostgresSink

RELEASED = ROOT / "tests/released"
TOPIC = "released.public.docs"
# A value that does not compress, one that does, and a short one.
ROW = {"body": big("a"), "notes": "word " * 500, "tag": "short"}
WITHHELD = dict.fromkeys(ROW, MARKER)
# Iceberg's metadata has whole paths, and this one is the same in any working folder.
COPIES = {"sqlite": "sqlite:///./copy.db", "iceberg": "iceberg+file:///proc/self/cwd/lake"}
WHEN = {"ts_ms": 1_700_000_000_000}
LATER = {"ts_ms": 1_700_000_009_000, "lsn": 900}


@pytest.fixture(params=sorted(path for path in RELEASED.iterdir() if path.is_dir()), ids=lambda path: path.name)
def release(request):
    return request.param


def unpacked(archive, folder):
    shutil.unpack_archive(archive, folder / "state")
    detoast("state", "verify", "--state", folder / "state")
    return folder / "state"


def first_events():
    """Two rows, and the delete of a key change whose create is yet to come."""
    delete = record("d", {"id": 2}, {"__debezium.newkey": "?"}, lsn=300, **WHEN)
    return [*(record("c", {"id": key, **ROW}, lsn=100 * key, **WHEN) for key in (1, 2)), delete]


def test_the_state_of_enrich(release, tmp_path):
    state = unpacked(release / "enrich.tar.gz", tmp_path)
    (line,) = detoast("enrich", "--state", state, stdin=lines(record("u", {"id": 1, **WITHHELD}, **LATER))).records
    assert (after(line), flags(line)) == ({"id": 1, **ROW}, {})


def test_the_state_of_capture(release, tmp_path):
    """Its source is gone, so a run can only read its notes and find that out."""
    state = unpacked(release / "capture.tar.gz", tmp_path)
    assert detoast("status", "--state", state, "--json").json["tables"][0]["backfill"]["done"] > 0
    stored = detoast("state", "get", "--state", state, "--table", "docs", "--key", '{"id":1}').json
    with Server() as other, Database(other) as db:
        db.sql(rows(20))
        assert stored["columns"]["body"]["value"] == db.docs()[0]["body"]
        Capture(db, tmp_path).run(code=1).says("--accept-gap")
        assert len(Capture(db, tmp_path).run("--accept-gap").records) == 20


def test_the_topics_of_relay(release, broker, tmp_path):
    saved = json.loads((release / "relay.json").read_text())
    relay = Relay(broker, tmp_path, f"{TOPIC}{next(broker.numbers)}")
    topics = {"changelog": relay.changelog, "handoffs": f"detoast-internal.{relay.group}.handoffs"}
    for name, topic in topics.items():
        broker.create(topic, 1, {"cleanup.policy": "compact"})
        broker.send(
            topic, [Message(*(None if part is None else bytes.fromhex(part) for part in pair)) for pair in saved[name]]
        )
    # The copies have no transaction markers between them, and so other ends.
    bookmark = saved["bookmark"].split()
    bookmark[5:7] = [str(len(saved[name])) for name in topics]
    broker.create(relay.topic)
    create = record("c", {"id": 3, **WITHHELD}, {"__debezium.oldkey": "?"}, lsn=300, **WHEN)
    relay.send(*map(message, [*first_events(), create, record("u", {"id": 1, **WITHHELD}, **LATER)]))
    relay.watcher.commit(offsets=[TopicPartition(relay.topic, 0, 3, " ".join(bookmark))], asynchronous=False)
    relay.run()
    relay.watcher.close()
    assert [(after(line), flags(line)) for line in relay.lines()] == [({"id": key, **ROW}, {}) for key in (3, 1)]


def test_guards(release, sink):
    dialect = "postgres" if isinstance(sink, PostgresSink) else "mysql"
    sink.run_script((release / f"guards.{dialect}.sql").read_bytes().replace(b"SINK_NAME", sink.name.encode()))
    sink.insert("docs", (1, 0, "real"))
    sink.sql(f"UPDATE docs SET body = '{MARKER}'")
    assert sink.bodies() == ["real"]
    sink.guard("status")
    sink.guard("remove")
    assert not sink.objects()


@pytest.mark.parametrize(
    "archive",
    [path for name in COPIES for path in sorted(RELEASED.glob(f"*/{name}.tar.gz"))],
    ids=lambda path: "/".join(path.parts[-2:]),
)
def test_a_copy_of_mysql(archive, mariadb_binlog, tmp_path, monkeypatch):
    """The state and the sink both tell of a source that is gone. After the gap, the sink's table is mended."""
    sink_name = archive.name.partition(".")[0]
    shutil.unpack_archive(archive, tmp_path)
    monkeypatch.chdir(tmp_path)
    stored = detoast("state", "get", "--state", "state", "--table", "docs", "--key", '{"id":1}').json
    with BinlogDatabase(mariadb_binlog, "released") as shop:
        shop.add_docs(20)
        assert stored["columns"]["body"]["value"] == shop.docs()[0]["body"]
        shop.sql("UPDATE docs SET views = 1")
        comparison = ["verify", "--source", shop.dsn, "--sink", COPIES[sink_name], "--table", "docs", "--lag", "10ms"]
        detoast(*comparison)
        shop.sql("DELETE FROM docs WHERE id = 2", "UPDATE docs SET views = 2")
        copy_once(shop, sink_name, code=1).says("--accept-gap")
        copy_once(shop, sink_name, "--accept-gap")
        detoast(*comparison)


def copy_once(shop, sink_name, *more, code=0):
    return Capture(shop, ".", ["docs"]).run("--sink", COPIES[sink_name], *more, code=code)


def write_copies(release, folder):
    with MariadbBinlogServer("--binlog-row-image=NOBLOB") as server:
        for sink_name in COPIES:
            (folder / sink_name).mkdir()
            with chdir(folder / sink_name), BinlogDatabase(server, "released") as shop:
                shop.add_docs(20)
                copy_once(shop, sink_name)
                shop.sql("UPDATE docs SET views = 1")
                copy_once(shop, sink_name)
            shutil.make_archive(release / sink_name, "gztar", folder / sink_name)


def write_states(release, folder):
    detoast("enrich", "--state", folder / "enrich", stdin=lines(*first_events()))
    with Server() as server, Database(server) as db:
        db.sql(rows(20))
        capture = Capture(db, folder)
        capture.run()
        capture.backfill("--rate", "2")
        with capture.start() as running:
            running.wait_until(capture.written, "the backfill to begin")
            running.stop()
    for name, state in (("enrich", folder / "enrich"), ("capture", capture.state)):
        shutil.make_archive(release / name, "gztar", state)


def write_topics(release, folder):
    with Broker() as broker:
        relay = Relay(broker, folder, TOPIC)
        broker.create(relay.topic)
        relay.send(*map(message, first_events()))
        relay.run()
        saved = {"bookmark": relay.bookmark()}
        for name, topic in (("changelog", relay.changelog), ("handoffs", f"detoast-internal.{relay.group}.handoffs")):
            saved[name] = [[m.key.hex(), None if m.value is None else m.value.hex()] for m in broker.read(topic)]
        relay.watcher.close()
    (release / "relay.json").write_text(json.dumps(saved, indent=1) + "\n")


def write_guards(release):
    for dialect, make_server, make_sink in (("postgres", Server, PostgresSink), ("mysql", MysqlServer, MysqlSink)):
        with make_server() as server, make_sink(server) as sink:
            (release / f"guards.{dialect}.sql").write_text(sink.guard("sql").text.replace(sink.name, "SINK_NAME"))


if __name__ == "__main__":
    current = RELEASED / detoast("--version").text.split()[1]
    current.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        write_states(current, Path(scratch))
        write_topics(current, Path(scratch))
        write_copies(current, Path(scratch))
    write_guards(current)
