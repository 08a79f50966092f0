"""The programs that the comparison runs. Each is a context manager that starts one, and says where it writes."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from confluent_kafka import TopicPartition
from harness.debezium import Connect, Connector
from harness.kafka import Broker, Relay
from harness.postgres import Database
from harness.program import Process, wait_until

TUNED = {
    "snapshot.mode": "no_data",
    "publication.name": "detoast",
    "max.batch.size": 4096,
    "max.queue.size": 16384,
    "max.queue.size.in.bytes": 64 << 20,
    "poll.interval.ms": 5,
    "producer.override.compression.type": "lz4",
    "producer.override.batch.size": 512 << 10,
    "producer.override.linger.ms": 20,
}
RESELECT = {
    "post.processors": "reselect",
    "post.processors.reselect.type": "io.debezium.processors.reselect.ReselectColumnsPostProcessor",
    "post.processors.reselect.reselect.null.values": "false",
}
CACHED = RESELECT | {
    "post.processors.reselect.reselect.cache.enabled": "true",
    "post.processors.reselect.reselect.cache.max.size": 1_000_000,
    "post.processors.reselect.reselect.cache.ttl.ms": 3_600_000,
}


@dataclass
class Stand:
    """Where a contender runs. One that reads Postgres has a slot of its `name`; the others read `topic`."""

    broker: Broker
    db: Database
    folder: Path
    name: str
    topic: str
    # It is tuned for latency, not for a backlog.
    is_live: bool = False
    # Set where proxies make the servers distant.
    source_port: int | None = None
    broker_address: str | None = None

    @property
    def port(self) -> int:
        return self.source_port or int(self.db.server.port)

    @property
    def dsn(self) -> str:
        return str(self.db.dsn_at(self.port))

    @property
    def brokers(self) -> str:
        return self.broker_address or str(self.broker.address)

    @property
    def java_options(self) -> str:
        """At a live rate the optimising compiler would take both cores for the whole run, and delay every event."""
        return f"-XX:TieredStopAtLevel={1 if self.is_live else 4} -Xms512m -Xmx3g"

    @property
    def output(self) -> str:
        return f"{self.name}.public.docs"


@dataclass
class Running:
    pid: int
    output: str | None
    # How many events it has handled.
    count: Callable[[], int]
    # A JVM, of whose run only the second half counts.
    warms_up: bool = False
    changelog: str | None = None
    # What it took to connect and to open its topics, which its rate per second leaves out.
    start_s: float = 0


@contextmanager
def process(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def started(stand: Stand, arguments: list[object], phrase: str) -> Iterator[tuple[int, float]]:
    """Runs detoast. Gives its process and the time that it took to log the phrase, once it has."""
    began = time.monotonic()
    with Process(stand.folder.parent, *arguments) as running:
        # Its own wait would reap it.
        wait_until(lambda: phrase in running.log.read_text(), f"detoast to log '{phrase}'")
        yield running.child.pid, time.monotonic() - began


@contextmanager
def offsets_of(broker: Broker, topic: str) -> Iterator[Callable[[], int]]:
    broker.create(topic, 4, {"max.message.bytes": str(64 << 20)})
    consumer = broker.consumer(settings={"isolation.level": "read_uncommitted"})
    yield lambda: sum(consumer.get_watermark_offsets(TopicPartition(topic, n), 30)[1] for n in range(4))
    consumer.close()


@contextmanager
def debezium(stand: Stand, more: Mapping[str, object]) -> Iterator[Running]:
    os.environ["STACK_JAVA_OPTIONS"] = stand.java_options
    settings = (
        TUNED | dict(more) | ({"producer.override.linger.ms": 5, "poll.interval.ms": 10} if stand.is_live else {})
    )
    with Connect(stand.broker, stand.brokers) as connect, offsets_of(stand.broker, stand.output) as count:
        with Connector(connect, stand.db, stand.name, settings | {"database.port": stand.port}):
            yield Running(int((connect.folder / "pid").read_text()), stand.output, count, warms_up=True)


def capture_arguments(stand: Stand) -> list[object]:
    names = ["--slot", stand.name, "--topic-prefix", stand.name, "--state", stand.folder]
    return ["capture", "--source", stand.dsn, "--table", "docs", "--sink", f"kafka://{stand.brokers}", *names]


@contextmanager
def capture(stand: Stand, events: int) -> Iterator[Running]:
    arguments = [*capture_arguments(stand), *([] if stand.is_live else ["--exit-at-end"])]
    with started(stand, arguments, "following") as (pid, start_s):
        # It is left unreaped, so that its CPU time can still be read.
        has_ended = partial(os.waitid, os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        yield Running(pid, stand.output, lambda: events if has_ended() else 0, start_s=start_s)


@contextmanager
def recvlogical(stand: Stand, events: int) -> Iterator[Running]:
    sent = f"SELECT sent_lsn >= '{stand.db.value('SELECT pg_current_wal_flush_lsn()')}' FROM pg_stat_replication"
    options = ["--option", "proto_version=1", "--option", "publication_names=detoast", "--fsync-interval", "0"]
    with process(
        "pg_recvlogical", "--dbname", stand.db.dsn, "--slot", stand.name, "--start", "--file", "-", *options
    ) as child:
        yield Running(child.pid, None, lambda: events if stand.db.value(sent) else 0)


@contextmanager
def in_group(stand: Stand) -> Iterator[Relay]:
    relay = Relay(stand.broker, stand.folder, stand.topic)
    relay.brokers = stand.brokers
    stand.broker.create(relay.output, 4, {"max.message.bytes": str(64 << 20)})
    yield relay
    relay.watcher.close()


@contextmanager
def relay(stand: Stand) -> Iterator[Running]:
    with in_group(stand) as group, started(stand, group.arguments(), "relaying") as (pid, start_s):
        yield Running(pid, group.output, group.handled, changelog=group.changelog, start_s=start_s)


@contextmanager
def streams(stand: Stand) -> Iterator[Running]:
    java = ["java", "-XX:+UseSerialGC", *stand.java_options.split(), "-cp", os.environ["STREAMS_CLASSPATH"], "Filler"]
    with in_group(stand) as group:
        names = [stand.brokers, group.group, stand.topic, group.output, stand.folder]
        with process(*java, *names, 100 if stand.is_live else 500) as child:
            changelog = f"{group.group}-values-changelog"
            wait_until(lambda: changelog in stand.broker.topics(), "Kafka Streams to start")
            yield Running(child.pid, group.output, group.handled, warms_up=True, changelog=changelog)


@contextmanager
def kcat(stand: Stand) -> Iterator[Running]:
    """Only produces the events that a file has, filled already."""
    options = ["-z", "lz4", "-K", "\t", "-X", "linger.ms=50", "-X", "queue.buffering.max.kbytes=65536"]
    with offsets_of(stand.broker, stand.output) as count:
        with process(
            "kcat", "-P", "-b", stand.broker.address, "-t", stand.output, *options, "-l", stand.folder.parent / "filled"
        ) as child:
            yield Running(child.pid, stand.output, count)
