"""A copy stays equal through a random history with migrations, crashes and restarts."""

import os
import random
import threading
from contextlib import ExitStack, suppress

import psycopg
import pytest
from harness.copies import check_copy
from harness.postgres import Capture, Database, Server

pytestmark = pytest.mark.sinks(is_table=True)

ACCOUNTS = """
    CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL, code int UNIQUE, body text);
    INSERT INTO accounts SELECT n, 100, n, big(n::text) FROM generate_series(1, 40) n;
    CREATE TABLE entries (account int, amount int); ALTER TABLE entries REPLICA IDENTITY FULL;
    CREATE TABLE clock (id int PRIMARY KEY, ticks int); INSERT INTO clock VALUES (1, 0)
"""


class Bank(threading.Thread):
    """Each transaction keeps the sum of all balances, and some of them change the schema."""

    def __init__(self, db, seed):
        super().__init__()
        self.db, self.rng, self.done, self.migrations = db, random.Random(seed), threading.Event(), 0

    def migration(self, columns):
        self.migrations += 1
        new, old = f"c{self.migrations}", self.rng.choice(columns or [None])
        changes = [f"ADD {new} smallint", f"ADD {new} int DEFAULT {self.migrations}"]
        changes += [f"ADD {new} int DEFAULT (random() * 999)::int", "ALTER body TYPE text USING reverse(body)"]
        if old:
            changes += [f"DROP {old}"] * 2 + [f"RENAME {old} TO {new}", f"ALTER {old} TYPE bigint"]
        return f"ALTER TABLE accounts {self.rng.choice(changes)}"

    def write(self, connection):
        rng, run = self.rng, connection.execute
        accounts = run("SELECT * FROM accounts ORDER BY id").fetchall()
        columns = [name for name in accounts[0] if name[1].isdigit()]
        (one, other), amount, free = (row["id"] for row in rng.sample(accounts, 2)), rng.randrange(9), rng.randrange(99)
        run(f"UPDATE accounts SET balance = balance - {amount} WHERE id = {one}")
        if rng.random() < 0.03:
            run(self.migration(columns))
        elif columns:
            run(f"UPDATE accounts SET {rng.choice(columns)} = {free} WHERE id = {other}")
        run(f"UPDATE accounts SET balance = balance + {amount} WHERE id = {other}")
        others = [
            f"UPDATE accounts SET id = {free} WHERE id = {one}",
            f"UPDATE accounts SET code = {free}, body = big('{rng.random()}') WHERE id = {one}",
            f"INSERT INTO accounts (id, balance) VALUES ({free}, 0)",
            "DELETE FROM accounts WHERE balance = 0",
            f"INSERT INTO entries VALUES ({one % 3}, {amount}), ({one % 3}, {amount})",
            f"DELETE FROM entries WHERE ctid = (SELECT ctid FROM entries WHERE amount = {amount} LIMIT 1)",
            f"UPDATE entries SET amount = NULL WHERE amount = {amount}",
        ]
        run(rng.choice(others))
        run("UPDATE clock SET ticks = ticks + 1")

    def run(self):
        while not self.done.wait(0.05):
            with suppress(psycopg.OperationalError), self.db.connect() as connection:
                while not self.done.wait(0.005):
                    with suppress(psycopg.errors.UniqueViolation), connection.transaction():
                        self.write(connection)


@pytest.mark.slow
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
