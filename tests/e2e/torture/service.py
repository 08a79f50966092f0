"""The program under a supervisor that does what its messages say, if a fault has given it cause to."""

import os
import re
import shutil
import signal
import subprocess

from harness.program import ROOT, Process

PROGRAM_WITH_HOOKS = ROOT / "build/tests/faults/detoast_faults"
# The errors that may follow each kind of fault.
OUTAGE = "cannot connect|is in use|cannot reach|terminating connection|closed the connection|Kafka|cannot .*last error"
FULL_DISK = "No space"
OLD_STATE = "--accept-gap"
DAMAGE = "remove it to start|is damaged"


class Service:
    def __init__(self, folder, state, arguments, seed, sink=""):
        self.folder, self.state, self.arguments = folder, state, arguments
        self.variables = {**os.environ, "FAULTS_SEED": str(seed), "FAULTS_SINK": str(sink)}
        self.excuses = set()
        self.accepts_gap = False
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.__exit__()

    def start(self, accepts_gap=False):
        if self.process:
            self.process.__exit__()
        self.accepts_gap = accepts_gap
        arguments = self.arguments + ["--accept-gap"] * accepts_gap
        self.process = Process(
            self.folder, *arguments, executable=PROGRAM_WITH_HOOKS, env=self.variables, stdin=subprocess.PIPE, bufsize=0
        )

    def order(self, line):
        """See tests/faults/orders.h."""
        self.process.child.stdin.write(line.encode() + b"\n")

    def signal(self, number):
        self.process.child.send_signal(number)

    def has_ended(self):
        return self.process.child.poll() is not None

    def log(self):
        return self.process.log.read_text()

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.child.wait()

    def supervise(self):
        if not self.has_ended():
            return
        code, errors = self.process.child.returncode, "".join(re.findall("detoast: error: .*", self.log()))
        excuse = next((excuse for excuse in self.excuses if code == 1 and re.search(excuse, errors)), None)
        assert excuse or code in (0, -signal.SIGKILL), f"it stopped with {code} for no fault of ours:\n{self.log()}"
        if excuse == DAMAGE:
            for store in self.state.glob("db*"):
                shutil.rmtree(store)
        self.start(excuse == OLD_STATE or (self.accepts_gap and excuse == OUTAGE))

    def has_recovered(self):
        """Damage can lie unread for long, also in a copy, and so stays an excuse."""
        self.excuses &= {DAMAGE}
        if self.accepts_gap:
            self.signal(signal.SIGTERM)
            self.process.child.wait(120)
            self.start()
