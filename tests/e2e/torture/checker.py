"""Compares what a sink got with the truth."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from harness.events import after, flags, witness


@dataclass(frozen=True)
class Arrival:
    key: int
    # None for a delete.
    version: int | None
    # Its value matches its witness, or has a flag.
    is_honest: bool = True
    is_flagged: bool = False


def arrivals_of(lines):
    """The changes among record lines, and the rows of snapshots and backfills."""
    changes, reads = [], []
    for line in lines:
        op = line["value"] and line["value"]["op"]
        if op == "d":
            changes.append(Arrival(line["key"]["id"], None))
        elif op in ("c", "u", "r"):
            row, is_flagged = after(line), "body" in ",".join(flags(line).values())
            is_honest = is_flagged or witness(row["body"]) == row["witness"]
            (reads if op == "r" else changes).append(Arrival(row["id"], row["views"], is_honest, is_flagged))
    return changes, reads


def folded(lines, truth):
    """The rows of a sink that stores each key's last event. A truncate has no place among other partitions' events."""
    last = {line["key"]["id"]: after(line) for line in lines if line["value"] and line["key"]}
    rows = [row for _, row in sorted(last.items()) if row and row["views"] not in truth.truncated]
    return [{name: row[name] for name in ("id", "views", "body")} for row in rows]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(each in rest for each in part)


def wrong_values(arrivals):
    return [f"wrong value: key {each.key}, version {each.version}" for each in arrivals if not each.is_honest]


def delivery_faults(changes, truth, is_exactly_once):
    """Yields what is lost, invented, repeated or out of order. At least once, a sink may go back and come again."""
    got = defaultdict(list)
    for change in changes:
        got[change.key].append(change.version)
    for key in sorted({*got, *truth.changes}):
        ours, wanted = got[key], truth.changes[key]
        lost, extra = Counter(wanted) - Counter(ours), Counter(ours) - Counter(wanted)
        if lost:
            yield f"lost: key {key}, versions {list(lost)[:5]}"
        elif invented := set(ours) - set(wanted):
            yield f"invented: key {key}, versions {list(invented)[:5]}"
        elif extra and is_exactly_once:
            yield f"twice: key {key}, versions {list(extra)[:5]}"
        elif not is_subsequence(wanted, ours) or list(dict.fromkeys(ours)) != list(dict.fromkeys(wanted)):
            yield f"out of order: key {key}"


def table_faults(rows, table):
    ours, theirs = ({row["id"]: row for row in each} for each in (rows, table))
    return [
        f"differs from the table: key {key} is {str(ours.get(key))[:90]}, not {str(theirs.get(key))[:90]}"
        for key in sorted({*ours, *theirs})
        if ours.get(key) != theirs.get(key)
    ]
