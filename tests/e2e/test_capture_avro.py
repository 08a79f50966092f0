"""`capture --format avro`, beside real Debezium with an Avro converter, and in front of the JDBC sink."""

import json

import pytest
from harness.debezium import Connector, jdbc_sink
from harness.events import after, fold, is_exact
from harness.history import TOUCH, RandomHistory, rows
from harness.mapping import APART, GARBLED, LEFT_OUT, TABLES, mapping_scripts
from harness.postgres import Capture
from harness.program import wait_until


@pytest.fixture
def avro(topics, registry):
    return [*topics.options, "--format", "avro", *registry.options]


def test_the_same_schemas_keys_and_rows_as_debezium(db, tmp_path, connect, topics, registry, avro):
    before, later = mapping_scripts(db, is_finite=True)
    # The converter cannot write these.
    for old, new in (
        ("numeric(4,-2)", "numeric(4)"),
        ("999900", "9999"),
        ("'{NULL}'])[n]::colour", "'{}'])[n]::colour"),
    ):
        before = before.replace(old, new)
    db.psql(before)
    capture = Capture(db, tmp_path, TABLES)
    capture.run(*avro)
    settings = registry.converter() | APART | {f"{part}.name.adjustment.mode": "avro" for part in ("schema", "field")}
    with Connector(connect, db, topics.prefix, settings) as connector:
        db.psql(later)
        connector.catch_up()
    capture.run(*avro)

    def shown(row, names):
        return {name: json.dumps(row[name], sort_keys=True, default=repr) for name in names}

    def order(m):
        return m.key or repr([registry.line(m)["value"][row] for row in ("before", "after")]).encode()

    def columns(m):
        schema = registry.schema(int.from_bytes(m.value[1:5]))
        row = schema["fields"][0]["type"][1]
        rest = json.dumps({**schema, "fields": [{**row, "fields": None}, *schema["fields"][1:]]})
        return {field["name"]: field for field in row["fields"] if field["name"] not in {*LEFT_OUT, "twice"}} | {
            "": rest
        }

    for table in TABLES:
        topic = f"{topics.prefix}.{table.replace(' ', '_')}"
        ours, theirs = (sorted(topics.server.read(name), key=order) for name in (topic, f"{topic}.real"))
        assert [(m.key, m.key and m.partition) for m in ours] == [(m.key, m.key and m.partition) for m in theirs] != []
        for mine, real in zip(ours, theirs, strict=True):
            if mine.value is None:
                continue
            assert columns(mine) == columns(real)
            row, wanted = (after(registry.line(m)) or {} for m in (mine, real))
            # Debezium puts a column's default in the place of its NULL.
            names = [
                name
                for name in wanted
                if name not in {*GARBLED, "twice", "c_hstore"} and (table != "public.defaults" or row[name])
            ]
            assert shown(row, names) == shown(wanted, names)


def test_the_jdbc_sink_ends_equal_to_the_source_across_a_new_column(db, capture, connect, topics, registry, avro, pg):
    db.sql("ALTER TABLE docs ADD note text DEFAULT 'none', ADD raw bytea DEFAULT big('raw')::bytea", rows(30))
    pg.sql("DROP TABLE docs")
    capture.run(*avro)
    for change in (
        "ANALYZE docs",
        "ALTER TABLE docs ADD price numeric(8,2) DEFAULT 1.5",
        f"{TOUCH}, note = nullif(id % 2, 0)",
    ):
        with RandomHistory(db) as history:
            wait_until(lambda history=history: len(history.versions) > 200, "some changes")
        db.sql(change)
        capture.run(*avro)
    lines = [registry.line(m) for m in topics.server.read(topics.topic)]
    assert all(map(is_exact, lines)) and fold(lines) == db.docs()
    assert [len(registry.ids(f"{topics.topic}-{side}")) for side in ("key", "value")] == [1, 2]
    wanted = [tuple(row.values()) for row in db.docs()]
    with registry.reading_converter() as settings, jdbc_sink(connect, topics.topic, pg, settings) as wait_for:
        wait_for("SELECT * FROM docs ORDER BY id", wanted)


def test_what_avro_cannot_hold_is_set_aside_as_json(db, tmp_path, topics, registry, avro):
    db.sql(f'CREATE TABLE "1 t" ("2 größe" int PRIMARY KEY, v numeric, w numeric({2 if db.version >= 15 else 5},5))')
    db.sql("""INSERT INTO "1 t" VALUES (1, 1), (2, 'NaN')""")
    db.sql('CREATE TABLE twins ("a b" int PRIMARY KEY, a_b int); INSERT INTO twins VALUES (1, 1)')
    capture, letters = Capture(db, tmp_path, ["1 t", "twins"]), topics.prefix + ".letters"
    capture.run(*avro, code=1).says("v of public.1 t", "not finite")
    capture.run(*avro, "--on-miss", "dead-letter", "--dead-letter", letters)
    assert {str(registry.line(m)["key"]) for m in topics.server.read(f"{topics.prefix}.public.1_t")} == {
        "{'_2_gr__e': 1}"
    }
    nan, twins = (m.line for m in topics.server.read(letters))
    assert after(nan)["v"] == "NaN" and "the name a_b in Avro" in twins["headers"]["detoast.reason"]


def test_avro_needs_kafka_and_a_registry(capture, topics, registry):
    for options in (
        ["--format", "avro", *registry.options],
        [*topics.options, "--format", "avro"],
        [*topics.options, *registry.options],
    ):
        capture.run(*options, code=2).says("--format avro or protobuf and --schema-registry go together")
