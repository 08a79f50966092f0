"""Tables that come to match a pattern while `capture` runs."""

import pytest
from harness.events import after
from harness.history import TOUCH, rows

pytestmark = pytest.mark.versioned

NEW = "CREATE TABLE new (id int PRIMARY KEY, views int, body text); INSERT INTO new VALUES (1, 0, big('new'))"


def rows_of(capture, table):
    return [after(line) for line in capture.written() if line["topic"] == f"detoast.public.{table}"]


@pytest.mark.parametrize("publication", [None, "FOR ALL TABLES"])
def test_a_new_table_is_read_and_followed(db, capture, publication):
    if publication:
        db.sql(f"CREATE PUBLICATION detoast {publication}")
    db.sql(rows(1))
    capture.tables = ["public.*"]
    with capture.start("--no-lookup", "--exclude-table", "skipped") as running:
        running.wait_for_log("following the slot")
        db.sql("CREATE TABLE skipped (id int PRIMARY KEY); INSERT INTO skipped VALUES (1)", NEW, TOUCH)
        running.wait_for_log("the backfill of public.new is done")
        db.sql("UPDATE new SET views = 1")
        running.wait_until(lambda: db.sql("SELECT * FROM new")[0] in rows_of(capture, "new"), "the whole row")
        assert running.stop().err.count("is new, and is captured") == 1
    assert [row["views"] for row in rows_of(capture, "docs")] == [0, 1] and rows_of(capture, "skipped") == []


def test_a_table_that_cannot_be_captured_is_named_and_is_taken_once_it_can(db, capture):
    capture.tables = ["public.*"]
    with capture.start() as running:
        running.wait_for_log("following the slot")
        db.sql("CREATE TABLE new (id int); INSERT INTO new VALUES (1)")
        running.wait_for_log("public.new is left out: public.new has no replica identity")
        db.sql("UPDATE new SET id = 2", "ALTER TABLE new ADD PRIMARY KEY (id)")
        running.wait_until(lambda: rows_of(capture, "new") == [{"id": 2}], "its row")


def test_a_new_table_is_created_in_a_table_sink(db, capture, replica):
    capture.tables = ["public.*"]
    with capture.start(*replica.options, "--create-tables") as running:
        running.wait_for_log("following the slot")
        db.sql(NEW)
        running.wait_for_log("the backfill of public.new is done")
        running.wait_until(lambda: replica.sql("SELECT * FROM new") == db.sql("SELECT * FROM new"), "its row")


def test_a_keyless_table_that_is_published_stays_in_a_pattern(db, capture):
    db.sql("CREATE TABLE log (line text); INSERT INTO log VALUES ('a')", "CREATE PUBLICATION detoast FOR ALL TABLES")
    capture.tables = ["public.*"]
    first = capture.run()
    db.sql("INSERT INTO log VALUES ('b')")
    assert [after(line) for line in first.records + capture.run().records] == [{"line": "a"}, {"line": "b"}]


def test_each_partition_can_have_a_topic_of_its_own(db, capture):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)"
    )
    capture.tables = ["t"]
    with capture.start("--topic-per-partition") as running:
        running.wait_for_log("following the slot")
        db.sql("CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (1), (2)")
        running.wait_until(lambda: rows_of(capture, "t1") + rows_of(capture, "t2") == [{"id": 1}, {"id": 2}], "both")
