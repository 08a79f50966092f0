"""MySQL and MariaDB servers that write a binlog, and databases to capture in them."""

import itertools
import os
import subprocess
from contextlib import suppress

import pymysql
from pymysql.constants import CLIENT

from harness.daemon import Daemon
from harness.postgres import STACK

IMAGES = ["FULL", "NOBLOB", "MINIMAL"]
DOCS = "CREATE TABLE docs (id int PRIMARY KEY, views int NOT NULL DEFAULT 0, body mediumtext)"
server_ids = itertools.count(1)


class BinlogServer(Daemon):
    """MySQL 8.4 with GTIDs, or the server that MYSQL_SOURCE names. Later settings override earlier ones."""

    is_mariadb = False
    own_settings: tuple[str, ...] = ("--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--performance-schema=0")

    def __init__(self, *settings):
        super().__init__()
        common = ["--log-bin=binlog", f"--server-id={next(server_ids)}", "--binlog-format=ROW", "--log-slave-updates"]
        self.settings = [
            *common,
            "--binlog-row-metadata=FULL",
            "--max-allowed-packet=1G",
            *self.own_settings,
            *settings,
        ]
        # They are set again at each start.
        self.globals = {}
        self.numbers, self.starts = itertools.count(), 0

    def start(self):
        self.starts += 1
        program = {} if self.is_mariadb else {"MYSQLD": os.environ.get("MYSQL_SOURCE", os.environ["MYSQL_84"])}
        changed = [f"--{name}={value}" for name, value in self.globals.items()]
        command = [STACK, "mysql", self.folder, str(self.port), *self.settings, *changed]
        subprocess.run(command, check=True, env=os.environ | program)

    def connect(self, database=None):
        where = {"host": "127.0.0.1", "port": self.port, "user": "root", "database": database}
        options = {"cursorclass": pymysql.cursors.DictCursor, "client_flag": CLIENT.MULTI_STATEMENTS}
        return pymysql.connect(**where, **options, autocommit=True, max_allowed_packet=1 << 30)

    def sql(self, *statements):
        with self.connect() as connection:
            return run(connection, *statements)

    @property
    def version(self):
        return tuple(map(int, self.sql("SELECT @@version v")[0]["v"].split(".")[:2]))

    def log_end(self):
        is_new = not self.is_mariadb and self.version >= (8, 2)
        return self.sql("SHOW BINARY LOG STATUS" if is_new else "SHOW MASTER STATUS")[0]

    def gtids(self):
        return self.sql(f"SELECT @@global.{'gtid_binlog_pos' if self.is_mariadb else 'gtid_executed'} g")[0]["g"]

    def log_bytes(self):
        return sum(file["File_size"] for file in self.sql("SHOW BINARY LOGS"))

    def follow(self, primary):
        if self.is_mariadb:
            change = (
                f"MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT={primary.port}, MASTER_USER='root',"
                " MASTER_USE_GTID=slave_pos"
            )
        else:
            change = (
                f"REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT={primary.port}, SOURCE_USER='root',"
                " SOURCE_AUTO_POSITION=1, GET_SOURCE_PUBLIC_KEY=1"
            )
        self.sql(f"CHANGE {change}", "START REPLICA")


class MariadbBinlogServer(BinlogServer):
    is_mariadb = True
    own_settings = ("--sync-binlog=1",)


SERVER_TYPES = {"mysql": BinlogServer, "mariadb": MariadbBinlogServer}


def run(connection, *statements):
    """Returns the rows of the last."""
    cursor = connection.cursor()
    for statement in statements:
        cursor.execute(statement)
        rows = list(cursor.fetchall())
        while cursor.nextset():
            rows = list(cursor.fetchall())
    return rows


class BinlogDatabase:
    """A context manager for a new database with the table `docs`. It takes back the settings that a test has made."""

    def __init__(self, server, name=None):
        self.server = server
        self.name = name or f"shop{next(server.numbers)}"
        self.dsn = self.dsn_at(server.port)
        self.former = {}

    def __enter__(self):
        self.server.sql(f"CREATE DATABASE {self.name}")
        self.connection, self.start_seen = self.connect(), (self.server, self.server.starts)
        self.sql(DOCS)
        return self

    def __exit__(self, *_):
        self.set(**self.former)
        self.server.globals.clear()
        self.connection.close()
        self.server.sql(f"DROP DATABASE {self.name}")

    def dsn_at(self, port, login="root"):
        return f"mysql://{login}@127.0.0.1:{port}/{self.name}"

    def connect(self):
        return self.server.connect(self.name)

    def reconnect(self):
        with suppress(pymysql.Error):
            self.connection.close()
        self.connection, self.start_seen = self.connect(), (self.server, self.server.starts)

    def set(self, **settings):
        """Sets global variables, which the test's own session then has too."""
        for name, value in settings.items():
            self.former.setdefault(name, self.server.sql(f"SELECT @@global.{name} v")[0]["v"])
            self.server.sql(f"SET GLOBAL {name} = {value!r}")
            self.server.globals[name] = value
        self.reconnect()

    def sql(self, *statements):
        if self.start_seen != (self.server, self.server.starts):
            self.reconnect()
        return run(self.connection, *statements)

    def value(self, query):
        return next(iter(self.sql(query)[0].values()))

    def docs(self):
        return self.sql("SELECT * FROM docs ORDER BY id")

    def add_docs(self, count, size=600):
        rows = ", ".join(f"({n}, RPAD('{n}:', {size}, SHA2({n}, 256)))" for n in range(1, count + 1))
        self.sql(f"INSERT INTO docs (id, body) VALUES {rows}")
