"""Values that the state lacks are read from the source, flagged, or reported."""

import base64
import json
import threading

import pytest
from harness.events import after, envelope, flags, is_exact, lines, record
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, detoast, parse_lines, peak_mib, wait_until

TOUCH = "UPDATE docs SET views = views + 1"


def rows(count, size=4000):
    return f"INSERT INTO docs (id, body) SELECT n, big(n::text, {size}) FROM generate_series(1, {count}) n"


def queries_of_docs(db, action):
    """Runs the action, and also returns how many statements read the table's rows meanwhile."""
    db.sql(f"ALTER DATABASE {db.name} SET log_statement = 'all'")
    start = len(db.server.log())
    result = action()
    log = db.server.log()[start:]
    assert "pg_publication" in log
    return result, log.count('FROM ONLY "public"."docs"')


def test_an_event_gets_the_value_of_its_time_without_a_query(db, capture):
    db.sql(rows(1))
    old = after(capture.run().records[0])["body"]
    db.sql(TOUCH, "UPDATE docs SET body = big('new')", TOUCH)
    run, queries = queries_of_docs(db, capture.run)
    assert [after(line)["body"] for line in run.records] == [old] + [db.value("SELECT body FROM docs")] * 2
    assert all(map(is_exact, run.records)) and queries == 0


def test_misses_share_a_query_and_later_events_are_exact(db, capture):
    db.sql(rows(300))
    assert capture.run("--snapshot", "never").records == []
    db.sql(TOUCH, TOUCH)
    run, queries = queries_of_docs(db, capture.run)
    assert all(map(is_exact, run.records)) and [after(line) for line in run.records[300:]] == db.docs()
    assert run.summary == (600, 300, 300, 0) and 1 <= queries <= 3
    db.sql(TOUCH)
    run, queries = queries_of_docs(db, capture.run)
    assert all(map(is_exact, run.records)) and run.summary == (300, 300, 0, 0) and queries == 0


def test_a_row_that_is_gone_or_null_by_now_is_unresolved(db, capture):
    db.sql(rows(2))
    capture.run("--snapshot", "never")
    db.sql(TOUCH, "DELETE FROM docs WHERE id = 1", "UPDATE docs SET body = NULL")
    for line in capture.run().records[:2]:
        assert (after(line)["body"], flags(line)) == (MARKER, {"unresolved": "body"})


def test_a_looked_up_value_does_not_follow_an_earlier_key_change(db, capture):
    db.sql(rows(2))
    capture.run("--snapshot", "never")
    db.sql("UPDATE docs SET views = 1 WHERE id = 1", "UPDATE docs SET id = 3 WHERE id = 1")
    db.sql("UPDATE docs SET id = 1 WHERE id = 2")
    capture.run()
    db.sql(TOUCH)
    assert capture.run().summary == (2, 2, 0, 0)
    db.sql(TOUCH)
    assert all(map(is_exact, capture.run().records))


def test_the_miss_policies(db, capture):
    db.sql(rows(1))
    capture.run("--snapshot", "never")
    db.sql("INSERT INTO docs (id) VALUES (2); UPDATE docs SET views = 1 WHERE id = 1; INSERT INTO docs (id) VALUES (3)")
    stopped = capture.run("--no-lookup", "--on-miss", "stop", code=1)
    stopped.says("body of public.docs", "LSN")
    assert [line["key"]["id"] for line in stopped.records] == [2]
    assert capture.run("--no-lookup", "--on-miss", "stop", code=1).records == []

    dead = capture.folder / "dead"
    diverted = capture.run("--no-lookup", "--on-miss", "dead-letter", "--dead-letter", dead)
    assert [line["key"]["id"] for line in diverted.records] == [3]
    assert [flags(line) for line in parse_lines(dead.read_bytes())] == [{"unresolved": "body"}]


def test_an_unresolved_value_is_its_types_marker(db, tmp_path):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, b bytea, a text[], f float8[])",
        "INSERT INTO t SELECT 1, 0, big('a')::bytea, ARRAY[big('a')], array_agg(random()) FROM generate_series(1, 999)",
    )
    capture = Capture(db, tmp_path, ["t"])
    capture.run("--snapshot", "never")
    db.sql("UPDATE t SET n = 1")
    [line] = capture.run("--no-lookup", "--marker", "gone").records
    assert after(line) == {"id": 1, "n": 1, "b": "Z29uZQ==", "a": ["gone"], "f": "gone"}
    assert flags(line) == {"unresolved": "b,a,f"}


def test_lookups_of_large_rows_stay_within_memory(db, capture):
    db.sql(
        "ALTER TABLE docs ALTER body SET STORAGE EXTERNAL",
        "INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 32768) FROM generate_series(1, 300) n",
    )
    capture.run("--snapshot", "never")
    db.sql(TOUCH)
    peak, run = peak_mib(capture.folder, *capture.arguments("--exit-at-end", "--memory", "96M", "--sink", "/dev/null"))
    assert run.summary == (300, 0, 300, 0) and peak < 96


def test_a_lookup_does_not_count_while_the_commit_is_streamed_but_invisible(tmp_path):
    with Server("synchronous_standby_names=absent", "synchronous_commit=local") as server, Database(server) as db:
        db.sql(rows(2))
        capture = Capture(db, tmp_path)
        capture.run("--snapshot", "never")
        # Key 1 still reads as the old row's for as long as this commit waits for its standby.
        swap = "SET synchronous_commit = on; DELETE FROM docs WHERE id = 1; UPDATE docs SET id = 1"
        with db.connect() as writer:
            thread = threading.Thread(target=writer.execute, args=[swap])
            thread.start()
            waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
            pid = wait_until(lambda: db.value(waiting), "the commit to wait")
            create = capture.run().records[-1]
            db.sql(f"SELECT pg_cancel_backend({pid})")
            thread.join()
        assert (after(create)["body"], flags(create)) == (MARKER, {"unresolved": "body"})


def placed(db):
    """A `source` block for a change that has just been committed."""
    [row] = db.sql("SELECT pg_current_xact_id()::text AS xid, pg_current_wal_insert_lsn() - '0/0' AS lsn")
    return {"db": db.name, "txId": int(row["xid"]), "lsn": int(row["lsn"])}


def test_enrich_encodes_looked_up_values_as_the_topic_does(db):
    db.sql(
        "CREATE EXTENSION hstore",
        """CREATE TABLE "a""b" (id int PRIMARY KEY, t text, b bytea, x bytea, h hstore, m hstore, i int[], n numeric,
                                p point)""",
        """INSERT INTO "a""b" VALUES (1, 'é"', '\\x00ff', '\\x00ff', 'a=>1', 'a=>1', '{1,2}', 1.50, '(1,2)')""",
    )
    encoded = base64.b64encode(MARKER.encode()).decode()
    row = {"id": 1, "t": MARKER, "b": encoded, "x": MARKER, "h": f'{{"{MARKER}":"{MARKER}"}}', "m": {MARKER: MARKER}}
    row |= {"i": list(MARKER.encode()), "n": MARKER, "p": MARKER}
    [line] = detoast("enrich", "--source", db.dsn, stdin=lines(record("u", row, table='a"b', **placed(db)))).records
    wanted = {"id": 1, "t": 'é"', "b": "AP8=", "x": "00ff", "h": '{"a":"1"}', "m": {"a": "1"}, "i": [1, 2], "n": "1.50"}
    assert after(line) == {**wanted, "p": MARKER}
    assert flags(line) == {"looked-up": "t,b,x,h,m,i,n", "unresolved": "p"}


@pytest.mark.parametrize(
    ("type_", "literal", "key"),
    [
        ("text", "'a''; -- \"\\,{}'", "a'; -- \"\\,{}"),
        ("citext", "'Ab'", "Ab"),
        ("char(4)", "'ab'", "ab  "),
        ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("date", "'2024-01-02'", 19724),
        ("date", "'0044-03-15 BC'", -735160),
        ("timestamp", "'1969-12-31 23:59:59.999999'", -1),
        ("timestamp(3)", "'2024-01-02 03:04:05.678'", 1704164645678),
        ("timestamptz", "'2024-01-02 03:04:05.6+02'", "2024-01-02T01:04:05.600000Z"),
        ("time", "'03:04:05.678901'", 11045678901),
        ("numeric(10,2)", "-1.28", "gA=="),
        ("numeric(10,2)", "-1.28", "-1.28"),
        ("numeric", "12.34", {"scale": 2, "value": "BNI="}),
        ("bytea", "'\\x00ff10'", "AP8Q"),
    ],
)
def test_enrich_decodes_debeziums_keys(db, type_, literal, key):
    db.sql(f"CREATE EXTENSION citext; CREATE TABLE t (n int, id {type_}, v text, PRIMARY KEY (id, n))")
    db.sql(f"INSERT INTO t VALUES (1, {literal}, 'other'), (2, {literal}, 'found')")
    line = record("u", {"n": 2, "id": key, "v": MARKER}, table="t", **placed(db)) | {"key": {"id": key, "n": 2}}
    assert after(detoast("enrich", "--source", db.dsn, stdin=lines(line)).records[0])["v"] == "found"


def test_enrich_looks_up_only_what_it_can_place(db):
    db.sql(rows(2))
    row = {"id": 1, "views": 0, "body": MARKER}
    for line in (
        record("u", row, **placed(db) | {"lsn": 2**60}),
        record("u", row, **placed(db) | {"db": "another"}),
        record("u", row, table="gone", **placed(db)),
        record("u", {"views": 0, "body": MARKER, "id": None}, **placed(db)) | {"key": {"views": 0}},
    ):
        run = detoast("enrich", "--source", db.dsn, stdin=lines(line))
        assert flags(run.records[0]) == {"unresolved": "body"} and "looked up" in run.err.rpartition("detoast:")[0], (
            json.dumps(line)
        )


def test_shapes_without_flags_refuse_lookups(db):
    source = lines(envelope("u", {"id": 1, "body": MARKER}, **placed(db)))
    detoast("enrich", "--key", "id", "--source", db.dsn, stdin=source, code=2).says("flagged", "--source")
