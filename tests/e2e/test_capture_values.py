"""`capture` emits whole rows, whatever Postgres withholds."""

import base64
import json
from dataclasses import dataclass

import pytest
from harness.events import after, flags, fold
from harness.mapping import mapping_scripts
from harness.postgres import Capture
from harness.program import SAMPLES, folder_bytes, parse_lines

pytestmark = pytest.mark.versioned

SERIES = "FROM generate_series(1, 3000) n"


def unscaled(value):
    return int.from_bytes(base64.b64decode(value["value"]), "big", signed=True)


def wkb_points(value):
    return len(base64.b64decode(value["wkb"])) // 16


# A type, a value that is stored out of line, SQL for the JSON to expect, and how to decode ours for comparison.
TYPES = [
    ("text", "big('é\"\\水')", "to_json(v)", None),
    ("varchar(5000)", "big('a')", "to_json(v)", None),
    ("char(5000)", "big('a')", "to_json(v)", None),
    ("citext", "big('A')", "to_json(v)", None),
    ("xml", "'<a>' || big('a') || '</a>'", "to_json(v)", None),
    ("json", "json_build_object('k', big('a'))", "to_json(v::text)", None),
    ("jsonb", "jsonb_build_object('k', big('a'))", "to_json(v::text)", None),
    ("bytea", "'\\x00ff' || big('a')::bytea", "to_json(translate(encode(v, 'base64'), E'\\n', ''))", None),
    ("hstore", "hstore('k\"', big('a')) || hstore('none', NULL)", "hstore_to_json(v)", json.loads),
    ("numeric", "'-' || repeat('1234567', 600)", "to_json(v)", unscaled),
    ("varbit", "repeat('1', 24000)", "to_json(repeat('/', 4000))", None),
    ("tsvector", f"array_to_tsvector(ARRAY(SELECT n::text {SERIES}))", "to_json(v)", None),
    ("numrange", "numrange(1, repeat('1234567', 600)::numeric)", "to_json(v)", None),
    ("path", "'[' || repeat('(1,2),', 300) || '(0,0)]'", "npoints(v)", wkb_points),
    ("pair", "ROW(1, big('a'))", "to_json(v::text)", None),
    ("label", "big('a')", "to_json(v)", None),
    ("text[]", "ARRAY[big('a'), NULL, 'NULL', 'b,\"c']", "to_json(v)", None),
    ("boolean[]", f"ARRAY(SELECT n % 3 = 0 {SERIES})", "to_json(v)", None),
    ("float8[]", f"ARRAY(SELECT n / 7.0 {SERIES})", "to_json(v)", None),
    ("smallint[]", f"ARRAY(SELECT n {SERIES})", "to_json(v)", None),
    ("int[]", f"ARRAY(SELECT ARRAY[n, -n] {SERIES})", "to_json(v)", None),
    ("bigint[]", f"ARRAY(SELECT n * 10000000000 {SERIES})", "to_json(v)", None),
    ("uuid[]", f"ARRAY(SELECT md5(n::text) {SERIES})", "to_json(v)", None),
]


def withheld_count(db):
    """How many values Postgres has withheld since the slot `raw` was made, by its own account."""
    changes = db.sql("SELECT data FROM pg_logical_slot_get_changes('raw', NULL, NULL)")
    return sum(row["data"].count("unchanged-toast-datum") for row in changes)


@pytest.mark.parametrize(("type_", "value", "expected", "decode"), TYPES, ids=[case[0] for case in TYPES])
def test_every_type_that_can_be_withheld(db, tmp_path, type_, value, expected, decode):
    db.sql(
        "CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE TYPE pair AS (a int, b text)",
        f"CREATE DOMAIN label AS text; CREATE TABLE t (id int PRIMARY KEY, views int, v {type_})",
        f"ALTER TABLE t ALTER v SET STORAGE EXTERNAL; INSERT INTO t VALUES (1, 0, ({value})::{type_})",
    )
    capture = Capture(db, tmp_path, ["t"])
    records = capture.run("--no-lookup").records
    db.sql("SELECT pg_create_logical_replication_slot('raw', 'test_decoding')")
    db.sql("INSERT INTO t SELECT 2, 0, v FROM t", "UPDATE t SET views = 1")
    records += capture.run("--no-lookup").records
    assert withheld_count(db) == 2
    got = [(decode or (lambda same: same))(after(line)["v"]) for line in records]
    assert got == [db.value(f"SELECT {expected} FROM t")] * 4
    assert not any(map(flags, records))


@dataclass
class History:
    """Statements on the table `t`. After each, `views` is updated, and the folded output must equal the table."""

    steps: list[str]
    table: str = "CREATE TABLE t (id int PRIMARY KEY, views int DEFAULT 0, v text)"
    where: str = "true"
    # The lookups that the history needs.
    looked_up: int = 0


INSERT = "INSERT INTO t (id, v) VALUES (1, big('one')), (2, big('two'))"
PLAIN = History([]).table
FORTY = ", ".join(f"c{n} text" for n in range(40))
PARTITIONED = """
    CREATE TABLE t (id int PRIMARY KEY, views int DEFAULT 0, v text) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
    CREATE TABLE high (v text, views int, id int NOT NULL);
    ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (99);
"""
MOVES = [INSERT, "UPDATE t SET id = 3 WHERE id = 1", "UPDATE t SET id = 20 WHERE id = 2", "DELETE FROM t WHERE id = 3"]

HISTORIES = {
    "null and empty": History([INSERT, "UPDATE t SET v = NULL WHERE id = 1", "UPDATE t SET v = '' WHERE id = 2"]),
    "grows and shrinks": History(
        ["INSERT INTO t VALUES (1, 0, 'short')"]
        + [f"UPDATE t SET v = {v}" for v in ("big('a')", "'short'", "big('b', 9000)", "big('c', 300)", "big('a')")]
    ),
    "insert and update in one transaction": History(
        [f"{INSERT}; UPDATE t SET views = 5; UPDATE t SET v = big('new') WHERE id = 1; UPDATE t SET views = 6"]
    ),
    "a rolled-back savepoint": History(
        [INSERT, "BEGIN; SAVEPOINT s; UPDATE t SET v = big('no'); ROLLBACK TO s; UPDATE t SET views = 9; COMMIT"]
    ),
    "key change": History(MOVES),
    "key change onto a deleted key": History([INSERT, "DELETE FROM t WHERE id = 2; UPDATE t SET id = 2"]),
    "toasted key": History(
        ["INSERT INTO t VALUES (big('k', 2300), 0, big('v'))", "UPDATE t SET id = big('other', 2300)"],
        "CREATE TABLE t (id text PRIMARY KEY, views int, v text)",
    ),
    "forty short columns": History(
        [f"INSERT INTO t VALUES (1, 0, {', '.join(f'big({n}::text, 70)' for n in range(40))})", "UPDATE t SET c0 = ''"],
        f"CREATE TABLE t (id int PRIMARY KEY, views int, {FORTY})",
    ),
    "4 MB value": History(["INSERT INTO t VALUES (1, 0, big('a', 4 * 1024 * 1024))"]),
    "identity full": History(MOVES, f"{PLAIN}; ALTER TABLE t REPLICA IDENTITY FULL"),
    "identity switched": History([INSERT] + [f"ALTER TABLE t REPLICA IDENTITY {to}" for to in ("FULL", "DEFAULT")]),
    "identity using index": History(
        [INSERT, "UPDATE t SET id = id + 10", "UPDATE t SET code = code + 10", "DELETE FROM t WHERE id = 11"],
        """CREATE TABLE t (id int PRIMARY KEY, views int DEFAULT 0, v text, code serial UNIQUE);
           ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key""",
    ),
    "partitioned": History(
        [*MOVES, "CREATE TABLE later PARTITION OF t DEFAULT; INSERT INTO t VALUES (200, 0, big('a'))"], PARTITIONED
    ),
    "partitioned, full on the root only": History(MOVES, f"{PARTITIONED} ALTER TABLE t REPLICA IDENTITY FULL"),
    "partitioned, full on a leaf only": History(MOVES, f"{PARTITIONED} ALTER TABLE low REPLICA IDENTITY FULL"),
    "partitioned, published by leaf": History(
        [*MOVES, "TRUNCATE t", INSERT], f"{PARTITIONED} CREATE PUBLICATION detoast FOR TABLE t"
    ),
    "truncate": History([INSERT, "TRUNCATE t; INSERT INTO t VALUES (1, 0, big('again'))"]),
    "enters a row filter": History(
        [INSERT, "UPDATE t SET id = 11 WHERE id = 1", "UPDATE t SET id = 1 WHERE id = 11", "UPDATE t SET id = id + 10"],
        f"{PLAIN}; CREATE PUBLICATION detoast FOR TABLE t WHERE (id > 10)",
        where="id > 10",
        looked_up=3,
    ),
}


@pytest.mark.parametrize("name", HISTORIES)
def test_the_output_folds_to_the_table(db, tmp_path, name):
    history = HISTORIES[name]
    if "WHERE" in history.table and db.version < 15:
        with pytest.raises(Exception, match="syntax error"):
            db.sql(history.table)
        return
    db.sql(history.table)
    capture = Capture(db, tmp_path, ["public.t"])
    records = capture.run().records
    db.sql("SELECT pg_create_logical_replication_slot('raw', 'test_decoding')")
    looked_up = 0
    for step in history.steps:
        for statement in (step, "UPDATE t SET views = views + 1"):
            db.sql(statement)
            run = capture.run()
            records += run.records
            looked_up += run.summary[2]
            assert fold(records) == db.sql(f"SELECT * FROM t WHERE {history.where} ORDER BY id"), statement
    assert withheld_count(db) > 0
    assert not any(map(flags, records)) and looked_up == history.looked_up
    assert {line["topic"] for line in records} == {"detoast.public.t"}


def test_a_key_change_is_a_delete_a_tombstone_and_a_create(db, capture):
    db.sql("INSERT INTO docs (id, body) VALUES (1, big('a'))")
    [snapshot] = capture.run("--topic-prefix", "shop").records
    db.sql("UPDATE docs SET id = 2")
    delete, tombstone, create = capture.run("--topic-prefix", "shop").records
    assert [line["key"] for line in (delete, tombstone, create)] == [{"id": 1}, {"id": 1}, {"id": 2}]
    assert delete["headers"] == tombstone["headers"] == {"__debezium.newkey": '{"id":2}'}
    assert create["headers"] == {"__debezium.oldkey": '{"id":1}'}
    assert [line["value"] and line["value"]["op"] for line in (snapshot, delete, tombstone, create)] == [
        *"rd",
        None,
        "c",
    ]
    assert delete["value"]["source"] == create["value"]["source"]
    assert after(create) == {**after(snapshot), "id": 2}

    real = json.loads(parse_lines((SAMPLES / "types/input.jsonl").read_bytes())[1]["payload"])
    assert list(create["value"]) == list(real) and list(create["value"]["source"]) == list(real["source"])
    assert create["topic"] == "shop.public.docs" and create["value"]["source"]["name"] == "shop"


def test_the_old_row_is_given_only_where_it_is_whole(db, tmp_path):
    db.sql(f"{PARTITIONED} ALTER TABLE t REPLICA IDENTITY FULL; {INSERT}")
    db.sql("CREATE TABLE keyless (views int, v text); ALTER TABLE keyless REPLICA IDENTITY FULL")
    db.sql("INSERT INTO keyless VALUES (0, big('a'))")
    capture = Capture(db, tmp_path, ["t", "keyless"])
    row = after(capture.run().records[-1])
    db.sql("UPDATE t SET views = 1 WHERE id = 1", "UPDATE keyless SET views = 1")
    partial, whole = capture.run().records
    assert partial["value"]["before"] is None
    assert (whole["key"], whole["value"]["before"], after(whole)) == (None, row, {**row, "views": 1})


def test_what_debezium_loses_is_kept_whatever_the_servers_settings(db, tmp_path):
    db.psql(mapping_scripts(db)[0])
    db.sql(f"ALTER DATABASE {db.name} SET TimeZone = 'Asia/Kolkata'; ALTER DATABASE {db.name} SET DateStyle = 'German'")
    first = after(Capture(db, tmp_path, ["kinds"]).run().records[0])
    assert (first["c_composite"], first["c_pg_lsn"], first["c_name"]) == ("(1,x)", "0/1", "plain")
    assert (first["c_timestamptz"], first["c_date"]) == ("2024-01-02T01:04:05.678901Z", 19724)
    assert (first["c_interval_array"], first["c_money_array"]) == ([86_400_000_000], ["ZA=="])
    assert first["c_numeric_neg"] == ("DA==" if db.version >= 15 else {"scale": 0, "value": "BLA="})


def test_rows_too_small_to_hold_anything_out_of_line_leave_no_state(db, capture):
    rows = "INSERT INTO docs (id, body) SELECT n, big(n::text, 300) FROM generate_series({}, {}) n"
    db.sql(rows.format(1, 10_000))
    assert capture.run().summary[0] == 10_000
    db.sql(rows.format(10_001, 20_000), "UPDATE docs SET views = 1", "DELETE FROM docs WHERE id % 2 = 0")
    assert capture.run().summary[0] == 40_000
    assert folder_bytes(capture.state) < 200_000
    db.sql("UPDATE docs SET views = 2")
    capture.run("--keep-small-rows")
    assert folder_bytes(capture.state) > 2_000_000


@pytest.mark.threads
def test_a_truncate_frees_the_disk(db, capture):
    db.sql("INSERT INTO docs (id, body) SELECT n, big(n::text, 50000) FROM generate_series(1, 200) n")
    capture.run()
    assert folder_bytes(capture.state) > 5_000_000
    db.sql("TRUNCATE docs")
    assert [line["value"]["op"] for line in capture.run().records] == ["t"]
    assert folder_bytes(capture.state) < 500_000
