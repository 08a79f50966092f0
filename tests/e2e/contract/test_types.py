"""Each value of the mapping sample arrives intact, or is refused by its column's name."""

import datetime
import re
from decimal import Decimal

import pytest
from harness.mapping import mapping_scripts
from harness.postgres import Capture
from harness.program import detoast, parse_lines

pytestmark = pytest.mark.sinks(is_table=True)

# What a type of MySQL's cannot hold: infinities, NaN, and years outside 1 to 9999.
REFUSED_BY_MYSQL = {
    "c_real",
    "c_double",
    "c_numeric_10_2",
    "c_numeric",
    "c_date",
    "c_timestamp_3",
    "c_timestamp",
    "c_timestamptz",
}


def as_literal(value):
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value // datetime.timedelta(seconds=1), 60)
        return f"{minutes // 60}:{minutes % 60}:{seconds}.{value.microseconds:06}"
    return "\\x" + value.hex() if isinstance(value, bytes) else str(value)


def test_every_value_is_intact_or_refused(db, tmp_path, target):
    before, later = mapping_scripts(db)
    db.psql(before)
    described = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'kinds'::regclass"
    types = dict(tuple(row.values()) for row in db.sql(f"{described} AND attnum > 1"))
    # Each value gets a row to itself, so that none hides behind another's refusal.
    db.sql("CREATE TABLE singles (LIKE kinds INCLUDING ALL)")
    for number, name in enumerate(types):
        db.sql(f"INSERT INTO singles (id, {name}) SELECT {number}00 + id, {name} FROM kinds WHERE {name} IS NOT NULL")
    capture = Capture(db, tmp_path, ["singles", "defaults", "made", "keyless", "Sales Data.*"])
    letters = tmp_path / "letters"
    options = [*target.options, "--create-tables", "--on-miss", "dead-letter", "--dead-letter", letters]
    capture.run(*options)
    db.psql(later)
    capture.run(*options)

    names, refused = list(types), {}
    for letter in parse_lines(letters.read_bytes()):
        refused[letter["key"]["id"]] = re.search(r"its column (\w+)", letter["headers"]["detoast.reason"])[1]
    assert all(names[key // 100] == name for key, name in refused.items())
    assert set(refused.values()) == (REFUSED_BY_MYSQL if target.dialect == "mysql" else set())
    db.sql("SET timezone = UTC; SET intervalstyle = iso_8601")
    for number, (name, type_) in enumerate(types.items()):
        these = f"FROM singles WHERE id BETWEEN {number}00 AND {number}99 ORDER BY id"
        wanted = [row for row in db.sql(f"SELECT id, format('%s', {name}) AS v {these}") if row["id"] not in refused]
        shown = f"format('%s', {name})" if target.dialect == "postgres" else name
        if target.dialect == "postgres":
            target.sql("SET timezone = UTC; SET intervalstyle = iso_8601")
        arrived = target.sql(f"SELECT id, {shown} AS v {these}")
        assert [row["id"] for row in arrived] == [row["id"] for row in wanted], name
        for ours, theirs in zip(arrived, wanted, strict=True):
            text = db.connection.execute(
                f"SELECT format('%%s', %s::text::{type_}) AS v", [as_literal(ours["v"])]
            ).fetchone()["v"]
            is_number = type_ in ("numeric", "double precision") and theirs["v"] != "NaN"
            assert text == theirs["v"] or (is_number and Decimal(text) == Decimal(theirs["v"])), name
    verify = ["verify", "--source", db.dsn, *target.options, "--json"]
    tables = {table["table"]: table for table in detoast(*verify, code=1 if refused else 0).json["tables"]}
    assert len(tables) == 5 and tables.pop("public.singles")["missing"] == len(refused)
    assert all(table["equal"] for table in tables.values())
