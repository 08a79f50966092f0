"""Measures `detoast relay`, with its default settings, against a real broker on this machine.

Every output event is checked against its witness.
"""

import json
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack

from harness import events as lines
from harness.command import command_parser
from harness.debezium import Connect, Connector
from harness.history import rows
from harness.kafka import Broker, Message, Relay, share
from harness.postgres import Database, Server
from harness.program import Process

from bench.workload import Case, events, is_exact

LZ4 = {"compression.codec": "lz4"}


def messages(case: Case, partitions: int) -> Iterator[Message]:
    for row, value in events(case):
        yield Message(b'{"id":%d}' % row, value.encode(), partition=row % partitions, timestamp=0)


def start(relay: Relay, instance: str = "a") -> Process:
    return Process(relay.folder, *relay.arguments(instance=instance))


def verify(relay: Relay, count: int) -> None:
    exact = sum(is_exact(json.loads(m.value)) for m in relay.broker.stream(relay.output))
    if exact != count:
        sys.exit(f"{exact} exact events came out of {count}")


def drain_case(relay: Relay, case: Case, partitions: int) -> None:
    relay.broker.create(relay.topic, partitions, {"max.message.bytes": "10000000"})
    relay.broker.send(relay.topic, messages(case, partitions), relay.broker.producer(LZ4))
    with start(relay) as running:
        running.wait_for_log("relaying")
        moves, handled = [time.monotonic()], 0
        while handled < case.events:
            handled = running.wait_until(lambda done=handled: (now := relay.handled()) > done and now, "a commit")
            moves.append(time.monotonic())
        cpu_s, peak_mib = running.cpu_seconds(), running.peak_mib()
    verify(relay, case.events)
    stall = max(later - earlier for earlier, later in zip(moves, moves[1:], strict=False))
    print(
        f"| {case.name} | {partitions} | {case.events:,} | {case.events / (moves[-1] - moves[0]):,.0f} "
        f"| {case.events / cpu_s:,.0f} | {stall:.2f} s | {peak_mib:.0f} |"
    )
    for topic in (relay.topic, relay.output, relay.changelog):
        relay.broker.delete(topic)


def drain(broker: Broker, folder: str) -> None:
    print("| Rows | Partitions | Events | Per second | Per CPU-second | Longest time between commits | Peak MiB |")
    print("|---|---|---|---|---|---|---|")
    for case, partitions in [
        (Case("narrow", 200, 600_000, withheld=False), 4),
        (Case("8 KB", 8 * 1024, 150_000), 4),
        (Case("64 KB", 64 * 1024, 25_000), 4),
        (Case("1 MB", 1_000_000, 3000), 64),
    ]:
        with tempfile.TemporaryDirectory(dir=folder) as state:
            drain_case(Relay(broker, state), case, partitions)


def restart(broker: Broker, folder: str) -> None:
    """From starting the program, after kill -9 under load, to its first commit."""
    relay, done = Relay(broker, folder), threading.Event()
    broker.create(relay.topic, 4)
    sent = 0

    def load() -> Iterator[Message]:
        nonlocal sent
        for m in messages(Case("8 KB", 8 * 1024, 10**9), 4):
            if done.wait(0.002):
                return
            sent += 1
            yield m

    sender = threading.Thread(target=broker.send, args=[relay.topic, load(), broker.producer(LZ4)])
    sender.start()
    seconds = []
    for _ in range(11):
        began = time.monotonic()
        with start(relay) as running:
            running.wait_for_log("relaying")
            handled = relay.handled()
            running.wait_until(lambda handled=handled: relay.handled() > handled, "a commit")
            seconds.append(time.monotonic() - began)
            time.sleep(4)
    done.set()
    sender.join()
    relay.run()
    verify(relay, sent)
    print(
        f"First output after a restart: median {statistics.median(seconds[1:]):.2f} s, longest {max(seconds[1:]):.2f} s"
    )


def rekey(broker: Broker, folder: str) -> None:
    """From UPDATE docs SET id = id + 1000000 on 20,000 rows to the group's last commit, with Debezium's time in it."""
    with Server() as server, Connect(broker) as connect:
        for names in ("a", "ab"):
            with Database(server) as db, tempfile.TemporaryDirectory(dir=folder) as state, ExitStack() as stack:
                relay = Relay(broker, state)
                db.sql(rows(20_000))
                stack.enter_context(Connector(connect, db, relay.group)).catch_up()
                running = [stack.enter_context(start(relay, name)) for name in names]
                if len(running) == 2:
                    share(*running)
                relay.catch_up(running[0])
                began = time.monotonic()
                db.sql("UPDATE docs SET id = id + 1000000")
                running[0].wait_until(lambda relay=relay: relay.handled() >= 80_000, "the key changes", 600)
                seconds = time.monotonic() - began
                if sum(lines.is_exact(m.line) for m in broker.stream(relay.output)) != 80_000:
                    sys.exit("not every event is exact")
                print(f"20,000 key changes, {len(names)} instances: {seconds:.1f} s")


def main() -> None:
    parts = {part.__name__: part for part in (drain, restart, rekey)}
    parser = command_parser("bench relay", __doc__)
    parser.add_argument("--part", choices=parts, action="append")
    # The broker gets the compiler that it has in production.
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:+TieredCompilation"
    chosen = parser.parse_args().part or parts
    with Broker() as broker:
        for name in chosen:
            with tempfile.TemporaryDirectory() as folder:
                parts[name](broker, folder)
            sys.stdout.flush()


if __name__ == "__main__":
    main()
