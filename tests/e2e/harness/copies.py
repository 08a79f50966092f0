"""Compares a table of any sink with the source's, without detoast."""

import datetime
from decimal import Decimal


def plain(value):
    """The same for a value whichever client library has read it."""
    if isinstance(value, bool | int | float | Decimal):
        return format(Decimal(str(int(value) if isinstance(value, bool) else value)).normalize(), "f")
    if isinstance(value, datetime.datetime):
        return str(value.replace(tzinfo=None))
    return value if value is None else str(value)


def rows_of(database, table):
    rows = [{name: plain(value) for name, value in row.items()} for row in database.sql(f"SELECT * FROM {table}")]
    return sorted(rows, key=lambda row: str(sorted(row.items())))


def check_copy(db, target, *tables):
    for table in tables:
        assert rows_of(target, table) == rows_of(db, table), table


def statements_in(fix):
    """Those that a message tells its reader to run."""
    return fix.rpartition("un ")[2].splitlines()[0].split("; ")
