"""What --source adds to Debezium's events: keys, locks, and lookups without an xid."""

import subprocess
import threading
from contextlib import contextmanager

from harness.events import after, big, flags, lines, record
from harness.history import rows
from harness.postgres import Database, Server
from harness.program import MARKER, Process, detoast, parse_lines, wait_until
from test_lookups import placed


def test_an_update_after_a_delete_proves_that_rows_share_a_key(tmp_path):
    def change(op, id, body):
        return record(op, {"id": id, "body": body}) | {"key": {"product": 7}}

    state = ["--state", tmp_path / "state"]
    detoast("enrich", *state, stdin=lines(change("c", 1, big(1)), change("d", 1, None), change("u", 2, big(2))))
    touch = lines(change("u", 3, MARKER))
    run = detoast("enrich", *state, stdin=touch)
    assert flags(run.records[0]) == {"unresolved": "body"} and "several rows share a key" in run.err
    keyed = detoast(
        "enrich",
        *state,
        "--key",
        "docs:id",
        stdin=lines(change("u", 3, big(3)), change("u", 2, big(2))) + lines(change("u", 3, MARKER)),
    )
    assert after(keyed.records[2])["body"] == big(3)


def test_a_replica_identity_that_is_not_the_message_key(db):
    db.sql(rows(1), "CREATE UNIQUE INDEX i ON docs (views); ALTER TABLE docs REPLICA IDENTITY USING INDEX i")
    # The row 1 was deleted under a false key, and another row has taken its id since.
    source = lines(
        *(record(op, {"id": 1, "views": 0, "body": v}, **placed(db)) for op, v in (("c", big(0)), ("u", MARKER)))
    )
    run = detoast("enrich", "--source", db.dsn, stdin=source)
    assert (after(run.records[1])["body"], flags(run.records[1])) == (db.docs()[0]["body"], {"looked-up": "body"})
    assert "--key public.docs:views" in run.err
    unasked = detoast("enrich", "--source", db.dsn, "--no-lookup", stdin=source)
    assert flags(unasked.records[1]) == {"unresolved": "body"}


def test_a_key_that_is_a_domain_over_an_enum_is_looked_up(db):
    db.sql(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN kind AS mood",
        "CREATE TABLE t (id kind PRIMARY KEY, v text); INSERT INTO t VALUES ('sad', 'other'), ('glad', 'found')",
    )
    line = record("u", {"id": "glad", "v": MARKER}, table="t", **placed(db))
    assert after(detoast("enrich", "--source", db.dsn, stdin=lines(line)).records[0])["v"] == "found"


@contextmanager
def streamed_but_unseen(db, statements):
    """The statements have committed, and wait for a standby that does not exist."""
    with db.connect() as writer:
        thread = threading.Thread(target=writer.execute, args=["SET synchronous_commit = on; " + statements])
        thread.start()
        pid = wait_until(
            lambda: db.value("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"), "the commit"
        )
        try:
            yield
        finally:
            db.sql(f"SELECT pg_cancel_backend({pid})")
            thread.join()


def test_without_an_xid_nothing_is_taken_from_before_a_commit_that_is_still_unseen(tmp_path):
    with Server("synchronous_standby_names=absent", "synchronous_commit=local") as server, Database(server) as db:
        db.sql(rows(2), "DROP TRIGGER witness ON docs")
        options = ["enrich", "--source", db.dsn, "--state", tmp_path / "state"]

        def change(op, body):
            return lines(record(op, {"id": 1, "body": body}, db=db.name, lsn=placed(db)["lsn"]))

        with streamed_but_unseen(db, "DELETE FROM docs WHERE id = 1; UPDATE docs SET id = 1"):
            assert flags(detoast(*options, stdin=change("c", MARKER)).records[0]) == {"unresolved": "body"}

        body = db.docs()[0]["body"]
        detoast(*options, stdin=change("u", body))
        with (
            (tmp_path / "out").open("wb") as out,
            Process(tmp_path, *options, stdin=subprocess.PIPE, stdout=out) as run,
        ):
            with streamed_but_unseen(
                db, "ALTER TABLE docs ALTER body TYPE text USING upper(body); UPDATE docs SET views = 1"
            ):
                run.child.stdin.write(change("u", MARKER))
                run.child.stdin.close()
                run.wait_for_log("has locked public.docs")
            run.wait()
        [line] = parse_lines((tmp_path / "out").read_bytes())
        assert (after(line)["body"], flags(line)) == (body.upper(), {"looked-up": "body"})
