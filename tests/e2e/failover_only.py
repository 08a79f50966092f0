"""Failovers and standbys, which need Postgres 17 and 16. Only `./dev test pg18` collects this file."""

import threading
from contextlib import suppress

import psycopg
import pytest
from harness.events import after, is_exact
from harness.history import TOUCH, rows
from harness.postgres import Capture, Database, Server
from harness.program import detoast, wait_until
from harness.proxy import Proxy
from harness.replica import Standby

pytestmark = pytest.mark.versioned


class Cluster:
    """A primary with a database, and an address in front of it."""

    def __init__(self, primary, db, address, folder):
        self.primary, self.db, self.address = primary, db, address
        self.capture = Capture(db, folder)
        self.capture.dsn = db.dsn_at(address.port)

    def move_to(self, standby):
        self.address.target = ("127.0.0.1", standby.port)
        self.address.cut()

    def hold_for(self, slot):
        self.db.sql(f"ALTER SYSTEM SET synchronized_standby_slots = '{slot}'", "SELECT pg_reload_conf()")

    def follow(self, standby):
        self.db.server = standby
        self.db.dsn = standby.dsn(self.db.name)
        self.db.connection.close()


@pytest.fixture
def cluster(tmp_path):
    with Server() as primary, Proxy(primary.port) as address:
        # It goes with its servers.
        yield Cluster(primary, Database(primary).__enter__(), address, tmp_path)


def write(dsn, done):
    """Each version of a row has a number of its own, which a row of `log` in the same transaction has too."""
    change = (
        "WITH v AS (INSERT INTO log DEFAULT VALUES RETURNING n) UPDATE docs SET views = n FROM v WHERE id = n % 20 + 1"
    )
    while not done.wait(0.05):
        with suppress(psycopg.Error), psycopg.connect(dsn, autocommit=True) as connection:
            while not done.wait(0.002):
                connection.execute(change)


def test_a_failover_under_load_reaches_kafka_once(cluster, topics, admin):
    db, done = cluster.db, threading.Event()
    db.sql(rows(20), "CREATE TABLE log (n serial)")
    writer = threading.Thread(target=write, args=[cluster.capture.dsn, done])
    with (
        Standby(cluster.primary, "sync_replication_slots=on") as standby,
        cluster.capture.start(*topics.options, *admin.options, "--no-lookup") as running,
    ):
        cluster.hold_for("standby")
        running.wait_for_log("following")
        standby.sync_slot(db)
        writer.start()
        try:
            running.wait_until(lambda: topics.progress() > 500, "changes before the failover")
            cluster.primary.kill()
            cluster.move_to(standby)
            running.wait_for_log("the source is a standby", 2)
            assert admin.call("/readyz").code == 503
            standby.promote()
            cluster.follow(standby)
            before = topics.progress()
            running.wait_until(lambda: topics.progress() > before + 500, "changes after the failover")
        finally:
            done.set()
            writer.join()
        last = db.value("SELECT max(n) FROM log")
        running.wait_until(lambda: last in topics.versions(), "the last change")
        running.stop()
        assert sorted(topics.versions()) == [0] * 20 + [row["n"] for row in db.sql("SELECT n FROM log ORDER BY n")]
        assert topics.docs() == db.docs() and all(map(is_exact, topics.lines()))


def test_a_standby_that_lacks_only_changes_of_other_tables_is_no_gap(cluster):
    db, capture = cluster.db, cluster.capture
    db.sql(rows(1), "CREATE TABLE other (n int)")
    with Standby(cluster.primary, "sync_replication_slots=on") as standby, capture.start("--no-lookup") as running:
        running.wait_for_log("following")
        db.sql(TOUCH)
        standby.sync_slot(db)
        standby.catch_up(db)
        standby.stop()
        db.sql("INSERT INTO other SELECT generate_series(1, 100000)")
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        running.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "capture to pass the lost changes")
        cluster.primary.kill()
        standby.start()
        standby.promote()
        cluster.move_to(standby)
        cluster.follow(standby)
        db.sql(TOUCH)
        running.wait_until(lambda: len(capture.written()) == 3, "the change after the failover")
        assert "had no change of a captured table" in running.stop().err
    assert [after(line)["views"] for line in capture.written()] == [0, 1, 2] and all(map(is_exact, capture.written()))


def test_a_standby_that_lacks_a_change_that_was_sent_is_a_gap(cluster):
    db, capture = cluster.db, cluster.capture
    db.sql(rows(1))
    with Standby(cluster.primary, "sync_replication_slots=on") as standby, capture.start() as running:
        running.wait_for_log("following")
        standby.sync_slot(db)
        standby.stop()
        db.sql(TOUCH)
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        running.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "the change")
        cluster.primary.kill()
        standby.start()
        standby.promote()
        cluster.move_to(standby)
        running.wait(1).says("is not in the source's history", "--accept-gap")


def test_a_stream_that_is_held_back_for_a_standby_says_so(cluster, admin):
    cluster.db.sql("SELECT pg_create_physical_replication_slot('absent', true)")
    with cluster.capture.start(*admin.options, "--server-timeout", "2s") as running:
        admin.wait_until_ready(running)
        cluster.hold_for("absent")
        running.wait_until(
            lambda: cluster.db.sql(TOUCH, "CHECKPOINT") or "synchronized_standby_slots" in admin.call("/readyz").text,
            "the reason",
        )


def test_an_older_slot_is_converted_only_when_asked(db, capture):
    capture.run("--failover-slot", "never")
    assert db.slot("failover") is False
    assert "--failover-slot convert" in capture.run().err and db.slot("failover") is False
    db.sql("SELECT pg_create_physical_replication_slot('of_a_standby')")
    assert "--failover-slot convert" in detoast("check", "--source", db.dsn).text
    db.sql("SELECT pg_drop_replication_slot('of_a_standby')", rows(1))
    assert len(capture.run("--failover-slot", "convert").records) == 1 and db.slot("failover") is True


def test_a_standby_is_read_and_then_followed_through_its_promotion(cluster):
    db, capture = cluster.db, cluster.capture
    db.sql(rows(3))
    with Standby(cluster.primary) as standby:
        cluster.move_to(standby)
        capture.run(code=2).says("CREATE PUBLICATION")
        db.sql("CREATE PUBLICATION detoast FOR TABLE docs")
        standby.catch_up(db)
        with capture.start() as running:

            def arrived(count):
                running.wait_until(
                    lambda: db.sql("SELECT pg_log_standby_snapshot()") and len(capture.written()) >= count, "events"
                )

            arrived(3)
            db.sql(TOUCH)
            arrived(6)
            capture.backfill()
            arrived(9)
            assert db.slot("1") is None
            cluster.primary.stop()
            standby.promote()
            cluster.follow(standby)
            db.sql(TOUCH)
            arrived(12)
            running.stop()
    assert [after(line)["views"] for line in capture.written()] == [0] * 3 + [1] * 6 + [2] * 3
    assert all(map(is_exact, capture.written()))


def test_a_slot_that_was_idle_for_too_long_is_named_as_that(tmp_path):
    with Server("idle_replication_slot_timeout=1s") as server, Database(server) as db:
        capture = Capture(db, tmp_path)
        capture.run()
        wait_until(lambda: db.sql("CHECKPOINT") or db.slot("invalidation_reason"), "the slot to be ended")
        capture.run(code=1).says("idle_replication_slot_timeout", "--accept-gap")
