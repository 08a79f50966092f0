"""Sink databases, Postgres and MariaDB, with one vocabulary. Both take names in double quotes."""

import itertools
import json
import os
import subprocess

import psycopg
import pymysql

from harness.daemon import Daemon
from harness.postgres import STACK
from harness.program import detoast

DIGITS = "73019462850194736281"


class MysqlServer(Daemon):
    def __init__(self, *settings):
        super().__init__()
        self.settings = settings
        self.numbers = itertools.count()

    def start(self):
        subprocess.run([STACK, "mysql", self.folder, str(self.port), *self.settings], check=True)


class Mysql84Server(MysqlServer):
    """Oracle's MySQL, where the other is MariaDB."""

    def start(self):
        lean = ["--skip-log-bin", "--performance-schema=0"]
        command = [STACK, "mysql", self.folder, str(self.port), *lean, *self.settings]
        subprocess.run(command, check=True, env=os.environ | {"MYSQLD": os.environ["MYSQL_84"]})


class Sink:
    """A context manager for a new database with the table `docs`."""

    long_text: str
    long_bytes: str
    error: type[Exception]

    def __init__(self, server):
        self.server = server
        self.name = f"sink{next(server.numbers)}"

    def __enter__(self):
        with self.connect(None) as admin:
            admin.cursor().execute(f"CREATE DATABASE {self.name}")
        self.connection = self.connect(self.name)
        self.sql(f"CREATE TABLE docs (id int PRIMARY KEY, views int DEFAULT 0, body {self.long_text})")
        return self

    def __exit__(self, *_):
        self.sql(self.drop_sql())
        self.connection.close()

    def connect(self, database):
        raise NotImplementedError

    def drop_sql(self):
        return f"DROP DATABASE {self.name}"

    def url(self, user=None):
        raise NotImplementedError

    def sql(self, statement, parameters=None, connection=None):
        cursor = (connection or self.connection).cursor()
        cursor.execute(statement, parameters)
        return list(cursor.fetchall()) if cursor.description else None

    def rows_if_any(self, query):
        """None while the table does not exist."""
        try:
            return self.sql(query)
        except self.error:
            return None

    def insert(self, table, *rows):
        marks = ", ".join(["%s"] * len(rows[0]))
        self.connection.cursor().executemany(f"INSERT INTO {table.replace('%', '%%')} VALUES ({marks})", rows)

    def bodies(self, table="docs"):
        return [body for (body,) in self.sql(f"SELECT body FROM {table} ORDER BY id")]

    def guard(self, action, *more, code=0, user=None):
        return detoast("guard", action, "--sink", self.url(user), *more, code=code)

    def states(self, *more, code=0):
        """Each column's guard, by table.column."""
        report = json.loads(self.guard("status", "--json", *more, code=code).out)
        assert report["ok"] == (code == 0)
        return {f"{c['table'].partition('.')[2]}.{c['column']}": c["guard"] for c in report["columns"]}

    def audit(self, *more, code=0, user=None):
        return detoast("audit", "--sink", self.url(user), *more, code=code)

    def damage(self, *more, code=1):
        """The audit's entries for damaged columns, by table.column."""
        columns = json.loads(self.audit("--json", *more, code=code).out)["columns"]
        return {f"{c['table'].partition('.')[2]}.{c['column']}": c for c in columns if c["damaged"]}

    def open_transaction(self, statement):
        connection = self.connect(self.name)
        for step in ("BEGIN", statement):
            self.sql(step, connection=connection)
        return connection


class PostgresSink(Sink):
    long_text, long_bytes, error = "text", "bytea", psycopg.Error
    schema = "public"

    def connect(self, database):
        return psycopg.connect(self.server.dsn(database or "postgres"), autocommit=True, prepare_threshold=None)

    def drop_sql(self):
        self.connection.close()
        self.connection = self.connect(None)
        return f"DROP DATABASE {self.name} WITH (FORCE)"

    def url(self, user=None):
        return self.server.dsn(self.name, user or "postgres")

    def upsert_sql(self, table, columns):
        changes = ", ".join(f"{column} = excluded.{column}" for column in columns[1:])
        values = ", ".join(["%s"] * len(columns))
        return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values}) ON CONFLICT (id) DO UPDATE SET {changes}"

    def objects(self):
        """The triggers and their functions, with what changes when one is made again."""
        return self.sql(
            "SELECT tgname, xmin::text FROM pg_trigger WHERE NOT tgisinternal UNION ALL SELECT proname, xmin::text"
            " FROM pg_proc WHERE prorettype = 'trigger'::regtype AND oid > 16383 ORDER BY 1, 2"
        )

    def add_trigger(self, name, assignment):
        self.sql(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {assignment}; RETURN NEW; END'")
        self.sql(f"CREATE TRIGGER {name} BEFORE UPDATE ON docs FOR EACH ROW EXECUTE FUNCTION {name}()")

    def add_user(self):
        self.sql(f"CREATE ROLE {self.name} LOGIN")
        return self.name

    def run_script(self, script):
        psql = ["psql", self.url(), "--quiet", "--no-psqlrc", "--single-transaction", "--set", "ON_ERROR_STOP=1", "-f-"]
        subprocess.run(psql, input=script, check=True)

    def has_waiter(self):
        return self.sql("SELECT 1 FROM pg_locks WHERE NOT granted AND waitstart < now() - interval '0.2 s'")


class MysqlSink(Sink):
    long_text, long_bytes, error = "longtext", "longblob", pymysql.Error

    @property
    def schema(self):
        return self.name

    def connect(self, database):
        where = {"host": "127.0.0.1", "port": self.server.port, "user": "root", "database": database}
        return pymysql.connect(**where, autocommit=True, sql_mode="ANSI_QUOTES,STRICT_ALL_TABLES")

    def url(self, user=None):
        login = f"{user}:p%40ss%2Fword" if user else "root"
        return f"mysql://{login}@127.0.0.1:{self.server.port}/{self.name}"

    def upsert_sql(self, table, columns):
        changes = ", ".join(f"{column} = VALUES({column})" for column in columns[1:])
        values = ", ".join(["%s"] * len(columns))
        return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values}) ON DUPLICATE KEY UPDATE {changes}"

    def objects(self):
        triggers = "information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = DATABASE()"
        return self.sql(f"SELECT TRIGGER_NAME, CREATED FROM {triggers} ORDER BY 1")

    def add_trigger(self, name, assignment):
        self.sql(f"CREATE TRIGGER {name} BEFORE UPDATE ON docs FOR EACH ROW SET {assignment}")

    def add_user(self):
        self.sql(f"CREATE USER {self.name}@localhost IDENTIFIED BY 'p@ss/word'")
        self.sql(f"GRANT INSERT ON {self.name}.* TO {self.name}@localhost")
        return self.name

    def run_script(self, script):
        client = ["mariadb", "--no-defaults", "--host=127.0.0.1", f"--port={self.server.port}", "--user=root"]
        subprocess.run(client, input=script, check=True)

    def has_waiter(self):
        return self.sql("SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO LIKE 'UPDATE%' AND TIME >= 1")
