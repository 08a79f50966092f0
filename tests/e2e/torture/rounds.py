"""One history under faults, and its verdict."""

import logging
import random
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from harness.postgres import Database

from torture.faults import Faults
from torture.history import History


@dataclass
class Verdict:
    fired: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    changes: int = 0
    flagged: int = 0


def deal(faults, rng, count):
    deck = [name for name, (_, times) in faults.all().items() for _ in range(times)]
    return rng.sample(deck, min(count, len(deck)))


def run_round(pipeline, seed, count=0, script=None):
    """Fires `count` faults, at most one deck of them, or calls `script` with the Faults."""
    rng, verdict = random.Random(seed), Verdict()
    with Database(pipeline.source) as db, tempfile.TemporaryDirectory(prefix="detoast-torture-") as folder:
        history = History(db, seed, pipeline.has_rewrites)
        with pipeline.round(db, Path(folder), rng.getrandbits(31)) as services:
            faults = Faults(pipeline, db, services, rng)
            try:
                with history:
                    faults.recover()
                    for name in deal(faults, rng, count):
                        if pipeline.takes_backfills and rng.random() < 0.1:
                            pipeline.capture.backfill()
                        logging.info("%s: %s", type(pipeline).__name__, name)
                        faults.fire(name)
                        verdict.fired[name] += 1
                        faults.recover()
                    if script:
                        script(faults)
                        faults.recover()
                table = history.finish()
                faults.wait(pipeline.has_last_row, "the last row")
            except AssertionError as error:
                logs = "".join(service.log()[-2000:] for service in services)
                verdict.problems.append(f"after {verdict.fired.total()} faults: {error}\n{logs}")
                return verdict
            verdict.problems, changes = pipeline.problems(history.truth(pipeline.truncate_deletes), table)
    verdict.changes, verdict.flagged = len(changes), sum(change.is_flagged for change in changes)
    return verdict
