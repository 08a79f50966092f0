"""The source databases. Each has one address, which follows its failovers."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pymysql
from harness.binlogs import SERVER_TYPES, BinlogDatabase
from harness.postgres import Database, Server
from harness.program import wait_until
from harness.replica import Standby

from torture.history import MysqlHistory, PostgresHistory


def copy_folder(old, new):
    shutil.rmtree(new, ignore_errors=True)
    subprocess.run(["cp", "--archive", old, new], check=True)


class Source:
    def __init__(self, rig, server):
        self.rig, self.proxy = rig, rig.add_server("source", server)

    @property
    def server(self):
        return self.rig.servers["source"]

    def move_to(self, server):
        """The old primary is dead by now."""
        shutil.rmtree(self.server.folder / "data")
        self.rig.servers["source"] = self.db.server = server
        self.proxy.target = ("127.0.0.1", server.port)
        self.proxy.cut()

    def back_up(self):
        self.server.stop()
        copy_folder(self.server.folder / "data", self.server.folder / "copy")
        self.server.start()

    def restore(self):
        self.server.kill()
        shutil.rmtree(self.server.folder / "data")
        (self.server.folder / "copy").rename(self.server.folder / "data")
        self.server.start()


class PostgresSource(Source):
    history_type, schema = PostgresHistory, "public"
    # The slot knows where a pipeline was, even if its state and its sink do not.
    keeps_position, withholds_from_inserts = True, False
    SETTINGS = ("wal_sender_timeout=3s", "deadlock_timeout=50ms", "max_wal_size=64MB", "min_wal_size=32MB")

    def __init__(self, rig):
        super().__init__(rig, Server(*self.SETTINGS))

    @contextmanager
    def round(self):
        with Database(self.server) as self.db:
            self.can_fail_over = self.db.version >= 17
            self.options = ["--source", self.db.dsn_at(self.proxy.port), "--slot", self.db.name]
            yield self.db

    def drop_reader(self):
        return self.db.value("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE active")

    def hold_for(self, slot):
        self.db.sql(f"ALTER SYSTEM SET synchronized_standby_slots = '{slot}'", "SELECT pg_reload_conf()")

    def fail_over(self, wait):
        standby = self.rig.enter_context(Standby(self.server, *self.SETTINGS, "sync_replication_slots=on"))
        self.hold_for("standby")

        def has_slot():
            self.db.sql("SELECT pg_log_standby_snapshot()")
            return standby.value("SELECT bool_or(synced AND NOT temporary) FROM pg_replication_slots")

        wait(has_slot, "a copy of the slot")
        self.server.kill()
        self.move_to(standby)
        standby.promote()
        self.db.dsn = standby.dsn(self.db.name)
        self.db.connection.close()


class MysqlSource(Source):
    history_type, flavour = MysqlHistory, "mysql"
    keeps_position, can_fail_over, withholds_from_inserts = False, True, True
    SETTINGS = (
        "--binlog-row-image=NOBLOB",
        "--sync-binlog=0",
        "--innodb-doublewrite=0",
        "--loose-innodb-redo-log-capacity=16M",
    )

    def __init__(self, rig):
        super().__init__(rig, SERVER_TYPES[self.flavour](*self.SETTINGS))

    @contextmanager
    def round(self):
        with BinlogDatabase(self.server) as self.db:
            self.schema = self.db.name
            self.options = ["--source", self.db.dsn_at(self.proxy.port), "--pipeline", self.db.name]
            yield self.db

    def drop_reader(self):
        readers = [row["Id"] for row in self.server.sql("SHOW PROCESSLIST") if "Dump" in row["Command"]]
        # It may have ended by itself since.
        with suppress(pymysql.OperationalError):
            return readers and not self.server.sql(f"KILL {max(readers)}")

    def fail_over(self, wait):
        """To a replica that has all commits, as under semi-synchronous replication."""
        primary, replica = self.server, SERVER_TYPES[self.flavour](*self.SETTINGS)
        replica.numbers = primary.numbers
        self.back_up()
        (primary.folder / "copy").rename(replica.folder / "data")
        with suppress(FileNotFoundError):
            os.remove(replica.folder / "data/auto.cnf")
        self.rig.enter_context(replica)
        if replica.is_mariadb:
            replica.sql("SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos")
        replica.follow(primary)
        before = replica.gtids()
        wait(lambda: replica.gtids() != before, "the replica to follow")
        with primary.connect() as blocker:
            blocker.query("FLUSH TABLES WITH READ LOCK")
            wait_until(lambda: replica.gtids() == primary.gtids(), "the replica to catch up")
            primary.kill()
        replica.sql("STOP REPLICA", "RESET REPLICA ALL")
        self.move_to(replica)


class MariadbSource(MysqlSource):
    flavour = "mariadb"


SOURCES = {"postgres": PostgresSource, "mysql": MysqlSource, "mariadb": MariadbSource}
