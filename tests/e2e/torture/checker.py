"""Compares what a sink got with the truth."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from harness.copies import plain
from harness.events import after, flags, witness


@dataclass(frozen=True)
class Arrival:
    # None for a truncate.
    key: int | None
    # None for a delete or a truncate.
    version: int | None = None
    digest: str | None = None
    is_flagged: bool = False
    # It is a row of a snapshot or a backfill, and no change.
    is_read: bool = False


@dataclass
class Truth:
    # For each key, its versions in the order of their commits, with None for a delete.
    changes: dict[int, list[int | None]] = field(default_factory=lambda: defaultdict(list))
    truncates: int = 0
    skipped: int = 0
    # By key and version. A version has a second digest after a rewrite of the table.
    digests: dict[tuple, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The place in the history of each key and version, and the last place of each key and digest.
    places: dict[tuple, int] = field(default_factory=dict)
    # The keys and versions that a truncate has ended.
    truncated: set[tuple] = field(default_factory=set)


def truth_of(entries, skipped=0, truncate_deletes=False, set_aside=frozenset()):
    """From the rows of the table `truth`. The first `skipped` tell values, but no changes that must arrive. Nor do the
    keys and versions that are `set_aside`."""
    truth, live, versions_aside = Truth(), {}, {version for _, version in set_aside}
    for place, entry in enumerate(entries):
        op, key, version = entry["op"], entry["id"], entry["version"]
        changed = {"write": {key: version}, "delete": {key: None}}.get(op, {})
        if op == "truncate":
            truth.truncates += place >= skipped and not truncate_deletes
            truth.truncated.update(live.items())
            changed, live = dict.fromkeys(live if truncate_deletes else []), {}
        elif op == "delete":
            live.pop(key, None)
        else:
            live[key] = version
            truth.digests[key, version].add(entry["digest"])
            truth.places[key, version] = truth.places[key, entry["digest"]] = place
        is_aside = (key, version) in set_aside if op == "write" else version in versions_aside
        for each, its in changed.items() if place >= skipped and not is_aside else []:
            truth.changes[each].append(its)
    return truth


def arrival_of(line):
    """None for a tombstone."""
    if not line["value"]:
        return None
    op = line["value"]["op"]
    if op in "dt":
        return Arrival(line["key"]["id"] if op == "d" else None)
    row, is_flagged = after(line), any("body" in flags(line).get(name, "") for name in ("looked-up", "unresolved"))
    return Arrival(row["id"], row["views"], witness(row["body"]), is_flagged, op == "r")


def since(arrivals, earlier):
    """Those that were not there yet when `earlier` was read. Only the order within a key is known."""
    old, new = Counter(each.key for each in earlier if not each.is_read), []
    for each in arrivals:
        if each.is_read or old[each.key] == 0:
            new.append(each)
        else:
            old[each.key] -= 1
    return new


def excuse_skipped_rows(truth, arrivals, earlier):
    """A table sink skips a change with an unknown value if it lacks the row, and a backfill is to bring that or the row
    has gone. This takes such changes out of the truth, but no change of a row that the sink had."""
    arrived = {(each.key, each.version) for each in arrivals}
    has_row = {each.key: each.version is not None for each in earlier}
    for key, versions in truth.changes.items():
        kept, exists = [], has_row.get(key, False)
        for version in versions:
            if exists or (version is not None and (key, version) in arrived):
                kept.append(version)
                exists = version is not None
        truth.skipped += len(versions) - len(kept)
        versions[:] = kept


def is_exact(arrival, truth):
    return arrival.version is None or arrival.digest in truth.digests[arrival.key, arrival.version]


def is_ahead(arrival, truth):
    """It has a value that its key had later, as a lookup finds it."""
    place = truth.places.get((arrival.key, arrival.version))
    return place is not None and truth.places.get((arrival.key, arrival.digest), -1) > place


def wrong_values(arrivals, truth, has_flags=True):
    """A sink without flags may have a looked-up value, which is newer than its row. None may have an older one."""
    return [
        f"wrong value: key {each.key}, version {each.version}"
        for each in arrivals
        if not (is_exact(each, truth) or (each.is_flagged if has_flags else is_ahead(each, truth)))
    ]


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(each in rest for each in part)


def delivery_faults(arrivals, truth, is_exactly_once):
    """Yields what is lost, invented, repeated or out of order. At least once, a sink may go back and come again."""
    got = defaultdict(list)
    for change in arrivals:
        got[change.key] += [] if change.is_read else [change.version]
    truncates = len(got.pop(None, []))
    if truncates < truth.truncates or (truncates > truth.truncates and (is_exactly_once or not truth.truncates)):
        yield f"{'lost' if truncates < truth.truncates else 'twice'}: {truncates} truncates out of {truth.truncates}"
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


def folded(arrivals, truth):
    """The rows of a sink that stores each key's last event. A truncate has no place among other partitions' events."""
    last = {each.key: each for each in arrivals}
    kept = [each for each in last.values() if each.version is not None]
    return [
        {"id": each.key, "views": each.version, "digest": each.digest}
        for each in kept
        if (each.key, each.version) not in truth.truncated
    ]


def table_faults(rows, table, key="id"):
    ours, theirs = ({row[key]: {n: plain(v) for n, v in row.items()} for row in each} for each in (rows, table))
    found = ["twice: the sink has a key in more than one row"] * (len(ours) < len(rows))
    for each in sorted({*ours, *theirs}):
        mine, its = ours.get(each, {}), theirs.get(each, {})
        if names := [name for name in {*mine, *its} if mine.get(name, "absent") != its.get(name, "absent")]:
            shown = [[str(row.get(name, "absent"))[:30] for name in names] for row in (mine, its)]
            found.append(f"differs from the table: key {each} has {shown[0]} in {names}, not {shown[1]}")
    return found
