"""What an Iceberg table holds."""

import pytest
from harness.debezium import Connector
from harness.history import TOUCH, rows
from harness.iceberg import in_order
from harness.postgres import Capture
from harness.program import detoast, parse_lines

BAG = "CREATE TABLE bag (n int, word text); ALTER TABLE bag REPLICA IDENTITY FULL"


def test_a_mirror_has_whole_rows_through_every_kind_of_change(db, tmp_path, lake):
    db.sql(rows(9), BAG, "INSERT INTO bag VALUES (1, 'a'), (1, 'a'), (1, 'a'), (2, NULL), (3, 'c')")
    db.sql(
        "CREATE TABLE pairs (b text, n int, a int, PRIMARY KEY (a, b)); INSERT INTO pairs VALUES ('x', 1,"
        " 1), ('', 2, 1)"
    )
    capture = Capture(db, tmp_path, ["docs", "bag", "pairs"])
    capture.run(*lake.options)
    assert lake.summary("docs")["total-delete-files"] == 0
    one_of = "ctid = (SELECT ctid FROM bag WHERE n = {} LIMIT 1)".format
    db.sql(
        TOUCH,
        "DELETE FROM docs WHERE id = 2",
        "UPDATE docs SET id = id + 20 WHERE id > 7",
        "UPDATE docs SET id = 2 WHERE id = 3",
    )
    db.sql(
        f"DELETE FROM bag WHERE {one_of(1)}",
        f"UPDATE bag SET n = 4 WHERE {one_of(1)}",
        "UPDATE bag SET n = 5 WHERE word IS NULL",
    )
    db.sql(
        "INSERT INTO bag VALUES (6, 'f'), (6, 'f')",
        f"DELETE FROM bag WHERE {one_of(6)}",
        "UPDATE pairs SET b = b || 'y'",
    )
    assert capture.run(*lake.options).summary[2:] == (0, 0)
    lake.check_copy(db, "docs", "bag", "pairs")
    summary = lake.summary("docs")
    assert (summary["total-position-deletes"], summary["total-equality-deletes"]) == (9, 0)
    db.sql(TOUCH, "TRUNCATE docs, bag", "INSERT INTO docs (id) VALUES (1)", "DELETE FROM pairs")
    capture.run(*lake.options)
    lake.check_copy(db, "docs", "bag", "pairs")
    assert lake.summary("docs")["total-records"] == 1
    detoast("verify", "--source", db.dsn, *lake.options)


def test_an_unknown_value_is_taken_from_the_row_or_else_not_stored(db, capture, lake):
    options = [*lake.options, "--no-lookup", "--snapshot", "never"]
    db.sql("INSERT INTO docs (id, body) VALUES (9, big('the sink never gets it'))")
    capture.run(*options)
    db.sql(rows(4))
    capture.run(*options)
    detoast("state", "forget", "--state", capture.state)
    touch = f"{TOUCH} WHERE id < 9"
    db.sql(touch, touch, "UPDATE docs SET id = 7 WHERE id = 1", touch)
    assert capture.run(*options).summary[3] > 0
    assert lake.docs() == db.docs()[:-1]
    db.sql(f"{TOUCH} WHERE id = 2", f"{TOUCH} WHERE id = 9", f"{TOUCH} WHERE id = 3")
    capture.run(*options, code=1).says("no value is known for body", "no row")
    assert [row["views"] for row in lake.docs()] == [4, 3, 3, 3]
    letters = capture.folder / "letters"
    capture.run(*options, "--on-miss", "dead-letter", "--dead-letter", letters)
    assert [line["key"]["id"] for line in parse_lines(letters.read_bytes())] == [9, 3]
    assert [row["body"] for row in lake.docs()] == [row["body"] for row in db.docs()[:-1]]


def test_a_history_has_each_change_once_with_its_whole_row(db, capture, lake):
    options = [*lake.options, "--iceberg-mode", "history", "--partition-by", "day(_committed_at)"]
    db.sql(rows(2))
    capture.run(*options)
    body = db.docs()[0]["body"]
    db.sql(f"{TOUCH} WHERE id = 1", "UPDATE docs SET id = 3 WHERE id = 1", "DELETE FROM docs WHERE id = 2")
    capture.run(*options)
    db.sql("TRUNCATE docs")
    capture.run(*options)
    db.sql("ALTER TABLE docs ADD note text DEFAULT 'old'", "INSERT INTO docs (id, note) VALUES (4, 'n')")
    capture.run(*options)
    changes = sorted(lake.rows("docs"), key=lambda row: row["_sequence"])
    assert [(row["_sequence"], row["_operation"], row["id"], row["body"] == body) for row in changes] == [
        (1, "read", 1, True), (2, "read", 2, False), (3, "update", 1, True), (4, "delete", 1, False),
        (5, "insert", 3, True), (6, "delete", 2, False), (7, "truncate", None, False), (8, "insert", 4, False),
    ]  # fmt: skip
    assert changes[-1]["note"] == "n" and lake.summary("docs")["total-delete-files"] == 0
    assert db.value(f"SELECT '{changes[2]['_position']}'::pg_lsn < '{changes[-1]['_position']}'")
    assert changes[2]["_committed_at"] < changes[-1]["_committed_at"] < db.value("SELECT now()")
    assert "cannot be compared" in detoast("verify", "--source", db.dsn, *lake.options, code=1).text
    capture.run(*lake.options, code=2).says("is a history", "--iceberg-mode history")


def test_a_history_has_a_truncate_between_two_schema_changes_of_mysql(shop, tmp_path, lake):
    capture, options = Capture(shop, tmp_path, ["docs"]), [*lake.options, "--iceberg-mode", "history"]
    lake.namespace = shop.name
    shop.add_docs(1)
    capture.run(*options)
    shop.sql(
        "ALTER TABLE docs ADD a int", "TRUNCATE docs", "INSERT INTO docs (id) VALUES (2)", "ALTER TABLE docs ADD b int"
    )
    capture.run(*options)
    changes = sorted(lake.rows("docs"), key=lambda row: row["_sequence"])
    assert [(row["_operation"], row["id"]) for row in changes[:3]] == [("read", 1), ("truncate", None), ("insert", 2)]


def test_partitions_are_those_of_icebergs_own_library(db, tmp_path, lake):
    db.sql(
        """CREATE TABLE t (id int PRIMARY KEY, at timestamptz, day date, word text,
          price numeric(9,2), token uuid, big bigint);
        INSERT INTO t SELECT n, '1969-12-31 20:00Z'::timestamptz + n * interval '50 min', '1969-11-20'::date + 9 * n,
          nullif('é' || n, 'é0'), n * 1.37, md5(n::text)::uuid, n * 10 ^ 12 FROM generate_series(-9, 20) n;
        CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u TABLE t"""
    )
    capture = Capture(db, tmp_path, ["t", "u"])
    rules = [
        "t:hour(at), month(day), truncate(2, word), truncate(500,price), truncate(7,id)",
        "Days(at),year(day),word,"
        + ",".join(f"bucket(5,{name})" for name in ("id", "at", "day", "word", "price", "token", "big")),
    ]
    options = [*lake.options, "--partition-by", rules[0], "--partition-by", rules[1]]
    capture.run(*options)
    for table in "tu":
        db.sql(
            f"UPDATE {table} SET at = at + interval '1 day' WHERE id % 2 = 0", f"DELETE FROM {table} WHERE id % 5 = 0"
        )
    capture.run(*options)
    for _ in range(2):
        lake.java("partitions", "t", "u")
        assert len(lake.java("read", "t", "u")) == 48
        for table in "tu":
            assert in_order(lake.duckdb_rows(table)) == in_order(db.sql("SET timezone = UTC", f"TABLE {table}"))
        later = lake.table("t").scan(row_filter="at >= '1970-01-01T22:00:00+00:00'", selected_fields=("id",))
        assert sorted(later.to_arrow()["id"].to_pylist()) == [4, 6, 8, 12, 14, 16, 18]
        detoast("compact", *lake.options)
    db.sql("DELETE FROM t")
    assert "exists already" in capture.run(*lake.options, "--partition-by", "id").err


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("day(id)", "day of id"),
        ("docs:nothing", "does not have"),
        ("bucket(id)", "cannot be read"),
        ("id,,views", "cannot be read"),
        ("id,id", "twice"),
    ],
)
def test_a_partitioning_that_cannot_work_is_refused(db, capture, lake, rule, cause):
    assert (
        cause
        in detoast("check", "--source", db.dsn, "--table", "docs", *lake.options, "--partition-by", rule, code=1).text
    )
    capture.run(*lake.options, "--partition-by", rule, code=2).says(cause)
    assert lake.tables() == []


def test_mysql_rows_arrive_whole_from_the_smallest_image(shop, tmp_path, lake):
    shop.set(binlog_row_image="MINIMAL")
    shop.add_docs(3)
    shop.sql("ALTER TABLE docs ADD big bigint unsigned DEFAULT 18446744073709551615")
    capture, lake.namespace = Capture(shop, tmp_path, ["docs"]), shop.name
    capture.run(*lake.options)
    shop.sql(
        TOUCH,
        "UPDATE docs SET body = NULL WHERE id = 1",
        "UPDATE docs SET id = id + 5",
        "INSERT INTO docs (id) VALUES (1)",
        TOUCH,
    )
    capture.run(*lake.options, "--no-lookup")
    assert lake.docs() == shop.docs()
    detoast("verify", "--source", shop.dsn, *lake.options)


def test_relay_keeps_a_table_from_debeziums_topic_and_shuts_out_an_earlier_one(db, connect, relay, lake):
    db.sql(rows(5))
    options = [*lake.options, "--commit-every", "100ms"]
    schemas = {"key.converter.schemas.enable": True, "value.converter.schemas.enable": True}
    with Connector(connect, db, relay.group, schemas), relay.start(*options) as first:
        db.sql(TOUCH, "DELETE FROM docs WHERE id = 2")
        first.wait_until(lambda: lake.docs() == db.docs(), "the rows")
        with relay.start(*options, instance="second") as second:
            db.sql("ALTER TABLE docs ADD note text")
            while first.child.poll() is None:
                db.sql(TOUCH)
                second.wait_until(lambda: lake.docs() == db.docs(), "the change")
            first.wait(1).says("another process has taken over", "one relay")
            db.sql(TOUCH)
            second.wait_until(lambda: lake.docs() == db.docs(), "the last change")
