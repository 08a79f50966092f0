"""`capture --threads`: snapshots and backfills of several tables at once."""

import itertools
import subprocess
import threading
from collections import Counter

import pytest
from harness.events import flags, fold, is_exact
from harness.history import rows
from harness.postgres import Capture
from harness.program import Process, parse_lines, wait_until

TABLES = ["t1", "t2", "t3", "t4"]
THREE = ["--threads", "3"]
LATE = ["--snapshot", "never", "--no-lookup"]


@pytest.fixture
def capture(db, tmp_path):
    """Each table is several batches."""
    db.sql(rows(900), "CREATE TABLE t0 (id int PRIMARY KEY)", "CREATE TABLE t5 (id int PRIMARY KEY)")
    for table in TABLES:
        db.sql(f"CREATE TABLE {table} (LIKE docs INCLUDING ALL)", f"INSERT INTO {table} TABLE docs")
    return Capture(db, tmp_path, ["t*"])


def table_of(line):
    return line["value"]["source"]["table"]


def turns(records):
    """How often the output goes from the rows of one table to those of another."""
    return len(
        list(itertools.groupby(table_of(line) for line in records if line["value"] and line["value"]["op"] == "r"))
    )


def assert_equal_to_source(db, records):
    for table in TABLES:
        its = [line for line in records if line["topic"].endswith(table)]
        assert fold(its) == db.sql(f"SELECT * FROM {table} ORDER BY id")


def held_snapshot(capture):
    """Nothing reads its output yet, so it stands still in its first tables."""
    return Process(capture.folder, *capture.arguments("--exit-at-end", *THREE), stdout=subprocess.PIPE)


def wait_for_readers(db, running):
    reading = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query ~ 'ORDER BY \"id\"$'"
    running.wait_until(lambda: db.value(reading) == 3, "three tables to be read at once")


@pytest.mark.versioned
def test_all_tables_of_a_snapshot_are_read_as_of_one_moment(db, capture):
    with held_snapshot(capture) as running:
        wait_for_readers(db, running)
        db.sql("UPDATE t4 SET views = 1")
        records = parse_lines(running.child.stdout.read())
        running.wait()
    reads = [line for line in records if line["value"]["op"] == "r"]
    assert len(reads) == 3600 and {line["value"]["after"]["views"] for line in reads} == {0}
    assert turns(reads) > len(TABLES)
    places = [line["value"]["source"]["snapshot"] for line in reads]
    assert (places[0], places[-1]) == ("first", "last")
    assert Counter(places[1:-1]) == {"true": 3592, "first_in_data_collection": 3, "last_in_data_collection": 3}
    assert_equal_to_source(db, records + capture.run().records)


def test_a_migration_that_waits_for_the_snapshot_does_not_hold_it_up(db, capture):
    db.sql("DROP TABLE t5")
    with held_snapshot(capture) as running, db.connect() as connection:
        wait_for_readers(db, running)
        migration = threading.Thread(target=connection.execute, args=["ALTER TABLE t4 ADD extra int"])
        migration.start()
        wait_until(lambda: db.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the migration to wait")
        records = parse_lines(running.child.stdout.read())
        running.wait()
        migration.join()
    assert Counter(map(table_of, records)) == dict.fromkeys(TABLES, 900)


def test_a_snapshot_that_is_killed_goes_on_in_each_of_its_tables(db, capture):
    with held_snapshot(capture) as running:
        records = parse_lines(b"".join(itertools.islice(running.child.stdout, 2000)))
    records += capture.run(*THREE).records
    assert_equal_to_source(db, records)


@pytest.mark.threads
@pytest.mark.versioned
def test_a_backfill_takes_tables_side_by_side_while_their_rows_change_and_move(db, capture):
    capture.run(*LATE)
    done = threading.Event()

    def change():
        with db.connect() as connection:
            for table in itertools.takewhile(lambda _: not done.wait(0.005), itertools.cycle(TABLES)):
                connection.execute(f"UPDATE {table} SET views = views + 1 WHERE abs(id) % 300 = 7")
                connection.execute(f"UPDATE {table} SET id = -id WHERE abs(id) = 800")

    changer = threading.Thread(target=change)
    changer.start()
    try:
        with capture.start(*LATE, *THREE) as running:
            capture.backfill("--rate", "2000")
            running.wait_for_log("is done", 6)
            running.stop()
    finally:
        done.set()
        changer.join()
    records = capture.written() + capture.run(*LATE).records
    assert all(is_exact(line) or flags(line) == {"unresolved": "body"} for line in records)
    assert_equal_to_source(db, records)
    assert turns(records) > 2 * len(TABLES)


def test_a_source_with_few_connections_is_read_with_fewer(db, capture):
    role = f"few_{db.name}"
    db.sql(f"CREATE ROLE {role} LOGIN REPLICATION CONNECTION LIMIT 6", f"GRANT pg_read_all_data TO {role}")
    db.sql("CREATE PUBLICATION detoast FOR TABLE t0, t1, t2, t3, t4, t5")
    capture.dsn = db.server.dsn(db.name, role)
    for _ in ("snapshot", "backfill"):
        run = capture.run("--threads", "6")
        assert "whatever --threads says" in run.err and "too many connections" in run.err
        assert_equal_to_source(db, run.records)
        capture.backfill()
