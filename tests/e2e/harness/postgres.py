"""A real Postgres, and `capture` pipelines on it."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
from psycopg.rows import dict_row

from harness.ports import free_port
from harness.program import ROOT, Process, detoast, parse_lines, wait_until

STACK = ROOT / "scripts/stack"

# big() does not compress, so Postgres stores it out of line. The trigger keeps `witness` at the md5 of `body`.
HELPERS = """
    CREATE FUNCTION big(tag text, size int DEFAULT 4000) RETURNS text LANGUAGE sql IMMUTABLE AS
      $$ SELECT left(tag || ':' || string_agg(md5(tag || n), ''), size) FROM generate_series(0, size / 32) n $$;
    CREATE FUNCTION set_witness() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN NEW.witness := coalesce(md5(NEW.body), 'null'); RETURN NEW; END $$;
"""
DOCS = """
    CREATE TABLE docs (id int PRIMARY KEY, views int NOT NULL DEFAULT 0, witness text, body text);
    CREATE TRIGGER witness BEFORE INSERT OR UPDATE OF body ON docs FOR EACH ROW EXECUTE FUNCTION set_witness();
"""


class Server:
    """A context manager that starts a new cluster, and removes it."""

    def __init__(self, *settings):
        self.settings = [f"-c {setting}" for setting in ("fsync=off", "autovacuum=off", *settings)]
        self.folder = Path(tempfile.mkdtemp(prefix="detoast-test-"))
        self.port = free_port()
        self.numbers = itertools.count()
        self.starts = 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self.starts += 1
        subprocess.run([STACK, "postgres", self.folder, str(self.port), *self.settings], check=True)

    def stop(self):
        subprocess.run([STACK, "stop", self.folder], check=True)

    def kill(self):
        """Postgres's immediate shutdown, after which it starts as after a crash."""
        pid_file = self.folder / "data/postmaster.pid"
        os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
        wait_until(lambda: not pid_file.exists(), "Postgres to end")

    def copy_disk(self):
        self.stop()
        shutil.rmtree(self.folder / "copy", ignore_errors=True)
        subprocess.run(["cp", "--archive", self.folder / "data", self.folder / "copy"], check=True)
        self.start()

    def restore_disk(self):
        """Goes back to the copy, which keeps the system id, the timeline and the slots."""
        self.stop()
        shutil.rmtree(self.folder / "data")
        (self.folder / "copy").rename(self.folder / "data")
        self.start()

    def dsn(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def log(self):
        return (self.folder / "log").read_text(errors="replace")


class Database:
    """A context manager for a new database with the table `docs`."""

    def __init__(self, server):
        self.server = server
        self.name = f"test{next(server.numbers)}"
        self.dsn = server.dsn(self.name)

    def __enter__(self):
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {self.name}")
            self.version = admin.info.server_version // 10000
        self.connection, self.starts = self.connect(), self.server.starts
        self.sql(HELPERS + DOCS)
        return self

    def __exit__(self, *_):
        self.connection.close()
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            slots = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE active AND database = %s"
            wait_until(lambda: not admin.execute(slots, [self.name]).fetchall(), "the slots to be free")
            admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")

    def dsn_at(self, port):
        """For a proxy."""
        return self.dsn.replace(f":{self.server.port}/", f":{port}/")

    def connect(self):
        return psycopg.connect(self.dsn, autocommit=True, row_factory=dict_row, prepare_threshold=None)

    def sql(self, *statements):
        """Runs each in a transaction of its own, and returns the last one's rows."""
        if self.connection.closed or self.starts != self.server.starts:
            self.connection, self.starts = self.connect(), self.server.starts
        for statement in statements:
            cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else None

    def psql(self, script):
        psql = ["psql", self.dsn, "--quiet", "--no-psqlrc", "--set", "ON_ERROR_STOP=1"]
        subprocess.run(psql, input=script, text=True, check=True)

    def value(self, query):
        rows = self.sql(query)
        return next(iter(rows[0].values())) if rows else None

    def slot(self, column):
        return self.value(f"SELECT {column} FROM pg_replication_slots WHERE slot_name = 'detoast'")

    def publications(self):
        return [row["pubname"] for row in self.sql("SELECT pubname FROM pg_publication")]

    def system_id(self):
        return self.value("SELECT system_identifier FROM pg_control_system()")

    def docs(self):
        return self.sql("SELECT * FROM docs ORDER BY id")


class Capture:
    """One pipeline, with its state folder."""

    def __init__(self, database, folder, tables=("public.docs",)):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.dsn = database.dsn
        self.tables = list(tables)
        self.state = self.folder / "state"
        self.sink = self.folder / "sink"

    def arguments(self, *more):
        tables = [word for table in self.tables for word in ("--table", table)]
        return ["capture", "--source", self.dsn, *tables, "--state", self.state, *more]

    def run(self, *more, **options):
        """Runs until it has caught up, to stdout."""
        return detoast(*self.arguments("--exit-at-end", *more), **options)

    def start(self, *more):
        """Runs in the background; without --sink, to the file that written() reads."""
        return Process(self.folder, *self.arguments(*([] if "--sink" in more else ["--sink", self.sink]), *more))

    def backfill(self, *more, code=0):
        return detoast("backfill", "--state", self.state, *more, code=code)

    def written(self):
        data = self.sink.read_bytes() if self.sink.exists() else b""
        return parse_lines(data[: data.rfind(b"\n") + 1])
