"""--on-table-error park."""

import signal

import pytest
from harness.events import fold
from harness.history import TOUCH, rows
from harness.postgres import Capture
from harness.program import detoast

PARK = ["--on-table-error", "park"]
ITEMS = "CREATE TABLE items (id int PRIMARY KEY, body text)"


@pytest.fixture
def both(db, tmp_path):
    db.sql(ITEMS, rows(2), "INSERT INTO items SELECT n, 'short' FROM generate_series(1, 5) n")
    return Capture(db, tmp_path, ["docs", "items"])


def items(side):
    return side.sql("SELECT id, body FROM items ORDER BY id")


def change_items(db):
    db.sql(
        "DELETE FROM items WHERE id = 2",
        "UPDATE items SET id = 30 WHERE id = 3",
        "INSERT INTO items VALUES (6, 'new')",
        TOUCH,
    )


def parked(admin):
    return [
        table["table"]
        for table in admin.call("/schemas").json["tables"]
        if any(p["code"] == "table_parked" for p in table["problems"])
    ]


@pytest.mark.sinks(is_table=True)
def test_a_table_that_the_sink_refuses_is_parked_and_caught_up(db, both, target, admin):
    target.sql(
        "CREATE TABLE items (id int PRIMARY KEY, body text)",
        "CREATE TABLE spare (id int PRIMARY KEY, body varchar(50) CHECK (length(body) < 10))",
    )
    target.sql("DROP TABLE items", "ALTER TABLE spare RENAME TO items")
    with both.start(*target.options, *admin.options, *PARK, "--retry-parked", "0") as running:
        running.wait_until(lambda: len(items(target)) == 5, "the snapshot")
        db.sql("BEGIN; UPDATE items SET body = 'far too long' WHERE id = 1; UPDATE docs SET views = 7; COMMIT")
        change_items(db)
        running.wait_until(lambda: target.docs() == db.docs(), "the other table")
        assert parked(admin) == ["public.items"] and admin.call("/readyz").code == 200
        assert admin.metrics()['table_problem{table="public.items",code="table_parked"}'] == 1
        running.wait_until(lambda: "public.items is parked" in detoast("status", "--state", both.state).text, "status")
        db.sql("UPDATE items SET body = 'mended' WHERE id = 1")
        both.backfill("--table", "items")
        running.wait_until(lambda: items(target) == items(db), "the parked table")
        assert parked(admin) == [] and "far too long" not in running.stop().err
    assert sorted(target.versions()) == [0, 0, 7, 7, 8, 8]


def test_without_the_option_the_error_names_the_table(db, both, replica):
    replica.sql("CREATE TABLE items (id int PRIMARY KEY, body varchar(3))")
    both.run(*replica.options, code=1)
    error = detoast("status", "--state", both.state, "--json").json["error"]
    assert (error["table"], error["code"]) == ("public.items", "sink_refusal")


def test_a_table_that_the_sink_lacks_is_parked_at_the_start_and_tried_again(db, both, replica):
    with both.start(*replica.options, *PARK, "--retry-parked", "300ms") as running:
        running.wait_for_log("trying the parked table public.items again")
        change_items(db)
        running.wait_until(lambda: replica.docs() == db.docs(), "the other table")
        replica.sql(ITEMS)
        running.wait_until(lambda: items(replica) == items(db), "the parked table")


def test_a_run_that_ends_with_a_parked_table_fails_and_the_next_catches_it_up(db, both, replica):
    replica.sql(ITEMS)
    both.run(*replica.options)
    replica.sql("ALTER TABLE items ADD CONSTRAINT few CHECK (id < 6)")
    change_items(db)
    both.run(*replica.options, *PARK, code=1).says("lacks changes of the parked tables public.items")
    assert replica.docs() == db.docs() and items(replica) != items(db)
    replica.sql("ALTER TABLE items DROP CONSTRAINT few")
    both.run(*replica.options)
    assert items(replica) == items(db)


def test_a_topic_gets_the_deletes_that_it_has_missed(db, both, topics):
    topic = f"{topics.prefix}.public.items"
    topics.server.create(topic, 1, {"max.message.bytes": 20_000})
    options = [*topics.options, *PARK, "--retry-parked", "0"]
    with both.start(*options) as running:
        running.wait_for_log("following")
        db.sql("UPDATE items SET body = big('a', 50000) WHERE id = 1")
        change_items(db)
        running.wait_until(lambda: topics.docs() == db.docs(), "the other table")
        running.kill()
    with both.start(*options) as running:
        running.wait_for_log("public.items is parked")
        db.sql("DELETE FROM items WHERE id = 4", TOUCH)
        running.wait_until(lambda: topics.docs() == db.docs(), "the other table")
        topics.server.alter(topic, {"max.message.bytes": 1_000_000})
        running.child.send_signal(signal.SIGHUP)
        running.wait_until(lambda: fold(m.line for m in topics.server.read(topic)) == items(db), "the parked table")
    assert sorted(topics.versions()) == [0, 0, 1, 1, 2, 2]


def test_a_table_that_no_backfill_could_catch_up_is_not_parked(db, tmp_path, topics):
    db.sql(
        "CREATE TABLE keyless (body text); ALTER TABLE keyless REPLICA IDENTITY FULL",
        "INSERT INTO keyless VALUES (big('a', 50000))",
    )
    topics.server.create(f"{topics.prefix}.public.keyless", 1, {"max.message.bytes": 20_000})
    run = Capture(db, tmp_path, ["docs", "keyless"]).run(*topics.options, *PARK, code=1)
    run.says("too large")
    assert "public.keyless is not parked" in run.err


def park_for_a_file(db, both):
    """An update of `items` withholds a value that is not known."""
    db.sql("UPDATE items SET body = big('a') WHERE id = 1")
    options = ["--sink", both.sink, "--snapshot", "never", "--no-lookup", "--on-miss", "stop", *PARK]
    both.run(*options)
    db.sql("UPDATE items SET id = 1 WHERE id = 1")
    return options


def test_deletes_beyond_those_that_can_be_kept_stop_the_run_and_each_comes_once(db, both):
    db.sql("INSERT INTO items SELECT n, 'short' FROM generate_series(6, 101000) n")
    options = park_for_a_file(db, both)
    db.sql("DELETE FROM items WHERE id > 1")
    both.run(*options, code=1).says("more than 100000 rows")
    both.run(*options)
    deleted = [line["key"]["id"] for line in both.written() if line["value"] and line["value"]["op"] == "d"]
    assert sorted(deleted) == list(range(2, 101001))


def test_only_a_cancel_that_names_it_ends_the_catching_up_of_a_table(db, both):
    options = park_for_a_file(db, both)
    both.run(*options, code=1)
    both.backfill("--cancel")
    assert "catches a parked table up" in both.run(*options).err and fold(both.written()) == items(db)
    detoast("state", "forget", "--state", both.state)
    db.sql("UPDATE items SET id = 1 WHERE id = 1")
    both.run(*options, code=1)
    both.backfill("--cancel", "--table", "items")
    assert "the sink lacks changes of public.items" in both.run(*options).err


def test_a_sink_that_keeps_extra_rows_cannot_have_tables_parked(both, replica):
    both.run(*replica.options, *PARK, "--keep-extra-rows", code=2).says("--keep-extra-rows", "parked")
