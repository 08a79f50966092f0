"""Servers and sessions that keep their connections, and say nothing."""

import os
import signal
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.program import wait_until


def is_stopped_or_gone(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "TZ"
    return True


def send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def frozen(*pids):
    """These processes and their children."""
    send(pids, signal.SIGSTOP)
    children = [int(word) for pid in pids for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    send(children, signal.SIGSTOP)
    try:
        wait_until(lambda: all(map(is_stopped_or_gone, pids)), "the processes to be frozen")
        yield
    finally:
        send([*children, *pids], signal.SIGCONT)


def frozen_server(server):
    files = [server.folder / "pid", server.folder / "data/postmaster.pid"]
    return frozen(int(next(file for file in files if file.exists()).read_text().split()[0]))
