"""Writes a folder of seeds for each target of tests/fuzz, from the tests' samples, generators and servers.

Usage: fuzz_seeds.py FOLDER
"""

import hashlib
import io
import itertools
import json
import random
import sys
import tempfile
from pathlib import Path

import fastavro
from binlog.test_schema_changes import MIGRATIONS
from binlog.test_values import KINDS
from harness.avro import encode, envelope_schema
from harness.binlogs import SERVER_TYPES, BinlogDatabase
from harness.events import envelope
from harness.iceberg import FolderLake
from harness.kafka import Broker, Message, Relay
from harness.mapping import mapping_scripts
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, SAMPLES, parse_lines
from test_avro_walker import Types
from test_connector_file import BASE, FILES, PRODUCTION, REFUSED
from test_outbox_router import PAYLOADS
from test_protobuf import COLUMNS, event, row_of, schema_of
from test_relay_connectors import MASKS

MAX_SEED_BYTES = 8000


def sample(name):
    return parse_lines((SAMPLES / name / "input.jsonl").read_bytes())


def json_events():
    for path in SAMPLES.glob("*/expected.jsonl"):
        yield from (line["payload"].encode() for line in sample(path.parent.name) if line["payload"])


def json_skeleton():
    yield from (b"\n".join(pair) for pair in itertools.pairwise(json_events()))


def connector_file():
    yield from (text.encode() for text in FILES.values())
    yield from (path.read_bytes() for path in (SAMPLES.parent / "connectors").iterdir())
    yield from (json.dumps(BASE | settings).encode() for settings in (PRODUCTION, MASKS, *(s for s, _ in REFUSED)))


def outbox_rows():
    yield from (payload.encode() for payload in PAYLOADS if payload)
    yield from (
        b'{"ID": "1", "PARTITION_ID": 2, "a": null}',
        b"amqps://user:p%40ss@[::1]:5671/shop?ssl-ca=a&ssl-cert=b",
    )


def avro():
    rng = random.Random(1)
    for _ in range(100):
        types = Types(rng)
        columns = {f"c{n}": types.any(1, ("scalar", "enum", "fixed", "array", "map", "record")) for n in range(2)}
        schema = envelope_schema({name: ["null", type_] for name, (type_, _) in columns.items()} | {"body": "string"})
        row = {name: make() for name, (_, make) in columns.items()} | {"body": MARKER}
        yield json.dumps(schema).encode() + b"\0" + encode(schema, envelope("u", row))


def protobuf():
    text = schema_of()
    for op, which in (("c", 1), ("u", 2)):
        for row in (row_of(which), *({"id": 1, name: column[which]} for name, column in COLUMNS.items())):
            yield text.encode() + b"\0" + event(lambda _: 1, text, op, row).value[5:]


def from_postgres():
    """Returns the messages of the sample with every type, and its values."""
    with Server() as server, Database(server) as db:
        db.sql("CREATE PUBLICATION p FOR ALL TABLES", "SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        for script in mapping_scripts(db):
            db.psql(script)
        db.sql("SET IntervalStyle = iso_8601; SET TimeZone = UTC")
        texts = db.sql("SELECT value FROM kinds, each(hstore(kinds)) WHERE value IS NOT NULL")
        db.sql("UPDATE made SET a = 1", "TRUNCATE kinds")
        options = "'proto_version', '1', 'publication_names', 'p'"
        messages = db.sql(f"SELECT data FROM pg_logical_slot_peek_binary_changes('s', NULL, NULL, {options})")
    return [row["data"] for row in messages], [b"\0" + row["value"].encode() for row in texts]


def binlog_events():
    """Files of both servers, without checksums, so that changed bytes get as far as the parsers."""
    before, _ = (SAMPLES / "mysql-mapping/changes.sql").read_text().split("-- STEP")
    for kind in SERVER_TYPES.values():
        with kind("--binlog-checksum=NONE") as server, BinlogDatabase(server) as shop:
            steps = [KINDS, "UPDATE kinds SET small = 2", "SET binlog_row_image = MINIMAL; UPDATE kinds SET small = 3"]
            steps.append("XA START 'a'; DELETE FROM kinds WHERE id = 1; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a'")
            if server.is_mariadb:
                steps.append("SET GLOBAL log_bin_compress = 1; INSERT INTO docs VALUES (1, 0, REPEAT('a', 999))")
            else:
                steps += [
                    "SET binlog_row_value_options = PARTIAL_JSON; UPDATE kinds SET meta = JSON_SET(meta, '$.a[0]', 2)"
                ]
                steps += [
                    "SET binlog_transaction_compression = 1; UPDATE kinds SET small = 4",
                    "SET binlog_transaction_compression = 0;" + before,
                ]
            for step in steps:
                shop.sql("FLUSH BINARY LOGS", step)
                yield (server.folder / "data" / server.log_end()["File"]).read_bytes()[4:]


def binlog_texts():
    yield from (statement.encode() for migration in MIGRATIONS.values() for statement in migration.split(";"))
    yield from (b"3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:7:tag:1", b"0-1-5,2-7-9")
    # {"a": 1}, and a patch that replaces $.a with 2.
    yield bytes.fromhex("00 0100 0c00 0b00 0100 05 0100 61 ff 00 03 242e61 03 05 0200")


def stored_records():
    with Broker() as broker:
        for name in ("ddl", "key-change", "redelivery"):
            with tempfile.TemporaryDirectory() as folder:
                relay = Relay(broker, folder)
                broker.create(relay.topic)
                records = [[line[part] and line[part].encode() for part in ("key", "payload")] for line in sample(name)]
                relay.send(*[Message(*record) for record in records])
                relay.run("--grace", "100ms")
                yield from (m.value for m in broker.read(relay.changelog) if m.value)
                yield relay.bookmark().encode()
                relay.watcher.close()


def hosted_answers():
    token = b"eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIiwiZXhwIjoyMDAwMDAwMDAwfQ.c2ln"
    return [token, b'{"access_token":"%s","expires_in":60}' % token, b"a${B:-c}$${d}${e}", bytes(5), b"\1" + bytes(18)]


def iceberg_metadata():
    with Server() as server, Database(server) as db, tempfile.TemporaryDirectory() as folder:
        db.sql("CREATE TABLE t (id int PRIMARY KEY, word text, price numeric(9,2))")
        capture, lake = Capture(db, folder, ["t"]), FolderLake(folder)
        for change in ("INSERT INTO t VALUES (1, 'a', 1.5), (2, NULL, NULL)", "UPDATE t SET price = -3"):
            db.sql(change)
            capture.run(*lake.options, "--partition-by", "id,word,price")
        for path in (lake.path("t") / "metadata").iterdir():
            yield path.read_bytes()
            # A fuzzer gets nowhere in a compressed block.
            if path.suffix == ".avro":
                records, plain = fastavro.reader(io.BytesIO(path.read_bytes())), io.BytesIO()
                fastavro.writer(plain, json.loads(records.metadata["avro.schema"]), records)
                yield plain.getvalue()
        lake.namespace = "detoast"
        yield from (row["value"] for row in lake.rows("progress"))


def main():
    messages, texts = from_postgres()
    targets = {"pgoutput": messages, "postgres_values": texts}
    for target, seeds in (
        targets
        | {
            make.__name__: make()
            for make in (
                avro,
                binlog_events,
                binlog_texts,
                connector_file,
                hosted_answers,
                iceberg_metadata,
                json_events,
                json_skeleton,
                outbox_rows,
                protobuf,
                stored_records,
            )
        }
    ).items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            if len(seed) <= MAX_SEED_BYTES:
                (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        assert any(folder.iterdir()), target


if __name__ == "__main__":
    main()
