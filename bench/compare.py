"""Runs detoast beside its alternatives, on a backlog of each size and at several distances, and checks their output."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.command import command_parser
from harness.distance import distant_broker, distant_port
from harness.kafka import Broker
from harness.postgres import Database, Server
from harness.program import cpu_seconds, detoast, folder_bytes, peak_resident_mib

from bench import backlog, contenders, report
from bench.contenders import Running, Stand
from bench.report import Result
from bench.workload import Case, is_exact

CASES = [Case("narrow", 200, 800_000), Case("8 KB", 8192, 160_000), Case("64 KB", 65536, 32_000)]
SETTINGS = ["shared_buffers=1GB", "shared_preload_libraries=pg_stat_statements", "max_wal_size=20GB"]
ROUND_TRIPS_MS = [0, report.NEAR_MS, report.FAR_MS]
QUERIES = "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query ~* '^\\s*(select|with).*from[^(]*docs'"


@dataclass(frozen=True)
class Entry:
    title: str
    name: str
    start: Callable[[Stand], AbstractContextManager[Running]]
    has_slot: bool = True
    round_trip_ms: int = 0

    @property
    def prefix(self) -> str:
        """Its slot and topic prefix."""
        return f"{self.name}{self.round_trip_ms or ''}"


def entries(events: int) -> list[Entry]:
    """The first writes the topic that those without a slot read."""
    return [
        Entry(report.MARKERS, "plain", partial(contenders.debezium, more={})),
        Entry("Debezium, `REPLICA IDENTITY FULL`", "whole", partial(contenders.debezium, more={})),
        Entry("Debezium, reselect", "reselect", partial(contenders.debezium, more=contenders.RESELECT)),
        Entry("Debezium, reselect with its cache", "cached", partial(contenders.debezium, more=contenders.CACHED)),
        Entry(report.CAPTURE, "capture", partial(contenders.capture, events=events)),
        Entry(report.STREAMS, "streams", contenders.streams, has_slot=False),
        Entry(report.RELAY, "relay", contenders.relay, has_slot=False),
        Entry("Limit: `pg_recvlogical`", "raw", partial(contenders.recvlogical, events=events)),
        Entry("Limit: kcat, only producing", "kcat", contenders.kcat, has_slot=False),
    ]


def at_each_distance(near: list[Entry]) -> list[Entry]:
    """One program's runs follow each other, since the machine's speed drifts."""
    ours, peers = ("capture", "relay"), ("whole", "cached", "streams")
    return [
        replace(entry, round_trip_ms=ms)
        for entry in near
        for ms in ROUND_TRIPS_MS
        if ms == 0 or entry.name in ours or (entry.name in peers and ms == report.FAR_MS)
    ]


@contextmanager
def source(is_whole: bool) -> Iterator[Database]:
    with Server(*SETTINGS) as server, Database(server) as db:
        backlog.prepare(db)
        db.sql("CREATE EXTENSION pg_stat_statements", "CREATE PUBLICATION detoast FOR TABLE docs")
        db.sql(f"ALTER TABLE docs REPLICA IDENTITY {'FULL' if is_whole else 'DEFAULT'}")
        yield db


def add_slot(stand: Stand) -> None:
    if stand.name.startswith("capture"):
        detoast(*contenders.capture_arguments(stand), "--exit-at-end")
    else:
        stand.db.sql(f"SELECT pg_create_logical_replication_slot('{stand.name}', 'pgoutput')")


def write_backlog(db: Database, case: Case) -> int:
    """Returns the bytes of its WAL."""
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    backlog.write_mix(db, case)
    return int(db.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))


def watch(running: Running, events: int, began: float) -> Result:
    first, peak_mib, deadline = (0, began, 0.0), 0.0, time.monotonic() + 900
    while (count := running.count()) < events:
        assert time.monotonic() < deadline, "it does not finish"
        peak_mib = max(peak_mib, peak_resident_mib(running.pid))
        if running.warms_up and not first[0] and count >= events / 2:
            # Taken as the count moves, since that of a group moves only at its commits.
            first = count, time.monotonic(), cpu_seconds(running.pid)
        time.sleep(0.05)
    done, seconds, cpu_s = events - first[0], time.monotonic() - first[1], cpu_seconds(running.pid) - first[2]
    return Result(done / cpu_s, done / seconds, max(peak_mib, peak_resident_mib(running.pid)), running.start_s)


def count_wrong(broker: Broker, topic: str, events: int, copy: Path | None) -> int:
    """Also copies the records to a file for kcat."""
    versions, wrong = set(), 0
    with open(copy or os.devnull, "wb") as file:
        for m in broker.stream(topic):
            envelope = json.loads(m.value)
            versions.add(envelope["after"]["views"])
            wrong += not is_exact(envelope)
            if copy:
                file.writelines((m.key, b"\t", m.value, b"\n"))
    assert len(versions) == events, f"{topic} has {len(versions)} of {events} events"
    return wrong


def measure(entry: Entry, stand: Stand, events: int) -> Result:
    stand.db.sql("SELECT pg_stat_statements_reset()")
    os.sync()
    with entry.start(stand) as running:
        result = watch(running, events, time.monotonic())
        result.state_bytes = folder_bytes(stand.folder) if any(stand.folder.iterdir()) else 0
    result.queries = int(stand.db.value(QUERIES))
    if running.changelog:
        result.changelog_bytes = sum(
            path.stat().st_size for path in stand.broker.folder.glob(f"data/{running.changelog}-*/*.log")
        )
        stand.broker.delete(running.changelog)
    if running.output:
        copy = stand.folder.parent / "filled" if entry.prefix == "relay" else None
        result.wrong = count_wrong(stand.broker, running.output, events, copy)
        if running.output != stand.topic:
            stand.broker.delete(running.output)
    return result


def run_case(broker: Broker, addresses: dict[int, str], case: Case, chosen: list[Entry]) -> report.CaseResults:
    with source(False) as db, source(True) as whole, tempfile.TemporaryDirectory() as folder, ExitStack() as proxies:
        plain = Stand(broker, db, Path(folder), "", "plain.public.docs")
        stands = []
        for entry in chosen:
            stand = replace(
                plain, db=whole if entry.name == "whole" else db, folder=Path(folder, entry.prefix), name=entry.prefix
            )
            stand.source_port = proxies.enter_context(distant_port(stand.db.server.port, entry.round_trip_ms))
            stand.broker_address = addresses[entry.round_trip_ms]
            stands.append(stand)
        for entry, stand in zip(chosen, stands, strict=True):
            stand.folder.mkdir()
            if entry.has_slot:
                add_slot(stand)
        used = list({stand.db for stand in stands})
        with ThreadPoolExecutor() as pool:
            wal_bytes = dict(zip(used, pool.map(partial(write_backlog, case=case), used), strict=True))
        results = {}
        for entry, stand in zip(chosen, stands, strict=True):
            result = replace(measure(entry, stand, case.events), wal_bytes=wal_bytes[stand.db])
            results[entry.title, entry.round_trip_ms] = result
            report.print_result(entry.title, entry.round_trip_ms, result)
        broker.delete(plain.topic)
    return results


def main() -> None:
    parser = command_parser("bench compare", __doc__)
    parser.add_argument("--rows", choices=[case.name for case in CASES], action="append")
    parser.add_argument("--chart", type=Path, default=Path("build/performance.svg"))
    options = parser.parse_args()
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:+TieredCompilation"
    results = {}
    broker = Broker("log.segment.delete.delay.ms=100")
    with distant_broker(broker, ROUND_TRIPS_MS) as addresses:
        for case in CASES:
            if case.name in (options.rows or [case.name]):
                report.print_head(case)
                results[case.name] = run_case(broker, addresses, case, at_each_distance(entries(case.events)))
    report.print_ratios(results)
    report.draw(results, options.chart)


if __name__ == "__main__":
    main()
