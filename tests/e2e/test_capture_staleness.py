"""A value that changes with no row event is never filled from the state."""

import shutil

import pytest
from harness.events import after, flags, is_exact
from harness.postgres import Capture, Database, Server
from harness.program import MARKER

pytestmark = pytest.mark.versioned

TOUCH = "UPDATE t SET views = views + 1"
TABLE = "CREATE TABLE t (id int PRIMARY KEY, views int, a text, b text)"
FILL = "INSERT INTO t SELECT n, 0, big('a' || n), big('b' || n) FROM generate_series(1, 2) n"
PARTITIONED = f"{TABLE} PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF t DEFAULT"
ALL_TABLES = f"{TABLE}; CREATE PUBLICATION detoast FOR ALL TABLES"
HIDDEN_WRITE = "UPDATE {} SET a = upper(a), b = upper(b)"

# The set-up, the statements that change values behind the stream's back, and the columns that must be lost:
# always, or by a running and by a lagging reader.
CHANGES = {
    # The last column, since on Postgres 15 a rewrite also touches the catalog rows of those after it.
    "rewrite": (TABLE, ["ALTER TABLE t ALTER b TYPE text USING upper(b)"], "b"),
    "key rewrite": (TABLE, ["ALTER TABLE t ALTER id TYPE int USING 3 - id"], "a,b"),
    "drop and rename onto": (TABLE, ["ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO a"], ("", "a")),
    "renamed": (TABLE, ["ALTER TABLE t RENAME a TO c"], ("", "c")),
    "renamed and rewritten": (
        TABLE,
        ["ALTER TABLE t RENAME b TO c", "ALTER TABLE t ALTER c TYPE text USING upper(c)"],
        "c",
    ),
    "renamed, dropped and added": (
        TABLE,
        ["ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO a; ALTER TABLE t ADD b text"],
        "a",
    ),
    "identity moved": (
        f"{TABLE}; ALTER TABLE t ADD code int NOT NULL GENERATED ALWAYS AS IDENTITY "
        "(START 2 INCREMENT -1 MAXVALUE 2) UNIQUE",
        ["ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key"],
        "a,b",
    ),
    "drop and add": (TABLE, ["ALTER TABLE t DROP b; ALTER TABLE t ADD b text DEFAULT big(random()::text)"], "b"),
    "names swapped": (TABLE, [f"ALTER TABLE t RENAME {old} TO {new}" for old, new in ("ax", "ba", "xb")], ("", "b,a")),
    "table swapped": (
        ALL_TABLES,
        [
            "CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u SELECT id, views, b, a FROM t",
            "ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t",
        ],
        "a,b",
    ),
    "left the publication": (
        TABLE,
        ["ALTER PUBLICATION detoast DROP TABLE t", HIDDEN_WRITE.format("t"), "ALTER PUBLICATION detoast ADD TABLE t"],
        "a,b",
    ),
    "publish narrowed": (
        TABLE,
        [
            "ALTER PUBLICATION detoast SET (publish = 'insert')",
            HIDDEN_WRITE.format("t"),
            "ALTER PUBLICATION detoast SET (publish = 'insert, update, delete')",
        ],
        "a,b",
    ),
    "unlogged for a while": (
        ALL_TABLES,
        ["ALTER TABLE t SET UNLOGGED", HIDDEN_WRITE.format("t"), "ALTER TABLE t SET LOGGED"],
        "a,b",
    ),
    "detached for a while": (
        PARTITIONED,
        [
            "ALTER TABLE t DETACH PARTITION leaf",
            HIDDEN_WRITE.format("leaf"),
            "ALTER TABLE t ATTACH PARTITION leaf DEFAULT",
        ],
        "a,b",
    ),
    "vacuum full": (TABLE, ["VACUUM FULL t"], ""),
    "analyze and index": (TABLE, ["ANALYZE t", "CREATE INDEX ON t (views)", "ALTER TABLE t ALTER a SET NOT NULL"], ""),
    "column added": (TABLE, ["ALTER TABLE t ADD c text DEFAULT 'x'"], ""),
    "neighbour dropped": (TABLE, ["ALTER TABLE t DROP b"], ""),
    "table renamed and back": (
        TABLE,
        ["ALTER TABLE t RENAME TO u", HIDDEN_WRITE.format("u"), "ALTER TABLE u RENAME TO t"],
        "",
    ),
}


@pytest.mark.parametrize("lagging", [False, True], ids=["running", "lagging"])
@pytest.mark.parametrize("name", CHANGES)
def test_only_what_changed_becomes_a_miss(db, tmp_path, name, lagging):
    table, statements, lost = CHANGES[name]
    lost = lost if isinstance(lost, str) else lost[lagging]
    db.sql(table, FILL)
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    # A lagging reader sees today's catalog already at this first update, whose values then go stale.
    history = ["UPDATE t SET a = a || 'x', b = b || 'x'", *statements, TOUCH]
    if lagging:
        db.sql(*history)
        capture.run("--no-lookup", "--sink", capture.sink)
    else:
        with capture.start("--no-lookup") as running:
            db.sql(history[0])
            running.wait_until(lambda: len(capture.written()) == 2, "the first update")
            db.sql(*history[1:])
            running.wait_until(lambda: sum(after(line)["views"] for line in capture.written()) == 2, "the last update")
    updates = [line for line in capture.written() if line["value"]["op"] == "u"]
    last = sorted(updates[-2:], key=lambda line: after(line)["id"])
    for line, row in zip(last, db.sql("SELECT * FROM t ORDER BY id"), strict=True):
        assert flags(line).get("unresolved", "") == lost
        assert after(line) == {**row, **dict.fromkeys(filter(None, lost.split(",")), MARKER)}


def test_a_renamed_key_costs_no_miss_after_a_pause(db, tmp_path):
    db.sql(TABLE, FILL)
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    for old, new in (("id", "key"), ("a", "id"), ("key", "a")):
        db.sql(f"ALTER TABLE t RENAME {old} TO {new}", TOUCH)
        run = capture.run("--no-lookup")
        assert run.summary == (2, 4, 0, 0) and [after(line) for line in run.records] == db.sql("SELECT * FROM t")


TYPES = {
    "enum label": (
        "colour[]",
        "array_fill('red'::colour, ARRAY[900])",
        "ALTER TYPE colour RENAME VALUE 'red' TO 'rot'",
    ),
    "composite attribute": ("pair", "ROW('red', big('v'))::pair", "ALTER TYPE pair ADD ATTRIBUTE c int"),
    "label in a composite": ("pair", "ROW('red', big('v'))::pair", "ALTER TYPE colour RENAME VALUE 'red' TO 'rot'"),
}


@pytest.mark.parametrize("lagging", [False, True], ids=["running", "lagging"])
@pytest.mark.parametrize("name", TYPES)
def test_a_value_whose_type_has_changed_is_a_miss(db, tmp_path, name, lagging):
    type_, value, change = TYPES[name]
    db.sql("CREATE TYPE colour AS ENUM ('red'); CREATE TYPE pair AS (a colour, b text)", TABLE, FILL)
    db.sql(f"ALTER TABLE t ADD v {type_}; ALTER TABLE t ALTER v SET STORAGE EXTERNAL; DELETE FROM t WHERE id = 2")
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    db.sql(f"UPDATE t SET v = {value}", TOUCH)
    if lagging:
        db.sql(change, TOUCH)
    with capture.start("--no-lookup") as running:
        if not lagging:
            running.wait_until(lambda: len(capture.written()) == 2, "the first updates")
            assert not flags(capture.written()[1])
            db.sql(change, TOUCH)
        running.wait_until(lambda: len(capture.written()) == 3, "the last update")
    assert flags(capture.written()[2]) == {"unresolved": "v"}


def test_a_table_that_left_a_published_schema_for_a_while(db, tmp_path):
    db.sql(TABLE, FILL, "CREATE SCHEMA away")
    publication = "CREATE PUBLICATION detoast FOR TABLES IN SCHEMA public"
    if db.version < 15:
        with pytest.raises(Exception, match="syntax error"):
            db.sql(publication)
        return
    db.sql(publication)
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    db.sql(
        "ALTER TABLE t SET SCHEMA away", HIDDEN_WRITE.format("away.t"), "ALTER TABLE away.t SET SCHEMA public", TOUCH
    )
    assert capture.run("--no-lookup").summary == (2, 0, 0, 4)


def test_after_a_rewrite_the_state_serves_again(db, tmp_path):
    db.sql(TABLE, FILL)
    capture = Capture(db, tmp_path, ["t"])
    capture.run()
    db.sql("ALTER TABLE t ALTER b TYPE text USING upper(b)", TOUCH)
    assert capture.run().summary == (2, 2, 2, 0)
    db.sql(TOUCH)
    run = capture.run()
    assert run.summary == (2, 4, 0, 0) and [after(line) for line in run.records] == db.sql(
        "SELECT * FROM t ORDER BY id"
    )


def test_a_table_that_was_left_out_of_a_run_is_read_again(db, tmp_path):
    db.sql(TABLE, FILL)
    Capture(db, tmp_path, ["docs"]).run()
    assert Capture(db, tmp_path, ["docs", "t"]).run().summary[0] == 2
    db.sql(HIDDEN_WRITE.format("t"))
    assert Capture(db, tmp_path, ["docs"]).run().records == []
    db.sql(TOUCH)
    assert Capture(db, tmp_path, ["docs", "t"]).run("--snapshot", "never", "--no-lookup").summary == (2, 0, 0, 4)


def restore_old_state(db, capture):
    shutil.copytree(capture.state, capture.folder / "copy")
    db.sql("UPDATE docs SET body = big('later')")
    capture.run()
    shutil.rmtree(capture.state)
    shutil.move(capture.folder / "copy", capture.state)


GAPS = {
    "has advanced": "SELECT pg_replication_slot_advance('detoast', pg_current_wal_lsn())",
    "no longer exists": "SELECT pg_drop_replication_slot('detoast')",
    "is not the one": "DROP PUBLICATION detoast",
    "an old copy": None,
}


def check_gap(db, capture, cause):
    capture.run(code=1).says(cause, "--accept-gap")
    capture.run(code=1).says(cause)
    capture.run("--accept-gap")
    db.sql("UPDATE docs SET views = 1")
    run = capture.run()
    assert [after(line) for line in run.records] == db.docs()[:1] and run.summary == (1, 0, 1, 0)
    db.sql("UPDATE docs SET views = 2")
    assert [is_exact(line) for line in capture.run("--no-lookup").records] == [True]


@pytest.mark.parametrize("cause", GAPS)
def test_lost_changes_stop_the_run_until_the_gap_is_accepted(db, capture, cause):
    db.sql("INSERT INTO docs (id, body) VALUES (1, big('a'))")
    capture.run()
    if GAPS[cause]:
        db.sql("UPDATE docs SET body = big('lost')", GAPS[cause])
    else:
        restore_old_state(db, capture)
    check_gap(db, capture, cause)


def test_a_slot_that_lost_its_wal_is_a_gap(tmp_path):
    with Server("max_slot_wal_keep_size=1MB") as server, Database(server) as db:
        db.sql("INSERT INTO docs (id, body) VALUES (1, big('a'))")
        capture = Capture(db, tmp_path)
        capture.run()
        for _ in range(3):
            db.sql("UPDATE docs SET body = big(random()::text)", "SELECT pg_switch_wal()", "CHECKPOINT")
        assert db.slot("wal_status") == "lost"
        check_gap(db, capture, "is lost")


def test_another_cluster_is_a_gap(tmp_path):
    for is_replacement in (False, True):
        with Server() as server, Database(server) as db:
            db.sql(f"INSERT INTO docs (id, body) VALUES (1, big('{is_replacement}'))")
            if is_replacement:
                check_gap(db, Capture(db, tmp_path), "another Postgres cluster")
            else:
                Capture(db, tmp_path).run()


def test_a_table_that_is_no_longer_published_is_warned_of_and_read_again(db, capture):
    with capture.start() as running:
        running.wait_for_log("following")
        db.sql("DROP TABLE docs; CREATE TABLE docs (id int PRIMARY KEY); INSERT INTO docs VALUES (1)")
        running.wait_for_log("public.docs was dropped, replaced or taken out")
        running.stop()
    run = capture.run()
    assert "Its changes are lost" in run.err and [after(line) for line in run.records] == [{"id": 1}]
    assert "lost" not in capture.run().err
