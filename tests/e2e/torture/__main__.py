"""Runs random histories through the pipelines, side by side, while it injects faults."""

import argparse
import logging
import random
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness.command import command_parser

from torture.pipelines import PIPELINES, pipeline_named
from torture.rounds import Verdict, run_round


def run_pipeline(name: str, options: argparse.Namespace) -> list[Verdict]:
    """It ends at the first round with a problem."""
    verdicts: list[Verdict] = []
    try:
        with pipeline_named(name, options.threads, options.round_trip) as pipeline:
            while (left := options.faults - sum(verdict.fired.total() for verdict in verdicts)) > 0:
                seed = options.seed + len(verdicts)
                verdicts.append(verdict := run_round(pipeline, seed, left, options.fault or ()))
                lines = [f"{name}, seed {seed}: {verdict.fired.total()} faults, {verdict.changes} changes"]
                print("\n".join(lines + verdict.problems[:-1][:8] + verdict.problems[-1:]), flush=True)
                if verdict.problems:
                    break
    except Exception:
        verdicts.append(Verdict(problems=[traceback.format_exc()]))
        print(name, *verdicts[-1].problems, flush=True)
    return verdicts


def print_table(*rows: list[object]) -> None:
    lines = [
        "| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row) + " |" for row in rows
    ]
    print("", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n")


def figures_of(verdicts: list[Verdict]) -> list[int]:
    each = [(v.fired.total(), v.changes, v.flagged, len(v.problems)) for v in verdicts]
    return [sum(column) for column in zip(*each, strict=True)]


def main() -> int:
    parser = command_parser("torture", __doc__)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the faults and statements (default: random)"
    )
    parser.add_argument("--faults", type=int, default=50, help="for each pipeline (default: 50)")
    parser.add_argument(
        "--pipeline",
        metavar="SOURCE:SINK+FEATURE",
        action="append",
        help="repeatable (default: those of docs/faults.md)",
    )
    parser.add_argument("--fault", metavar="NAME", action="append", help="only these, in this order (repeatable)")
    parser.add_argument("--jobs", type=int, default=8, help="how many pipelines run at once (default: 8)")
    parser.add_argument("--threads", type=int, default=1, help="as the program's option (default: 1)")
    parser.add_argument("--round-trip", type=int, default=0, metavar="MS", help="to each server (default: 0)")
    parser.add_argument("--verbose", action="store_true", help="log each fault")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1, or nothing is checked")
    names = options.pipeline or PIPELINES
    for name in names:
        try:
            pipeline_named(name)
        except ValueError as error:
            parser.error(str(error))
    for library in ("psycopg", "pika", "stomp.py", "pyiceberg"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    logging.basicConfig(level=logging.INFO if options.verbose else logging.WARNING, format="%(asctime)s %(message)s")
    print(f"seed {options.seed}", flush=True)
    with ProcessPoolExecutor(options.jobs) as pool:
        results = list(pool.map(partial(run_pipeline, options=options), names))

    everything = [verdict for verdicts in results for verdict in verdicts]
    fired = sum((verdict.fired for verdict in everything), Counter[str]())
    print_table(["Fault", "Times"], *([name, times] for name, times in sorted(fired.items())))
    rows: list[list[object]] = [[f"`{name}`", *figures_of(each)] for name, each in zip(names, results, strict=True)]
    print_table(
        ["Pipeline", "Faults", "Changes checked", "Flagged", "Problems"], *rows, ["All", *figures_of(everything)]
    )
    return 1 if any(verdict.problems for verdict in everything) else 0


if __name__ == "__main__":
    sys.exit(main())
