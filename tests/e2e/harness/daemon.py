"""Servers that scripts/stack leaves running in the background."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.ports import free_port
from harness.postgres import STACK


class Daemon:
    """A context manager for a server that scripts/stack starts in a folder of its own."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="detoast-test-"))
        self.port = free_port()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        raise NotImplementedError

    def stop(self):
        subprocess.run([STACK, "stop", self.folder], check=True)

    def kill(self):
        if (self.folder / "pid").exists():
            subprocess.run(["kill", "-KILL", (self.folder / "pid").read_text().strip()])
        self.stop()
