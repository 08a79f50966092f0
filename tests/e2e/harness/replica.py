"""A streaming standby of a Postgres server."""

import os
import subprocess
from pathlib import Path

import psycopg

from harness.postgres import Server
from harness.program import wait_until


class Standby(Server):
    """It follows `primary` through the slot `standby`, and keeps copies of its failover slots."""

    def __init__(self, primary, *settings):
        super().__init__("hot_standby_feedback=on", *settings)
        self.primary, self.numbers = primary, primary.numbers

    def __enter__(self):
        data = self.folder / "data"
        copy = [
            Path(os.environ.get("PGBIN", ""), "pg_basebackup"),
            "--dbname",
            self.primary.dsn() + "?options=-cwal_sender_timeout%3D0",
            "--pgdata",
            data,
            "--checkpoint=fast",
            "--no-sync",
        ]
        subprocess.run([*copy, "--create-slot", "--slot=standby", "--write-recovery-conf", "--no-manifest"], check=True)
        with (data / "postgresql.auto.conf").open("a") as settings:
            settings.write(f"primary_conninfo = '{self.primary.dsn()}'\n")
        subprocess.run(["chown", "--recursive", f"--reference={self.primary.folder}", self.folder], check=True)
        return super().__enter__()

    def value(self, query, database="postgres"):
        with psycopg.connect(self.dsn(database), autocommit=True) as connection:
            row = connection.execute(query).fetchone()
        return row and row[0]

    def catch_up(self, db):
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: self.value(f"SELECT pg_last_wal_replay_lsn() >= '{end}'"), "the standby to catch up")

    def sync_slot(self, db, name="detoast"):
        """A copy is kept only once the slot has moved past where the standby began it."""

        def is_kept():
            db.sql("SELECT pg_current_xact_id()", "SELECT pg_log_standby_snapshot()")
            return self.value(f"SELECT synced AND NOT temporary FROM pg_replication_slots WHERE slot_name = '{name}'")

        wait_until(is_kept, "a copy of the slot")

    def promote(self):
        assert self.value("SELECT pg_promote()")
