"""Measures what guards cost a sink, and how long `audit` takes beside a plain scan."""

import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.command import command_parser
from harness.postgres import Server
from harness.program import peak_mib
from harness.sinks import MysqlServer, MysqlSink, PostgresSink

from bench.workload import MARKER, word_text

AnySink = PostgresSink | MysqlSink
ROUNDS = 15


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(first: Callable[[], object], second: Callable[[], object]) -> list[tuple[float, float]]:
    """Times both in each round, taking turns to go first, so that drift hits both alike."""
    pairs = []
    for number in range(ROUNDS):
        times = {work: seconds(work) for work in ((first, second) if number % 2 else (second, first))}
        pairs.append((times[first], times[second]))
    return pairs


def upserts(sink: AnySink) -> None:
    """Batches of 500 upserts of existing rows, each in a transaction, through the driver's executemany."""
    rng = random.Random(1)
    text = word_text(rng)
    for table in ("plain", "guarded"):
        sink.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, views int, title text, body {sink.long_text})")
    sink.guard("install", "--table", "guarded")

    def write(table: str, marker_share: float) -> None:
        for first in range(0, 2000, 500):
            batch = []
            for key in range(first, first + 500):
                start = rng.randrange(len(text) - 8192)
                batch.append(
                    [key, start, "title", MARKER if key % 10 < 10 * marker_share else text[start : start + 8192]]
                )
            sink.sql("BEGIN")
            sink.connection.cursor().executemany(sink.upsert_sql(table, ["id", "views", "title", "body"]), batch)
            sink.sql("COMMIT")

    for name, marker_share in (("new 8 KB values", 0.0), ("70% markers", 0.7)):
        pairs = in_turns(partial(write, "plain", marker_share), partial(write, "guarded", marker_share))
        rate = 2000 / statistics.median(plain for plain, _ in pairs)
        share = statistics.median(plain / guarded for plain, guarded in pairs)
        print(f"  upserts, {name}: {share:.0%} of the unguarded {rate:,.0f} a second")


def untouched_jsonb(sink: PostgresSink) -> None:
    """Updates of a small column, as one statement over all rows and as a prepared statement for each."""
    rows = 2000
    for table in ("plain_json", "guarded_json"):
        sink.sql(
            f"CREATE TABLE {table} (id int PRIMARY KEY, views int, body jsonb) WITH (fillfactor = 10);"
            f"INSERT INTO {table} SELECT n, 0, (SELECT jsonb_agg(md5(i::text)) FROM generate_series(1, 1800) i)"
            f" FROM generate_series(1, {rows}) n"
        )
    sink.guard("install", "--table", "guarded_json")
    each = f"DO $$ BEGIN FOR n IN 1..{rows} LOOP UPDATE {{}} SET views = 1%s WHERE id = n; END LOOP; END $$"
    for name, statement in (
        ("one statement", "UPDATE {} SET views = 1"),
        ("one statement that sets it to itself", "UPDATE {} SET views = 1, body = body"),
        ("a statement for each row", each % ""),
        ("a statement for each row that sets it to itself", each % ", body = body"),
    ):
        pairs = in_turns(*(partial(sink.sql, statement.format(table)) for table in ("plain_json", "guarded_json")))
        added_us = statistics.median(guarded - plain for plain, guarded in pairs) / rows * 1e6
        print(f"  a 64 KB jsonb left alone, {name}: {added_us:+.1f} µs a row")


def audit_case(sink: AnySink, table: str, folder: Path) -> None:
    """The plain scan reads every value on the server and returns one number."""
    arguments = ["audit", "--sink", sink.url(), "--table", table]
    peaks: list[float] = []
    pairs = in_turns(
        lambda: sink.sql(f"SELECT count(*), sum(char_length(body)) FROM {table}"),
        lambda: peaks.append(peak_mib(folder, *arguments, stdout=subprocess.DEVNULL)[0]),
    )
    scan_s, audit_s = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(
        f"  audit, {table}: {audit_s:.2f} s, {audit_s / scan_s:.2f} of the scan's {scan_s:.2f} s, {max(peaks):.0f} MiB"
    )


def audits(sink: AnySink) -> None:
    text = word_text(random.Random(1))
    is_postgres = isinstance(sink, PostgresSink)
    if is_postgres:
        # A parallel scan would use both cores, and audit uses one.
        sink.sql("SET max_parallel_workers_per_gather = 0")
    for table, rows, size in (("rows_100k_of_8kb", 100_000, 8192), ("rows_3m_of_200b", 3_000_000, 200)):
        sink.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, views int, body {sink.long_text})")
        sink.insert(table, *[(n, 0, text[n * 97 : n * 97 + size]) for n in range(1000)])
        for first in range(1000, rows, 1000):
            sink.sql(f"INSERT INTO {table} SELECT id + {first}, views, body FROM {table} WHERE id >= 0 AND id < 1000")
        sink.sql(f"VACUUM ANALYZE {table}" if is_postgres else f"ANALYZE TABLE {table}")
        with tempfile.TemporaryDirectory() as folder:
            audit_case(sink, table, Path(folder))


def main() -> None:
    command_parser("bench guard", __doc__).parse_args()
    with Server() as server, PostgresSink(server) as postgres:
        print("Postgres")
        upserts(postgres)
        untouched_jsonb(postgres)
        audits(postgres)
    with MysqlServer("--innodb-buffer-pool-size=2G") as mysql_server, MysqlSink(mysql_server) as mariadb:
        print("MariaDB")
        upserts(mariadb)
        audits(mariadb)


if __name__ == "__main__":
    main()
