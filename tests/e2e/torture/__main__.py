"""Runs random histories through the pipelines, side by side, while it injects faults."""

import logging
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness.command import command_parser

from torture.pipelines import PIPELINES
from torture.rounds import Verdict, run_round


def run_pipeline(name: str, seed: int, count: int, threads: int, round_trip_ms: int) -> list[Verdict]:
    verdicts: list[Verdict] = []
    with PIPELINES[name](threads, round_trip_ms) as pipeline:
        while (left := count - sum(verdict.fired.total() for verdict in verdicts)) > 0:
            verdict = run_round(pipeline, seed + len(verdicts), left)
            print(
                f"{name}, seed {seed + len(verdicts)}: {verdict.fired.total()} faults, {verdict.changes} changes",
                flush=True,
            )
            verdicts.append(verdict)
            if verdict.problems:
                print("\n".join(verdict.problems[:20]), flush=True)
                break
    return verdicts


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def main() -> int:
    parser = command_parser("torture", __doc__)
    parser.add_argument(
        "--seed", type=int, default=random.randrange(10**6), help="of the faults and statements (default: random)"
    )
    parser.add_argument("--faults", type=int, default=50, help="for each pipeline (default: 50)")
    parser.add_argument("--pipeline", choices=PIPELINES, action="append", help="repeatable (default: all)")
    parser.add_argument("--threads", type=int, default=1, help="as the program's option (default: 1)")
    parser.add_argument("--round-trip", type=int, default=0, metavar="MS", help="to each server (default: 0)")
    parser.add_argument("--verbose", action="store_true", help="log each fault")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1, or nothing is checked")
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    logging.basicConfig(level=logging.INFO if options.verbose else logging.WARNING, format="%(asctime)s %(message)s")
    names = options.pipeline or list(PIPELINES)
    print(f"seed {options.seed}", flush=True)
    with ProcessPoolExecutor(len(names)) as pool:
        setting = {"threads": options.threads, "round_trip_ms": options.round_trip}
        results = list(pool.map(partial(run_pipeline, seed=options.seed, count=options.faults, **setting), names))

    fired = [sum((verdict.fired for verdict in verdicts), Counter[str]()) for verdicts in results]
    print_row("Fault", *names)
    print("|---" * (1 + len(names)) + "|")
    for fault in sorted(set().union(*fired)):
        print_row(fault, *(counts[fault] or "" for counts in fired))
    print_row("All faults", *(counts.total() for counts in fired))
    print_row("Changes checked", *(f"{sum(verdict.changes for verdict in each):,}" for each in results))
    print_row("Of those, flagged", *(f"{sum(verdict.flagged for verdict in each):,}" for each in results))
    problems = [sum(len(verdict.problems) for verdict in each) for each in results]
    print_row("Problems", *problems)
    return 1 if any(problems) else 0


if __name__ == "__main__":
    sys.exit(main())
