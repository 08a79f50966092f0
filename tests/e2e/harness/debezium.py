"""Kafka Connect with Debezium's connectors for Postgres and MySQL."""

import json
import os
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from harness.daemon import Daemon
from harness.postgres import STACK
from harness.program import wait_until
from harness.sinks import PostgresSink

WORKER_VARIABLES = {"SHOP_USER": "postgres"}
PLAIN_JSON = {
    f"{side}.converter{name}": value
    for side in ("key", "value")
    for name, value in (("", "org.apache.kafka.connect.json.JsonConverter"), (".schemas.enable", "false"))
}


class Connect(Daemon):
    def __init__(self, broker, brokers=None):
        """`brokers` is another address of that broker."""
        super().__init__()
        self.broker, self.brokers = broker, brokers or broker.address

    def start(self):
        # Offsets are saved only at a clean stop, so that a kill makes old events come again.
        settings = ["offset.flush.interval.ms=3600000"]
        providers = "org.apache.kafka.common.config.provider"
        settings += ["config.providers=env,file", f"config.providers.env.class={providers}.EnvVarConfigProvider"]
        settings += [f"config.providers.file.class={providers}.FileConfigProvider"]
        command = [STACK, "connect", self.folder, str(self.port), self.brokers, *settings]
        subprocess.run(command, check=True, env=os.environ | WORKER_VARIABLES)

    def call(self, method, path, body=None):
        data = body and json.dumps(body).encode()
        url = f"http://127.0.0.1:{self.port}/connectors/{path}"
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")


class Connector:
    """A context manager that streams a database into topics of four partitions, whose names start with `prefix`."""

    def __init__(self, connect, db, prefix, settings=None):
        self.connect, self.db, self.prefix = connect, db, prefix
        self.settings = {
            "database.hostname": "127.0.0.1",
            "database.port": db.server.port,
            **self.own_settings(),
            "topic.prefix": prefix,
            "poll.interval.ms": 20,
            "topic.creation.default.partitions": 4,
            "topic.creation.default.replication.factor": 1,
            **PLAIN_JSON,
            **(settings or {}),
        }
        self.marks = 0
        db.sql("CREATE TABLE IF NOT EXISTS marks (id int PRIMARY KEY)")

    def own_settings(self):
        return {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.user": "postgres",
            "database.dbname": self.db.name,
            "plugin.name": "pgoutput",
            "slot.name": self.prefix,
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.connect.call("DELETE", self.prefix)

    def start(self):
        self.connect.call("PUT", f"{self.prefix}/config", self.settings)
        wait_until(lambda: self.is_streaming() or self.check_task(), "Debezium to stream")

    def is_streaming(self):
        return self.db.sql(
            f"SELECT 1 FROM pg_stat_replication WHERE state <> 'startup' AND pid IN ({self.walsender()})"
        )

    def topic(self, table):
        return f"{self.prefix}.public.{table}"

    def check_task(self):
        with suppress(urllib.error.HTTPError):
            tasks = self.connect.call("GET", f"{self.prefix}/status")["tasks"]
            assert not any("trace" in task for task in tasks), tasks[0]["trace"]

    def save(self, folder):
        """Writes its configuration as Connect returns it, and gives the option for that file."""
        path = folder / "connector.json"
        path.write_text(json.dumps(self.connect.call("GET", self.prefix)))
        return ["--connector", path]

    def walsender(self):
        return f"SELECT active_pid FROM pg_replication_slots WHERE slot_name = '{self.prefix}'"

    def catch_up(self):
        """Waits until all that has been committed is in Kafka.

        A row in another table says that Debezium has come that far. The producer may still hold records for other
        partitions then, but not once a row that was written after that has arrived too.
        """
        topic = self.topic("marks")
        for _ in range(2):
            self.marks += 1
            self.db.sql(f"INSERT INTO marks VALUES ({self.marks})")
            wait_until(lambda: self.has_mark(topic), "Debezium to catch up")

    def has_mark(self, topic):
        broker = self.connect.broker
        return sum(broker.ends(topic).values()) >= self.marks and len({m.key for m in broker.read(topic)}) == self.marks


class MysqlConnector(Connector):
    def own_settings(self):
        return {
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.user": "root",
            "database.server.id": 1000 + next(self.connect.broker.numbers),
            "database.include.list": self.db.name,
            "include.schema.changes": "false",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": str(self.connect.folder / f"{self.prefix}.history"),
            "schema.history.internal.store.only.captured.databases.ddl": "true",
        }

    def readers(self):
        return {row["Id"] for row in self.db.sql("SHOW PROCESSLIST") if "Dump" in row["Command"]}

    def start(self):
        self.other_readers = self.readers()
        super().start()

    def is_streaming(self):
        return self.readers() - self.other_readers

    def topic(self, table):
        return f"{self.prefix}.{self.db.name}.{table}"


@contextmanager
def jdbc_sink(connect, topic, sink, settings=None):
    """Debezium's sink, upserting a topic into a table that it creates. It gives a function that waits for rows."""
    is_postgres = isinstance(sink, PostgresSink)
    writer = {
        "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
        "topics": topic,
        "connection.url": f"jdbc:{'postgresql' if is_postgres else 'mariadb'}://127.0.0.1:{sink.server.port}/{sink.name}",
        "connection.username": "postgres" if is_postgres else "root",
        "connection.password": "",
        "insert.mode": "upsert",
        "primary.key.mode": "record_key",
        "delete.enabled": "true",
        "schema.evolution": "basic",
        "collection.name.format": "${source.table}",
        "consumer.override.isolation.level": "read_committed",
    }
    name = f"{topic}-sink"
    connect.call("PUT", f"{name}/config", writer | (settings or {}))

    def wait_for(query, wanted):
        def has_arrived():
            tasks = connect.call("GET", f"{name}/status")["tasks"]
            assert not any("trace" in task for task in tasks), tasks[0]["trace"]
            return sink.rows_if_any(query) == wanted

        wait_until(has_arrived, "the sink to catch up")

    try:
        yield wait_for
    finally:
        connect.call("DELETE", name)
