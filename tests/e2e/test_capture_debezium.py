"""`capture` beside real Debezium, and in front of its JDBC sink."""

import json
import struct

import pytest
from harness.debezium import Connector, jdbc_sink
from harness.history import TOUCH, RandomHistory, rows
from harness.mapping import APART, GARBLED, LEFT_OUT, TABLES, mapping_scripts
from harness.postgres import Capture
from harness.program import wait_until

# By row of `kinds`: what Debezium turns into null.
KEPT = {
    (2, "c_enum_array"): [None],
    (5, "c_int_array"): [[1, 2], [3, 4]],
    (2, "c_numeric"): "-Infinity",
    (3, "c_numeric"): "Infinity",
    (4, "c_numeric"): "NaN",
    (4, "c_numeric_10_2"): "NaN",
}
MODES = {
    "plain": ([], {}),
    "schemas": (["--schemas"], {}),
    "double and hex": (
        ["--schemas", "--decimal-mode", "double", "--binary-mode", "hex"],
        {"decimal.handling.mode": "double", "binary.handling.mode": "hex"},
    ),
    "string and base64": (
        ["--schemas", "--decimal-mode", "string", "--binary-mode", "base64-url-safe"],
        {"decimal.handling.mode": "string", "binary.handling.mode": "base64-url-safe"},
    ),
}


def comparable(column, value):
    if column == "c_hstore" and value:
        return json.loads(value)
    # Java writes the smallest real with a digit more than it needs.
    return struct.pack("f", value) if column == "c_real" and isinstance(value, float) else value


def row_differences(ours, theirs, is_plain):
    if ours is None or theirs is None:
        return [] if ours == theirs else [("row", ours, theirs)]
    assert [name for name in ours if name not in LEFT_OUT] == [name for name in theirs if name != "twice"]
    found = []
    for column in set(ours) - LEFT_OUT - GARBLED:
        wanted = theirs[column]
        if is_plain or column == "c_enum_array":
            wanted = KEPT.get((ours["id"] % 100 if "c_text" in ours else 0, column), wanted)
        is_lost = wanted is None and ours[column] in (["NaN"], ["NAN"])
        if comparable(column, ours[column]) != comparable(column, wanted) and not is_lost:
            found.append((column, ours[column], wanted))
    return found


def schema_differences(ours, theirs, row):
    """`row` has the event's values, since a NULL loosens its field."""
    found = []
    for mine, real in zip(ours["fields"][:2], theirs["fields"][:2], strict=True):
        fields = {field["field"]: field for field in mine.pop("fields")}
        for field in real.pop("fields"):
            name = field["field"]
            if row and name in row and row[name] is None:
                field.pop("default", None)
            if row and row.get(name) == [None]:
                field["items"]["optional"] = True
            if name not in {"twice", "c_numeric_neg"} and fields[name] != field:
                found.append((name, fields[name], field))
    return found if ours == theirs else [*found, (ours, theirs)]


def differences(ours, theirs, has_schemas, is_plain):
    assert (ours.key, ours.value is None) == (theirs.key, theirs.value is None)
    assert ours.key is None or ours.partition == theirs.partition
    assert ours.headers == [header for header in theirs.headers if ".context." not in header[0]]
    if ours.value is None:
        return []
    mine, real = ours.line["value"], theirs.line["value"]
    assert list(mine) == list(real) and mine["op"] == real["op"] and list(mine["source"]) == list(real["source"])
    same = ["connector", "name", "db", "schema", "table", "xmin"] + (
        [] if mine["op"] == "r" else ["lsn", "txId", "ts_ms", "ts_us", "ts_ns"]
    )
    assert [mine["source"][name] for name in same] == [real["source"][name] for name in same]
    found = row_differences(mine["before"], real["before"], False) + row_differences(
        mine["after"], real["after"], is_plain
    )
    if has_schemas:
        found += schema_differences(json.loads(ours.value)["schema"], json.loads(theirs.value)["schema"], mine["after"])
    return found


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.versioned
def test_the_same_records_as_debezium(db, tmp_path, connect, topics, mode):
    options, settings = MODES[mode]
    has_schemas, broker, prefix = "--schemas" in options, topics.server, topics.prefix
    before, later = mapping_scripts(db, is_finite=mode == "schemas", is_flat=has_schemas)
    db.psql(before)
    capture = Capture(db, tmp_path, TABLES)
    capture.run(*topics.options, *options)
    settings = settings | APART | {"value.converter.replace.null.with.default": "false"}
    settings |= {f"{side}.converter.schemas.enable": has_schemas for side in ("key", "value")}
    with Connector(connect, db, prefix, settings) as connector:
        db.psql(later)
        connector.catch_up()
    capture.run(*topics.options, *options)

    found = []
    for table in TABLES:
        topic = f"{prefix}.{table.replace(' ', '_')}"

        def order(m):
            return m.key or json.dumps([m.line["value"][row] for row in ("before", "after")]).encode()

        ours, theirs = (sorted(broker.read(name), key=order) for name in (topic, f"{topic}.real"))
        assert len(ours) == len(theirs) > 0
        for pair in zip(ours, theirs, strict=True):
            found += [str(entry) for entry in differences(*pair, has_schemas, mode == "plain")]
    assert not found, "\n".join(sorted(set(found)))
    assert len({m.partition for m in broker.read(f"{prefix}.public.made")}) == 4


def test_the_jdbc_sink_ends_equal_to_the_source(db, capture, connect, topics, pg):
    db.sql(
        """ALTER TABLE docs ADD note text DEFAULT 'none', ADD price numeric(8,2) NOT NULL DEFAULT 1.5,
             ADD seen timestamptz DEFAULT now(), ADD raw bytea DEFAULT big('raw')::bytea,
             ADD tags text[] DEFAULT '{a,b}'""",
        rows(30),
    )
    pg.sql("DROP TABLE docs")
    capture.run(*topics.options, "--schemas")
    with RandomHistory(db) as history:
        wait_until(lambda: len(history.versions) > 500, "some changes")
    db.sql(TOUCH + ", note = NULL, seen = NULL WHERE id % 2 = 0")
    capture.run(*topics.options, "--schemas")
    wanted = [tuple(row.values()) for row in db.docs()]
    with jdbc_sink(connect, topics.topic, pg) as wait_for:
        wait_for("SELECT * FROM docs ORDER BY id", wanted)
