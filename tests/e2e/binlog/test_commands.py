"""backfill, check, verify, teardown, --standby and --outbox on a MySQL source."""

import signal

from harness.binlogs import run
from harness.events import after
from harness.postgres import Capture
from harness.program import detoast
from harness.sinks import MysqlSink

from binlog.steps import TOUCH, changes, copied, into, only_mysql, rows_of


def test_a_snapshot_waits_for_no_writer_and_writes_nothing(shop, capture):
    shop.add_docs(3)
    rows, end = shop.docs(), shop.server.log_end()
    with shop.connect() as writer:
        run(writer, "BEGIN", TOUCH)
        assert rows_of(capture.run()) == rows
    assert shop.server.log_end() == end


def test_a_backfill_of_a_table_and_of_keys(shop, capture):
    shop.sql("CREATE TABLE pairs (name varchar(9), day date, n int, PRIMARY KEY (name, day))")
    shop.sql("INSERT INTO pairs VALUES ('a', '1970-01-02', 1), ('B', '1970-01-02', 2), ('a\\'', '1970-01-03', 3)")
    capture.run()
    capture.backfill("--table", "pairs")
    assert [row["n"] for row in rows_of(capture.run())] == [1, 3, 2]
    capture.backfill("--table", "pairs", "--key", """{"name": "a'", "day": 2}""")
    assert changes(capture.run()) == [("r", {"name": "a'", "day": 2, "n": 3})]


def test_a_snapshot_goes_on_where_it_was_killed(shop, capture):
    shop.add_docs(6000, 4000)
    with capture.start("--memory", "64MiB") as running:
        running.wait_until(lambda: capture.sink.exists() and capture.sink.stat().st_size > 0, "the first rows")
        running.stop()
    capture.run("--sink", capture.sink)
    assert [after(line)["id"] for line in capture.written()] == list(range(1, 6001))


def test_check_names_what_the_server_lacks(shop):
    def findings(level, *more, code=0):
        report = detoast("check", "--source", shop.dsn, "--table", "*", "--json", *more, code=code).json
        return " ".join(f"{f['text']} {f['fix']}" for f in report["findings"] if f["level"] == level)

    shop.set(binlog_row_image="NOBLOB")
    assert "can withhold body" in findings("pass") and not findings("warn")
    shop.set(binlog_row_metadata="MINIMAL", sync_binlog=0, binlog_expire_logs_seconds=600)
    shop.sql("CREATE TABLE keyless (n int, mood enum('😀', 'ok'))")
    warnings = findings("warn")
    assert all(
        part in warnings
        for part in ("binlog_row_metadata=FULL", "sync_binlog=1", "600 seconds", "no key", "label of mood")
    )
    assert "matches no table" in findings("fail", "--table", "typo", code=1)
    shop.set(binlog_format="STATEMENT")
    assert "binlog_format=ROW" in findings("fail", code=1)


def test_verify_finds_and_mends_differences_while_capture_runs(shop, capture, pg):
    shop.add_docs(3)
    verify = ["verify", "--source", shop.dsn, "--sink", pg.url(), "--json"]
    with capture.start(*into(pg)) as running:
        running.wait_until(lambda: copied(pg, shop) == shop.docs(), "the rows")
        table = f"{shop.name}.docs"
        pg.sql(f"UPDATE {table} SET body = 'x' WHERE id = 1; UPDATE {table} SET id = 9 WHERE id = 2")
        shop.sql(f"{TOUCH} WHERE id = 3", "FLUSH BINARY LOGS")
        (found,) = detoast(*verify, code=1).json["tables"]
        assert [found[kind] for kind in ("rows", "different", "missing", "extra", "warnings")] == [3, 1, 1, 1, []]
        detoast(*verify, "--repair", "--table", "docs")
        assert copied(pg, shop) == shop.docs()


def test_a_standby_takes_over_from_one_that_is_killed_or_frozen(shop, tmp_path, pg):
    shop.set(binlog_row_image="NOBLOB")
    shop.add_docs(3)
    first, second, third = (Capture(shop, tmp_path / name, ["docs"]) for name in "abc")
    options = [*into(pg), "--standby", "--server-timeout", "4s"]
    with first.start(*options) as killed:
        killed.wait_until(lambda: copied(pg, shop) == shop.docs(), "the rows")
        third.run(*into(pg), code=1).says("another capture", "--standby")
        with second.start(*options) as frozen:
            frozen.wait_for_log("standing by")
            killed.kill()
            shop.sql(TOUCH)
            frozen.wait_until(lambda: copied(pg, shop) == shop.docs(), "the takeover")
            with third.start(*options) as last:
                last.wait_for_log("standing by")
                frozen.child.send_signal(signal.SIGSTOP)
                shop.sql(TOUCH)
                last.wait_until(lambda: copied(pg, shop) == shop.docs(), "the second takeover")
                frozen.child.send_signal(signal.SIGCONT)
                frozen.wait_for_log("standing by", 2)
                shop.sql(TOUCH)
                last.wait_until(lambda: copied(pg, shop) == shop.docs(), "the last change")


def test_an_outbox_is_read_from_the_log(shop, tmp_path):
    shop.set(binlog_row_image="MINIMAL")
    shop.sql(
        "CREATE TABLE outbox (id char(36) PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload json)"
    )
    capture = Capture(shop, tmp_path, ["outbox"])
    capture.run("--outbox", "debezium")
    shop.sql(
        "BEGIN",
        """INSERT INTO outbox VALUES ('e1', 'order', '7', 'made', '{"total": 5}')""",
        "DELETE FROM outbox",
        "COMMIT",
    )
    (line,) = capture.run("--outbox", "debezium").records
    assert (line["topic"], line["key"], line["headers"]["id"]) == ("outbox.event.order", "7", "e1") and "total" in str(
        line["value"]
    )


@only_mysql
def test_a_table_is_not_copied_onto_itself_but_may_be_beside_itself(shop, capture, tmp_path):
    shop.add_docs(1)
    capture.run("--sink", shop.dsn, code=2).says("own server", "docs")
    with MysqlSink(shop.server) as my:
        beside = Capture(shop, tmp_path / "beside", ["docs"])
        beside.run("--sink", my.url(), "--map", "docs=copy", "--create-tables")
        assert my.bodies("copy") == [shop.docs()[0]["body"]]
        detoast("teardown", "--state", beside.state, "--source", shop.dsn, "--sink", my.url(), "--yes")
        assert my.sql("SELECT * FROM detoast_progress") == []
