"""Our own threads under TSan. `./dev test threads` builds for it."""

import os
import subprocess

import pytest
from harness.ports import free_port
from harness.postgres import Database, Server
from harness.program import ROOT


@pytest.mark.threads
def test_no_data_race():
    # The heartbeat's interval is a fifth of that timeout.
    with Server("wal_sender_timeout=500ms") as server, Database(server) as db:
        variables = {**os.environ, "TEST_DSN": db.dsn, "TEST_PORT": str(free_port())}
        program = ROOT / "build-threads/tests/threads/detoast_threads"
        done = subprocess.run([program], env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and "[  PASSED  ] 2 tests" in done.stdout, done.stdout + done.stderr
