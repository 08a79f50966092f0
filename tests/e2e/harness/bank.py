"""Random transactions, some with a migration, that keep the sum of all balances."""

import random
import threading
from contextlib import suppress

import psycopg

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
