"""Measures what a round trip costs a table sink, snapshots, backfills, lookups and catalog checks.

The rates leave out the time in which the program starts.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness.command import command_parser
from harness.distance import distant_dsn
from harness.kafka import Broker, Relay
from harness.postgres import Capture, Database, Server
from harness.program import Process, Run
from harness.targets import KafkaTarget

from bench import backlog
from bench.capture import SETTINGS, replica, source, verify
from bench.compare import ROUND_TRIPS_MS
from bench.workload import Case, is_exact

NARROW, WIDE = Case("narrow", 200, 200_000), Case("8 KB", 8192, 40_000)
TABLES = [f"docs{n}" for n in range(4)]
ROWS = Case("8 KB", 8192, 8000)
# Gives the events per second for a round trip.
Measure = Callable[[int], float]


def timed(folder: Path, arguments: list[object], phrase: str) -> tuple[float, Run]:
    """From the phrase in the log to the end."""
    with Process(folder, *arguments, "--exit-at-end") as running:
        running.wait_for_log(phrase)
        began = time.monotonic()
        run = running.wait()
        return time.monotonic() - began, run


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"not {what}")


def table_sink(servers: tuple[Server, Server], case: Case, round_trip_ms: int) -> float:
    with source(servers[0]) as (db, capture), replica(servers[1]) as copy:
        capture.run("--sink", copy.dsn)
        backlog.write_mix(db, case)
        with distant_dsn(db, round_trip_ms) as capture.dsn, distant_dsn(copy, round_trip_ms) as sink:
            seconds, _ = timed(capture.folder, capture.arguments("--sink", sink), "following")
        verify(db, copy)
    return case.events / seconds


@contextmanager
def pipeline(db: Database, round_trip_ms: int, tables: list[str]) -> Iterator[Capture]:
    with tempfile.TemporaryDirectory() as folder:
        capture = Capture(db, folder, tables)
        with distant_dsn(db, round_trip_ms) as capture.dsn:
            yield capture
    db.sql("SELECT pg_drop_replication_slot('detoast')", "DROP PUBLICATION detoast")


def require_exact(capture: Capture, events: int) -> None:
    with capture.sink.open() as lines:
        require(sum(is_exact(json.loads(line)["value"]) for line in lines) == events, "every event was exact")


def read_tables(db: Database, is_backfill: bool, threads: int, round_trip_ms: int) -> float:
    with pipeline(db, round_trip_ms, TABLES) as capture:
        options = ["--threads", threads, "--sink", capture.sink, "--snapshot", "never" if is_backfill else "initial"]
        if is_backfill:
            capture.run(*options)
            capture.backfill()
        seconds, _ = timed(capture.folder, capture.arguments(*options), "following" if is_backfill else "creating")
        require_exact(capture, len(TABLES) * ROWS.events)
    return len(TABLES) * ROWS.events / seconds


def lookups(db: Database, round_trip_ms: int) -> float:
    with pipeline(db, round_trip_ms, ["docs"]) as capture:
        options = ["--sink", capture.sink, "--snapshot", "never"]
        capture.run(*options)
        db.sql("UPDATE docs SET views = views + 1", "CHECKPOINT")
        seconds, run = timed(capture.folder, capture.arguments(*options), "following")
        require(run.summary[2] == ROWS.events, "every value was looked up")
        require_exact(capture, ROWS.events)
    return ROWS.events / seconds


def catalog_checks(broker: Broker, db: Database, topic: str, round_trip_ms: int) -> float:
    with tempfile.TemporaryDirectory() as folder, distant_dsn(db, round_trip_ms) as dsn:
        relay = Relay(broker, folder, topic)
        seconds, run = timed(relay.folder, relay.arguments("--source", dsn), "relaying")
        require(run.summary[0] == WIDE.events, "every event was relayed")
        relay.watcher.close()
        broker.delete(relay.output)
    return WIDE.events / seconds


def print_row(title: str, measure: Measure) -> None:
    print(f"| {title} | " + " | ".join(f"{round(measure(ms), -1):,.0f}" for ms in ROUND_TRIPS_MS) + " |", flush=True)


def measure_reads(server: Server) -> None:
    with source(server) as (db, _):
        backlog.write_rows(db, ROWS)
        for table in TABLES:
            db.sql(f"CREATE TABLE {table} (LIKE docs INCLUDING ALL)", f"INSERT INTO {table} TABLE docs")
        db.sql("VACUUM ANALYZE", "CHECKPOINT")
        for kind in ("Snapshot", "Backfill"):
            for threads in (1, len(TABLES)):
                title = f"{kind} of {len(TABLES)} tables, `--threads {threads}`"
                print_row(title, partial(read_tables, db, kind == "Backfill", threads))
        print_row("Updates that each need a lookup", partial(lookups, db))


def measure_relay(server: Server) -> None:
    with Broker() as broker, source(server) as (db, capture):
        topics = KafkaTarget(broker)
        capture.run(*topics.options)
        backlog.write_mix(db, WIDE)
        capture.run(*topics.options)
        # The first run warms the broker up.
        catalog_checks(broker, db, topics.topic, 0)
        print_row("`relay --source`, with only the source away", partial(catalog_checks, broker, db, topics.topic))


def main() -> None:
    command_parser("bench distance", __doc__).parse_args()
    print("| Events per second | " + " | ".join(f"{ms} ms" if ms else "Loopback" for ms in ROUND_TRIPS_MS) + " |")
    print("|---" * (1 + len(ROUND_TRIPS_MS)) + "|")
    with Server(*SETTINGS) as server:
        with Server(*SETTINGS) as other:
            for case in (NARROW, WIDE):
                print_row(f"Into a Postgres sink, {case.name}", partial(table_sink, (server, other), case))
        measure_reads(server)
        measure_relay(server)


if __name__ == "__main__":
    main()
