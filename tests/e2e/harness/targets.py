"""The sinks of `capture`, with one vocabulary for the table `docs`. The tests in contract/ run on each of TARGETS."""

import os
import re
import sqlite3
from abc import ABC, abstractmethod
from collections import defaultdict
from contextlib import AbstractContextManager, closing

import pymysql

from harness.brokers import ActiveMqServer, RabbitServer, RedisServer
from harness.events import after, flags, fold, witness
from harness.iceberg import FolderLake
from harness.kafka import Broker
from harness.postgres import Database, Server
from harness.program import parse_lines
from harness.sinks import Mysql84Server, MysqlServer

# Logs each change that the sink applies, in the sink's transaction.
JOURNAL = """
    DROP TRIGGER witness ON docs;
    CREATE TABLE journal (n serial, op text, id int, views int, is_exact boolean);
    CREATE FUNCTION log_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO journal (op, id, views, is_exact) VALUES
        (TG_OP, coalesce(NEW.id, OLD.id), NEW.views, NEW.id IS NULL OR NEW.witness = coalesce(md5(NEW.body), 'null'));
      RETURN NULL; END $$;
    CREATE TRIGGER journal AFTER INSERT OR UPDATE OR DELETE ON docs FOR EACH ROW EXECUTE FUNCTION log_change();
"""


class Target(AbstractContextManager, ABC):
    """An empty sink. Its constructor takes the value of the fixture that `lives_on` names."""

    lives_on: str
    # The options of `capture` and `check` that choose it.
    options: list

    # The traits, by which @pytest.mark.sinks(TRAIT=VALUE) chooses the sinks of a test.
    is_table: bool
    # It commits the position with the changes, so each arrives once and a standby can take over.
    stores_position = False
    # It gives a message the same id each time, by which a reader drops those that come again.
    names_messages = False
    is_broker = False
    takes_schemas = False
    dead_letters_go_to_a_file = True
    has_server = False
    # For a table sink: "postgres", "mysql", "sqlite" or "iceberg".
    dialect = ""

    # With has_server: it is on `self.server`, and this makes another, for a test to crash.
    server_type: type
    # With stores_position: the option that `teardown` asks for, and its value.
    teardown_options: tuple = ()

    def __exit__(self, *_):
        pass

    @abstractmethod
    def progress(self):
        """Rises with every change that is sent."""

    @abstractmethod
    def docs(self):
        """The rows that a reader ends up with."""

    @abstractmethod
    def versions(self):
        """The `views` of each row version that has arrived."""

    @abstractmethod
    def wrong(self):
        """The row versions whose value is neither exact nor flagged. Call it while nothing writes."""

    @abstractmethod
    def flagged(self):
        """The flags of each event that has some."""

    def positions(self, db, slot):
        """What it holds of the position of a pipeline, in the words of `teardown`."""
        return []


class Publisher(Target):
    """A sink that takes whole events."""

    is_table = False

    @abstractmethod
    def lines(self):
        """What has arrived, as record lines. Those of one key are in order."""

    def docs(self):
        return fold(self.lines())

    def disordered(self):
        """The keys whose changes have not arrived in the order of their versions."""
        versions = defaultdict(list)
        for line in self.lines():
            if line["value"] and line["value"]["op"] in "cu":
                versions[line["key"]["id"]].append(after(line)["views"])
        return [key for key, its in versions.items() if its != sorted(its)]

    def versions(self):
        return [after(line)["views"] for line in self.lines() if line["value"] and after(line)]

    def wrong(self):
        rows = [after(line) for line in self.lines() if line["value"] and after(line) and not flags(line)]
        return [row["views"] for row in rows if witness(row["body"]) != row["witness"]]

    def flagged(self):
        return [flags(line) for line in self.lines() if flags(line)]


class Table(Target):
    """A sink that applies changes to its own table `docs`."""

    is_table = stores_position = True
    url: str

    @abstractmethod
    def sql(self, *statements):
        """Runs standard SQL, and returns the last statement's rows as dictionaries."""

    @abstractmethod
    def tables(self):
        """Their names, without a schema."""

    def use(self, url):
        self.url = url
        self.options = ["--sink", url]
        self.teardown_options = ("--sink", url)

    def journal(self):
        """The operation and the key of each write to `docs`, from a table `journal` that a test may empty."""
        return [(row["op"], row["id"]) for row in self.sql("SELECT op, id FROM journal ORDER BY n")]

    def progress(self):
        return self.sql("SELECT count(*) AS n FROM journal")[0]["n"]

    def docs(self):
        return self.sql("SELECT * FROM docs ORDER BY id")

    def versions(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE op <> 'DELETE'")]

    def wrong(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE is_exact IS NOT TRUE")]

    def flagged(self):
        return []

    def positions(self, db, slot):
        has_rows = "detoast_progress" in self.tables() and self.sql("SELECT 1 FROM detoast_progress")
        return ["this pipeline's rows of detoast_progress in the sink"] if has_rows else []


class FileTarget(Publisher):
    lives_on = "tmp_path"
    takes_schemas = True

    def __init__(self, folder):
        self.path = folder / "target"
        self.options = ["--sink", self.path]
        self.counted_bytes = self.counted_lines = 0

    def progress(self):
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self.counted_bytes)
                more = file.read()
            self.counted_bytes += more.rfind(b"\n") + 1
            self.counted_lines += more.count(b"\n")
        return self.counted_lines

    def lines(self):
        data = self.path.read_bytes() if self.path.exists() else b""
        return parse_lines(data[: data.rfind(b"\n") + 1])

    def wrong(self):
        assert self.path.read_bytes().endswith(b"\n"), "the last line is torn"
        return super().wrong()


class BrokerTarget(Publisher):
    is_broker = takes_schemas = has_server = True

    def __init__(self, server, url):
        self.server, self.url = server, url
        self.prefix = f"capture{next(server.numbers)}"
        self.topic = f"{self.prefix}.public.docs"
        self.options = ["--sink", url, "--topic-prefix", self.prefix]

    def listen(self, topic):
        """Has the broker keep the messages of a further topic."""

    @abstractmethod
    def messages(self, topic):
        """Each one once."""

    def lines(self):
        return [m.line for m in self.messages(self.topic)]


class RedisTarget(BrokerTarget):
    lives_on, server_type = "redis_server", RedisServer
    stores_position = True

    def __init__(self, server):
        super().__init__(server, server.url())
        self.teardown_options = ("--sink", self.url)
        server.client.flushall()

    def messages(self, topic):
        return self.server.read(topic)

    def progress(self):
        return self.server.client.xlen(self.topic)

    def positions(self, db, slot):
        key = f"detoast:{db.system_id()}.{slot}:position"
        return [f"the key {key}"] * self.server.client.exists(key)


class QueueTarget(BrokerTarget):
    names_messages = True

    def __init__(self, server):
        super().__init__(server, server.url())
        self.taken = defaultdict(list)
        self.listen(self.topic)

    def deliveries(self, topic):
        """With those that have come again."""
        self.taken[topic] += self.server.take(topic)
        return self.taken[topic]

    def messages(self, topic):
        firsts = {}
        for m in self.deliveries(topic):
            assert firsts.setdefault(m.id, m).key == m.key, "two messages have one id"
        return list(firsts.values())

    def progress(self):
        return len(self.deliveries(self.topic))


class RabbitTarget(QueueTarget):
    lives_on, server_type = "rabbit_server", RabbitServer

    def listen(self, topic):
        self.server.bind(topic)

    def progress(self):
        return len(self.taken[self.topic]) + self.server.count(self.topic)


class ActiveMqTarget(QueueTarget):
    lives_on, server_type = "activemq_server", ActiveMqServer


class KafkaTarget(BrokerTarget):
    lives_on, server_type = "broker", Broker
    stores_position = True
    dead_letters_go_to_a_file = False

    def __init__(self, broker):
        super().__init__(broker, f"kafka://{broker.address}")
        self.teardown_options = ("--brokers", broker.address)
        self.read_up_to, self.read = {}, []

    def messages(self, topic):
        return self.server.read(topic)

    def lines(self):
        """It reads the topic again only if that has grown."""
        if (ends := self.server.ends(self.topic)) != self.read_up_to:
            self.read_up_to, self.read = ends, [m.line for m in self.server.read(self.topic)]
        return self.read

    def progress(self):
        return sum(self.server.ends(self.topic).values())

    def positions(self, db, slot):
        topic = f"detoast-internal.{db.system_id()}.{slot}.position"
        return [f"the topic {topic}"] if topic in self.server.topics() else []


class PostgresTarget(Database, Table):
    lives_on, server_type, dialect = "server", Server, "postgres"
    has_server = True

    def __enter__(self):
        super().__enter__()
        self.sql(JOURNAL)
        self.use(self.dsn)
        return self

    def tables(self):
        return [row["relname"] for row in self.sql("SELECT relname FROM pg_stat_user_tables")]

    def positions(self, db, slot):
        has_rows = self.value("SELECT to_regclass('detoast.progress')") and self.sql("SELECT 1 FROM detoast.progress")
        return ["this pipeline's rows of detoast.progress in the sink"] if has_rows else []


class MariadbTarget(Table):
    lives_on, server_type, dialect = "mysql_server", MysqlServer, "mysql"
    has_server = True

    def __init__(self, server):
        self.server = server
        self.name = f"copy{next(server.numbers)}"
        self.use(f"mysql://root@127.0.0.1:{server.port}/{self.name}")

    def __enter__(self):
        with self.connect(None) as admin:
            admin.cursor().execute(f"CREATE DATABASE {self.name}")
        self.connection = self.connect(self.name)
        self.sql(
            "CREATE TABLE docs (id int PRIMARY KEY, views int NOT NULL DEFAULT 0, witness longtext, body longtext)",
            "CREATE TABLE journal (n serial, op text, id int, views int, is_exact boolean)",
            *journal_triggers("is_exact", "TRUE", "NEW.witness = coalesce(md5(NEW.body), 'null')"),
        )
        return self

    def __exit__(self, *_):
        self.sql(f"DROP DATABASE {self.name}")
        self.connection.close()

    def connect(self, database):
        where = {"host": "127.0.0.1", "port": self.server.port, "user": "root", "database": database}
        mode = {"sql_mode": "ANSI_QUOTES,STRICT_ALL_TABLES", "cursorclass": pymysql.cursors.DictCursor}
        return pymysql.connect(**where, **mode, autocommit=True, init_command="SET time_zone = '+00:00'")

    def sql(self, *statements):
        try:
            self.connection.query("DO 0")
        except pymysql.Error:
            self.connection = self.connect(self.name)
        with self.connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())

    def tables(self):
        return [next(iter(row.values())) for row in self.sql("SHOW TABLES")]


class MysqlTarget(MariadbTarget):
    lives_on, server_type = "mysql84_server", Mysql84Server


class SqliteTarget(Table):
    lives_on, dialect = "tmp_path", "sqlite"

    def __init__(self, folder):
        self.path = folder / "copy.db"
        self.use(f"sqlite://{self.path}")
        # SQLite has no md5().
        self.sql(
            "PRAGMA journal_mode = WAL",
            "CREATE TABLE docs (id INTEGER PRIMARY KEY, views INT NOT NULL DEFAULT 0, witness TEXT, body TEXT)",
            "CREATE TABLE journal (n INTEGER PRIMARY KEY, op, id, views, witness, body)",
            *journal_triggers("witness, body", "'null', NULL", "NEW.witness, NEW.body"),
        )

    def sql(self, *statements):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            for statement in statements:
                rows = [dict(row) for row in connection.execute(statement)]
            return rows

    def tables(self):
        return [row["name"] for row in self.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")]

    def wrong(self):
        return [row["views"] for row in self.sql("SELECT * FROM journal") if witness(row["body"]) != row["witness"]]


class IcebergTarget(FolderLake, Table):
    """It has no journal and takes no statement but a query, so only the tests with the mark `iceberg` run on it."""

    lives_on, dialect = "tmp_path", "iceberg"

    def __enter__(self):
        self.use(self.url)
        # As an option, `verify` and `teardown` would refuse it.
        os.environ["DETOAST_COMMIT_EVERY"] = "100ms"
        return self

    def __exit__(self, *_):
        del os.environ["DETOAST_COMMIT_EVERY"]

    def sql(self, *statements):
        (query,) = statements
        scan = re.sub(r"FROM (\w+)", lambda found: f"FROM iceberg_scan('{self.path(found[1])}')", query)
        return self.duckdb().sql(scan).to_arrow_table().to_pylist()


def journal_triggers(columns, of_delete, of_row):
    for op in ("INSERT", "UPDATE", "DELETE"):
        values = f"OLD.id, NULL, {of_delete}" if op == "DELETE" else f"NEW.id, NEW.views, {of_row}"
        write = f"INSERT INTO journal (op, id, views, {columns}) VALUES ('{op}', {values})"
        yield f"CREATE TRIGGER journal_{op} AFTER {op} ON docs FOR EACH ROW BEGIN {write}; END"


TARGETS: dict[str, type[Target]] = {
    "file": FileTarget,
    "kafka": KafkaTarget,
    "redis": RedisTarget,
    "rabbitmq": RabbitTarget,
    "activemq": ActiveMqTarget,
    "postgres": PostgresTarget,
    "mariadb": MariadbTarget,
    "mysql": MysqlTarget,
    "sqlite": SqliteTarget,
}
