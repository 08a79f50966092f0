"""Each value has a real type of Iceberg's, or is refused by its column's name."""

import datetime
import math
import re
import shutil
import uuid
from decimal import Decimal

import pytest
from harness.mapping import mapping_scripts
from harness.postgres import Capture
from harness.program import detoast, parse_lines

UTC = datetime.UTC
TOKEN = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
# For each type of Postgres's: a literal, Iceberg's type, and the value that a reader gets.
KINDS = {
    "boolean": ("true", "boolean", True),
    "smallint": ("-32768", "int", -32768),
    "bigint": ("9223372036854775807", "long", 2**63 - 1),
    "real": ("0.25", "float", 0.25),
    "double precision": ("-Infinity", "double", -math.inf),
    "numeric(9,2)": ("-1234567.8", "decimal(9, 2)", Decimal("-1234567.80")),
    "numeric(18,0)": ("-1", "decimal(18, 0)", Decimal(-1)),
    "numeric(38,10)": ("-" + "9" * 28 + ".0000000001", "decimal(38, 10)", Decimal("-" + "9" * 28 + ".0000000001")),
    "numeric": ("1.500", "string", "1.500"),
    "money": ("12.34", "decimal(19, 2)", Decimal("12.34")),
    "date": ("1969-12-31", "date", datetime.date(1969, 12, 31)),
    "time": ("23:59:59.999999", "time", datetime.time(23, 59, 59, 999999)),
    "timestamp": ("1900-01-02 03:04:05.6", "timestamp", datetime.datetime(1900, 1, 2, 3, 4, 5, 600000)),
    "timestamptz": ("2024-01-02 03:04:05+02", "timestamptz", datetime.datetime(2024, 1, 2, 1, 4, 5, tzinfo=UTC)),
    "uuid": (str(TOKEN), "uuid", TOKEN),
    "bytea": (r"\x00ff", "binary", b"\0\xff"),
    "text": ("🍞" * 20, "string", "🍞" * 20),
    "jsonb": ('{"a": 1}', "string", '{"a": 1}'),
    "int[]": ("{1,NULL,3}", "list<int>", [1, None, 3]),
    "text[]": ("{}", "list<string>", []),
    "numeric(5,1)[]": ("{0.5}", "list<decimal(5, 1)>", [Decimal("0.5")]),
}


def test_each_type_is_icebergs_own_and_has_its_statistics(db, tmp_path, lake):
    import pyarrow.parquet
    from pyiceberg.conversions import from_bytes

    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} {kind}' for n, kind in enumerate(KINDS))})")
    db.sql(
        f"INSERT INTO t VALUES (1, {', '.join(f'$${literal}$$' for literal, _, _ in KINDS.values())})",
        "INSERT INTO t VALUES (2)",
    )
    capture = Capture(db, tmp_path, ["t"])
    capture.run(*lake.options)
    table = lake.table("t")
    assert [str(field.field_type) for field in table.schema().fields[1:]] == [kind for _, kind, _ in KINDS.values()]
    assert table.schema().identifier_field_names() == {"id"}
    wanted = [[1, *(value for _, _, value in KINDS.values())], [2, *[None] * len(KINDS)]]
    assert [list(row.values()) for row in lake.rows("t")] == wanted
    assert [[str(v) if v == TOKEN else v for v in row] for row in wanted] == [
        list(row.values()) for row in lake.duckdb_rows("t")
    ]
    assert lake.java("read", "t")[0]["row"]["c7"] == KINDS["numeric(38,10)"][0]

    (file,) = (task.file for task in table.scan().plan_files())
    for field, (literal, name, _) in zip(table.schema().fields[1:], KINDS.values(), strict=True):
        if not name.startswith("list"):
            assert (file.value_counts[field.field_id], file.null_value_counts[field.field_id]) == (2, 1), name
            lower, upper = (
                from_bytes(field.field_type, bounds[field.field_id])
                for bounds in (file.lower_bounds, file.upper_bounds)
            )
            assert lower < literal < upper if len(literal.encode()) > 64 else lower == upper, name
    for test, count in (
        ("c5 = -1234567.80", 1),
        ("c5 > 0.00", 0),
        ("c10 = '1969-12-31'", 1),
        ("c10 > '1969-12-31'", 0),
        ("c2 < 0", 0),
    ):
        assert len(list(table.scan(row_filter=test).plan_files())) == count, test
    written = pyarrow.parquet.ParquetFile(file.file_path.removeprefix("file://"))
    assert written.metadata.row_group(0).column(0).compression == "ZSTD"
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in written.schema_arrow] == [
        f.field_id for f in table.schema().fields
    ]
    db.sql("UPDATE t SET id = id + 2")
    capture.run(*lake.options)
    detoast("compact", *lake.options)
    assert [list(row.values())[1:] for row in lake.rows("t")] == [row[1:] for row in wanted]


def test_a_value_that_iceberg_cannot_hold_is_refused_until_its_column_is_text(db, tmp_path, lake):
    before, _ = mapping_scripts(db)
    db.psql(before)
    names = [
        row["attname"]
        for row in db.sql("SELECT attname FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attnum > 1")
    ]
    db.sql("CREATE TABLE singles (LIKE kinds INCLUDING ALL)")
    for number, name in enumerate(names):
        db.sql(f"INSERT INTO singles (id, {name}) SELECT {number}00 + id, {name} FROM kinds WHERE {name} IS NOT NULL")
    capture, letters = Capture(db, tmp_path, ["singles"]), tmp_path / "letters"
    capture.run(*lake.options, code=1).says("for its column", "--string-columns")
    capture.run(*lake.options, "--on-miss", "dead-letter", "--dead-letter", letters)
    reasons = [letter["headers"]["detoast.reason"] for letter in parse_lines(letters.read_bytes())]
    refused = {re.search(r"its column (\w+)", reason)[1] for reason in reasons}
    assert refused == {
        "c_date",
        "c_date_array",
        "c_numeric_10_2_array",
        "c_time_0",
        "c_int_array",
        "c_numeric_10_2",
        "c_time",
        "c_timestamp",
        "c_timestamp_3",
        "c_timestamptz",
    }
    verify = ["verify", "--source", db.dsn, *lake.options, "--json"]
    (found,) = detoast(*verify, code=1).json["tables"]
    assert (found["missing"], found["different"]) == (len(reasons), 0)
    options = [*lake.options, "--string-columns", ",".join(refused)]
    capture.run(*options)
    (found,) = detoast(*verify, code=1).json["tables"]
    assert (found["missing"], found["different"]) == (len(reasons), 0)
    capture.backfill()
    capture.run(*options)
    detoast(*verify)
    assert "infinity" in lake.arrow("singles")["c_timestamptz"].to_pylist()


def test_keys_of_every_type_find_their_rows_and_are_pruned(db, tmp_path, lake):
    keys = {
        "real": "0.1",
        "numeric(5,2)": "-1.5",
        "date": "2024-01-02",
        "timestamptz": "2024-01-02 03:04:05.6Z",
        "uuid": TOKEN,
        "bytea": r"\x000100",
        "boolean": "t",
        "text[]": '{"a b",NULL}',
        "time": "01:02:03",
    }
    tables = [f"k{n}" for n in range(len(keys))]
    for table, (kind, literal) in zip(tables, keys.items(), strict=True):
        db.sql(
            f"CREATE TABLE {table} (k {kind}, id int, n int, PRIMARY KEY (id, k));"
            f" INSERT INTO {table} SELECT '{literal}', generate_series(1, 3), 0"
        )
    capture = Capture(db, tmp_path, tables)
    capture.run(*lake.options)
    db.sql(*[f"UPDATE {table} SET n = 1; DELETE FROM {table} WHERE id = 1" for table in tables])
    capture.run(*lake.options)
    db.sql(
        *[f"DELETE FROM {table} WHERE id = 2" for table in tables],
        "SELECT pg_replication_slot_advance('detoast', pg_current_wal_lsn())",
    )
    capture.run(*lake.options, "--accept-gap")
    assert [[(row["id"], row["n"]) for row in lake.rows(table)] for table in tables] == [[(3, 1)]] * len(tables)


def test_a_migration_keeps_field_ids_unless_iceberg_cannot_promote_the_type(db, tmp_path, lake):
    def fields():
        return {field.name: (field.field_id, str(field.field_type)) for field in lake.table("t").schema().fields}

    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b numeric(5,2), c int, d text); INSERT INTO t VALUES (1,"
        " 2, 3, 4, 'e')"
    )
    capture, options = Capture(db, tmp_path, ["t"]), [*lake.options, "--schema-changes", "all"]
    capture.run(*options)
    db.sql(
        "ALTER TABLE t ALTER a TYPE bigint, ALTER b TYPE numeric(9,2), DROP c, ADD e int[]",
        "ALTER TABLE t RENAME d TO c",
    )
    capture.run(*options)
    assert fields() == {
        "id": (1, "int"),
        "a": (2, "long"),
        "b": (3, "decimal(9, 2)"),
        "c": (5, "string"),
        "e": (6, "list<int>"),
    }
    db.sql("ALTER TABLE t ALTER id TYPE text", "UPDATE t SET a = 5")
    capture.run(*options)
    assert fields()["id"] == (8, "string") and lake.table("t").schema().identifier_field_names() == {"id"}
    assert lake.rows("t") == lake.duckdb_rows("t") == db.sql("TABLE t")


@pytest.mark.parametrize("mode", ["mirror", "history"])
def test_a_type_that_cannot_hold_the_old_values_loses_none_of_a_history(db, tmp_path, lake, mode):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, a numeric(6,3), b float8, c timestamp, d numeric(6,2))")
    db.sql("INSERT INTO t VALUES (1, 1.234, 1.555, '1969-12-31 23:00', 2.25)")
    capture, options = Capture(db, tmp_path, ["t"]), [*lake.options, "--iceberg-mode", mode]
    capture.run(*options)
    (old,) = db.sql("TABLE t")
    db.sql("ALTER TABLE t ALTER a TYPE float8, ALTER b TYPE numeric(9,2), ALTER c TYPE date, ALTER d TYPE int")
    capture.run(*options, "--schema-changes", "all")
    rows = sorted(lake.rows("t"), key=lambda row: row.get("_sequence", 0))
    assert [{name: rows[-1][name] for name in old}] == db.sql("TABLE t")
    assert str(lake.table("t").schema().find_type("d")) == "int"
    if mode == "history":
        assert [value for name, value in rows[0].items() if "_before_" in name] == list(old.values())[1:]


def test_a_type_that_iceberg_cannot_follow_stops_the_run_with_a_fix_that_works(db, tmp_path, lake):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, now())")
    capture, options = (
        Capture(db, tmp_path, ["t"]),
        [*lake.options, "--partition-by", "day(at)", "--schema-changes", "all"],
    )
    capture.run(*options)
    db.sql("ALTER TABLE t ALTER at TYPE timestamp")
    stopped = capture.run(*options, code=1)
    stopped.says("has no time zone", "partitioned by that column", "Drop the table")
    assert "ALTER" not in stopped.err
    shutil.rmtree(lake.path("t"))
    capture.run(*options)
    assert lake.rows("t") == db.sql("TABLE t")
