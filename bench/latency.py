"""Measures the time from a commit in Postgres to a read_committed reader of Kafka, at 500 events a second of 8 KB."""

import json
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from harness.command import command_parser
from harness.kafka import Broker, Message
from harness.program import cpu_seconds

from bench import backlog, report
from bench.compare import Entry, add_slot, entries, source
from bench.contenders import Stand
from bench.relay import LZ4, messages
from bench.workload import Case, is_exact

CASE = Case("8 KB", 8192, 10_000)
RATE = 500
IDLE_S = 10
INPUT = "plain.public.docs"


def paced(sent_us: dict[int, float]) -> Iterator[Message]:
    """Stands in for Postgres and Debezium, which take much of the machine."""
    made = list(messages(CASE, 4))
    began = time.monotonic()
    for number, m in enumerate(made):
        time.sleep(max(0, began + number / RATE - time.monotonic()))
        sent_us[number] = time.time_ns() / 1000
        yield m


def measure(broker: Broker, title: str, chain: list[Entry]) -> None:
    """Each entry reads what the one before it writes. The second half of the events counts."""
    is_replay, sent_us = not chain[0].has_slot, dict[int, float]()
    with ExitStack() as stack:
        db = stack.enter_context(source(chain[0].name == "whole"))
        folder, running = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        if is_replay:
            broker.create(INPUT, 4)
            writer = threading.Thread(target=broker.send, args=[INPUT, paced(sent_us), broker.producer(LZ4)])
        else:
            writer = threading.Thread(target=backlog.write_mix, args=[db, CASE, 1, RATE])
        for entry in chain:
            stand = Stand(broker, db, folder / entry.name, entry.name, INPUT, is_live=True)
            if entry.has_slot:
                add_slot(stand)
            running.append(stack.enter_context(entry.start(stand)))
        topics = [INPUT] * is_replay + [str(each.output) for each in running]
        consumer = broker.consumer(settings={"fetch.wait.max.ms": 500})
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for topic in topics for number in range(4)])
        writer.start()
        delays_ms: dict[str | None, dict[int, float]] = {topic: {} for topic in topics}
        wrong = 0
        while len(delays_ms[topics[-1]]) < CASE.events or len(delays_ms[topics[0]]) < CASE.events:
            m, now_us = consumer.poll(60), time.time_ns() / 1000
            assert m is not None
            event = json.loads(m.value() or b"")
            number = event["after"]["views"]
            delays_ms[m.topic()][number] = (now_us - sent_us.get(number, event["source"]["ts_us"])) / 1000
            wrong += m.topic() == topics[-1] and not is_exact(event)
        writer.join()
        consumer.close()
        time.sleep(2)
        busy_s = cpu_seconds(running[-1].pid)
        time.sleep(IDLE_S)
        idle = (cpu_seconds(running[-1].pid) - busy_s) / IDLE_S
    for topic in topics:
        broker.delete(topic)
    warm = range(CASE.events // 2, CASE.events)
    first, last = ([delays_ms[topic][n] for n in warm] for topic in (topics[0], topics[-1]))
    p50, p99 = (statistics.quantiles(last, n=100)[at] for at in (49, 98))
    added = f"{statistics.median(b - a for a, b in zip(first, last, strict=True)):.0f}" if len(topics) > 1 else ""
    print(f"| {title} | {p50:.0f} | {p99:.0f} | {added} | {idle:.1%} | {wrong:,} |", flush=True)


def main() -> None:
    command_parser("bench latency", __doc__).parse_args()
    print("| Pipeline | Median ms | p99 ms | Added by the last, median ms | The last, idle, of a core | Wrong |")
    print("|---" * 6 + "|")
    plain, *others = entries(CASE.events)
    # The broker warms up on the JVMs, which go first.
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:+TieredCompilation"
    with Broker() as broker:
        for entry in filter(lambda each: report.fills(each.title), sorted(others, key=lambda each: "**" in each.title)):
            if entry.has_slot:
                measure(broker, entry.title, [entry])
            else:
                measure(broker, f"Debezium, then {entry.title}", [plain, entry])
                measure(broker, f"A plain producer, then {entry.title}", [entry])


if __name__ == "__main__":
    main()
