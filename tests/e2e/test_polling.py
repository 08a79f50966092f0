"""--poll, on Postgres, MariaDB and MySQL, as a user with no right but to read and write the outbox."""

import json
import random
import threading
from contextlib import ExitStack

import pytest
from harness.frozen import frozen
from harness.outboxes import TRAM, tram_message
from harness.pooler import Pooler
from harness.postgres import Capture
from harness.program import detoast, parse_lines, peak_mib
from harness.proxy import Proxy
from harness.sinks import MysqlSink, PostgresSink

QUICK = ["--poll", "--poll-interval", "20ms"]
TRAM_POLL = ["--outbox", "tram", *QUICK]
PLAIN = """CREATE TABLE outbox (id bigint PRIMARY KEY, aggregatetype varchar(99), aggregateid varchar(99), payload {},
                               published boolean NOT NULL DEFAULT false)"""


class Outbox(Capture):
    """A pipeline on the table `message` of either kind of database."""

    def __init__(self, database, folder, table="message"):
        self.database, self.is_postgres = database, isinstance(database, PostgresSink)
        database.dsn = database.url(database.name)
        super().__init__(database, folder, [table])

    def grant(self, rights="SELECT, UPDATE, DELETE"):
        user = self.database.name + ("" if self.is_postgres else "@localhost")
        self.database.sql(f"GRANT {rights} ON {self.tables[-1]} TO {user}")

    def unpublished(self):
        return self.database.sql("SELECT count(*) FROM message WHERE published = 0")[0][0]


@pytest.fixture(params=["server", "mysql_server", "mysql84_server"])
def source(request):
    with (PostgresSink if request.param == "server" else MysqlSink)(request.getfixturevalue(request.param)) as made:
        made.add_user()
        made.sql(TRAM)
        yield made


@pytest.fixture
def outbox(source, tmp_path):
    made = Outbox(source, tmp_path)
    made.grant()
    return made


def numbers(lines):
    return [int(line["value"]["headers"]["ID"][:16], 16) for line in lines]


def test_rows_go_out_in_order_and_are_marked_or_deleted(source, outbox):
    for n in (3, 1, 2):
        source.sql(tram_message(n, "c", "größe🙂 ' ; --"))
    assert "it can be polled" in detoast("check", "--source", outbox.dsn, "--table", "message", *TRAM_POLL).text
    lines = outbox.run(*TRAM_POLL).records
    assert numbers(lines) == [1, 2, 3] and lines[0]["value"]["payload"] == "größe🙂 ' ; --"
    assert outbox.unpublished() == 0 and outbox.run(*TRAM_POLL).records == []
    source.sql(tram_message(4, "c"))
    assert numbers(outbox.run(*TRAM_POLL, "--after-publish", "delete").records) == [4]
    assert source.sql("SELECT count(*) FROM message")[0][0] == 3
    assert "polls an outbox" in detoast("status", "--state", outbox.state).text
    outbox.backfill(code=2).says("set their column published")
    assert detoast("teardown", "--state", outbox.state, "--yes").text == f"removed the state in {outbox.state}\n"


def test_a_row_that_commits_late_is_not_skipped(source, outbox):
    with source.connect(source.name) as late, outbox.start(*TRAM_POLL) as running:
        source.sql("BEGIN", connection=late)
        source.sql(tram_message(1, "c"), connection=late)
        source.sql(tram_message(2, "c"))
        running.wait_until(lambda: outbox.written() and outbox.unpublished() == 0, "the later row")
        source.sql("COMMIT", connection=late)
        running.wait_until(lambda: numbers(outbox.written()) == [2, 1], "the late row")


def test_debeziums_table_has_keys_beyond_a_double_and_payloads_of_bytes(source, tmp_path, redis_server):
    source.sql(PLAIN.format(source.long_bytes))
    outbox = Outbox(source, tmp_path, "outbox")
    outbox.grant()
    row = "INSERT INTO outbox VALUES (%s, %s, 'k', %s, %s)"
    source.sql(row, [2**60, source.name, b"\0\xff", False])
    source.sql(row, [2**60 + 1, source.name, b"done", True])
    stream = f"outbox.event.{source.name}"
    redis_server.client.delete(stream)
    outbox.run("--outbox", "debezium", *QUICK, "--after-publish", "delete", "--sink", redis_server.url())
    assert [(m.key, m.value, m.headers) for m in redis_server.read(stream)] == [
        (b"k", b"\0\xff", [("id", b"%d" % 2**60)])
    ]
    assert [row[0] for row in source.sql("SELECT id FROM outbox")] == [2**60 + 1]


def test_a_bad_row_stops_after_those_before_it_or_is_set_aside(source, outbox):
    for n, destination in enumerate(["c", "", "c"]):
        source.sql(tram_message(n, destination))
    run = outbox.run(*TRAM_POLL, code=1)
    run.says("the next unpublished row of", "names no destination")
    assert numbers(run.records) == [0] and outbox.unpublished() == 2
    letters = outbox.folder / "letters"
    assert numbers(outbox.run(*TRAM_POLL, "--on-miss", "dead-letter", "--dead-letter", letters).records) == [2]
    assert [line["value"]["after"]["destination"] for line in parse_lines(letters.read_bytes())] == [""]
    assert outbox.unpublished() == 0


def test_what_cannot_be_polled_is_refused_before_a_row_is_sent(source, tmp_path):
    source.sql(tram_message(1, "c"))
    outbox = Outbox(source, tmp_path)
    outbox.grant("SELECT")
    outbox.run(*TRAM_POLL, code=2).says("Grant the user SELECT and UPDATE")
    outbox.grant()
    outbox.run(*TRAM_POLL, "--poll-order", "made", code=2).says("--poll-order names made")
    outbox.run(*TRAM_POLL, "--table", "nothing", code=2).says("nothing does not exist")
    outbox.run("--outbox", "debezium", *QUICK, code=2).says("--poll-order")
    source.sql("ALTER TABLE message DROP published")
    outbox.run(*TRAM_POLL, code=2).says("--after-publish delete")


def test_one_instance_works_and_a_frozen_one_is_replaced(source, outbox):
    other, options = Outbox(source, outbox.folder / "other"), [*TRAM_POLL, "--server-timeout", "3s"]
    with outbox.start(*options) as first:
        first.wait_for_log("polling")
        other.run(*options, code=1).says("polled by another process", "--standby")
        with other.start(*options, "--standby") as second:
            second.wait_for_log("standing by")
            source.sql(tram_message(1, "c"))
            first.wait_until(lambda: outbox.unpublished() == 0, "the first row")
            with frozen(first.child.pid):
                source.sql(tram_message(2, "c"))
                second.wait_until(lambda: outbox.unpublished() == 0, "the takeover")
            first.wait_for_log("standing by")
    assert (numbers(outbox.written()), numbers(other.written())) == ([1], [2])


def redis_numbers(server, channel):
    bodies = [
        json.loads(body)
        for _, fields in server.client.xrange(f"eventuate-tram:channel:{channel}-0")
        for body in fields.values()
    ]
    return numbers({"value": body} for body in bodies)


def test_a_row_that_was_sent_and_not_marked_is_not_sent_again(source, outbox, redis_server):
    channel = f"{source.server.port}.{source.name}"
    options = [*TRAM_POLL, "--sink", redis_server.url()]
    source.sql(tram_message(1, channel))
    with source.connect(source.name) as holder:
        source.sql("BEGIN", connection=holder)
        source.sql("SELECT 1 FROM message FOR UPDATE", connection=holder)
        with outbox.start(*options) as running:
            running.wait_until(lambda: redis_numbers(redis_server, channel), "the row")
        source.sql("ROLLBACK", connection=holder)
    # The statement of the killed process may still have run.
    with Outbox(source, outbox.folder / "other").start(
        "--outbox", "tram", "--poll", "--poll-interval", "60m", "--standby"
    ) as idle:
        idle.wait_for_log("polling")
        idle.wait_until(lambda: outbox.unpublished() == 0, "the mark")
    source.sql("UPDATE message SET published = 0")
    source.sql("ALTER TABLE message ADD added int DEFAULT 4")
    source.sql(TRAM.replace("message", "later"))
    outbox.tables.append("later")
    outbox.grant()
    outbox.run(*options)
    assert redis_numbers(redis_server, channel) == [1] and outbox.unpublished() == 0
    source.sql("UPDATE message SET published = 0")
    outbox.run(*options)
    assert redis_numbers(redis_server, channel) == [1, 1]


@pytest.mark.slow
def test_kills_and_cut_connections_send_each_row_once(source, outbox, redis_server):
    channel, rng, done, made = f"{source.server.port}.{source.name}", random.Random(20261231), threading.Event(), []

    def write():
        with source.connect(source.name) as connection:
            while not done.wait(0.002):
                source.sql(tram_message(len(made), channel), connection=connection)
                made.append(len(made))

    def advance(running):
        stream = f"eventuate-tram:channel:{channel}-0"
        goal = redis_server.client.xlen(stream) + rng.randrange(100)
        running.wait_until(lambda: redis_server.client.xlen(stream) > goal, "more rows")

    options = [*TRAM_POLL, "--sink", redis_server.url(), "--standby"]
    with ExitStack() as stack:
        proxy, writer = stack.enter_context(Proxy(source.server.port)), threading.Thread(target=write)
        writer.start()
        stack.callback(writer.join)
        stack.callback(done.set)
        for turn in range(8):
            instance = Outbox(source, outbox.folder / "ab"[turn % 2])
            instance.dsn = instance.dsn.replace(f":{source.server.port}/", f":{proxy.port}/")
            with instance.start(*options) as running:
                advance(running)
                assert proxy.cut()
                advance(running)
                running.kill()
    outbox.run(*options)
    assert redis_numbers(redis_server, channel) == made


def test_large_rows_fit_the_memory(db, tmp_path):
    db.sql(TRAM, "INSERT INTO message SELECT n, 'c', '{}', repeat('x', 300000) FROM generate_series(1, 500) n")
    arguments = Capture(db, tmp_path, ["message"]).arguments(*TRAM_POLL, "--exit-at-end", "--memory", "64MiB")
    peak, run = peak_mib(tmp_path, *arguments, "--sink", tmp_path / "sink")
    assert peak < 64 and run.summary[0] == 500


def test_a_row_that_a_trigger_keeps_unmarked_stops_the_run(db, tmp_path):
    db.sql(
        TRAM, tram_message(1, "c"), "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
    )
    db.sql("CREATE TRIGGER no BEFORE UPDATE ON message FOR EACH ROW EXECUTE FUNCTION no()")
    with Capture(db, tmp_path, ["message"]).start(*TRAM_POLL) as running:
        running.wait(1).says("still there as unpublished", "trigger")


def test_the_lock_holds_through_a_pooler_and_leaves_nothing_there(db, tmp_path):
    db.sql(TRAM, tram_message(1, "c"))
    with Pooler(db, "transaction", 4) as pooler:
        first, second = (Capture(pooler, tmp_path / name, ["message"]) for name in "ab")
        with first.start(*TRAM_POLL) as running:
            running.wait_until(first.written, "the row")
            second.run(*TRAM_POLL, code=1).says("polled by another process")
            running.stop()
        assert second.run(*TRAM_POLL, "--standby").records == [] and pooler.session()[1] == []
