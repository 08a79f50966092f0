"""Measures `capture` on MySQL 8.4 beside Debezium's MySQL connector, both into Kafka, and what NOBLOB saves.

Each reads the same backlog: 20% inserts, 70% updates of a small column and 10% new values, one in each transaction.
"""

import hashlib
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from harness.binlogs import BinlogDatabase, BinlogServer
from harness.command import command_parser
from harness.debezium import Connect, MysqlConnector
from harness.kafka import Broker
from harness.postgres import Capture
from harness.program import Process

from bench.compare import count_wrong, watch
from bench.contenders import TUNED, Running, offsets_of
from bench.report import Result
from bench.workload import Case, word_text

CASES = [Case("narrow", 200, 600_000), Case("8 KB", 8192, 100_000)]
SETTINGS = ["--sync-binlog=0", "--innodb-buffer-pool-size=1G", "--innodb-redo-log-capacity=1G"]


def write_backlog(db: BinlogDatabase, case: Case) -> int:
    """Returns the bytes that it adds to the binlog."""
    rng = random.Random(1)
    text, rows, statements = word_text(rng), 0, []
    before = db.server.log_bytes()
    for n in range(case.events):
        draw, start = rng.random(), rng.randrange(len(text) - case.value_bytes)
        body = text[start : start + case.value_bytes]
        new = (
            f", body = '{body}', witness = '{hashlib.md5(body.encode()).hexdigest()}'" if draw < 0.3 or not rows else ""
        )
        if draw < 0.2 or not rows:
            rows += 1
            statements.append(f"INSERT INTO docs SET id = {rows}, views = {n}{new}")
        else:
            statements.append(f"UPDATE docs SET views = {n}{new} WHERE id = {rng.randint(1, rows)}")
        if len(statements) == 500 or n == case.events - 1:
            db.sql(";".join(statements))
            statements.clear()
    return int(db.server.log_bytes() - before)


def measure_capture(capture: Capture, options: list[str], case: Case) -> Result:
    with Process(capture.folder, *capture.arguments(*options, "--exit-at-end")) as running:
        # It is left unreaped, so that its CPU time can still be read.
        has_ended = partial(os.waitid, os.P_PID, running.child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return watch(
            Running(running.child.pid, None, lambda: case.events if has_ended() else 0), case.events, time.monotonic()
        )


@contextmanager
def stopped_connector(broker: Broker, db: BinlogDatabase) -> Iterator[MysqlConnector]:
    """It has stored its position."""
    os.environ["STACK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=4 -Xms512m -Xmx3g"
    with Connect(broker) as connect:
        connector = MysqlConnector(connect, db, f"debezium{next(broker.numbers)}", TUNED)
        connector.start()
        connector.catch_up()
        connect.stop()
        yield connector


def measure_debezium(connector: MysqlConnector, case: Case) -> Result:
    connect = connector.connect
    with offsets_of(connect.broker, connector.topic("docs")) as count:
        connect.start()
        connector.start()
        running = Running(int((connect.folder / "pid").read_text()), None, count, warms_up=True)
        return watch(running, case.events, time.monotonic())


def measure(broker: Broker, case: Case, image: str, folder: Path) -> None:
    def show(title: str, result: Result, topic: str) -> None:
        if count_wrong(broker, topic, case.events, None):
            sys.exit(f"{title} has sent a wrong value")
        broker.delete(topic)
        print(
            f"| {case.name} | {title} | {image} | {result.per_cpu_second:,.0f} | {result.per_second:,.0f} |"
            f" {result.peak_mib:.0f} | {log_bytes / 2**20:,.0f} |",
            flush=True,
        )

    with (
        BinlogServer(*SETTINGS, f"--binlog-row-image={image}") as server,
        BinlogDatabase(server) as db,
        ExitStack() as stack,
    ):
        db.sql("ALTER TABLE docs ADD witness char(32)")
        capture, options = (
            Capture(db, folder, ["docs"]),
            ["--sink", f"kafka://{broker.address}", "--pipeline", folder.name],
        )
        with offsets_of(broker, f"detoast.{db.name}.docs"):
            capture.run(*options)
        connector = stack.enter_context(stopped_connector(broker, db)) if image == "FULL" else None
        log_bytes = write_backlog(db, case)
        os.sync()
        show("`capture`", measure_capture(capture, options, case), f"detoast.{db.name}.docs")
        if connector:
            show("Debezium", measure_debezium(connector, case), connector.topic("docs"))


def main() -> None:
    parser = command_parser("bench mysql", __doc__)
    parser.add_argument("--case", choices=[case.name for case in CASES])
    only = parser.parse_args().case
    print("| Rows | Reader | Image | Per CPU-second | Per second | Peak MiB | Binlog MiB |\n" + "|---" * 7 + "|")
    with Broker() as broker:
        for case in CASES:
            for image in ("FULL", "NOBLOB") if only in (None, case.name) else ():
                with tempfile.TemporaryDirectory() as folder:
                    measure(broker, case, image, Path(folder))


if __name__ == "__main__":
    main()
