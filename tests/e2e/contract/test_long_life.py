"""A copy stays equal through a random history with migrations, crashes and restarts."""

import os
import random
from contextlib import ExitStack, suppress

import pytest
from harness.bank import ACCOUNTS, Bank
from harness.copies import check_copy
from harness.postgres import Capture, Database, Server

pytestmark = pytest.mark.sinks(is_table=True)


@pytest.mark.slow
@pytest.mark.iceberg
def test_a_random_history_with_migrations_kills_and_restarts(tmp_path, target_type):
    seed = int(os.environ.get("SEED", 20261230))
    print(f"SEED={seed}")
    rng = random.Random(seed)
    with ExitStack() as stack:
        db = stack.enter_context(Database(stack.enter_context(Server())))
        home = stack.enter_context(target_type.server_type()) if target_type.has_server else tmp_path
        target = stack.enter_context(target_type(home))
        db.sql(ACCOUNTS)
        capture = Capture(db, tmp_path, ["accounts", "entries", "clock"])
        options = [*target.options, "--schema-changes", "all"]
        capture.run(*options)
        bank = Bank(db, seed + 1)
        stack.callback(bank.join)
        stack.callback(bank.done.set)
        bank.start()
        sums = set()

        def ticks():
            # MySQL ends a read that began before its table was rebuilt.
            with suppress(Exception if target.dialect == "mysql" else ()):
                sums.add(int(target.sql("SELECT sum(balance) AS total FROM accounts")[0]["total"]))
            return target.sql("SELECT ticks FROM clock")[0]["ticks"]

        for fault in ["none", "source", "none", "sink", "none", "none"] * int(os.environ.get("ROUNDS", 1)):
            with capture.start(*options) as running:
                for step in range(1 if fault == "none" else 2):
                    if step and (server := db.server if fault == "source" else getattr(target, "server", None)):
                        server.stop() if fault == "source" else server.kill()
                        server.start()
                    goal = ticks() + rng.randrange(20, 150)
                    running.wait_until(lambda goal=goal: ticks() > goal, "more transactions")
                running.kill()
        bank.done.set()
        bank.join()
        capture.run(*options)
        check_copy(db, target, "accounts", "entries", "clock")
        assert sums == {4000} and bank.migrations > 5
