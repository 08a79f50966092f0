"""Every command works through a connection pooler or says why not, and leaves the pool's sessions as they were."""

from contextlib import contextmanager

import pytest
from harness.events import after, flags, lines, record
from harness.history import TOUCH, rows
from harness.kafka import freeze
from harness.pooler import Pooler
from harness.postgres import Capture
from harness.program import MARKER, detoast


@contextmanager
def unharmed_pool(database, mode="transaction"):
    with Pooler(database, mode) as pooler:
        before = pooler.session()
        yield pooler
        assert pooler.session() == before


def lock_as_0_1_0_did(pooler, name):
    assert pooler.sql(f"SELECT pg_try_advisory_lock(hashtextextended('detoast {name}', 0))") == [True]


def test_check_reads_through_a_transaction_pooler(db, replica):
    db.sql(rows(3))
    with unharmed_pool(db) as source, unharmed_pool(replica) as sink:
        pooled = detoast(
            "check", "--json", "--source", source.dsn, "--table", "public.*", "--sink", sink.dsn, code=1
        ).json
    direct = detoast("check", "--json", "--source", db.dsn, "--table", "public.*", *replica.options).json
    [refusal] = (finding for finding in pooled["findings"] if finding not in direct["findings"])
    assert refusal["level"] == "fail" and "pooler" in refusal["text"] and pooled["tables"] == direct["tables"]


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_lookup_has_its_own_settings_in_a_pooled_session(db, mode):
    db.sql(f"ALTER DATABASE {db.name} SET bytea_output = escape", "ALTER TABLE docs ADD raw bytea", rows(1))
    xid = int(db.value(r"UPDATE docs SET raw = '\x00ff' RETURNING xmin"))
    update = record(
        "u", {"id": 1, "body": MARKER, "raw": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="}, db=db.name, txId=xid
    )
    with Pooler(db, mode, ignores_replication=False) as pooler:
        before = pooler.session()
        [line] = detoast("enrich", "--source", pooler.dsn, stdin=lines(update)).records
        assert pooler.session() == before
    assert after(line) == {"id": 1, "body": db.docs()[0]["body"], "raw": "AP8="}
    assert flags(line) == {"looked-up": "body,raw"}


def test_guard_and_audit_work_through_a_transaction_pooler(db, pg):
    db.sql(rows(2))
    pg.insert("docs", (1, 0, MARKER), (2, 0, "kept"))
    with unharmed_pool(db) as source, unharmed_pool(pg) as sink:
        detoast("audit", "--sink", sink.dsn, "--repair", "--source", source.dsn)
        detoast("guard", "install", "--sink", sink.dsn, "--marker", "a;'b$$; SET x")
        detoast("guard", "status", "--sink", sink.dsn, "--marker", "a;'b$$; SET x")
    pg.sql("UPDATE docs SET body = %s", ["a;'b$$; SET x"])
    assert pg.bodies() == [db.docs()[0]["body"], "kept"]


def test_a_statement_pooler_is_refused(db):
    with Pooler(db, "statement") as pooler:
        detoast("audit", "--sink", pooler.dsn, code=2).says("statement mode", "pool_mode = transaction")
        assert pooler.session()[1] == []


@pytest.mark.parametrize("ignores_replication", [False, True])
def test_capture_says_that_it_cannot_replicate_through_the_pooler(db, capture, ignores_replication):
    capture.run()
    with Pooler(db, "transaction", ignores_replication=ignores_replication) as pooler:
        before = pooler.session()
        capture.dsn = pooler.dsn
        capture.run(code=2).says("pooler", "address of Postgres itself")
        detoast("teardown", "--state", capture.state, "--source", pooler.dsn, "--yes", code=2).says("pooler")
        assert pooler.session() == before


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_the_sink_works_through_a_pooler(db, capture, replica, mode):
    db.sql(rows(20), f"ALTER DATABASE {replica.name} SET standard_conforming_strings = off")
    with unharmed_pool(replica, mode) as pooler:
        for change in (TOUCH, "DELETE FROM docs WHERE id > 10", "UPDATE docs SET id = id + 100"):
            capture.run("--sink", pooler.dsn)
            db.sql(change)
        capture.run("--sink", pooler.dsn)
        assert replica.docs() == db.docs() and replica.progress() == 60
        detoast("teardown", "--state", capture.state, "--source", db.dsn, "--sink", pooler.dsn, "--yes")
    assert replica.sql("SELECT 1 FROM detoast.progress") == []


def test_a_session_that_0_1_0_left_its_lock_in_is_named_and_not_ended(db, capture, replica):
    system_id = db.value("SELECT system_identifier FROM pg_control_system()")
    with Pooler(replica, "transaction") as sink, Pooler(db, "transaction") as source:
        lock_as_0_1_0_did(sink, f"sink {system_id}.detoast")
        before = sink.session()
        capture.run(*replica.options, code=1).says(f"server process {before[0]}", "RECONNECT")
        assert sink.session() == before
        lock_as_0_1_0_did(source, "slot detoast")
        capture.run(code=1).says(f"server process {source.session()[0]}", "RECONNECT")


@pytest.mark.parametrize("is_stuck", [False, True])
def test_a_pooled_writer_that_was_replaced_commits_nothing_more(db, tmp_path, replica, is_stuck):
    """It is frozen with a change in hand: while it waits for a session, or in the middle of a transaction."""
    db.sql(rows(1))
    with Pooler(replica, "transaction") as pooler, Capture(db, tmp_path / "a").start("--sink", pooler.dsn) as first:
        first.wait_until(replica.docs, "the snapshot")
        db.sql("CREATE TABLE other ()")
        end = db.value("SELECT pg_current_wal_lsn()")
        first.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "it to be idle")
        with replica.connect() if is_stuck else pooler.connect() as blocker:
            blocker.execute("BEGIN; LOCK docs")
            db.sql("UPDATE docs SET views = 1")
            waits = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'docs'::regclass"
            first.wait_until(lambda: replica.sql(waits) if is_stuck else pooler.has_waiter(), "the write to wait")
            freeze(first)
            blocker.execute("COMMIT")
        db.sql(f"SELECT pg_terminate_backend({db.slot('active_pid')})", "UPDATE docs SET views = 2")
        Capture(db, tmp_path / "b").run(*replica.options, "--standby")
        freeze(first, False)
        first.wait_for_log("trying again")
        assert is_stuck or "has taken over the sink" in first.log.read_text()
    assert replica.versions() == [0, 1, 2]
