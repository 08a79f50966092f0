"""Nothing that `capture` does, or that `check` advises, makes the application's statements fail or wait."""

import pytest
from harness.history import TOUCH, rows
from harness.postgres import Capture, Database, Server
from harness.program import detoast

pytestmark = pytest.mark.versioned

WAITS = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'busy'::regclass"


def test_no_table_stays_locked_while_another_is_waited_for(db, tmp_path):
    db.sql(rows(1), "CREATE TABLE busy (id int PRIMARY KEY)")
    with db.connect() as migration:
        migration.execute("BEGIN; ALTER TABLE busy ADD n int")
        with Capture(db, tmp_path, ["docs", "busy"]).start("--exit-at-end") as running:
            running.wait_until(lambda: db.sql(WAITS), "it to wait")
            migration.execute("SET LOCAL lock_timeout = '900ms'; ALTER TABLE docs ADD n int; COMMIT")
            assert running.wait().summary[0] == 1


def test_a_start_that_finds_no_free_slot_leaves_no_publication(db, capture):
    free = "current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots)"
    with db.connect() as holder:
        holder.execute(
            f"SELECT pg_create_physical_replication_slot('s' || n, false, true) FROM generate_series(1, {free}) n"
        )
        try:
            capture.run(code=1).says("no free replication slot")
        finally:
            holder.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE temporary")
    assert db.sql("SELECT 1 FROM pg_publication") == []


def test_a_published_table_that_has_lost_its_identity_is_named_even_if_it_is_no_longer_captured(db, tmp_path):
    db.sql("CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF t FOR VALUES IN (1)")
    db.sql("ALTER TABLE one REPLICA IDENTITY FULL")
    assert "new partitions of public.t inherit no replica identity" in Capture(db, tmp_path, ["docs", "t"]).run().err
    db.sql("CREATE TABLE two PARTITION OF t FOR VALUES IN (2)")
    with pytest.raises(Exception, match="does not have a replica identity"):
        db.sql("DELETE FROM two")
    refused = "Postgres refuses the application's UPDATEs and DELETEs, since public.two has no replica identity"
    assert refused in Capture(db, tmp_path, ["docs"]).run().err
    assert refused in detoast("check", "--source", db.dsn, code=1).text


def test_check_warns_against_full_identity_under_a_column_list(db):
    if db.version < 15:
        pytest.skip("column lists came with Postgres 15")
    db.sql(rows(1), "CREATE PUBLICATION theirs FOR TABLE docs (id, views, body)")
    assert "the publication theirs has a column list" in detoast("check", "--source", db.dsn).text
    db.sql("ALTER TABLE docs REPLICA IDENTITY FULL")
    with pytest.raises(Exception, match="cannot update"):
        db.sql(TOUCH)


@pytest.mark.slow
def test_a_source_that_would_take_capture_for_a_synchronous_standby_is_warned_of(tmp_path):
    with Server("synchronous_commit=local", "synchronous_standby_names='standby,*'") as server, Database(server) as db:
        warning = "make commits wait for it. Name the real standbys"
        assert warning in detoast("check", "--source", db.dsn).text
        with Capture(db, tmp_path).start() as running:
            running.wait_until(lambda: db.value("SELECT sync_priority FROM pg_stat_replication"), "it to count as one")
            assert warning in running.stop().err
