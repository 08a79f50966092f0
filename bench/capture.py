"""Measures `detoast capture`, with its default settings, beside what Postgres itself does.

The servers sync their logs. Every sink is compared with the source, and every event with its witness.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from harness.command import command_parser
from harness.kafka import Broker
from harness.postgres import Capture, Database, Server
from harness.program import DETOAST, peak_mib, wait_until
from harness.targets import KafkaTarget

from bench import backlog
from bench.workload import Case, is_exact

SETTINGS = ["fsync=on", "shared_buffers=1GB", "wal_retrieve_retry_interval=10ms"]
ROUNDS = 3
DIGEST = "SELECT count(*), sum(hashtext(concat(id, ' ', views, ' ', md5(body)))) FROM docs"


@contextmanager
def source(server: Server) -> Iterator[tuple[Database, Capture]]:
    with Database(server) as db, tempfile.TemporaryDirectory() as folder:
        backlog.prepare(db)
        yield db, Capture(db, folder)


@contextmanager
def replica(server: Server) -> Iterator[Database]:
    with Database(server) as db:
        db.sql("DROP TRIGGER witness ON docs")
        yield db


def seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def verify(db: Database, copy: Database) -> None:
    if copy.sql(DIGEST) != db.sql(DIGEST):
        sys.exit("the sink differs from the source")


def subscribe(db: Database, copy: Database) -> Callable[[], None]:
    """Returns what has Postgres's own replication apply all that is written from now on."""
    db.sql(f"SELECT pg_create_logical_replication_slot('native_{copy.name}', 'pgoutput')")
    options = f"create_slot = false, slot_name = native_{copy.name}, copy_data = false, enabled = false"
    copy.sql(f"CREATE SUBSCRIPTION native CONNECTION '{db.dsn}' PUBLICATION detoast WITH ({options})")

    def catch_up() -> None:
        copy.sql("ALTER SUBSCRIPTION native ENABLE")
        wait_until(lambda: copy.sql("SELECT 1 FROM docs WHERE id = 0"), "the subscription to catch up", 600)

    return catch_up


def apply_case(servers: tuple[Server, Server], case: Case, each_commit: int) -> None:
    """The two take turns at the same backlog, and the medians count."""
    with source(servers[0]) as (db, first), ExitStack() as stack:
        rounds = []
        for number in range(ROUNDS):
            ours, theirs = (stack.enter_context(replica(servers[1])) for _ in range(2))
            capture, options = Capture(db, first.folder / str(number)), ["--sink", ours.dsn, "--slot", f"ours{number}"]
            capture.run(*options)
            rounds.append((ours, theirs, capture.arguments(*options, "--exit-at-end"), subscribe(db, theirs)))
        backlog.write_mix(db, case, each_commit) if each_commit < case.events else backlog.write_rows(db, case)
        db.sql("INSERT INTO docs (id) VALUES (0)", "CHECKPOINT")
        results = []
        for ours, theirs, arguments, catch_up in rounds:
            theirs.sql("CHECKPOINT")
            native_s = seconds(catch_up)
            theirs.sql("DROP SUBSCRIPTION native", "CHECKPOINT")
            began = time.monotonic()
            peak, _ = peak_mib(first.folder, *arguments)
            results.append((native_s, time.monotonic() - began, peak))
            verify(db, ours)
            verify(db, theirs)
    native_s, our_s, peak = (statistics.median(column) for column in zip(*results, strict=True))
    print(
        f"| {case.name} | {case.events:,} | {each_commit:,} | {case.events / native_s:,.0f} "
        f"| {case.events / our_s:,.0f} | {native_s / our_s:.2f} | {peak:.0f} |"
    )


def apply(server: Server) -> None:
    print("| Rows | Changes | In each transaction | Postgres, per second | `capture` | Ratio | Peak MiB |")
    print("|---|---|---|---|---|---|---|")
    with Server(*SETTINGS) as other:
        for case, each_commit in [
            (Case("narrow", 200, 300_000), 1),
            (Case("narrow", 200, 300_000), 100),
            (Case("8 KB", 8192, 60_000), 1),
            (Case("64 KB", 65536, 10_000), 1),
            (Case("narrow, only inserts", 200, 1_000_000), 1_000_000),
        ]:
            apply_case((server, other), case, each_commit)


def drain(command: list[object]) -> None:
    """Runs it into a pipe that is emptied as fast as can be."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
        subprocess.run(["cat"], stdin=writer.stdout, stdout=subprocess.DEVNULL, check=True)
    if writer.returncode != 0:
        sys.exit(f"{command[0]} failed")


def backfill_case(server: Server, case: Case) -> None:
    with source(server) as (db, capture):
        backlog.write_rows(db, case)
        options = ["--snapshot", "never"]
        capture.run(*options)
        copy = ["psql", db.dsn, "--no-psqlrc", "--command", "COPY docs TO STDOUT"]
        copy_s = min(seconds(lambda: drain(copy)) for _ in range(2))
        capture.backfill()
        our_s = seconds(lambda: drain([DETOAST, *capture.arguments(*options, "--exit-at-end")]))
        capture.backfill()
        capture.run(*options, "--sink", capture.sink)
        with capture.sink.open() as lines:
            if sum(is_exact(json.loads(line)["value"]) for line in lines) != case.events:
                sys.exit("the backfill did not deliver every row exactly")
    rates = f"{case.events / copy_s:,.0f} | {case.events / our_s:,.0f}"
    print(f"| {case.name} | {case.events:,} | {rates} | {copy_s / our_s:.2f} |")


def backfill(server: Server) -> None:
    print("| Rows | Count | `COPY TO`, per second | Backfill | Ratio |")
    print("|---|---|---|---|---|")
    for case in (Case("narrow", 200, 1_000_000), Case("8 KB", 8192, 60_000), Case("64 KB", 65536, 8_000)):
        backfill_case(server, case)


def kafka(server: Server) -> None:
    case = Case("narrow", 600, 1_000_000)
    with Broker() as broker, source(server) as (db, capture):
        topics = KafkaTarget(broker)
        capture.run(*topics.options)
        backlog.write_rows(db, case)
        began = time.monotonic()
        peak, _ = peak_mib(capture.folder, *capture.arguments(*topics.options, "--exit-at-end"))
        rate = case.events / (time.monotonic() - began)
        if sum(is_exact(json.loads(m.value)) for m in broker.stream(topics.topic)) != case.events:
            sys.exit("Kafka did not get every row exactly")
    print(f"One transaction of {case.events:,} rows of 600 bytes to Kafka: {rate:,.0f} a second, in {peak:.0f} MiB")


def main() -> None:
    parts = {part.__name__: part for part in (apply, backfill, kafka)}
    parser = command_parser("bench capture", __doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with Server(*SETTINGS) as server:
        for name, part in parts.items():
            if only in (None, name):
                part(server)
                print(flush=True)


if __name__ == "__main__":
    main()
