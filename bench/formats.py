"""Measures each format beside JSON: `capture` writes one backlog in each, and `relay` fills the same events in each.

`capture` also runs with flattening and masks. The contenders take turns, and each figure is the median of five runs.
Every output event is checked against its witness.
"""

import json
import resource
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fastavro
from harness import protobuf
from harness.avro import Registry, encode, prefix
from harness.command import command_parser
from harness.kafka import Broker, Message, Relay
from harness.postgres import Capture, Database, Server
from harness.program import detoast
from harness.targets import KafkaTarget

from bench import backlog
from bench.workload import Case, events, is_exact

CASES = [Case("narrow", 200, 200_000, withheld=False), Case("8 KB", 8192, 30_000), Case("64 KB", 65536, 5_000)]
FORMATS = ["json", "avro", "protobuf"]
# The masks are on small columns that the backlog leaves alone, so that the events can still be checked.
MASKED = ["--flatten", "--hash-column", "email", "--hash-salt", "salt", "--mask-column", "phone"]
MASKED += ["--truncate-column", "address=8"]
PERSONAL = "ADD email text DEFAULT 'ada@example.com', ADD phone text DEFAULT '555-0100',"
PERSONAL += " ADD address text DEFAULT '1 Long Road'"
ROUNDS = 5


def cpu_seconds(run: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def verify(broker: Broker, registry: Registry, topic: str, case: Case, name: str) -> None:
    def envelope_of(data: bytes) -> Any:
        value = protobuf.decode(registry, data) if name == "protobuf" else registry.decode(data, {}, "value")
        return {"after": value} if name == "masked" else value

    if sum(is_exact(envelope_of(m.value)) for m in broker.stream(topic)) != case.events:
        sys.exit(f"{topic} does not have every event exactly")
    broker.delete(topic)


def report(command: str, case: Case, seconds: dict[str, list[float]]) -> None:
    rates = [f"{case.events / statistics.median(times):,.0f}" for times in seconds.values()]
    print(f"| `{command}` | {case.name} | {' | '.join([*rates, ''][:4])} |", flush=True)


def capture_case(server: Server, broker: Broker, registry: Registry, case: Case) -> dict[str, list[int]]:
    """Returns the ids of the key's and the value's schema, by format."""
    contenders = {name: ["--format", name, *(registry.options if name != "json" else [])] for name in FORMATS}
    contenders["masked"] = MASKED
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    ids = {}
    with Database(server) as db, tempfile.TemporaryDirectory() as folder:
        backlog.prepare(db)
        db.sql(f"ALTER TABLE docs {PERSONAL}")
        runs = []
        for name in list(contenders) * ROUNDS:
            topics = KafkaTarget(broker)
            capture = Capture(db, f"{folder}/{topics.prefix}")
            run = partial(capture.run, *topics.options, "--slot", topics.prefix, *contenders[name])
            run()
            runs.append((name, topics, run))
        backlog.write_mix(db, case, 10)
        for name, topics, run in runs:
            seconds[name].append(cpu_seconds(run))
            verify(broker, registry, topics.topic, case, name)
            if name in FORMATS[1:]:
                ids[name] = [registry.ids(f"{topics.topic}-{side}")[0] for side in ("key", "value")]
    report("capture", case, seconds)
    return ids


def messages(case: Case, registry: Registry, name: str, ids: list[int]) -> Iterator[Message]:
    def writer(schema_id: int) -> Callable[[Any], bytes]:
        if name == "protobuf":
            return lambda value: protobuf.framed(schema_id, protobuf.message_class(registry, schema_id)(**value))
        schema = fastavro.parse_schema(registry.schema(schema_id))
        return lambda value: prefix(schema_id) + encode(schema, value)

    writers = [writer(schema_id) for schema_id in ids]
    for row, text in events(case):
        key, value = b'{"id":%d}' % row, text.encode()
        if writers:
            event = json.loads(text)
            event["after"] |= dict.fromkeys(["email", "phone", "address"])
            key, value = writers[0]({"id": row}), writers[1](event)
        yield Message(key, value, partition=row % 4, timestamp=0)


def relay_case(broker: Broker, registry: Registry, case: Case, ids: dict[str, list[int]]) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in FORMATS}
    for name in FORMATS:
        broker.create(name, 4)
        broker.send(
            name,
            messages(case, registry, name, ids.get(name, [])),
            broker.producer({"compression.codec": "lz4"}),
        )
    for name in FORMATS * ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            relay = Relay(broker, folder, name)
            seconds[name].append(cpu_seconds(partial(detoast, *relay.arguments("--exit-at-end", *registry.options))))
            verify(broker, registry, relay.output, case, name)
            broker.delete(relay.changelog)
    for name in FORMATS:
        broker.delete(name)
    report("relay", case, seconds)


def main() -> None:
    command_parser("bench formats", __doc__).parse_args()
    print("| Command | Rows | JSON | Avro | Protobuf | JSON, flattened and masked |\n" + "|---" * 6 + "|")
    with Server() as server, Broker() as broker, Registry() as registry:
        for case in CASES:
            relay_case(broker, registry, case, capture_case(server, broker, registry, case))


if __name__ == "__main__":
    main()
