"""Measures the table sinks beside Debezium's JDBC sink. Every sink is compared with the source.

The JDBC sink reads a topic that `relay` has filled, so that its tables come out right too.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness.command import command_parser
from harness.debezium import Connect, Connector, jdbc_sink
from harness.kafka import Broker, Relay
from harness.postgres import Capture, Database, Server
from harness.program import peak_mib, wait_until
from harness.sinks import Mysql84Server, MysqlServer, MysqlSink, PostgresSink, Sink

from bench import backlog
from bench.workload import Case

CASES = [Case("narrow", 200, 150_000), Case("8 KB", 8192, 20_000)]
DIGEST = "SELECT count(*), sum(views), sum(CASE WHEN md5(body) = witness THEN 1 ELSE 0 END) AS exact FROM docs"
DURABLE = ["--innodb-flush-log-at-trx-commit=1", "--innodb-buffer-pool-size=1G"]
SCHEMAS = {"key.converter.schemas.enable": True, "value.converter.schemas.enable": True}
ONE_TOPIC = {"topic.creation.default.partitions": 1, "schema.include.list": "public"}


def new_sink(stack: ExitStack, kind: type[Sink], server: object) -> Sink:
    sink: Sink = stack.enter_context(kind(server))
    sink.sql("DROP TABLE docs")
    sink.sql(f"CREATE TABLE docs (id int PRIMARY KEY, views int, witness {sink.long_text}, body {sink.long_text})")
    return sink


def check(db: Database, sink: Sink) -> None:
    if tuple(sink.sql(DIGEST)[0]) != tuple(db.sql(DIGEST)[0].values()):
        sys.exit("the sink differs from the source")


def jdbc_seconds(connect: Connect, topic: str, sink: Sink) -> float:
    """From its first row to its last, so that its start does not count."""
    group = f"{sink.server.port}-{sink.name}"
    settings = {"schema.evolution": "none", "use.reduction.buffer": "true", "consumer.override.group.id": group}
    with jdbc_sink(connect, topic, sink, SCHEMAS | settings):
        wait_until(lambda: sink.sql("SELECT 1 FROM docs LIMIT 1"), "the JDBC sink to start")
        began = time.monotonic()
        wait_until(lambda: sink.sql("SELECT 1 FROM docs WHERE id = 0"), "the JDBC sink to end", 1200)
        return time.monotonic() - began


def measure(case: Case, server: Server, connect: Connect, sinks: dict[str, tuple[type[Sink], object]]) -> None:
    with Database(server) as db, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        backlog.prepare(db)
        relay = Relay(connect.broker, folder)
        with ExitStack() as stack:
            captures: dict[str, tuple[list[object], Sink]] = {}
            for title, (kind, home) in sinks.items():
                capture, sink = Capture(db, folder / title), new_sink(stack, kind, home)
                options = ["--sink", sink.url(), "--slot", f"to_{len(captures)}"]
                capture.run(*options)
                captures[title] = (capture.arguments(*options), sink)
            with Connector(connect, db, relay.group, SCHEMAS | ONE_TOPIC) as connector:
                backlog.write_mix(db, case)
                db.sql("INSERT INTO docs VALUES (0, 0, md5(''), '')")
                connector.catch_up()
            relay.run()
            for title, (kind, home) in sinks.items():
                theirs, relayed = new_sink(stack, kind, home), new_sink(stack, kind, home)
                their_s = jdbc_seconds(connect, relay.output, theirs)
                check(db, theirs)
                cells = [title, case.name, f"{case.events / their_s:,.0f}"]
                for arguments, sink in (
                    captures[title],
                    (relay.arguments("--sink", relayed.url(), instance=title + "-relay"), relayed),
                ):
                    began = time.monotonic()
                    peak, _ = peak_mib(folder, *arguments, "--exit-at-end")
                    our_s = time.monotonic() - began
                    check(db, sink)
                    cells += [f"{case.events / our_s:,.0f}", f"{their_s / our_s:.1f}", f"{peak:.0f}"]
                print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    command_parser("bench tables", __doc__).parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(Server())
        connect = stack.enter_context(Connect(stack.enter_context(Broker())))
        sinks: dict[str, tuple[type[Sink], object]] = {
            "Postgres": (PostgresSink, stack.enter_context(Server("fsync=on", "shared_buffers=1GB"))),
            "MariaDB": (MysqlSink, stack.enter_context(MysqlServer(*DURABLE))),
            "MySQL": (MysqlSink, stack.enter_context(Mysql84Server(*DURABLE))),
        }
        print(
            "| Sink | Rows | JDBC sink, per second | `capture` | Ratio | Peak MiB | `relay --sink` | Ratio | Peak MiB |"
        )
        print("|---" * 9 + "|")
        for case in CASES:
            measure(case, server, connect, sinks)


if __name__ == "__main__":
    main()
