"""Measures `detoast enrich` in events per CPU-second, beside `cat` on the same file.

The work is 20% inserts, 70% updates of a small column and 10% new values, on word-like text. Every output event of
every run is checked against its witness, the md5 of its large value.
"""

import argparse
import hashlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DETOAST = Path(__file__).resolve().parent.parent / "build/detoast"
MARKER = "__debezium_unavailable_value"
SMALL_ROW_BYTES = 480


@dataclass(frozen=True)
class Case:
    name: str
    value_bytes: int
    events: int
    # Postgres keeps a narrow row's values inline and sends them every time.
    withheld: bool = True


CASES = [
    Case("narrow", 200, 600_000, withheld=False),
    Case("narrow, markers", 200, 600_000),
    Case("8 KB", 8 * 1024, 200_000),
    Case("64 KB", 64 * 1024, 30_000),
]


def word_text(rng: random.Random) -> str:
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 10))) for _ in range(5000)]
    return " ".join(rng.choices(words, weights=[1 / rank for rank in range(1, 5001)], k=1_000_000))


def record_lines(case: Case) -> Iterator[str]:
    rng = random.Random(1)
    text = word_text(rng)
    starts: list[int] = []
    witnesses: list[str] = []
    for n in range(case.events):
        draw = rng.random()
        is_insert = draw < 0.2 or not starts
        if is_insert:
            starts.append(0)
            witnesses.append("")
        row = len(starts) - 1 if is_insert else rng.randrange(len(starts))
        is_new = is_insert or draw < 0.3
        if is_new:
            starts[row] = rng.randrange(len(text) - case.value_bytes)
        body = text[starts[row] : starts[row] + case.value_bytes] if is_new or not case.withheld else MARKER
        if is_new:
            witnesses[row] = hashlib.md5(body.encode()).hexdigest()
        us, lsn = 1_800_000_000_000_000 + n * 100, 100_000_000 + n * 200
        yield (
            f'{{"topic":"bench.public.docs","key":{{"id":{row}}},"headers":{{}},"value":{{"before":null,'
            f'"after":{{"id":{row},"views":{n},"witness":"{witnesses[row]}","body":"{body}"}},'
            f'"source":{{"version":"3.7.1.Final","connector":"postgresql","name":"bench","ts_ms":{us // 1000},'
            f'"snapshot":"false","db":"bench","sequence":"[null,\\"{lsn}\\"]","ts_us":{us},"ts_ns":{us}000,'
            f'"schema":"public","table":"docs","txId":{1000 + n},"lsn":{lsn},"xmin":null,"origin":null,'
            f'"origin_lsn":null}},"transaction":null,"op":"{"c" if is_insert else "u"}",'
            f'"ts_ms":{us // 1000},"ts_us":{us},"ts_ns":{us}000}}}}\n'
        )


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Returns the CPU seconds, user and system, of all the command's threads, and its peak resident MiB."""
    with output.open("wb") as out, tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "--format=%U %S %M", f"--output={usage.name}", *command]
        subprocess.run(timed, stdout=out, stderr=subprocess.DEVNULL, check=True)
        user, system, peak_kib = map(float, usage.read().split())
    return user + system, peak_kib / 1024


def verify(output: Path, events: int) -> None:
    with output.open() as lines:
        rows = (json.loads(line)["value"]["after"] for line in lines)
        exact = sum(hashlib.md5(row["body"].encode()).hexdigest() == row["witness"] for row in rows)
    if exact != events:
        sys.exit(f"only {exact} of {events} events are exact")


def run_case(case: Case, runs: int, folder: Path) -> None:
    source, output = folder / "input", folder / "output"
    with source.open("w") as file:
        file.writelines(record_lines(case))
    cat_s = statistics.median(measure(["cat", str(source)], output)[0] for _ in range(runs))
    for keeps_state in (False, True):
        results = []
        for _ in range(runs):
            with tempfile.TemporaryDirectory(dir=folder) as state:
                options = ["--state", state] if keeps_state else []
                if case.withheld and case.value_bytes < SMALL_ROW_BYTES:
                    options.append("--keep-small-rows")
                results.append(measure([str(DETOAST), "enrich", str(source), *options], output))
            verify(output, case.events)
        cpu_s = statistics.median(cpu for cpu, _ in results)
        print(
            f"| {case.name} | {'`--state`' if keeps_state else 'temporary'} | {case.events:,} "
            f"| {round(case.events / cpu_s, -2):,.0f} | {cpu_s / cat_s:.0f} | {max(mib for _, mib in results):.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the median of this many runs counts")
    parser.add_argument("--case", choices=[case.name for case in CASES], action="append")
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave the last input there")
    arguments = parser.parse_args()
    print("| Rows | Store | Events | Events per CPU-second | CPU time, as a multiple of `cat`'s | Peak MiB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if not arguments.case or case.name in arguments.case:
                run_case(case, arguments.runs, arguments.keep or Path(folder))


if __name__ == "__main__":
    main()
