"""Making and reading Debezium events."""

import hashlib
import itertools
import json
import random

_clock = itertools.count(1)


def big(tag, size=3000):
    """Text that names its tag and does not compress."""
    return (f"{tag}:" + random.Random(tag).randbytes(size // 2).hex())[:size]


def envelope(op, row, table="docs", **source):
    tick = next(_clock)
    source = {"name": "shop", "db": "shop", "schema": "public", "table": table, "lsn": tick * 100, **source}
    source.setdefault("ts_ms", 1_800_000_000_000 + tick)
    before, after = (row, None) if op == "d" else (None, row)
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": source["ts_ms"]}


def record(op, row, headers=None, table="docs", **source):
    value = envelope(op, row, table, **source)
    return {"topic": f"shop.public.{table}", "key": {"id": row["id"]}, "headers": headers or {}, "value": value}


def key_change(old_id, row):
    """The delete and the create."""
    delete = record("d", {"id": old_id}, {"__debezium.newkey": "?"})
    return delete, record("c", row, {"__debezium.oldkey": "?"}, **delete["value"]["source"])


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def lines(*values):
    return "".join(compact(value) + "\n" for value in values).encode()


def after(line):
    return line["value"]["after"]


def flags(line):
    return {name.removeprefix("detoast."): value for name, value in line["headers"].items() if "detoast" in name}


def witness(body):
    return "null" if body is None else hashlib.md5(body.encode()).hexdigest()


def is_exact(line):
    """True if a record has no flag and its `body` matches its `witness`."""
    row = line["value"] and after(line)
    return not flags(line) and (row is None or witness(row["body"]) == row["witness"])


def fold(records):
    """The rows, by topic and key, of a sink that stores every event whole."""
    rows = {}
    for line in records:
        if line["value"] is None:
            continue
        key = (line["topic"], compact(line["key"]))
        if line["value"]["op"] == "t":
            rows = {other: row for other, row in rows.items() if other[0] != line["topic"]}
        elif line["value"]["op"] == "d":
            rows.pop(key, None)
        else:
            rows[key] = after(line)
    return sorted(rows.values(), key=lambda row: row["id"])
