"""Measures the publishers beside each broker's own client, and how soon an outbox's row is in Redis."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.brokers import ActiveMqServer, MessageBroker, RabbitServer, RedisServer
from harness.command import run_parts
from harness.events import compact
from harness.outboxes import DEBEZIUM, event
from harness.postgres import STACK, Capture, Database, Server
from harness.program import ROOT, peak_mib

from bench import backlog
from bench.workload import Case, is_exact

CASES = [Case("narrow", 200, 60_000), Case("8 KB", 8192, 10_000)]
BROKERS: dict[str, type[MessageBroker]] = {"Redis": RedisServer, "RabbitMQ": RabbitServer, "ActiveMQ": ActiveMqServer}
REDIS_COMMIT_BYTES = 2 << 20


def command(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def pipe_seconds(server: RedisServer, messages: Path) -> float:
    """redis-cli --pipe sends commands that are encoded already."""
    commands, size = messages.with_suffix(".resp"), 0
    with commands.open("wb") as file:
        file.write(command(b"MULTI"))
        for line in messages.read_bytes().splitlines():
            key, value = line.split(b"\t")
            size += file.write(command(b"XADD", b"theirs", b"*", b"key", key, b"value", value))
            if size >= REDIS_COMMIT_BYTES:
                size = 0
                file.write(command(b"EXEC") + command(b"MULTI"))
        file.write(command(b"EXEC"))
    began = time.monotonic()
    with commands.open("rb") as file:
        subprocess.run(["redis-cli", "-p", str(server.port), "--pipe"], stdin=file, check=True, capture_output=True)
    return time.monotonic() - began


def client_seconds(server: MessageBroker, messages: Path) -> float:
    if isinstance(server, RedisServer):
        return pipe_seconds(server, messages)
    port = server.stomp_port if isinstance(server, ActiveMqServer) else server.port
    arguments = [STACK, "client", ROOT / "bench/BrokerClients.java", server.scheme, port, "theirs", messages]
    return float(subprocess.check_output(list(map(str, arguments))))


def arrived(server: MessageBroker, topic: str) -> list[bytes]:
    if isinstance(server, RedisServer):
        return [m.value for m in server.read(topic)]
    assert isinstance(server, RabbitServer | ActiveMqServer)
    return [m.value for m in server.take(topic)]


@contextmanager
def new_broker(title: str, topic: str) -> Iterator[MessageBroker]:
    with BROKERS[title]() as server:
        if isinstance(server, RabbitServer):
            server.bind(topic)
        yield server


def measure_rate(title: str, case: Case, db: Database, capture: Capture, messages: Path, source_s: float) -> None:
    topic = "detoast.public.docs"
    with new_broker(title, "theirs") as server:
        their_s = client_seconds(server, messages)
    with new_broker(title, topic) as server:
        if isinstance(server, ActiveMqServer):
            # Its code for AMQP warms up, as that for OpenWire has.
            warming = Capture(db, capture.folder.parent / "warming")
            warming.run("--slot", "warming", "--sink", server.url())
            server.take(topic)
        began = time.monotonic()
        peak, _ = peak_mib(
            capture.folder, *capture.arguments("--slot", title.lower(), "--sink", server.url(), "--exit-at-end")
        )
        our_s = time.monotonic() - began
        values = arrived(server, topic)
        if len(values) != case.events or not all(is_exact(json.loads(value)) for value in values):
            sys.exit(f"{title} has other messages than it should")
    rates = " | ".join(f"{float(f'{case.events / seconds:.3g}'):,.0f}" for seconds in (source_s, their_s, our_s))
    print(f"| {title} | {case.name} | {rates} | {their_s / our_s:.2f} | {peak:.0f} |", flush=True)


def rates(folder: Path) -> None:
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:+TieredCompilation"
    print(
        "| Broker | Rows | `capture` into `null://` | The broker's client | `capture` | Ratio | Peak MiB |\n"
        + "|---" * 7
        + "|"
    )
    for case in CASES:
        with Server() as server, Database(server) as db:
            backlog.prepare(db)
            (folder / case.name).mkdir()
            captures = {name: Capture(db, folder / case.name / name) for name in (*BROKERS, "file", "null", "warming")}
            for name, capture in captures.items():
                capture.run("--slot", name.lower())
            backlog.write_mix(db, case)
            messages = folder / "messages"
            lines = captures["file"].run("--slot", "file").records
            messages.write_text("".join(f"{compact(line['key'])}\t{compact(line['value'])}\n" for line in lines))
            began = time.monotonic()
            captures["null"].run("--slot", "null", "--sink", "null://")
            source_s = time.monotonic() - began
            for title in BROKERS:
                measure_rate(title, case, db, captures[title], messages, source_s)


def latency(folder: Path) -> None:
    """From just before the INSERT until a blocked XREAD returns, for 1,000 rows at 100 a second."""
    print("\n| Outbox to Redis | Median ms | p99 ms |\n|---|---|---|")
    polls = ["--poll", "--poll-interval", "5ms", "--poll-order", "id", "--after-publish", "delete"]
    for title, more in (("From the log", []), ("`--poll-interval 5ms`", polls)):
        with Server("fsync=on") as server, Database(server) as db, RedisServer() as redis:
            db.sql(DEBEZIUM)
            capture, delays_ms, last = Capture(db, folder / str(len(more)), ["outbox"]), [], b"0"
            with capture.start("--outbox", "debezium", "--sink", redis.url(), *more) as running:
                running.wait_for_log("polling" if more else "following")
                for number in range(1000):
                    began = time.monotonic()
                    db.sql(event("order", str(number), json.dumps({"text": "x" * 500})))
                    ((_, ((last, _),)),) = redis.client.xread({"outbox.event.order": last}, block=60_000)
                    delays_ms.append((time.monotonic() - began) * 1000)
                    time.sleep(max(0, began + 0.01 - time.monotonic()))
        cuts = statistics.quantiles(delays_ms, n=100)
        print(f"| {title} | {cuts[49]:.1f} | {cuts[98]:.1f} |", flush=True)


if __name__ == "__main__":
    run_parts("bench brokers", __doc__, rates, latency)
