"""A pipeline is named SOURCE:SINK+FEATURE. It has servers of its own, and each round new databases and topics."""

from collections import Counter
from contextlib import ExitStack, contextmanager

from harness.debezium import Connect, Connector
from harness.kafka import IMPATIENT, Relay
from harness.program import MARKER

from torture import checker, event_sinks, table_sinks
from torture.rig import Rig
from torture.service import Service
from torture.sources import SOURCES

SINKS = {
    "file": event_sinks.FileSink,
    "kafka": event_sinks.KafkaSink,
    "cluster": event_sinks.KafkaSink,
    "redis": event_sinks.RedisSink,
    "rabbitmq": event_sinks.RabbitSink,
    "activemq": event_sinks.ActiveMqSink,
    "postgres": table_sinks.PostgresSink,
    "mysql": table_sinks.MysqlSink,
    "mariadb": table_sinks.MariadbSink,
    "sqlite": table_sinks.SqliteSink,
    "iceberg": table_sinks.IcebergSink,
    "catalog": table_sinks.CatalogSink,
}
FEATURES = ["avro", "protobuf", "masks", "offload", "s3", "lookups", "history"]
PIPELINES = [
    "debezium:cluster+lookups",
    "postgres:cluster+avro",
    "debezium:postgres",
    "debezium:kafka",
    "mysql:catalog+history",
    "postgres:rabbitmq+s3",
    "mariadb:activemq+masks",
    "mysql:kafka",
    "postgres:catalog",
    "postgres:redis+protobuf+lookups",
    "mysql:postgres",
    "postgres:mysql",
    "mariadb:mariadb",
    "postgres:postgres",
    "mariadb:sqlite",
    "postgres:iceberg",
    "postgres:file+offload+masks",
    "mariadb:file+lookups",
    "mysql:redis+masks",
    "mariadb:postgres",
    "postgres:mariadb",
    "postgres:sqlite",
    "mysql:sqlite",
    "mysql:iceberg",
    "mariadb:iceberg+history",
]
LEAST_MEMORY_MIB, ICEBERG_MEMORY_MIB, MEMORY_FOR_A_WORKER_MIB = 64, 192, 32


def pipeline_named(name, threads=1, round_trip_ms=0):
    source, _, rest = name.partition(":")
    sink, *features = rest.split("+")
    if source not in [*SOURCES, "debezium"] or sink not in SINKS or set(features) - set(FEATURES):
        raise ValueError(
            f"{name} is not SOURCE:SINK+FEATURE. The sources are debezium, {', '.join(SOURCES)};"
            f" the sinks {', '.join(SINKS)}; the features {', '.join(FEATURES)}"
        )
    kind = ThroughRelay if source == "debezium" else Pipeline
    return kind(
        name,
        SOURCES.get(source, SOURCES["postgres"]),
        SINKS[sink],
        Rig(features, round_trip_ms, sink == "cluster"),
        threads,
    )


class Pipeline:
    """One of `capture`. It is a context manager for the servers, and round() is one for a history."""

    is_relay = False

    def __init__(self, name, source_type, sink_type, rig, threads):
        self.name, self.rig, self.threads = name, rig, threads
        self.source_type, self.sink_type = source_type, sink_type

    def __enter__(self):
        with ExitStack() as unless_started:
            unless_started.push(self.rig)
            self.start_servers()
            unless_started.pop_all()
        return self

    def __exit__(self, *_):
        self.rig.close()

    def start_servers(self):
        self.source, self.sink = self.source_type(self.rig), self.sink_type(self.rig)
        self.is_lake = isinstance(self.sink, table_sinks.IcebergSink)

    def left_out(self):
        """Of the history. Only flags can tell a sink of a rewrite."""
        return ["rewrite"] * self.sink.is_table

    @contextmanager
    def round(self, folder, seed):
        self.folder, self.seed, self.services = folder, seed, []
        with self.source.round() as db, self.sink.round(self.source, folder):
            shown = f"left(body, {event_sinks.SHOWN_CHARACTERS})" if "masks" in self.rig.features else "body"
            self.history = self.source.history_type(db, seed, shown, self.left_out())
            with self.running():
                try:
                    yield
                finally:
                    for service in self.services:
                        service.__exit__()

    @contextmanager
    def running(self):
        tables = [word for table in self.sink.tables for word in ("--table", table)]
        self.arguments = ["capture", *self.source.options, *tables, *self.sink.options]
        self.arguments += ["--snapshot", "never"] if "lookups" in self.rig.features else []
        self.add_service("a")
        yield

    def add_service(self, name):
        memory_mib = ICEBERG_MEMORY_MIB if self.is_lake else LEAST_MEMORY_MIB
        memory_mib += self.is_relay * (self.threads - 1) * MEMORY_FOR_A_WORKER_MIB
        limits = ["--threads", self.threads, "--memory", f"{memory_mib}MiB", "--server-timeout", "3s"]
        variables = {**self.sink.variables, "FAULTS_SEED": str(self.seed), "FAULTS_SINK": str(self.sink.local_path)}
        arguments = [*self.arguments, *self.sink.options_of(name), *limits]
        self.services.append(Service(self.folder, self.folder / name, arguments, variables))
        return self.services[-1]

    def catch_up(self, wait):
        """Runs until the sink has all that the source has."""
        wait(self.services[0].has_run_to_the_end, "the pipeline to catch up", supervises=False)

    def must_touch_every_row(self):
        """Before the sink is compared with the table, since it cannot know what a schema change did to the rows."""
        return not self.sink.is_table

    def problems(self, earlier, truth, after_gap=False):
        """Returns them, and the arrivals that followed the `earlier` ones."""
        everything = self.sink.arrivals()
        arrivals = checker.since(everything, earlier) if self.sink.has_each_change else everything
        found = checker.wrong_values(arrivals, truth, self.sink.has_flags)
        if self.sink.truncate_deletes and self.source.withholds_from_inserts and self.has_logged("no value is known"):
            checker.excuse_skipped_rows(truth, arrivals, earlier)
        if self.sink.has_each_change:
            found += checker.delivery_faults(arrivals, truth, self.is_exactly_once(truth))
        return found + self.sink.differences(everything, self.history, truth, after_gap), arrivals

    def has_logged(self, phrase):
        return any(phrase in log.read_text() for log in self.folder.glob("stderr-*"))

    def is_exactly_once(self, truth):
        return self.sink.is_exactly_once


class ThroughRelay(Pipeline):
    """Debezium, and `relay` behind it: two instances to topics, or one to a table sink."""

    is_relay = True

    def start_servers(self):
        super().start_servers()
        self.connect = self.rig.enter_context(Connect(self.rig.kafka))

    def left_out(self):
        """A topic tells no rewrite, and no rename from a drop. A truncate has no place among its partitions."""
        return ["rewrite"] + ["truncate", "rename", "drop", "widen"] * self.sink.is_table

    @contextmanager
    def running(self):
        kafka, db = self.rig.kafka, self.source.db
        self.relay = relay = Relay(kafka, self.folder)
        topics = [f"{relay.group}.public.{table}" for table in (self.sink.tables if self.sink.is_table else ["docs"])]
        for topic in topics:
            kafka.create(topic, 4)
        settings = {
            "skipped.operations": "none",
            "table.include.list": "public.marks," + ",".join(topic.partition(".")[2] for topic in topics),
            "topic.creation.default.replication.factor": kafka.replication,
            "retriable.restart.connector.wait.ms": 500,
            "status.update.interval.ms": 300,
            "value.converter.replace.null.with.default": "false",
        }
        if "lookups" in self.rig.features and not self.sink.is_table:
            settings["snapshot.mode"] = "no_data"
        self.arguments = ["relay", "--brokers", self.rig.brokers, "--group", relay.group]
        self.arguments += [word for topic in topics for word in ("--topic", topic)]
        self.arguments += self.sink.options if self.sink.is_table else IMPATIENT
        # A table sink needs the source for the types of new columns.
        self.arguments += self.source.options[:2] if self.sink.is_table or "lookups" in self.rig.features else []
        self.sink.topic, self.sink.keeps_markers = relay.output, "--source" not in self.arguments
        with Connector(self.connect, db, relay.group, settings) as self.connector:
            # A clean stop saves its offsets, so that a crash takes it back to here.
            self.connector.catch_up()
            self.connect.call("DELETE", relay.group)
            self.connector.start()
            for name in "a" if self.sink.is_table else "ab":
                self.add_service(name)
            yield
        relay.watcher.close()

    def catch_up(self, wait):
        self.connector.catch_up()
        for service in self.services[1:]:
            service.stop()
        super().catch_up(wait)

    def must_touch_every_row(self):
        return True

    def is_exactly_once(self, truth):
        """Debezium may send a change again; relay must not."""
        given = filter(None, (checker.arrival_of(m.line) for m in self.rig.kafka.read(self.relay.topic)))
        return not any(checker.delivery_faults(list(given), truth, True))

    def problems(self, earlier, truth, after_gap=False):
        found, arrivals = super().problems(earlier, truth)
        return found + ([] if self.sink.is_table else self.record_faults()), arrivals

    def record_faults(self):
        def place(m):
            source = m.line["value"] and m.line["value"]["source"]
            return m.partition, m.key, source and source["lsn"]

        given, taken = self.rig.kafka.read(self.relay.topic), [place(m) for m in self.relay.read()]
        found = ["twice: relay has repeated or reordered its input"] * (
            not checker.is_subsequence(taken, map(place, given))
        )
        marked = {place(m) for m in given if MARKER.encode() in (m.value or b"")}
        if dropped := set(Counter(map(place, given)) - Counter(taken)) - marked:
            found.append(f"lost: relay has dropped {len(dropped)} records that had no marker")
        return found
