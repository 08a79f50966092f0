"""One history under faults, and its verdict."""

import logging
import random
import shutil
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from torture import checker
from torture.outages import AllFaults
from torture.service import GAP

RESTORE = "source restored from a backup"


@dataclass
class Verdict:
    fired: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    changes: int = 0
    # The changes whose values were flagged, set aside or, in a sink without flags, newer than their rows.
    flagged: int = 0


class Round:
    def __init__(self, pipeline, rng, verdict):
        self.pipeline, self.rng, self.verdict = pipeline, rng, verdict
        self.faults, self.history = AllFaults(pipeline, rng), pipeline.history
        # The entries of the truth that a restore has taken from the source.
        self.undone = []

    def begin(self):
        """The changes from here on must arrive."""
        self.pipeline.catch_up(self.faults.wait)
        self.earlier, self.skipped = self.pipeline.sink.arrivals(), len(self.history.entries())

    def check(self, tamper=None):
        if self.pipeline.must_touch_every_row():
            self.history.touch_every_row()
        self.pipeline.catch_up(self.faults.wait)
        if tamper:
            tamper(self.pipeline)
        entries = self.undone + self.history.entries()
        sink, aside = self.pipeline.sink, self.pipeline.sink.set_aside()
        truth = checker.truth_of(entries, len(self.undone) + self.skipped, sink.truncate_deletes, aside)
        problems, arrivals = self.pipeline.problems(self.earlier, truth, bool(self.undone))
        self.verdict.problems += problems
        for name, rows in {"truth": entries, "sink": sink.evidence()}.items() if problems else []:
            (self.pipeline.folder / name).write_text("".join(f"{row}\n" for row in rows))
        self.verdict.changes += sum(map(len, truth.changes.values()))
        doubtful = [each for each in arrivals if each.is_flagged or not checker.is_exact(each, truth)]
        self.verdict.flagged += len(aside) + truth.skipped + sum(not each.is_read for each in doubtful)

    def fire(self, name, fault):
        began = time.monotonic()
        self.faults.service = self.rng.choice(self.pipeline.services)
        self.now = name
        fault()
        self.verdict.fired[name] += 1
        self.faults.recover()
        logging.info("%s: %s, %.1f s", self.pipeline.name, name, time.monotonic() - began)

    def play(self, count, names):
        deck = self.faults.deck()
        cards = [name for name, (_, times) in deck.items() for _ in range(times)]
        for name in names or self.rng.sample(cards, min(count, len(cards))):
            if not self.pipeline.is_relay and self.rng.random() < 0.05:
                self.faults.service = self.pipeline.services[0]
                self.faults.backfill()
            self.fire(name, deck[name][0])

    def write(self, commits):
        goal = self.history.commits + commits
        self.faults.wait(lambda: self.history.commits >= goal, "more changes", supervises=False)

    def restore_source(self):
        """It loses changes that the sink has, and makes others in their place. The pipeline must report the gap."""
        self.now, source, (service,) = RESTORE, self.pipeline.source, self.pipeline.services
        source.back_up()
        with self.history:
            self.faults.recover()
            self.write(10)
        self.pipeline.catch_up(self.faults.wait)
        self.undone = self.history.entries()
        source.restore()
        with self.history:
            self.write(self.rng.choice([1, 60]))
        service.excuses.add(GAP)
        gaps = service.gaps
        self.begin()
        assert service.gaps > gaps, "the pipeline has not noticed the restore"
        self.verdict.fired[RESTORE] += 1
        with self.history:
            self.faults.recover()
        self.check()


def run_round(pipeline, seed, count=0, names=(), script=None, tamper=None):
    """Fires `count` faults, at most one deck of them, or else the named ones, or calls `script` with the faults.

    A round that has faults to spare ends with a restore of the source. `tamper` may alter the sink before the check.
    """
    rng, verdict = random.Random(seed), Verdict()
    folder = Path(tempfile.mkdtemp(prefix="detoast-torture-"))
    with pipeline.round(folder, rng.getrandbits(31)):
        played = Round(pipeline, rng, verdict)
        played.now = "the start"
        try:
            played.begin()
            with played.history:
                played.faults.recover()
                if "lookups" in pipeline.rig.features:
                    played.faults.wait(
                        lambda: any(s.total("values_looked_up_total") for s in pipeline.services), "a lookup"
                    )
                played.play(count, [name for name in names if name != RESTORE])
                if script:
                    script(played.faults)
                    played.faults.recover()
            played.now = "the check"
            played.check(tamper)
            is_due = RESTORE in names or count > verdict.fired.total()
            if is_due and not pipeline.is_relay and not verdict.problems:
                played.restore_source()
        except AssertionError as error:
            logs = "".join(service.log()[-2000:] for service in pipeline.services)
            verdict.problems.append(f"{error}\n{logs}")
    if verdict.problems and not (script or tamper):
        verdict.problems.append(f"that was at {played.now}, after {verdict.fired.total()} faults; see {folder}")
    else:
        shutil.rmtree(folder)
    return verdict
