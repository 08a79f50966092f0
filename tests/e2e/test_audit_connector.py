"""`audit` with --connector, with patterns, and on unusual keys."""

import hashlib
import json

import pytest
from harness.history import rows
from harness.program import MARKER


def hashed(text):
    return hashlib.sha256(("secret" + text).encode()).hexdigest()


def test_masked_markers_count_as_damage_and_a_repair_shows_no_more_than_the_connector(db, sink, tmp_path):
    columns = ["hashed", "cut", "long_cut", "excluded", "plain"]
    table = f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(name + ' text' for name in columns)})"
    db.sql(table, "INSERT INTO t SELECT 1, v, v, v, v, v FROM big('a') v")
    sink.sql(table)
    sink.insert("t", (1, hashed("gone"), "gone", "gone marker", "gone marker", "gone marker"), (2, *["gone"] * 5))
    sink.sql(f"UPDATE t SET hashed = '{hashed('gone marker')}', cut = 'gone m' WHERE id = 1")
    settings = {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "unavailable.value.placeholder": "gone marker",
        "column.mask.hash.v2.SHA-256.with.salt.secret": "public.t.hashed",
        "column.truncate.to.6.chars": "public.t.cut",
        "column.truncate.to.100.chars": "public.t.long_cut",
        "column.exclude.list": "public.t.excluded",
    }
    (tmp_path / "connector").write_text(json.dumps(settings))
    options = ["--connector", tmp_path / "connector"]
    assert {name: entry["damaged"] for name, entry in sink.damage(*options).items()} == {f"t.{c}": 1 for c in columns}

    run = sink.audit(*options, "--repair", "--source", db.dsn, code=1)
    assert "the connector hides excluded" in run.err and "secret" not in run.err
    value = db.value("SELECT big('a')")
    assert list(sink.sql("SELECT * FROM t WHERE id = 1")) == [
        (1, hashed(value), value[:6], value[:100], "gone marker", value)
    ]


def connector_file(tmp_path, settings):
    path = tmp_path / "connector"
    path.write_text(json.dumps({"connector.class": "io.debezium.connector.postgresql.PostgresConnector", **settings}))
    return ["--connector", path]


HASH = "column.mask.hash.v2.SHA-256.with.salt.secret"


@pytest.mark.parametrize(
    ("via_root", "settings", "is_repaired"),
    [
        (False, {HASH: r"public.t_.*\.body"}, True),
        (True, {HASH: "public.t.body"}, True),
        (True, {HASH: "public.t.body", "column.include.list": r"public\.t\..*"}, True),
        (False, {HASH: "public.t.body"}, False),
        (False, {HASH: "public.t_low.body"}, False),
        (False, {HASH: "public.other.body", "column.exclude.list": r"public.t_.*\.body"}, False),
        (False, {HASH: "public.other.body", "table.include.list": "public.other"}, False),
    ],
)
def test_a_repair_goes_by_the_names_that_the_connector_sees(db, sink, tmp_path, via_root, settings, is_repaired):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, body text) PARTITION BY RANGE (id)",
        "CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE t_high PARTITION OF t DEFAULT",
        "INSERT INTO t VALUES (1, 'one'), (2, 'two')",
        f"CREATE PUBLICATION dbz_publication FOR TABLE t WITH (publish_via_partition_root = {via_root})",
    )
    sink.sql("CREATE TABLE t (id int PRIMARY KEY, body text)")
    sink.insert("t", (1, hashed(MARKER)), (2, MARKER))
    run = sink.audit(*connector_file(tmp_path, settings), "--repair", "--source", db.dsn, code=0 if is_repaired else 1)
    bodies = [body for (body,) in sink.sql("SELECT body FROM t ORDER BY id")]
    assert bodies == ([hashed("one"), hashed("two")] if is_repaired else [hashed(MARKER), MARKER])
    assert ("the connector hides body" in run.err) != is_repaired


def test_a_hashed_marker_is_never_repaired_in_the_clear(db, sink, tmp_path):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, body text); INSERT INTO t VALUES (1, 'one'), (2, 'two')")
    sink.sql("CREATE TABLE t (id int PRIMARY KEY, body text)")
    sink.insert("t", (1, hashed(MARKER)), (2, MARKER))
    options = connector_file(tmp_path, {HASH: "public.former_name.body"})
    assert "body has hashed markers" in sink.audit(*options, "--repair", "--source", db.dsn, code=1).err
    assert list(sink.sql("SELECT body FROM t ORDER BY id")) == [(hashed(MARKER),), ("two",)]


def test_masked_markers_are_counted_in_a_table_that_is_named_after_its_topic(sink, tmp_path):
    sink.sql("CREATE TABLE shop_public_t (id int PRIMARY KEY, bio text, ssn varchar(40))")
    sink.insert("shop_public_t", (1, MARKER[:20], hashed(MARKER)[:40]), (2, "__", "real"))
    options = connector_file(tmp_path, {"column.truncate.to.20.chars": "public.t.bio", HASH: "public.t.ssn"})
    damage = {name: entry["damaged"] for name, entry in sink.damage(*options).items()}
    assert damage == {"shop_public_t.bio": 1, "shop_public_t.ssn": 1}


def test_a_key_that_is_a_domain_over_an_enum(db, pg):
    labels = ", ".join(f"'{n}'" for n in range(3000))
    schema = f"CREATE TYPE e AS ENUM ({labels}); CREATE DOMAIN d AS e; CREATE TABLE t (id d PRIMARY KEY, body text)"
    fill = "INSERT INTO t SELECT id, {} FROM unnest(enum_range(NULL::e)) id"
    db.sql(schema, fill.format("id::text"))
    pg.sql(schema)
    pg.sql(fill.format(f"'{MARKER}'"))
    pg.audit("--repair", "--source", db.dsn)
    assert pg.sql("SELECT count(*) FROM t WHERE body = id::text") == [(3000,)]


def test_tables_columns_and_maps_take_patterns(db, sink):
    db.sql(rows(1), "CREATE SCHEMA old; ALTER TABLE docs SET SCHEMA old")
    sink.sql("CREATE TABLE dots (note text)")
    sink.insert("docs", (1, 0, MARKER))
    assert list(sink.damage("--table", "DO*", "--columns", "*.d*:B*")) == ["docs.body"]
    sink.audit("--table", "x*", code=2).says("the pattern x* matches no table")
    sink.audit("--repair", "--source", db.dsn, "--map", "old.*=nowhere.*", code=2).says("matches no table")
    sink.audit("--repair", "--source", db.dsn, "--map", "old.*=*")
    assert sink.bodies() == [db.value("SELECT body FROM old.docs")]
