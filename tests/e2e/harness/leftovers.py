"""Stops the servers of shards that were killed, as pytest-xdist does to them soon after Ctrl-C."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.postgres import STACK


@contextmanager
def swept_temporary_folder():
    """Makes a new folder the TMPDIR of the processes that start meanwhile."""
    folder = Path(tempfile.mkdtemp(prefix="detoast-run-"))
    # As /tmp is, for the users postgres and mysql.
    folder.chmod(0o1777)
    os.environ["TMPDIR"] = str(folder)
    try:
        yield
    finally:
        for server in folder.glob("detoast-test-*"):
            subprocess.run([STACK, "stop", server], check=True)
        shutil.rmtree(folder)
