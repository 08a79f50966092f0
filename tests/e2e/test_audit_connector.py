"""`audit` with --connector, with patterns, and on unusual keys."""

import hashlib
import json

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
