"""Measures a large state, overwrites, and many tables or columns. The first needs 45 GB of disk."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.command import run_parts
from harness.events import compact, record
from harness.kafka import freeze
from harness.postgres import Capture, Database, Server
from harness.program import DETOAST, MARKER, cpu_seconds, folder_bytes, peak_resident_mib, wait_until

from bench.enrich import measure

# It does not compress, so the state is as large as its values. A row's witness is where in it the value starts.
NOISE = random.Random(1).randbytes(8 << 20).hex().encode()
# Tables, columns besides the key, and rows.
SHAPES = [(1, 1, 300_000), (1000, 1, 300_000), (1, 999, 15_000)]


def line(op: str, key: int, start: int, size: int | None) -> bytes:
    body = MARKER.encode() if size is None else NOISE[start : start + size]
    return compact(record(op, {"id": key, "witness": start, "body": "?"})).encode().replace(b"?", body) + b"\n"


def enrich(state: Path, lines: Iterable[bytes]) -> float:
    """Returns its peak MiB."""
    command = [DETOAST, "enrich", "--state", str(state)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdin is not None
        child.stdin.writelines(lines)
        peak_mib = peak_resident_mib(child.pid)
    assert child.returncode == 0
    return peak_mib


def large_state(folder: Path) -> None:
    """After a load, 40,000 updates of random rows, of which one in eight has a new value."""
    size, rng, starts = 65536, random.Random(1), list[int]()

    def load(count: int) -> Iterator[bytes]:
        while len(starts) < count:
            starts.append(rng.randrange(len(NOISE) - size))
            yield line("c", len(starts) - 1, starts[-1], size)

    def touches(count: int, share_of_new: float) -> Iterator[bytes]:
        for key in rng.choices(range(len(starts)), k=count):
            if is_new := rng.random() < share_of_new:
                starts[key] = rng.randrange(len(NOISE) - size)
            yield line("u", key, starts[key], size if is_new else None)

    print("| State | Events per second | Per CPU-second | Peak MiB |\n|---|---|---|---|")
    for gigabytes in (2, 20):
        load_mib = enrich(folder / "state", load(gigabytes * 10**9 // size))
        with (folder / "input").open("wb") as file:
            file.writelines(touches(40_000, 1 / 8))
        os.sync()
        command, began = [DETOAST, "enrich", str(folder / "input"), "--state", str(folder / "state")], time.monotonic()
        cpu_s, peak_mib = measure(command, Path(os.devnull))
        rates = f"{40_000 / (time.monotonic() - began):,.0f} | {40_000 / cpu_s:,.0f}"
        output = subprocess.run(
            [*command[:2], *command[3:]], input=b"".join(touches(2000, 0)), capture_output=True
        ).stdout
        rows = [json.loads(text)["value"]["after"] for text in output.splitlines()]
        if sum(row["body"].encode() == NOISE[row["witness"] : row["witness"] + size] for row in rows) != 2000:
            sys.exit("not every value is exact")
        print(f"| {gigabytes} GB | {rates} | {max(peak_mib, load_mib):.0f} |", flush=True)


def overwrites(folder: Path) -> None:
    size, count, rng = 8192, 60_000, random.Random(1)
    sizes = []

    def rounds() -> Iterator[bytes]:
        for _ in range(11):
            for key in rng.sample(range(count), count):
                yield line("u", key, rng.randrange(len(NOISE) - size), size)
            sizes.append(folder_bytes(folder / "state"))

    enrich(folder / "state", rounds())
    now, most = (each / (size * count) for each in (folder_bytes(folder / "state"), max(sizes)))
    print(
        f"After ten overwrites of {size * count / 1e6:.0f} MB: {now:.2f} times that, and at most {most:.2f} after any"
    )


def shape_case(server: Server, folder: Path, tables: int, columns: int, rows: int) -> tuple[float, float]:
    """Returns the CPU nanoseconds for a byte of output, of `capture` once it has met every table, and of `enrich`."""
    names = [f"c{n}" for n in range(columns)]
    values = ", ".join(["md5(n::text) || repeat('x', 168)", *["n"] * (columns - 1)])
    with Database(server) as db:
        for n in range(tables):
            db.sql(f"CREATE TABLE t{n} (id int PRIMARY KEY, c0 text{''.join(f', {name} int' for name in names[1:])})")

        def write(first: int, last: int) -> None:
            """The tables take turns every ten rows."""
            insert = f"INSERT INTO t%s SELECT n, {values} FROM generate_series(%s, %s) n"
            db.sql(f"""DO $$ BEGIN FOR s IN {first}..{last} BY 10 LOOP
                         EXECUTE format($i${insert}$i$, s / 10 % {tables}, s, s + 9); COMMIT; END LOOP; END $$""")

        def await_end() -> None:
            end = db.value("SELECT pg_current_wal_flush_lsn()")
            wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "capture to catch up", 600)

        capture = Capture(db, folder / f"{tables}x{columns}", ["public.t*"])
        with capture.start() as running:
            running.wait_for_log("following")
            write(0, 10 * tables - 1)
            await_end()
            met_s, met_bytes = cpu_seconds(running.child.pid), capture.sink.stat().st_size
            freeze(running)
            write(10 * tables, 10 * tables + rows - 1)
            freeze(running, False)
            await_end()
            capture_s = cpu_seconds(running.child.pid) - met_s
            assert running.stop().summary[0] == 10 * tables + rows
    total = capture.sink.stat().st_size
    enrich_s, _ = measure([DETOAST, "enrich", str(capture.sink)], Path(os.devnull))
    return 1e9 * capture_s / (total - met_bytes), 1e9 * enrich_s / total


def shapes(folder: Path) -> None:
    """The shapes take turns, and each figure is the median of five."""
    runs: dict[tuple[int, int, int], list[tuple[float, float]]] = {shape: [] for shape in SHAPES}
    with Server("wal_sender_timeout=0", "max_locks_per_transaction=1000") as server:
        for shape in SHAPES * 5:
            with tempfile.TemporaryDirectory(dir=folder) as own:
                runs[shape].append(shape_case(server, Path(own), *shape))
    print("| Tables | Columns | `capture`, CPU ns a byte | `enrich` |\n|---|---|---|---|")
    for (tables, columns, _), costs in runs.items():
        capture_ns, enrich_ns = map(statistics.median, zip(*costs, strict=True))
        print(f"| {tables:,} | {columns + 1:,} | {capture_ns:.1f} | {enrich_ns:.1f} |")


if __name__ == "__main__":
    run_parts("bench scale", __doc__, large_state, overwrites, shapes)
