"""What the tests of a MySQL source share."""

import pytest
from harness.events import after, flags

only_mysql = pytest.mark.parametrize("flavour", ["mysql"])
only_mariadb = pytest.mark.parametrize("flavour", ["mariadb"])
TOUCH = "UPDATE docs SET views = views + 1"


def changes(run):
    """Each event's letter and new row, or its key for a delete. None may have a flag."""
    records = [line for line in getattr(run, "records", run) if line["value"]]
    assert not any(map(flags, records)), [flags(line) for line in records]
    return [(line["value"]["op"], after(line) or line["key"]) for line in records]


def rows_of(run):
    return [row for _, row in changes(run)]


def into(pg):
    """The options for a copy in Postgres."""
    return ["--sink", pg.url(), "--create-tables", "--schema-changes", "all"]


def copied(pg, shop, table="docs"):
    """None while the sink lacks the table."""
    rows = pg.rows_if_any(f"SELECT to_json(t) FROM {shop.name}.{table} t ORDER BY id")
    return rows and [row for (row,) in rows]
