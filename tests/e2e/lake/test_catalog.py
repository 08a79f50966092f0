"""Logins to a REST catalog, and commits that go wrong."""

import json
import os
import random
import shutil
from contextlib import ExitStack
from urllib.parse import parse_qs

import pytest
from harness.bank import ACCOUNTS, Bank
from harness.history import TOUCH, rows
from harness.iceberg import commit_of
from harness.postgres import Capture
from harness.program import detoast


def test_a_bearer_token_is_sent_and_never_shown(db, capture, remote, gateway):
    gateway.handle = lambda request: (
        request.forward() if request.headers["Authorization"] == "Bearer hush1" else (401, b"")
    )
    db.sql(rows(2))
    options = [*remote.options_at(gateway.url), "--iceberg-property"]
    refused = capture.run(*options, "token=hush2", code=2)
    refused.says("401", "token")
    assert "hush" not in refused.err + capture.run(*options, "token=hush1").err
    assert remote.docs() == db.docs()


def test_client_credentials_get_a_token_and_a_new_one_when_that_has_expired(db, capture, remote, gateway):
    tokens = []

    def guard(request):
        if request.path == "/login":
            form = {
                "grant_type": ["client_credentials"],
                "client_id": ["app"],
                "client_secret": ["hush:&+"],
                "scope": ["lake"],
            }
            if parse_qs(request.body.decode()) != form:
                return 400, b'{"error": "invalid_client"}'
            tokens.append(f"token{len(tokens)}")
            return 200, json.dumps({"access_token": tokens[-1], "expires_in": 3600}).encode()
        if request.headers["Authorization"] != f"Bearer {tokens[-1]}":
            return 401, b""
        if commit_of(request.path, request.body):
            tokens.append("revoked")
        return request.forward()

    gateway.handle = guard
    db.sql(rows(2))
    options = [
        *remote.options_at(gateway.url),
        *(f"--iceberg-property={p}" for p in (f"oauth2-server-uri={gateway.url}/login", "scope=lake")),
    ]
    capture.run(*options, "--iceberg-property=credential=app:wrong", code=2).says("gives no token", "credential")
    run = capture.run(*options, "--iceberg-property=credential=app:hush:&+")
    assert (
        remote.docs() == db.docs()
        and tokens.count("revoked") > 2
        and "warning" not in run.err
        and "hush" not in run.err
    )


def test_the_keys_for_s3_are_those_that_the_catalog_vends_or_else_the_users(db, capture, remote, gateway):
    vends = []

    def take_keys_away(request):
        status, body = request.forward()
        answer = json.loads(body or "{}")
        if "metadata" in answer:
            keys = {name: answer["config"].pop(name, None) for name in ("s3.access-key-id", "s3.secret-access-key")}
            if vends and request.headers["X-Iceberg-Access-Delegation"] == "vended-credentials":
                answer["storage-credentials"] = [
                    {"prefix": "s3://", "config": {"s3.access-key-id": "wrong"}},
                    {"prefix": "s3://lake/", "config": keys},
                ]
        return status, json.dumps(answer).encode()

    gateway.handle = take_keys_away
    db.sql(rows(2))
    options = [*remote.options_at(gateway.url), "--iceberg-property=s3.access-key-id=testkey"]
    capture.run(*options, "--iceberg-property=s3.secret-access-key=hush", code=2).says("the keys")
    capture.run(*options, "--iceberg-property=s3.secret-access-key=testsecret")
    vends.append(True)
    db.sql(TOUCH)
    capture.run(*options, "--iceberg-property=s3.secret-access-key=hush")
    assert remote.docs() == db.docs()


@pytest.mark.parametrize("fault", ["lost request", "lost answer", "error after the commit", "sent twice", "late"])
def test_a_commit_of_unknown_outcome_happens_once(db, tmp_path, remote, gateway, fault):
    db.sql(rows(2), "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
    capture = Capture(db, tmp_path, ["docs", "other"])
    options = [*remote.options_at(gateway.url), "--iceberg-mode", "history", "--commit-every", "0"]
    victims, delayed = [], []

    def disturb(request):
        table = commit_of(request.path, request.body)
        if table and delayed:
            delayed.pop().forward()
        if not victims or table != victims[0]:
            return request.forward()
        victims.pop()
        if fault in ("lost request", "late"):
            delayed.extend([request] if fault == "late" else [])
            return None
        request.forward()
        return {
            "lost answer": lambda: None,
            "error after the commit": lambda: (502, b""),
            "sent twice": request.forward,
        }[fault]()

    gateway.handle = disturb
    with capture.start(*options) as running:
        running.wait_until(lambda: remote.rows("docs") and remote.rows("other"), "the snapshot")
        for turn, victim in enumerate(["progress", "docs", "other"], 1):
            victims.append(victim)
            db.sql(f"{TOUCH}; INSERT INTO other VALUES ({turn + 1})")
            running.wait_until(
                lambda turn=turn: (
                    not victims and len(remote.rows("other")) > turn and len(remote.rows("docs")) > 2 * turn
                ),
                "the change",
            )
        running.stop()
    capture.run(*options)
    assert sorted((row["views"], row["id"]) for row in remote.rows("docs")) == [
        (n, key) for n in range(4) for key in (1, 2)
    ]
    assert sorted((row["id"], row["_sequence"]) for row in remote.rows("other")) == [(n, n) for n in range(1, 5)]


def test_one_tables_failure_stops_the_run_and_the_next_ends_that_commit(db, tmp_path, remote, gateway):
    db.sql(rows(2), "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)")
    capture = Capture(db, tmp_path, ["docs", "other"])
    capture.run(*remote.options)
    gateway.handle = lambda request: (
        (403, b"") if commit_of(request.path, request.body) == "other" else request.forward()
    )
    db.sql(f"{TOUCH}; UPDATE other SET id = 2")
    for _ in range(2):
        capture.run(*remote.options_at(gateway.url), code=2).says("403", "tables/other", "Grant")
    assert remote.rows("other") == [{"id": 1}]
    shutil.rmtree(capture.state)
    capture.run(*remote.options)
    assert remote.docs() == db.docs() and remote.rows("other") == [{"id": 2}]


def test_a_table_that_the_user_has_made_keeps_its_own_layout_and_follows_a_rename(db, tmp_path, remote):
    import pyarrow

    remote.client.create_namespace(remote.namespace)
    columns = [
        pyarrow.field("mine", pyarrow.struct([("a", pyarrow.int32())])),
        pyarrow.field("n", pyarrow.string()),
        pyarrow.field("id", pyarrow.int64(), nullable=False),
    ]
    table = remote.client.create_table(f"{remote.namespace}.t", pyarrow.schema(columns))
    db.sql("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 2)")
    capture, options = Capture(db, tmp_path, ["t*"]), [*remote.options, "--schema-changes", "all"]
    check = ["check", "--source", db.dsn, "--table", "t", *remote.options]
    assert "SET IDENTIFIER FIELDS `id`" in detoast(*check, code=1).text
    with table.update_schema() as update:
        update.set_identifier_fields("id")
    assert "can take the rows" in detoast(*check).text
    capture.run(*options)
    db.sql("ALTER TABLE t RENAME TO t2", "UPDATE t2 SET n = 3")
    capture.run(*options)
    for names in ("n TO m", "m TO n"):
        db.sql(f"ALTER TABLE t2 RENAME {names}")
        capture.run(*options)
    assert remote.table("t") is None and remote.rows("t2") == [{"mine": None, "n": "3", "id": 1}]


@pytest.mark.slow
def test_a_random_history_with_migrations_kills_outages_and_foreign_compaction(db, tmp_path, catalog, remote):
    seed = int(os.environ.get("SEED", 20261231))
    print(f"SEED={seed}")
    rng, tables = random.Random(seed), ["accounts", "entries", "clock"]
    db.sql(ACCOUNTS)
    capture = Capture(db, tmp_path, tables)
    options = [*remote.options, "--schema-changes", "all", "--commit-every", "200ms"]
    capture.run(*options)
    bank, sums = Bank(db, seed + 1), set()

    def ticks():
        sums.add(sum(remote.table("accounts").scan(selected_fields=("balance",)).to_arrow()["balance"].to_pylist()))
        (clock,) = remote.rows("clock")
        return clock["ticks"]

    def go_on(running):
        goal = ticks() + rng.randrange(20, 100)
        running.wait_until(lambda: ticks() > goal, "more transactions")

    with ExitStack() as stack:
        stack.callback(bank.join)
        stack.callback(bank.done.set)
        bank.start()
        for fault in ["catalog", "compaction", "store", "state", "none"]:
            with capture.start(*options) as running:
                go_on(running)
                if server := {"catalog": catalog, "store": catalog.s3}.get(fault):
                    server.kill()
                    running.wait_for_log("trying again")
                    server.start()
                    go_on(running)
                running.kill()
            if fault == "compaction":
                remote.java("compact", *tables)
                remote.java("expire", *tables)
            if fault == "state":
                shutil.rmtree(capture.state)
    capture.run(*options)
    remote.check_copy(db, *tables)
    assert sums == {4000} and bank.migrations > 5
