"""Changes to the table `docs`."""

import math
import os
import random
import threading

import psycopg

TOUCH = "UPDATE docs SET views = views + 1"


def rows(count, size=4000):
    return f"INSERT INTO docs (id, body) SELECT n, big(n::text, {size}) FROM generate_series(1, {count}) n"


class RandomHistory:
    """A context manager that writes random transactions in the background, at most one each `pause` seconds.

    Each row version gets a number of its own in `views`, and `versions` has the committed ones. It rests once
    there are `most` of those, so that a sink that is slower than the writer can catch up.
    """

    def __init__(self, db, pause=0.0, keys=60, sizes=(10, 600, 4000, 30000), most=math.inf):
        seed = int(os.environ.get("SEED", 20261225))
        print(f"SEED={seed}")
        self.db, self.pause, self.keys, self.sizes, self.most = db, pause, keys, sizes, most
        # For the test's own choices.
        self.rng = random.Random(seed)
        self.versions = set()
        self.done = threading.Event()
        self.writer = threading.Thread(target=self.write, args=[random.Random(seed + 1)])
        db.sql("CREATE SEQUENCE IF NOT EXISTS version")

    def __enter__(self):
        self.writer.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.writer.join()

    def write(self, rng):
        with self.db.connect() as connection:
            while not self.done.wait(self.pause) and len(self.versions) < self.most:
                made = []
                try:
                    with connection.transaction():
                        for statement in random_statements(rng, self.keys, self.sizes):
                            returned = connection.execute(statement + " RETURNING views").fetchall()
                            made += [row["views"] for row in returned if not statement.startswith("DELETE")]
                except psycopg.errors.UniqueViolation:
                    continue
                self.versions.update(made)


def random_statements(rng, keys, sizes):
    key, other = rng.randrange(keys), rng.randrange(keys)
    mark = "views = nextval('version')"
    value = rng.choice([f"big('{rng.random()}', {rng.choice(sizes)})"] * 5 + ["NULL", "''"])
    choices = [
        f"INSERT INTO docs VALUES ({key}, nextval('version'), NULL, {value}) ON CONFLICT DO NOTHING",
        f"UPDATE docs SET {mark}, body = {value} WHERE id = {key}",
        f"UPDATE docs SET {mark} WHERE id BETWEEN {key} AND {key + 25}",
        f"UPDATE docs SET {mark} WHERE id = {other}",
        f"UPDATE docs SET {mark}, id = {other} WHERE id = {key}",
        f"DELETE FROM docs WHERE id = {other}",
    ]
    return rng.choices(choices, weights=[4, 2, 1, 3, 2, 1], k=rng.randint(1, 4))
