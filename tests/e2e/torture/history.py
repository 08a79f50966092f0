"""A random history of the table `docs`, and the truth about it, which Postgres's own test_decoding tells."""

import random
import re
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import psycopg
from harness.history import random_statements

KEYS = 60
SIZES = (10, 600, 3000, 9000)
NEW_VERSION = "UPDATE docs SET views = nextval('version')"
# Larger than a batch of a pipeline with the least memory.
BULK = f"{NEW_VERSION}, body = big(currval('version')::text, 30000)"
RARE = [
    "TRUNCATE docs",
    "VACUUM FULL docs",
    "ANALYZE docs",
    "ALTER TABLE docs ADD IF NOT EXISTS extra text",
    "ALTER TABLE docs DROP IF EXISTS extra",
    "ALTER TABLE docs REPLICA IDENTITY FULL",
    "ALTER TABLE docs REPLICA IDENTITY DEFAULT",
    "ALTER TABLE docs REPLICA IDENTITY DEFAULT",
    BULK,
]
# It changes every value, with no event.
REWRITE = """
    DROP TRIGGER witness ON docs;
    ALTER TABLE docs ALTER body TYPE text USING reverse(body),
                     ALTER witness TYPE text USING coalesce(md5(reverse(body)), 'null');
    CREATE TRIGGER witness BEFORE INSERT OR UPDATE OF body ON docs FOR EACH ROW EXECUTE FUNCTION set_witness()
"""


@dataclass
class Truth:
    # For each key, its versions in the order of their commits, with None for a delete.
    changes: dict[int, list[int | None]] = field(default_factory=lambda: defaultdict(list))
    truncates: int = 0
    # The versions that a truncate has ended.
    truncated: set[int] = field(default_factory=set)


class History:
    """A context manager in which three sessions write. Each version of a row has its own number in `views`."""

    def __init__(self, db, seed, has_rewrites):
        self.db, self.rare = db, RARE + [REWRITE] * has_rewrites
        self.done = threading.Event()
        self.writers = [threading.Thread(target=self.write, args=[random.Random(f"{seed} {n}")]) for n in range(3)]
        db.sql("CREATE SEQUENCE version", "SELECT pg_create_logical_replication_slot('truth', 'test_decoding')")

    def __enter__(self):
        for writer in self.writers:
            writer.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        for writer in self.writers:
            writer.join()

    def write(self, rng):
        while not self.done.wait(0.1):
            with suppress(psycopg.OperationalError), self.db.connect() as connection:
                while not self.done.wait(0.06):
                    with suppress(psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected):
                        self.transact(connection, rng)

    def transact(self, connection, rng):
        if rng.random() < 0.015:
            connection.execute(rng.choice(self.rare))
            return
        with connection.transaction(force_rollback=rng.random() < 0.05):
            for statement in random_statements(rng, KEYS, SIZES):
                if rng.random() < 0.8:
                    connection.execute(statement)
                    continue
                with connection.transaction(force_rollback=rng.random() < 0.5):
                    connection.execute(statement)

    def finish(self):
        """Gives every row a last version, since a schema change has none, and returns the table."""
        self.db.sql(NEW_VERSION, f"INSERT INTO docs (id, views) VALUES ({KEYS}, nextval('version'))")
        return self.db.sql("SELECT id, views, body FROM docs ORDER BY id")

    def truth(self, truncate_deletes):
        truth, live = Truth(), {}
        for row in self.db.sql("SELECT data FROM pg_logical_slot_peek_changes('truth', NULL, NULL)"):
            table, _, change = row["data"].partition(": ")
            if table != "table public.docs":
                continue
            keys = [int(key) for key in re.findall(r"\bid\[integer\]:(\d+)", change)]
            if change.startswith("TRUNCATE"):
                truth.truncates += 1
                truth.truncated.update(live.values())
                for key in live if truncate_deletes else []:
                    truth.changes[key].append(None)
                live.clear()
                continue
            if change.startswith("DELETE") or keys[0] != keys[-1]:
                truth.changes[keys[0]].append(None)
                del live[keys[0]]
            if not change.startswith("DELETE"):
                live[keys[-1]] = int(re.findall(r"\bviews\[integer\]:(\d+)", change)[-1])
                truth.changes[keys[-1]].append(live[keys[-1]])
        return truth
