"""What is particular to a SQLite sink."""

import sqlite3
from contextlib import closing

from harness.history import TOUCH, rows
from harness.postgres import Capture
from harness.program import detoast


def test_a_new_file_gets_typed_tables_with_no_option(db, tmp_path):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, ok bool, price numeric(6,2), huge numeric,"
        " at timestamptz, raw bytea, doc jsonb)",
        """INSERT INTO t VALUES (1, true, 1.5, 1e20 + 0.1, '2024-01-02 03:04:05+02', 'ab', '{"a": 7}')""",
    )
    Capture(db, tmp_path, ["t"]).run("--sink", "sqlite:///shop.db", cwd=tmp_path)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as reader:
        row = reader.execute(
            "SELECT ok, price * 2, huge, datetime(at), raw, json_extract(doc, '$.a') FROM t"
        ).fetchone()
    assert row == (1, 3.0, "100000000000000000000.1", "2024-01-02 01:04:05", b"ab", 7)


def test_a_reader_keeps_its_view_and_a_writer_is_waited_for(db, capture, tmp_path):
    db.sql(rows(1))
    path = tmp_path / "shop.db"
    with capture.start("--sink", f"sqlite://{path}") as running:
        running.wait_for_log("following")
        with closing(sqlite3.connect(path, isolation_level=None)) as old, closing(sqlite3.connect(path)) as new:

            def views(reader):
                return reader.execute("SELECT views FROM docs").fetchall()

            running.wait_until(lambda: views(new), "the row")
            old.execute("BEGIN")
            assert views(old) == [(0,)]
            db.sql(TOUCH)
            running.wait_until(lambda: views(new) == [(1,)], "the update")
            assert views(old) == [(0,)]
            old.execute("ROLLBACK")
            old.execute("BEGIN IMMEDIATE")
            db.sql(TOUCH)
            running.wait_for_log("trying again")
            old.execute("ROLLBACK")
            running.wait_until(lambda: views(new) == [(2,)], "the next update")


def test_a_wrong_path_is_refused(db, capture, tmp_path):
    (tmp_path / "notes.txt").write_text("These are no tables.\n" * 20)
    capture.run("--sink", f"sqlite://{tmp_path}/notes.txt", code=2).says("not a database")
    capture.run("--sink", f"sqlite://{tmp_path}/no/such.db", code=2).says("folder")
    detoast("check", "--source", db.dsn, "--table", "docs", "--sink", f"sqlite://{tmp_path}/new.db")
    assert not (tmp_path / "new.db").exists() and db.slot("1") is None
