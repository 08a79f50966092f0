"""Measures the time from a commit in Postgres to a read_committed reader of Kafka, at 500 events a second of 8 KB."""

import json
import os
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from harness.kafka import Broker
from harness.program import cpu_seconds

from bench import backlog, report
from bench.compare import Entry, add_slot, entries, source
from bench.contenders import Stand
from bench.workload import Case, is_exact

CASE = Case("8 KB", 8192, 10_000)
RATE = 500
IDLE_S = 5


def measure(broker: Broker, chain: list[Entry]) -> None:
    """Each entry reads what the one before it writes. The second half of the events counts."""
    with ExitStack() as stack:
        db = stack.enter_context(source(chain[0].name == "whole"))
        folder, running = Path(stack.enter_context(tempfile.TemporaryDirectory())), []
        for entry in chain:
            stand = Stand(broker, db, folder / entry.name, entry.name, "plain.public.docs", is_live=True)
            if entry.has_slot:
                add_slot(stand)
            running.append(stack.enter_context(entry.start(stand)))
        topics = [str(each.output) for each in running]
        consumer = broker.consumer(settings={"fetch.wait.max.ms": 500})
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for topic in topics for number in range(4)])
        writer = threading.Thread(target=backlog.write_mix, args=[db, CASE, 1, RATE])
        writer.start()
        delays_ms: dict[str | None, dict[int, float]] = {topic: {} for topic in topics}
        wrong = 0
        while len(delays_ms[topics[-1]]) < CASE.events or len(delays_ms[topics[0]]) < CASE.events:
            m, now_us = consumer.poll(60), time.time_ns() / 1000
            assert m is not None
            event = json.loads(m.value() or b"")
            delays_ms[m.topic()][event["after"]["views"]] = (now_us - event["source"]["ts_us"]) / 1000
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
    added = f"{statistics.median(b - a for a, b in zip(first, last, strict=True)):.0f}" if len(chain) > 1 else ""
    title = ("Debezium, then " if len(chain) > 1 else "") + chain[-1].title
    print(f"| {title} | {p50:.0f} | {p99:.0f} | {added} | {idle:.1%} | {wrong:,} |", flush=True)


def main() -> None:
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:+TieredCompilation"
    print(
        "| Pipeline | Median ms | p99 ms | Added to Debezium's, median ms | Idle, of a core | Wrong |\n"
        + "|---" * 6
        + "|"
    )
    plain, *others = entries(CASE.events)
    with Broker() as broker:
        for entry in others:
            if report.fills(entry.title):
                measure(broker, [entry] if entry.has_slot else [plain, entry])


if __name__ == "__main__":
    main()
