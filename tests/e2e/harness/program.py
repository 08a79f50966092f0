"""Running the program under test."""

import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DETOAST = os.environ.get("DETOAST", str(ROOT / "build/detoast"))
SAMPLES = ROOT / "tests/samples"
MARKER = "__debezium_unavailable_value"
# Only a test that fails waits this long. Beside the other shards, a step can take ten times as long as it does alone.
PATIENCE_S = 300


def wait_until(condition, what, seconds=PATIENCE_S):
    """It asks a costly question less often, to leave the processors to the work that it waits for."""
    deadline = time.monotonic() + seconds
    while True:
        asked_at = time.monotonic()
        if result := condition():
            return result
        now = time.monotonic()
        assert now < deadline, f"timed out waiting for {what}"
        time.sleep(min(0.01 + 3 * (now - asked_at), 0.1))


def parse_lines(data):
    return [json.loads(line) for line in data.split(b"\n") if line]


@dataclass
class Run:
    code: int
    out: bytes
    err: str

    @property
    def records(self):
        return parse_lines(self.out)

    @property
    def text(self):
        return self.out.decode()

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def summary(self):
        """Events, values filled, looked up and unresolved, from the last line."""
        found = re.search(r"(\d+) events, (\d+) values filled, (\d+) looked up, (\d+) unresolved.*\n$", self.err)
        assert found, self.err
        return tuple(map(int, found.groups()))

    def says(self, *phrases):
        """Asserts that there is exactly one error, with all these phrases in it."""
        errors = [line for line in self.err.splitlines() if line.startswith("detoast: error:")]
        assert len(errors) == 1 and all(phrase in errors[0] for phrase in phrases), self.err


def detoast(*arguments, stdin=b"", code=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    command = [DETOAST, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, stderr=subprocess.PIPE, timeout=2 * PATIENCE_S, **options)
    assert done.returncode == code, done.stderr.decode()
    return Run(done.returncode, done.stdout, done.stderr.decode())


def peak_resident_mib(pid):
    """So far; zero once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def cpu_seconds(pid):
    """What all its threads have used so far."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Process:
    """The program in the background, as a context manager that kills it."""

    def __init__(self, folder, *arguments, **options):
        self.log = Path(folder) / f"stderr-{time.monotonic_ns()}"
        with self.log.open("wb") as log:
            self.child = subprocess.Popen([DETOAST, *map(str, arguments)], stderr=log, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.__exit__(None, None, None)

    def wait_until(self, condition, what, seconds=PATIENCE_S):
        def check():
            running = self.child.poll() is None
            result = condition()
            assert result or running, f"it ended before {what}"
            return result

        try:
            return wait_until(check, what, seconds)
        except AssertionError:
            print(self.log.read_text()[-4000:])
            raise

    def wait_for_log(self, phrase, count=1):
        self.wait_until(lambda: self.log.read_text().count(phrase) >= count, f"'{phrase}' on stderr")

    def wait(self, code=0):
        assert self.child.wait(PATIENCE_S) == code, self.log.read_text()
        return Run(code, b"", self.log.read_text())

    def stop(self, number=signal.SIGTERM, code=0):
        self.child.send_signal(number)
        return self.wait(code)

    def peak_mib(self):
        return peak_resident_mib(self.child.pid)

    def cpu_seconds(self):
        return cpu_seconds(self.child.pid)

    def kill(self):
        self.stop(signal.SIGKILL, -signal.SIGKILL)


def peak_mib(folder, *arguments, **options):
    """Runs the program to its end, and returns its peak resident memory and its last line."""
    usage = Path(folder) / "usage"
    command = ["/usr/bin/time", "--format=%M", f"--output={usage}", DETOAST, *map(str, arguments)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, **options)
    assert done.returncode == 0, done.stderr
    return int(usage.read_text()) / 1024, Run(0, b"", done.stderr)


def folder_bytes(path):
    """It allows for files that go meanwhile."""
    return int(subprocess.run(["du", "--summarize", "--bytes", path], capture_output=True).stdout.split()[0])
