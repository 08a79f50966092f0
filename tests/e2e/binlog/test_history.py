"""Random histories with key changes, migrations, kills and restarts of the server."""

import base64
import os
import random
import threading
from contextlib import ExitStack

import pymysql
import pytest
from harness.binlogs import IMAGES, run
from harness.events import after, flags
from harness.postgres import Capture
from harness.program import detoast, wait_until

from binlog.steps import copied, into

SEED = int(os.environ.get("SEED", 20261231))
ROUNDS = int(os.environ.get("ROUNDS", 1))
TABLES = """
    ALTER TABLE docs ADD title varchar(40) DEFAULT 'untitled', ADD raw blob, ADD meta json;
    CREATE TABLE ledger (id int, note text)
"""


def as_event(row):
    return {
        name: base64.b64encode(value).decode() if isinstance(value, bytes) else value for name, value in row.items()
    }


class History:
    """One writer. Each statement gives its rows a new `views`, and `versions` has every row that was committed.

    Each transaction also adds a row to the table `ledger`, which has no key, so that a duplicate shows in a table sink.
    """

    def __init__(self, shop):
        print(f"SEED={SEED}")
        self.shop, self.rng = shop, random.Random(SEED)
        self.versions, self.commits, self.statements, self.migrations = {}, 0, 0, 0
        self.done, self.failure = threading.Event(), None
        self.thread = threading.Thread(target=self.write)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.done.set()
        self.thread.join()
        assert self.failure is None

    def advance(self, commits):
        goal = self.commits + commits
        wait_until(lambda: self.commits >= goal or self.failure, "the writer")

    def connect(self):
        try:
            return self.shop.connect()
        except pymysql.OperationalError:
            return None

    def statement(self):
        rng = self.rng
        self.statements += 1
        key, other, mark = rng.randrange(40), rng.randrange(40), f"views = {self.statements}"
        value = rng.choice([f"REPEAT('é{rng.random()}', {rng.choice([1, 30, 900])})"] * 4 + ["NULL", "''"])
        choices = {
            (
                f"INSERT IGNORE INTO docs SET id = {key}, {mark}, body = {value}, meta = JSON_OBJECT('n', 0, 'pad',"
                f" {value})"
            ): 4,
            f"INSERT INTO docs SET id = {key}, {mark} ON DUPLICATE KEY UPDATE {mark}": 2,
            f"REPLACE INTO docs SET id = {key}, {mark}, raw = {value}": 1,
            f"UPDATE docs SET {mark}, {rng.choice(['body', 'raw'])} = {value} WHERE id = {key}": 3,
            f"UPDATE docs SET {mark}, meta = JSON_SET(meta, '$.n', {other}), title = '{other}' WHERE id = {key}": 2,
            f"UPDATE docs SET {mark} WHERE id BETWEEN {key} AND {key + 9}": 2,
            f"UPDATE IGNORE docs SET {mark}, id = {other} WHERE id = {key}": 3,
            f"DELETE FROM docs WHERE id = {other}": 2,
        }
        return rng.choices(list(choices), list(choices.values()))[0]

    def migrate(self, session):
        self.migrations += 1
        added = [row["Field"] for row in run(session, "SHOW COLUMNS FROM docs LIKE 'added%'")]
        kind = self.rng.choice(["text", "int DEFAULT 7"])
        change = f"DROP {added[0]}" if len(added) > 1 else f"ADD added{self.migrations} {kind} AFTER id"
        run(session, f"ALTER TABLE docs {change}", "FLUSH BINARY LOGS")

    def write(self):
        session, pending = None, None
        while not self.done.wait(0.004) or pending is not None:
            try:
                session = session or wait_until(self.connect, "the server")
                if pending is not None:
                    if run(session, f"SELECT 1 FROM ledger WHERE id = {self.commits}"):
                        self.versions |= pending
                        self.commits += 1
                    pending = None
                    continue
                if self.rng.random() < 0.01:
                    self.migrate(session)
                made, has_patch = {}, False
                run(session, "BEGIN", f"INSERT INTO ledger VALUES ({self.commits}, 'note')")
                for _ in range(self.rng.randint(1, 4)):
                    statement = self.statement()
                    has_patch |= "JSON_SET" in statement
                    rows = run(session, statement, f"SELECT * FROM docs WHERE views = {self.statements}")
                    made |= {(row["views"], row["id"]): as_event(row) for row in rows}
                pending = made
                # MySQL 8.0.33 can keep a part of a large JSON value that it should have rolled back.
                run(session, "COMMIT" if self.rng.random() < 0.9 or has_patch else "ROLLBACK")
            except (pymysql.OperationalError, pymysql.InterfaceError) as error:
                session = None
                if error.args[0] not in (0, 1053, 1317, 1927, 2006, 2013):
                    self.failure = error
                    return
            except Exception as error:
                self.failure = error
                return


@pytest.mark.slow
@pytest.mark.parametrize("image", IMAGES)
def test_a_random_history_is_exact_and_arrives_once(shop, image, broker, pg, tmp_path):
    shop.set(binlog_row_image=image)
    if not shop.server.is_mariadb:
        shop.set(binlog_row_value_options="PARTIAL_JSON", binlog_transaction_compression=int(image == "NOBLOB"))
    shop.sql(TABLES)
    shop.add_docs(20)
    prefix = f"history{next(broker.numbers)}"
    options = {
        Capture(shop, tmp_path / "kafka", ["*"]): [
            "--pipeline",
            prefix,
            "--sink",
            f"kafka://{broker.address}",
            "--topic-prefix",
            prefix,
        ],
        Capture(shop, tmp_path / "postgres", ["*"]): into(pg),
    }
    for capture, more in options.items():
        capture.run(*more)
    rng = random.Random(SEED)
    with History(shop) as history:
        for fault in ["kill", "crash", "kill", "restart", "kill"] * ROUNDS:
            with ExitStack() as stack:
                running = [stack.enter_context(capture.start(*more)) for capture, more in options.items()]
                for one in running:
                    one.wait_for_log("following the binlog")
                history.advance(rng.randint(20, 60))
                if fault != "kill":
                    shop.server.kill() if fault == "crash" else shop.server.stop()
                    shop.server.start()
                    for one in running:
                        one.wait_for_log("following the binlog", 2)
                    history.advance(rng.randint(20, 60))
                for one in running:
                    one.kill()
    shop.reconnect()
    for capture, more in options.items():
        capture.run(*more)

    assert history.migrations > 0
    seen = []
    for line in (message.line for message in broker.read(f"{prefix}.{shop.name}.docs")):
        if line["value"] and line["value"]["op"] in "cu":
            row = after(line)
            seen.append((row["views"], row["id"]))
            doubtful = {name for names in flags(line).values() for name in names.split(",")}
            assert all(name.startswith("added") for name in doubtful)
            assert {n: v for n, v in row.items() if n not in doubtful} == {
                n: v for n, v in history.versions[seen[-1]].items() if n not in doubtful
            }
    assert sorted(seen) == sorted(history.versions)
    ledger = [{"id": n, "note": "note"} for n in range(history.commits)]
    assert (
        sorted((after(m.line) for m in broker.read(f"{prefix}.{shop.name}.ledger")), key=lambda row: row["id"])
        == ledger
    )
    assert copied(pg, shop, "ledger") == ledger
    assert [(row["id"], row["views"], row["body"]) for row in copied(pg, shop)] == [
        (row["id"], row["views"], row["body"]) for row in shop.docs()
    ]
    detoast("verify", "--source", shop.dsn, "--sink", pg.url())


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_a_snapshot_beside_writes_and_kills_ends_equal(shop, image, pg, capture):
    shop.set(binlog_row_image=image)
    shop.sql(TABLES)
    shop.add_docs(4000, 3000)
    count = f"SELECT count(*) FROM {shop.name}.docs"
    with History(shop) as history:
        for least in (500, 2000):
            with capture.start(*into(pg), "--memory", "64MiB") as running:
                running.wait_until(lambda least=least: (pg.rows_if_any(count) or [[0]])[0][0] >= least, "some rows")
                running.kill()
        with capture.start(*into(pg)) as running:
            history.advance(50)
            running.wait_until(lambda: len(copied(pg, shop, "ledger") or []) >= 50, "the table without a key")
            detoast("verify", "--source", shop.dsn, "--sink", pg.url(), "--table", "ledger")
    capture.run(*into(pg))
    assert detoast("verify", "--source", shop.dsn, "--sink", pg.url(), "--json").json["equal"]
    assert len(copied(pg, shop, "ledger")) == history.commits
