"""Measures `detoast enrich` in events per CPU-second, beside `cat` on the same file.

Every output event of every run is checked against its witness.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.command import command_parser

from bench.workload import Case, events, is_exact

DETOAST = Path(__file__).resolve().parent.parent / "build/detoast"
SMALL_ROW_BYTES = 480


CASES = [
    Case("narrow", 200, 600_000, withheld=False),
    Case("narrow, markers", 200, 600_000),
    Case("8 KB", 8 * 1024, 200_000),
    Case("64 KB", 64 * 1024, 30_000),
]


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Returns the CPU seconds, user and system, of all the command's threads, and its peak resident MiB.

    Its output goes through a pipe, as to a producer, so the cost of storing that is another process's.
    """
    with output.open("wb") as out, tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "--format=%U %S %M", f"--output={usage.name}", *command]
        with subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=out) as reader:
            subprocess.run(timed, stdout=reader.stdin, stderr=subprocess.DEVNULL, check=True)
        user, system, peak_kib = map(float, usage.read().split())
    return user + system, peak_kib / 1024


def verify(output: Path, count: int) -> None:
    with output.open() as lines:
        exact = sum(is_exact(json.loads(line)["value"]) for line in lines)
    if exact != count:
        sys.exit(f"only {exact} of {count} events are exact")


def run_case(case: Case, runs: int, folder: Path) -> None:
    source, output = folder / "input", folder / "output"
    with source.open("w") as file:
        for row, value in events(case):
            file.write(f'{{"topic":"bench.public.docs","key":{{"id":{row}}},"headers":{{}},"value":{value}}}\n')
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
    parser = command_parser("bench enrich", __doc__)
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
