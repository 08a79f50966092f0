"""`guard status` on columns with CHECK constraints."""

import pytest
from harness.events import big
from harness.program import MARKER


def verdicts(sink, code):
    """For each column with a warning, whether it refuses the marker."""
    sink.guard("install")
    report = sink.guard("status", "--json", code=code).json
    warned = {warning["column"] for warning in report["warnings"]}
    return {column["column"]: column["refuses_marker"] for column in report["columns"] if column["column"] in warned}


def test_only_a_constraint_that_refuses_the_marker_fails(sink):
    sink.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, mail text CHECK (mail LIKE '%@%'), free text CHECK (free <> ''),"
        f" raw {sink.long_bytes} CHECK (length(raw) > 99), pair text, CHECK (n = 0 OR length(pair) > 99))"
    )
    assert verdicts(sink, 1) == {"mail": True, "raw": True, "pair": False}
    real = {"n": 1, "mail": "a@b", "free": "a", "raw": bytes(100), "pair": big(1)}
    sink.insert("t", [1, *real.values()])
    assert verdicts(sink, 1) == {"mail": True, "raw": True, "pair": True}

    upsert = sink.upsert_sql("t", ["id", *real])
    sink.sql(upsert, [1, *(real | {"free": MARKER}).values()])
    for column, marker in (("mail", MARKER), ("raw", MARKER.encode()), ("pair", MARKER)):
        with pytest.raises(sink.error):
            sink.sql(upsert, [1, *(real | {column: marker}).values()])
    sink.guard("install", "--columns", "t:free")
    sink.guard("status", "--columns", "t:free")


def test_a_constraint_that_raises_an_error_or_is_a_partitions_own(pg):
    pg.sql(
        "CREATE TABLE t (id int PRIMARY KEY, doc text CHECK (doc::jsonb IS NOT NULL), tags text[])"
        " PARTITION BY RANGE (id);"
        "CREATE TABLE low PARTITION OF t (CHECK (cardinality(tags) > 1)) FOR VALUES FROM (0) TO (10)"
    )
    assert verdicts(pg, 1) == {"doc": True, "tags": True}
