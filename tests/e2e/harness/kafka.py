"""A real Kafka broker, and `relay` instances on it."""

import itertools
import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic, OffsetSpec

from harness.daemon import Daemon
from harness.events import compact
from harness.ports import free_port
from harness.postgres import STACK
from harness.program import PATIENCE_S, Process, detoast, wait_until

# Dead members and transactions go within seconds, and so do old records where a topic has a retention of its own.
QUICK = [
    "group.min.session.timeout.ms=1000",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms=500",
    "log.initial.task.delay.ms=500",
    "log.retention.check.interval.ms=500",
    "log.retention.ms=-1",
    "log.cleaner.backoff.ms=500",
    "num.partitions=4",
    # An idle broker then does next to nothing.
    "metadata.max.idle.interval.ms=0",
    "metric.reporters=",
]
IMPATIENT = ["-X", "session.timeout.ms=3000", "-X", "transaction.timeout.ms=4000"]


@dataclass
class Message:
    """A record. Two are equal if all but their offsets are."""

    key: bytes | None = None
    value: bytes | None = None
    headers: list[tuple[str, bytes | None]] = field(default_factory=list)
    partition: int = 0
    timestamp: int = 1_700_000_000_000
    offset: int = field(default=-1, compare=False)

    @property
    def line(self):
        """As a record line, without schemas."""

        def plain(data):
            value = json.loads(data or "null")
            return value["payload"] if value and set(value) == {"schema", "payload"} else value

        headers = {name: value and value.decode() for name, value in self.headers}
        return {"topic": "", "key": plain(self.key), "headers": headers, "value": plain(self.value)}


def message(line, partition=0):
    """The record of a record line."""
    headers = [(name, value.encode()) for name, value in line["headers"].items()]
    return Message(compact(line["key"]).encode(), compact(line["value"]).encode(), headers, partition)


class Broker(Daemon):
    replication = 1

    def __init__(self, *settings):
        super().__init__()
        self.controller_port = free_port()
        self.settings = [*QUICK, *settings]
        self.address = f"127.0.0.1:{self.port}"
        self.client = {"bootstrap.servers": self.address, "log_level": 0}
        self.numbers = itertools.count()
        self.has_crashed = False
        self.java_options = ""
        # By name: the port of each listener, and the one that its clients are sent to.
        self.listeners = {"PLAINTEXT": (self.port, self.port)}

    def add_listener(self, port, proxy_port):
        """Before the start. Clients that come through the proxy are sent to the proxy."""
        self.listeners[f"PROXIED{len(self.listeners)}"] = (port, proxy_port)
        bound, advertised = (
            ",".join(f"{name}://127.0.0.1:{ports[which]}" for name, ports in self.listeners.items()) for which in (0, 1)
        )
        self.settings += [
            f"listeners={bound},CONTROLLER://127.0.0.1:{self.controller_port}",
            f"advertised.listeners={advertised}",
            "listener.security.protocol.map=" + ",".join(f"{n}:PLAINTEXT" for n in [*self.listeners, "CONTROLLER"]),
        ]

    def start(self):
        if self.has_crashed:
            self.fence()
        self.launch(*self.settings)
        self.connect_admin()

    def connect_admin(self):
        quick = {"retry.backoff.ms": 10, "topic.metadata.refresh.fast.interval.ms": 20}
        self.admin = AdminClient({**self.client, **quick, "allow.auto.create.topics": False})

    def launch(self, *settings):
        command = [STACK, "kafka", self.folder, str(self.port), str(self.controller_port), *settings]
        subprocess.run(command, check=True, env=os.environ | {"JDK_JAVA_OPTIONS": self.java_options})

    def kill(self):
        super().kill()
        self.has_crashed = True

    def fence(self):
        """Has the controller alone notice the crash, as it would in a cluster.

        Otherwise the broker starts as the leader that it was and is fenced at work, and Kafka 4.4 can then lose a
        transaction's markers: see docs/faults.md.
        """
        listener = f"listeners=CONTROLLER://127.0.0.1:{self.controller_port}"
        self.launch("process.roles=controller", listener, "broker.session.timeout.ms=200")
        fenced = re.compile(r"Fencing broker 1.*Replayed BrokerRegistrationChangeRecord", re.DOTALL)
        wait_until(lambda: fenced.search((self.folder / "log").read_text()), "the broker to be fenced")
        self.stop()
        self.has_crashed = False

    def topics(self):
        return {name: len(topic.partitions) for name, topic in self.admin.list_topics(timeout=30).topics.items()}

    def partitions(self, topic):
        """Their numbers; none if it does not exist."""
        return sorted(self.admin.list_topics(topic, timeout=30).topics[topic].partitions)

    def create(self, topic, partitions=1, settings=None):
        wanted = NewTopic(topic, partitions, self.replication, config=settings or {})
        self.admin.create_topics([wanted])[topic].result()
        wait_until(lambda: self.ends(topic), f"the topic {topic}")

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: topic not in self.topics(), f"the topic {topic} to go")

    def alter(self, topic, settings):
        entries = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in settings.items()
        ]
        (answer,) = self.admin.incremental_alter_configs(
            [ConfigResource("topic", topic, incremental_configs=entries)]
        ).values()
        answer.result()
        wanted = {name: str(value) for name, value in settings.items()}
        wait_until(
            lambda: all(self.settings_of(topic)[name] in (value, value + ".0") for name, value in wanted.items()),
            "the settings",
        )

    def settings_of(self, topic):
        (answer,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in answer.result().items()}

    def producer(self, settings=None):
        quick = {"enable.idempotence": True, "retry.backoff.ms": 10, "topic.metadata.refresh.fast.interval.ms": 20}
        return Producer({**self.client, **quick, "message.max.bytes": 100_000_000, **(settings or {})})

    def send(self, topic, messages, producer=None):
        producer, errors = self.producer() if producer is None else producer, []
        for m in messages:
            where = {"partition": m.partition, "timestamp": m.timestamp, "headers": m.headers}
            producer.produce(topic, m.value, m.key, on_delivery=lambda error, _: errors.append(error), **where)
            while len(producer) > 200:
                producer.poll(0.01)
        assert producer.flush(60) == 0 and not any(errors), errors

    def consumer(self, group="reader", settings=None):
        quiet = {"group.id": group, "enable.auto.commit": False, "fetch.wait.max.ms": 20, "retry.backoff.ms": 10}
        return Consumer({**self.client, **quiet, "fetch.queue.backoff.ms": 5, **(settings or {})})

    def stream(self, topic):
        """Yields all committed records, once no transaction on the topic is open."""
        consumer = self.consumer(settings={"enable.partition.eof": True})
        ends = self.ends(topic)
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in ends])
        try:
            while ends:
                m = consumer.poll(60)
                assert m is not None, f"timed out reading {topic}"
                if not m.error():
                    yield Message(m.key(), m.value(), m.headers() or [], m.partition(), m.timestamp()[1], m.offset())
                    continue
                assert m.error().code() == KafkaError._PARTITION_EOF, m.error()
                if m.offset() >= ends.get(m.partition(), 0):
                    ends.pop(m.partition(), None)
        finally:
            consumer.close()

    def read(self, topic):
        """All committed records, partition after partition."""
        return sorted(self.stream(topic), key=lambda m: m.partition)

    def offsets(self, topic, which):
        """By partition. Open transactions count."""
        wanted = {TopicPartition(topic, number): which for number in self.partitions(topic)}

        def ask():
            # A new partition has no leader for a moment.
            with suppress(KafkaException):
                answers = self.admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_UNCOMMITTED)
                return {place.partition: answer.result().offset for place, answer in answers.items()}

        return wait_until(ask, f"a leader for {topic}") if wanted else {}

    def ends(self, topic):
        return self.offsets(topic, OffsetSpec.latest())

    def watermarks(self, topic):
        starts = self.offsets(topic, OffsetSpec.earliest())
        return {number: (starts[number], end) for number, end in self.ends(topic).items()}


class Relay:
    """A group that relays one topic. Each instance has a name, and a state folder of that name."""

    def __init__(self, broker, folder, topic=None):
        self.broker = broker
        self.folder = Path(folder)
        self.group = f"group{next(broker.numbers)}"
        self.topic = topic or f"{self.group}.public.docs"
        self.output = self.topic + ".enriched"
        self.changelog = f"detoast-internal.{self.group}.changelog.{self.topic}"
        self.inputs = [self.topic]
        self.brokers = broker.address
        self.watcher = broker.consumer(self.group, {"isolation.level": "read_uncommitted"})

    def arguments(self, *more, instance="a"):
        topics = [word for topic in self.inputs for word in ("--topic", topic)]
        group = ["--group", self.group, "--state", self.folder / instance]
        return ["relay", "--brokers", self.brokers, *topics, *group, *more]

    def run(self, *more, instance="a", code=0):
        """Runs until the group has caught up."""
        return detoast(*self.arguments("--exit-at-end", *IMPATIENT, *more, instance=instance), code=code)

    def start(self, *more, instance="a"):
        return Process(self.folder, *self.arguments(*IMPATIENT, *more, instance=instance))

    def send(self, *messages):
        self.broker.send(self.topic, messages)

    def read(self):
        return self.broker.read(self.output)

    def lines(self):
        return [m.line for m in self.read()]

    def committed(self):
        partitions = [TopicPartition(self.topic, number) for number in self.broker.partitions(self.topic)]

        def ask():
            # The group has no coordinator for a moment after a restart.
            with suppress(KafkaException):
                return {p.partition: p for p in self.watcher.committed(partitions, 60)}

        return wait_until(ask, "the group's offsets") if partitions else {}

    def bookmark(self):
        """The last one committed. The Python client reads past the end of an offset's metadata."""
        commits = [m.value for m in self.broker.read("__consumer_offsets") if self.topic.encode() in m.key]
        return re.search(rb"detoast( \d+){7}", commits[-1])[0].decode()

    def handled(self):
        """How many input offsets the group has committed."""
        return sum(max(p.offset, 0) for p in self.committed().values())

    def catch_up(self, running, seconds=PATIENCE_S):
        total = sum(self.broker.ends(self.topic).values())
        running.wait_until(lambda: self.handled() >= total, "the group to catch up", seconds)


def share(*instances):
    """Waits until the instances have split four partitions between them."""
    for running in instances:

        def has_half(running=running):
            return running.log.read_text().rpartition("relaying ")[2].startswith("2 partitions")

        running.wait_until(has_half, "half of the partitions")


def freeze(running, frozen=True):
    os.kill(running.child.pid, signal.SIGSTOP if frozen else signal.SIGCONT)
