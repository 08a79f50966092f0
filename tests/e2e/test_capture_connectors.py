"""The files of tests/connectors, given to real Debezium and to `capture`. docs/takeover.md lists what differs."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress

import pytest
from harness.debezium import WORKER_VARIABLES, Connector
from harness.postgres import Database, Server
from harness.program import MARKER, ROOT, detoast, wait_until

FILES = ROOT / "tests/connectors"
# What Debezium 3 calls the settings of old.json, and the defaults that have changed since.
TODAY = {
    "topic.prefix": "@PREFIX@",
    "schema.include.list": "public,crm",
    "table.include.list": "crm.customers,public.orders,public.lines",
    "column.exclude.list": "crm.customers.ssn",
    "field.name.adjustment.mode": "avro",
    "unavailable.value.placeholder": "__toasted",
    "topic.heartbeat.prefix": "@PREFIX@-beat",
    "topic.transaction": "tx",
    "extended.headers.enabled": "false",
    "transforms.unwrap.delete.tombstone.handling.mode": "drop",
}
TIMES = ["ts_ms", "ts_us", "ts_ns"]


@pytest.fixture(scope="module")
def secure_server():
    with Server() as server, Database(server) as db:
        key, certificate = server.folder / "server.key", server.folder / "server.crt"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        shutil.chown(key, (server.folder / "data").owner())
        (server.folder / "secrets.properties").write_text("password = hunter2\n")
        db.sql(f"ALTER SYSTEM SET ssl_key_file = '{key}'", f"ALTER SYSTEM SET ssl_cert_file = '{certificate}'")
        db.sql("ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
        yield server


def settings_in(name, text):
    if name.endswith(".json"):
        return json.loads(text).get("config") or json.loads(text)
    lines = re.sub(r"\\\n *", "", text).replace("\\\\", "\\").splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))


def scrub(value):
    """Takes out what no two runs have in common."""
    if not isinstance(value, dict):
        return
    if source := value.get("source"):
        is_read = value["op"] == "r"
        is_outside = value["op"] == "m" and not source["txId"]
        own = ["version", "sequence", *(["lsn", "txId", "snapshot"] if is_read else [])]
        source |= dict.fromkeys(own + (TIMES if is_read or is_outside else []))
    if source or set(value) == {"ts_ms"}:
        value |= {name: None for name in TIMES if name in value}
    if value.get("__op") == "r":
        value |= {name: None for name in ("__lsn", "__source_ts_ms") if name in value}
    if value.get("data_collections"):
        for entry in value["data_collections"]:
            entry["data_collection"] = re.sub(".*LogicalDecodingMessageId.*", "message", entry["data_collection"])
        value["data_collections"].sort(key=str)


def is_empty_transaction(value):
    return isinstance(value, dict) and value.get("status") == "END" and value["event_count"] == 0


class Comparison:
    def __init__(self, broker, registry, prefix, body):
        self.broker, self.registry, self.prefix, self.body = broker, registry, prefix, body

    def topics(self, suffix):
        names = [name for name in self.broker.topics() if re.search(rf"\b{self.prefix}\b", name)]
        ours = [name for name in names if name.endswith(".real") == bool(suffix) and "internal" not in name]
        return {name.removesuffix(suffix): name for name in ours}

    def content(self, data):
        if data is None or data[0] != 0:
            with suppress(TypeError, ValueError):
                return json.loads(data)
            return data
        schema = json.dumps(self.registry.schema(int.from_bytes(data[1:5])), sort_keys=True)
        return {"schema": json.loads(schema), "payload": self.registry.decode(data, {}, "value")}

    def record(self, m):
        value = self.content(m.value)
        payload = value["payload"] if isinstance(value, dict) and "schema" in value else value
        scrub(payload)
        is_framed = m.key is not None and m.key[0] == 0
        headers = [(name, None if name.endswith("runId") else text) for name, text in m.headers]
        record = {"key": self.content(m.key) if is_framed else m.key, "headers": headers, "value": value}
        record["partition"] = None if m.key is None or is_framed else m.partition
        text = json.dumps(record, default=repr, indent=1, ensure_ascii=False)
        return payload, re.sub(f"{MARKER}|__toasted|{self.body}", "the body", text)

    def records(self, topic):
        """In the order of each key."""
        found = [
            self.record(m)
            for m in sorted(
                self.broker.read(topic), key=lambda m: (m.key or b"")[5:] if m.key and m.key[0] == 0 else m.key or b""
            )
        ]
        empty = {payload["id"].split(":")[0] for payload, _ in found if is_empty_transaction(payload)}
        texts = [text for payload, text in found if not any(str(payload).count(f"'id': '{xid}:") for xid in empty)]
        return texts[:1] if "beat" in topic else texts

    def all(self, suffix):
        found = {topic: self.records(name) for topic, name in self.topics(suffix).items()}
        return {topic: records for topic, records in found.items() if records}

    def shapes(self, topic):
        settings = self.broker.settings_of(topic)
        return len(self.broker.partitions(topic)), settings["cleanup.policy"], settings["retention.ms"]


@pytest.mark.parametrize("name", ["privacy.json", "flat.properties", "sharded.json", "avro.json", "old.json"])
def test_capture_writes_what_the_connector_does(name, secure_server, connect, broker, registry, tmp_path):
    prefix = f"shop{next(broker.numbers)}"
    with Database(secure_server) as db:
        words = {"PREFIX": prefix, "PORT": db.server.port, "DATABASE": db.name, "FOLDER": db.server.folder}
        words["REGISTRY"] = registry.origin

        def filled(text):
            return re.sub("@([A-Z]+)@", lambda found: str(words[found[1]]), text)

        db.psql((FILES / "schema.sql").read_text())
        path = tmp_path / name
        path.write_text(filled((FILES / name).read_text()))
        settings = settings_in(name, path.read_text()) | json.loads(
            filled(json.dumps(TODAY if name == "old.json" else {}))
        )
        settings["transforms"] = ",".join(filter(None, [settings.get("transforms"), "apart"]))
        settings |= {"transforms.apart.type": "org.apache.kafka.connect.transforms.RegexRouter"}
        settings |= {
            "transforms.apart.regex": "(.*)",
            "transforms.apart.replacement": "$1.real",
            "poll.interval.ms": 20,
        }
        connector = Connector(connect, db, prefix)
        connector.settings = settings

        def capture():
            places = ["--sink", f"kafka://{broker.address}", "--state", tmp_path / "state"]
            beside = ["--slot", f"{prefix}_ours", "--publication", "ours", "--exit-at-end"]
            return detoast("capture", "--connector", path, *places, *beside, env=os.environ | WORKER_VARIABLES)

        log = capture().err
        comparison = Comparison(broker, registry, prefix, db.value("SELECT big('body')"))
        with connector:
            db.psql((FILES / "changes.sql").read_text())
            log += capture().err
            ours = comparison.all("")

            def has_all():
                theirs = comparison.all(".real")
                return all(len(theirs.get(topic, [])) >= len(records) for topic, records in ours.items())

            with suppress(AssertionError):
                wait_until(has_all, "Debezium to catch up", 120)
            tasks = connect.call("GET", f"{prefix}/status")["tasks"]
            assert not any("trace" in task for task in tasks), tasks[0]["trace"]
        theirs = comparison.all(".real")
    assert sorted(ours) == sorted(theirs) and len(ours) >= 3
    for topic in ours:
        assert "\n".join(ours[topic]) == "\n".join(theirs[topic]), topic
        assert comparison.shapes(topic) == comparison.shapes(topic + ".real"), topic
        assert not any(MARKER.encode() in (m.value or b"") for m in broker.read(topic))
    assert not re.search("hunter2|CzQMA0cB5K|pepper|078-05", log)
