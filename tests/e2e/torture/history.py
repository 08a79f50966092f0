"""A random history of the table `docs`. Triggers write the truth about it to the table `truth`."""

import itertools
import random
import threading
from contextlib import contextmanager, suppress

import psycopg
import pymysql
from harness.events import big

KEYS = 60
SIZES = (10, 600, 3000, 9000)
WRITERS, PAUSE_S = 3, 0.12


class History:
    """Three sessions write while it is entered. Each statement gives its rows a number of its own in `views`."""

    # Of the client library, for a statement that the history expects to fail now and then.
    refusals: tuple[type[Exception], ...]
    outages: tuple[type[Exception], ...]
    insert: str
    widen: str

    def __init__(self, db, seed, shown="body", left_out=()):
        """`shown` is the SQL for what a sink should get of `body`. `left_out` names rare statements."""
        self.db, self.rng, self.left_out = db, random.Random(seed), set(left_out)
        self.digest = f"coalesce(md5({shown}), 'null')"
        self.numbers, self.done = itertools.count(1), threading.Event()
        self.commits, self.failure = 0, None
        self.ddl = threading.Lock()
        db.sql(*self.set_up())
        db.sql(*(self.insert.format(key, 0, f"'{big(key)}'") for key in range(0, KEYS, 2)))

    def set_up(self):
        raise NotImplementedError

    def rare_statements(self):
        """By name."""
        raise NotImplementedError

    def __enter__(self):
        self.done.clear()
        self.writers = [threading.Thread(target=self.write, args=[self.rng.random()]) for _ in range(WRITERS)]
        for writer in self.writers:
            writer.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        for writer in self.writers:
            writer.join()
        assert self.failure is None, repr(self.failure)

    @contextmanager
    def without_ddl(self):
        """For a crash of the source, which must not part such a statement from its entry in the truth."""
        with self.ddl:
            yield

    def write(self, seed):
        rng = random.Random(seed)
        try:
            while not self.done.wait(PAUSE_S):
                with suppress(*self.refusals, *self.outages), self.db.connect() as connection:
                    while not self.done.wait(PAUSE_S):
                        self.transact(connection.cursor(), rng)
        except Exception as error:
            self.failure = error

    def mark(self):
        return f"views = {next(self.numbers)}"

    def statement(self, rng):
        key, other = rng.randrange(KEYS), rng.randrange(KEYS)
        value = rng.choice([f"'{big(rng.random(), rng.choice(SIZES))}'"] * 5 + ["NULL", "''"])
        choices = {
            self.insert.format(key, next(self.numbers), value): 4,
            f"UPDATE docs SET {self.mark()}, body = {value} WHERE id = {key}": 2,
            f"UPDATE docs SET {self.mark()} WHERE id BETWEEN {key} AND {key + 9}": 1,
            f"UPDATE docs SET {self.mark()} WHERE id = {other}": 3,
            f"UPDATE docs SET {self.mark()}, id = {other} WHERE id = {key}": 2,
            f"DELETE FROM docs WHERE id = {other}": 1,
        }
        return rng.choices(list(choices), list(choices.values()))[0]

    def transact(self, cursor, rng):
        if rng.random() < 0.01:
            return self.do_something_rare(cursor, rng)
        cursor.execute("BEGIN")
        try:
            for _ in range(rng.randint(1, 4)):
                has_savepoint = rng.random() < 0.2
                steps = ["SAVEPOINT step"] * has_savepoint + [self.statement(rng)]
                for step in steps + ["ROLLBACK TO SAVEPOINT step"] * (has_savepoint and rng.random() < 0.5):
                    cursor.execute(step)
        except self.refusals:
            return cursor.execute("ROLLBACK")
        cursor.execute("ROLLBACK" if rng.random() < 0.05 else "COMMIT")
        self.commits += 1

    def do_something_rare(self, cursor, rng):
        # The bulk is larger than a batch of a pipeline with the least memory.
        bulk = f"UPDATE docs SET {self.mark()}, body = concat(id, '{big(rng.random(), 30000)}')"
        choices = {"bulk": [bulk], "migration": [], **self.rare_statements()}
        name = rng.choice(sorted(choices.keys() - self.left_out))
        if not self.ddl.acquire(blocking=False):
            return
        try:
            if name == "migration":
                self.migrate(cursor, rng)
            for statement in choices[name]:
                cursor.execute(statement)
        finally:
            self.ddl.release()

    def try_migration(self, rng):
        with suppress(*self.refusals, *self.outages), self.ddl, self.db.connect() as connection:
            self.migrate(connection.cursor(), rng)
            return True

    def migrate(self, cursor, rng):
        """Adds, drops, renames or widens a column whose name starts with `extra`, and writes to it."""
        cursor.execute("SELECT * FROM docs LIMIT 0")
        extras = [column[0] for column in cursor.description if column[0].startswith("extra")]
        new, old = f"extra{next(self.numbers)}", rng.choice(extras or [None])
        changes = {"add": (f"ADD {new} int", new), "default": (f"ADD {new} int DEFAULT 7", new)}
        if len(extras) > 2 and "drop" not in self.left_out:
            changes = {}
        if old:
            changes |= {"drop": (f"DROP {old}", None), "rename": (f"RENAME COLUMN {old} TO {new}", new)}
            changes["widen"] = (self.widen.format(old), old)
        change, column = changes[rng.choice(sorted(changes.keys() - self.left_out))]
        cursor.execute(f"ALTER TABLE docs {change}")
        if column:
            cursor.execute(f"UPDATE docs SET {self.mark()}, {column} = id WHERE id < {rng.randrange(KEYS // 4)}")

    def touch_every_row(self):
        self.db.sql(f"UPDATE docs SET {self.mark()}")

    def entries(self):
        """A change of the key is a delete and a write, which have the same version."""
        return self.db.sql("SELECT * FROM truth ORDER BY n")


class PostgresHistory(History):
    refusals = (psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected)
    outages = (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction)
    insert = "INSERT INTO docs (id, views, body) VALUES ({}, {}, {}) ON CONFLICT DO NOTHING"
    widen = "ALTER {} TYPE bigint"

    def set_up(self):
        yield f"""
            DROP TRIGGER witness ON docs;
            ALTER TABLE docs ALTER witness SET DEFAULT 'secret';
            CREATE TABLE truth (n bigserial PRIMARY KEY, op text, id int, version int, digest text);
            CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE body text := NEW.body; BEGIN
              IF TG_OP = 'DELETE' OR NEW.id <> OLD.id THEN 
                INSERT INTO truth VALUES (DEFAULT, 'delete', OLD.id, NEW.views); END IF;
              IF TG_OP <> 'DELETE' THEN
                INSERT INTO truth VALUES (DEFAULT, 'write', NEW.id, NEW.views, {self.digest}); END IF;
              RETURN NULL; END $$;
            CREATE TRIGGER tell AFTER INSERT OR UPDATE OR DELETE ON docs FOR EACH ROW EXECUTE FUNCTION tell();
        """

    def rare_statements(self):
        rewrite = f"""
            ALTER TABLE docs ALTER body TYPE text USING reverse(body);
            INSERT INTO truth (op, id, version, digest) SELECT 'rewrite', id, views, {self.digest} FROM docs
        """
        return {
            "truncate": ["TRUNCATE docs; INSERT INTO truth (op) VALUES ('truncate')"],
            "vacuum": ["VACUUM FULL docs", "ANALYZE docs"],
            "full identity": ["ALTER TABLE docs REPLICA IDENTITY FULL"],
            "default identity": ["ALTER TABLE docs REPLICA IDENTITY DEFAULT"],
            "default identity again": ["ALTER TABLE docs REPLICA IDENTITY DEFAULT"],
            # It changes every value, with no event.
            "rewrite": [rewrite],
        }


class MysqlHistory(History):
    refusals = (pymysql.IntegrityError,)
    outages = (pymysql.OperationalError, pymysql.InterfaceError, pymysql.InternalError)
    insert = "INSERT IGNORE INTO docs (id, views, body) VALUES ({}, {}, {})"
    widen = "MODIFY {} bigint"

    def set_up(self):
        digest = self.digest.replace("body", "NEW.body")
        write = f"INSERT INTO truth (op, id, version, digest) VALUES ('write', NEW.id, NEW.views, {digest})"
        delete = "INSERT INTO truth (op, id, version) VALUES ('delete', OLD.id, {})"
        yield "ALTER TABLE docs ADD witness varchar(40) DEFAULT 'secret' AFTER views"
        yield "CREATE TABLE truth (n int AUTO_INCREMENT PRIMARY KEY, op char(9), id int, version int, digest char(32))"
        move = f"BEGIN IF NEW.id <> OLD.id THEN {delete.format('NEW.views')}; END IF; {write}; END"
        for op, action in (("INSERT", write), ("UPDATE", move), ("DELETE", delete.format("NULL"))):
            yield f"CREATE TRIGGER tell_{op} AFTER {op} ON docs FOR EACH ROW {action}"

    def rare_statements(self):
        told = "INSERT INTO truth (op) VALUES ('truncate')"
        return {
            "truncate": ["LOCK TABLES docs WRITE, truth WRITE", "TRUNCATE docs", told, "UNLOCK TABLES"],
            "rotation": ["FLUSH BINARY LOGS"],
            "rebuild": ["ALTER TABLE docs FORCE"],
            **{image: [f"SET binlog_row_image = {image}"] for image in ("FULL", "NOBLOB", "MINIMAL")},
        }
