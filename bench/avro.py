"""Measures Avro beside JSON: `capture` writes one backlog in each format, and `relay` fills the same events in each.

The formats take turns, and each figure is the median of three runs. Every output event is checked against its witness.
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
from harness.avro import Registry, encode, prefix
from harness.command import command_parser
from harness.kafka import Broker, Message, Relay
from harness.postgres import Capture, Database, Server
from harness.program import detoast
from harness.targets import KafkaTarget

from bench import backlog
from bench.workload import Case, events, is_exact

CASES = [Case("narrow", 200, 200_000, withheld=False), Case("8 KB", 8192, 30_000), Case("64 KB", 65536, 5_000)]
FORMATS = ["json", "avro"]
ROUNDS = 3


def cpu_seconds(run: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def verify(broker: Broker, registry: Registry, topic: str, case: Case) -> None:
    if sum(is_exact(registry.decode(m.value, {}, "value")) for m in broker.stream(topic)) != case.events:
        sys.exit(f"{topic} does not have every event exactly")
    broker.delete(topic)


def report(command: str, case: Case, seconds: dict[str, list[float]]) -> None:
    plain, avro = (case.events / statistics.median(seconds[name]) for name in FORMATS)
    print(f"| `{command}` | {case.name} | {plain:,.0f} | {avro:,.0f} | {avro / plain:.2f} |", flush=True)


def capture_case(server: Server, broker: Broker, registry: Registry, case: Case) -> list[int]:
    """Returns the ids of the key's and the value's schema."""
    seconds: dict[str, list[float]] = {name: [] for name in FORMATS}
    with Database(server) as db, tempfile.TemporaryDirectory() as folder:
        backlog.prepare(db)
        runs = []
        for name in FORMATS * ROUNDS:
            topics = KafkaTarget(broker)
            options = [*topics.options, "--slot", topics.prefix, "--format", name]
            run = partial(
                Capture(db, f"{folder}/{topics.prefix}").run, *options, *(registry.options if name == "avro" else [])
            )
            run()
            runs.append((name, topics, run))
        backlog.write_mix(db, case, 10)
        for name, topics, run in runs:
            seconds[name].append(cpu_seconds(run))
            verify(broker, registry, topics.topic, case)
    report("capture", case, seconds)
    return [registry.ids(f"{topics.topic}-{side}")[0] for side in ("key", "value")]


def messages(case: Case, registry: Registry, ids: list[int] | None) -> Iterator[Message]:
    schemas: list[Any] = [fastavro.parse_schema(registry.schema(number)) for number in ids or []]
    for row, text in events(case):
        key, value = b'{"id":%d}' % row, text.encode()
        if ids:
            key = prefix(ids[0]) + encode(schemas[0], {"id": row})
            value = prefix(ids[1]) + encode(schemas[1], json.loads(text))
        yield Message(key, value, partition=row % 4, timestamp=0)


def relay_case(broker: Broker, registry: Registry, case: Case, ids: list[int]) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in FORMATS}
    for name in FORMATS:
        broker.create(name, 4)
        broker.send(
            name,
            messages(case, registry, ids if name == "avro" else None),
            broker.producer({"compression.codec": "lz4"}),
        )
    for name in FORMATS * ROUNDS:
        with tempfile.TemporaryDirectory() as folder:
            relay = Relay(broker, folder, name)
            seconds[name].append(cpu_seconds(partial(detoast, *relay.arguments("--exit-at-end", *registry.options))))
            verify(broker, registry, relay.output, case)
            broker.delete(relay.changelog)
    for name in FORMATS:
        broker.delete(name)
    report("relay", case, seconds)


def main() -> None:
    command_parser("bench avro", __doc__).parse_args()
    print("| Command | Rows | JSON, events per CPU-second | Avro | Ratio |\n|---|---|---|---|---|")
    with Server() as server, Broker() as broker, Registry() as registry:
        for case in CASES:
            relay_case(broker, registry, case, capture_case(server, broker, registry, case))


if __name__ == "__main__":
    main()
