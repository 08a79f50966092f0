"""Measures starts with thousands of tables, the memory for a large value, and how soon a frozen server is reported."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.admin import Admin
from harness.avro import Registry
from harness.command import run_parts
from harness.events import record
from harness.frozen import frozen_server
from harness.history import TOUCH, rows
from harness.kafka import Broker, Relay, message
from harness.postgres import Capture, Database, Server
from harness.program import Process, peak_mib
from harness.sinks import MysqlServer
from harness.targets import KafkaTarget, MariadbTarget, PostgresTarget

VALUE_MIB = 200


@contextmanager
def sink_options(sink: str, folder: Path) -> Iterator[list[Any]]:
    if sink == "Kafka":
        with Broker("num.partitions=1") as broker:
            yield KafkaTarget(broker).options
    elif sink == "Postgres":
        with Server("max_locks_per_transaction=1000") as server, Database(server) as copy:
            yield ["--sink", copy.dsn, "--create-tables"]
    else:
        yield ["--sink", folder / "sink"]


def seconds_until(running: Process, condition: Callable[[], object]) -> float:
    began = time.monotonic()
    running.wait_until(condition, "the end of what is measured", 900)
    return time.monotonic() - began


def time_starts(db: Database, folder: Path, count: int, options: list[Any]) -> tuple[float, ...]:
    """Another pipeline first creates the sink's tables or topics. Then the times are those until the sink has committed
    its first row and its last, and after a restart a new change."""
    capture, began = Capture(db, folder, ["public.t*"]), time.monotonic()
    Capture(db, folder / "other", ["public.t*"]).run(
        *options, "--slot", "other", "--publication", "other", "--snapshot", "never"
    )
    creation_s = time.monotonic() - began

    def events() -> int:
        """Of all runs. The file is written once a second; asking over HTTP more often would slow the pipeline."""
        file = capture.state / "status.json"
        found = re.search(r'"events":(\d+)', file.read_text().rpartition('"problems"')[2]) if file.exists() else None
        return int(found[1]) if found else 0

    with capture.start(*options) as running:
        first_s = seconds_until(running, events)
        last_s = first_s + seconds_until(running, lambda: events() == count)
        running.stop()
    db.sql("UPDATE t0 SET views = 1")
    with capture.start(*options) as running:
        return creation_s, first_s, last_s, seconds_until(running, lambda: events() > count)


def many_tables(folder: Path) -> None:
    print("| Sink | Tables | Creating them | First row | All rows | Restart |\n|---|---|---|---|---|---|")
    cases = [
        *((sink, count) for sink in ("File", "Postgres") for count in (1000, 5000)),
        ("Kafka", 1000),
        ("Kafka", 5000),
    ]
    for sink, count in cases:
        own = folder / f"{sink}{count}"
        with Server() as server, Database(server) as db, sink_options(sink, own) as options:
            for n in range(count):
                db.sql(
                    f"CREATE TABLE t{n} (id int PRIMARY KEY, views int, body text); INSERT INTO t{n} VALUES (1, 0, 'x')"
                )
            db.sql("ANALYZE pg_class, pg_attribute, pg_index, pg_depend, pg_type")
            times = " | ".join(f"{each:.0f} s" for each in time_starts(db, own, count, options))
        print(f"| {sink} | {count:,} | {times} |", flush=True)


def large_value(folder: Path) -> None:
    value = f"(SELECT string_agg(md5(n::text || random()), '') FROM generate_series(1, {VALUE_MIB << 15}) n)"
    steps = {"Snapshot": "SELECT 1", "New value": f"UPDATE docs SET body = {value}", "Filled update": TOUCH}
    print("| Sink | " + " | ".join(steps) + " |\n" + "|---" * (1 + len(steps)) + "|")
    for sink in ("File", "Postgres"):
        with Server() as server, Database(server) as db, sink_options(sink, folder / sink) as options:
            db.sql(
                "ALTER TABLE docs ALTER body SET STORAGE EXTERNAL", f"INSERT INTO docs (id, body) VALUES (1, {value})"
            )
            capture, peaks = Capture(db, folder / sink), []
            for statement in steps.values():
                db.sql(statement)
                peak, run = peak_mib(folder, *capture.arguments(*options, "--exit-at-end", "--no-lookup"))
                assert run.summary[::3] == (1, 0)
                peaks.append(f"{peak:.0f} MiB ({peak / VALUE_MIB:.1f}×)")
        print(f"| {sink} | {' | '.join(peaks)} |", flush=True)


def time_blame(title: str, running: Process, admin: Admin, server: Any, work: Callable[[], object]) -> None:
    """Gives the pipeline work while the server is frozen, and sees it get ready again."""
    name = f"127.0.0.1:{server.port}"
    admin.wait_until_ready(running)
    known = len(running.log.read_text())
    with frozen_server(server):
        work()
        taken_s = seconds_until(
            running, lambda: admin.call("/readyz").code == 503 and name in running.log.read_text()[known:]
        )
    admin.wait_until_ready(running)
    print(f"| {title} | {taken_s:.0f} s |", flush=True)


def await_rows(running: Process, admin: Admin) -> None:
    running.wait_until(lambda: admin.call("/status").json["events"] >= 3, "the rows")


def hangs(folder: Path) -> None:
    print("| Frozen server | Until 503 and a log line with its address |\n|---|---|")
    with ExitStack() as stack:
        source, other, mysql = (stack.enter_context(each) for each in (Server(), Server(), MysqlServer()))
        broker, registry = stack.enter_context(Broker()), stack.enter_context(Registry())
        sinks: list[tuple[str, Any, Any, list[Any]]] = [
            ("The source", source, KafkaTarget(broker), []),
            ("Kafka, under `capture`", broker, KafkaTarget(broker), []),
            ("A Postgres sink", other, stack.enter_context(PostgresTarget(other)), []),
            ("A MariaDB sink", mysql, stack.enter_context(MariadbTarget(mysql)), []),
            ("The schema registry", registry, KafkaTarget(broker), ["--format", "avro", *registry.options]),
        ]
        for n, (title, server, target, more) in enumerate(sinks):
            admin = Admin()
            with (
                Database(source) as db,
                Capture(db, folder / str(n)).start(*target.options, *admin.options, *more) as running,
            ):
                running.wait_for_log("following")
                time_blame(title, running, admin, server, list if server is source else lambda: db.sql(rows(3)))  # noqa: B023
                if server is source:
                    db.sql(rows(3))
                await_rows(running, admin)
        relay, admin = Relay(broker, folder), Admin()
        broker.create(relay.topic)
        relay.send(message(record("c", {"id": 1})))
        with Process(folder, *relay.arguments(*admin.options)) as running:
            relay.catch_up(running)
            time_blame("Kafka, under an idle `relay`", running, admin, broker, list)
        relay.watcher.close()


if __name__ == "__main__":
    run_parts("bench unattended", __doc__, many_tables, large_value, hangs)
