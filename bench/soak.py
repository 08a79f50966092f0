"""Runs pipelines into each sink for an hour, and fails unless their memory, descriptors and state stay flat."""

import itertools
import os
import random
import re
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.binlogs import BinlogDatabase, BinlogServer
from harness.brokers import ActiveMqServer, RabbitServer, RedisServer
from harness.command import command_parser
from harness.debezium import Connect, Connector
from harness.events import big
from harness.kafka import Broker
from harness.postgres import Database, Server
from harness.program import Process, detoast, folder_bytes
from harness.sinks import MysqlServer
from harness.targets import MariadbTarget

ROWS, VALUE_BYTES = 5000, 8000
TRANSACTIONS_PER_S, CHANGES_IN_A_TRANSACTION = 2, 100
SAMPLE_S, COMPACTION_S = 5, 300
# The last quarter's peak may exceed that of the second by a tenth and by this.
SLACK = {"Memory, MiB": 4, "Descriptors": 8, "State, MiB": 16}


def twenty_changes(first: int, rng: random.Random) -> str:
    """The keys move on, so whatever is kept for a row that has gone adds up."""
    touched, rewritten = (first + 1 + rng.randrange(ROWS - 15) for _ in range(2))
    value = f"concat(id, '{big(first, VALUE_BYTES)}')"
    return (
        f"DELETE FROM docs WHERE id = {first};"
        f" INSERT INTO docs (id, body) VALUES ({first + ROWS}, '{big(-first, VALUE_BYTES)}');"
        f" UPDATE docs SET views = views + 1 WHERE id BETWEEN {touched} AND {touched + 13};"
        f" UPDATE docs SET body = {value} WHERE id BETWEEN {rewritten} AND {rewritten + 3};"
    )


def write(db: Any, done: threading.Event) -> None:
    rng, firsts = random.Random(1), itertools.count()
    with db.connect() as connection:
        cursor, began = connection.cursor(), time.monotonic()
        for number in itertools.count():
            if done.wait(max(0, began + number / TRANSACTIONS_PER_S - time.monotonic())):
                return
            changes = "".join(twenty_changes(next(firsts), rng) for _ in range(CHANGES_IN_A_TRANSACTION // 20))
            cursor.execute(f"BEGIN; {changes} COMMIT")


def measure(running: Process, state: Path) -> list[float]:
    assert running.child.poll() is None, running.log.read_text()
    process = Path(f"/proc/{running.child.pid}")
    resident_kib = re.findall(r"VmRSS:\s*(\d+)", (process / "status").read_text())[0]
    return [int(resident_kib) / 1024, len(os.listdir(process / "fd")), folder_bytes(state) / 2**20]


def start_servers(stack: ExitStack, folder: Path) -> tuple[list[Any], dict[str, list[Any]]]:
    """Returns the sources, and the arguments of each pipeline. The brokers drop what they get, to spare the disk."""
    server = stack.enter_context(Server("autovacuum=on", "max_wal_size=512MB"))
    db, copy = stack.enter_context(Database(server)), stack.enter_context(Database(server))
    mysql = stack.enter_context(BinlogServer("--binlog-row-image=NOBLOB", "--sync-binlog=0"))
    shop = stack.enter_context(BinlogDatabase(mysql))
    for source, first in itertools.product((db, shop), range(0, ROWS, 100)):
        values = ", ".join(f"({key}, '{big(key, VALUE_BYTES)}')" for key in range(first, first + 100))
        source.sql(f"INSERT INTO docs (id, body) VALUES {values}")
    broker = stack.enter_context(
        Broker(
            "log.retention.ms=600000",
            "log.segment.bytes=33554432",
            "log.retention.check.interval.ms=30000",
            "log.cleaner.backoff.ms=30000",
        )
    )
    connector = stack.enter_context(Connector(stack.enter_context(Connect(broker)), db, "debezium"))
    redis = stack.enter_context(RedisServer("--appendonly", "no"))
    from_postgres = {
        "Kafka": [f"kafka://{broker.address}"],
        "Redis": [redis.url(), "--stream-length", 1000],
        "RabbitMQ": [stack.enter_context(RabbitServer()).url(), "--allow-unrouted"],
        "Iceberg": [f"iceberg+file://{folder}/lake", "--commit-every", "10s"],
        "MariaDB": [stack.enter_context(MariadbTarget(stack.enter_context(MysqlServer()))).url],
    }
    from_mysql = {
        "Postgres": [copy.dsn, "--create-tables"],
        "SQLite": [f"sqlite://{folder}/copy.db"],
        "ActiveMQ": [stack.enter_context(ActiveMqServer()).url(), "--virtual-topic", "*"],
        "a file": [os.devnull],
    }
    pipelines: dict[str, list[Any]] = {
        "Debezium's topic to Kafka": ["relay", "--brokers", broker.address, "--topic", connector.topic("docs")]
    }
    for title, source, option, sinks in (
        ("Postgres", db, "--slot", from_postgres),
        ("MySQL", shop, "--pipeline", from_mysql),
    ):
        for name, sink in sinks.items():
            own = [option, f"soak{len(pipelines)}", "--sink", *sink]
            pipelines[f"{title} to {name}"] = ["capture", "--source", source.dsn, "--table", "docs", *own]
    return [db, shop], pipelines


def watch(running: dict[str, tuple[Process, Path]], minutes: float, lake: str) -> dict[str, list[list[float]]]:
    samples: dict[str, list[list[float]]] = {name: [] for name in running}
    began = compacted = time.monotonic()
    while time.monotonic() < began + 60 * minutes:
        time.sleep(SAMPLE_S)
        for name, (process, state) in running.items():
            samples[name].append(measure(process, state))
        if time.monotonic() > compacted + COMPACTION_S:
            compacted = time.monotonic()
            detoast("compact", "--sink", lake, "--keep-snapshots", "2m")
    return samples


def report(samples: dict[str, list[list[float]]], events: dict[str, int]) -> bool:
    """Prints the peak of each quarter, and returns true if all are flat."""
    print("| Pipeline | Events | " + " | ".join(SLACK) + " |\n" + "|---" * (2 + len(SLACK)) + "|")
    is_flat = True
    for name, rows in samples.items():
        cells, size = [], len(rows) // 4
        for column, slack in zip(zip(*rows, strict=True), SLACK.values(), strict=True):
            peaks = [max(column[quarter * size : (quarter + 1) * size]) for quarter in range(4)]
            grows = peaks[3] > 1.1 * peaks[1] + slack
            is_flat &= not grows
            cells.append(", ".join(f"{peak:.0f}" for peak in peaks) + " **grows**" * grows)
        print(f"| {name} | {events[name]:,} | " + " | ".join(cells) + " |")
    return is_flat


def main() -> int:
    parser = command_parser("bench soak", __doc__)
    parser.add_argument("--minutes", type=float, default=60, help="(default: 60)")
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, done = Path(name), threading.Event()
        sources, pipelines = start_servers(stack, folder)
        running = {}
        for number, (title, arguments) in enumerate(pipelines.items()):
            state = folder / f"state{number}"
            running[title] = stack.enter_context(Process(folder, *arguments, "--state", state)), state
            running[title][0].wait_for_log("following" if arguments[0] == "capture" else "relaying")
        writers = [threading.Thread(target=write, args=[source, done]) for source in sources]
        stack.callback(done.set)
        for writer in writers:
            writer.start()
        samples = watch(running, minutes, f"iceberg+file://{folder}/lake")
        assert all(writer.is_alive() for writer in writers), "a writer has failed"
        done.set()
        summaries = {title: process.stop().summary for title, (process, _) in running.items()}
        is_flat = report(samples, {title: summary[0] for title, summary in summaries.items()})
        assert all(summary[1] > 0 and summary[3] == 0 for summary in summaries.values()), summaries
    return 0 if is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
