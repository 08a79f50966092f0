"""The program under a supervisor that does what its messages say, if a fault has given it cause to."""

import os
import re
import shutil
import signal
import subprocess

from harness.admin import Admin
from harness.program import ROOT, Process

PROGRAM_WITH_HOOKS = ROOT / "build/detoast_faults"
# The errors that may follow each kind of fault. An outage may end only a start: a running pipeline must retry.
OUTAGE = "(?i)connect|is in use|cannot reach|Kafka|last error|no answer|is a standby|timed out|shutting down"
FULL_DISK = "No space|disk is full"
GAP = "--accept-gap"
DAMAGE = "remove it to start|is damaged"
AT_WORK = "following the|relaying|applying"


class Service:
    def __init__(self, folder, state, arguments, variables):
        self.folder, self.state, self.variables = folder, state, {**os.environ, **variables}
        self.admin = Admin()
        self.arguments = [*arguments, "--state", state, *self.admin.options]
        self.excuses, self.gaps = set(), 0
        # Options for the starts from now on.
        self.extra = set()
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.__exit__()

    def start(self):
        self.__exit__()
        arguments = [*self.arguments, *self.extra]
        self.process = Process(
            self.folder, *arguments, executable=PROGRAM_WITH_HOOKS, env=self.variables, stdin=subprocess.PIPE, bufsize=0
        )

    def order(self, line):
        """See tests/faults/orders.h."""
        try:
            self.process.child.stdin.write(line.encode() + b"\n")
        except BrokenPipeError:
            self.process.child.wait()

    def signal(self, number):
        self.process.child.send_signal(number)

    def has_ended(self):
        return self.process is None or self.process.child.poll() is not None

    def log(self):
        return self.process.log.read_text() if self.process else ""

    def total(self, metric):
        return sum(value for name, value in self.admin.metrics().items() if name.partition("{")[0] == metric)

    def progress(self):
        """Two figures that rise while it commits changes; None unless it is ready."""
        figures = self.admin.metrics()
        events = sum(value for name, value in figures.items() if name.startswith("events_total"))
        return (events, figures.get("commit_duration_seconds_count", 0)) if figures.get("ready") else None

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.child.wait()

    def stop(self):
        """A process that is only just starting has no handler for the signal yet."""
        if not self.has_ended():
            self.signal(signal.SIGTERM)
            self.process.child.wait(120)

    def supervise(self):
        """Starts it again if it has ended."""
        if not self.has_ended():
            return
        if self.process:
            self.heed(self.process.child.returncode, self.log())
        self.start()

    def heed(self, code, log):
        if code in (0, -signal.SIGKILL, -signal.SIGTERM):
            return
        errors = "".join(re.findall("detoast: error: .*", log))
        excuses = self.excuses | {OUTAGE} if not re.search(AT_WORK, log) else self.excuses
        ranked = [each for each in (DAMAGE, FULL_DISK, GAP, OUTAGE) if each in excuses]
        excuse = next((each for each in ranked if code == 1 and re.search(each, errors)), None)
        assert excuse, f"it stopped with {code} for no fault of ours: {errors}"
        if excuse == DAMAGE:
            for store in self.state.glob("db*"):
                shutil.rmtree(store)
            self.excuses.add(GAP)
        if excuse == GAP:
            self.gaps += 1
            self.extra.add(GAP)

    def has_recovered(self):
        """Returns false if it had to start again. Damage can lie unread for long, and so stays an excuse."""
        self.excuses &= {DAMAGE}
        if GAP not in self.extra:
            return True
        self.extra.remove(GAP)
        self.stop()
        return False

    def has_run_to_the_end(self):
        """Called until it has, while nothing is written to the source."""
        if "--exit-at-end" not in self.extra:
            self.stop()
            self.extra.add("--exit-at-end")
        elif self.has_ended() and self.process.child.returncode == 0:
            self.extra -= {"--exit-at-end", GAP}
            return True
        self.supervise()
        return False
