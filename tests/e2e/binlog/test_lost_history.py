"""What stops a capture of MySQL, and what does not."""

import shutil

import pytest
from harness.binlogs import SERVER_TYPES, BinlogDatabase
from harness.postgres import Capture
from harness.program import detoast, wait_until

from binlog.steps import TOUCH, changes, copied, into, rows_of


def purge(shop):
    shop.sql("FLUSH BINARY LOGS")

    def is_purged():
        shop.sql(f"PURGE BINARY LOGS TO '{shop.server.log_end()['File']}'")
        return len(shop.sql("SHOW BINARY LOGS")) == 1

    wait_until(is_purged, "the old files to go")


def test_a_purged_log_is_a_gap_unless_all_of_it_was_read(shop, capture, pg):
    shop.set(binlog_row_image="NOBLOB")
    shop.add_docs(3)
    capture.run(*into(pg))
    purge(shop)
    capture.run(*into(pg))
    shop.sql("UPDATE docs SET body = 'lost'", "DELETE FROM docs WHERE id = 2")
    purge(shop)
    shop.sql(TOUCH)
    capture.run(*into(pg), code=1).says("purged", "--accept-gap")
    assert "stopped at a gap" in detoast("check", "--state", capture.state, code=1).text
    capture.run(*into(pg), "--accept-gap")
    assert copied(pg, shop) == shop.docs()
    detoast("check", "--state", capture.state)


def test_a_statement_that_writes_to_a_captured_table_stops_it(shop, tmp_path):
    capture = Capture(shop, tmp_path, ["docs"])
    shop.set(binlog_row_image="NOBLOB")
    shop.add_docs(1)
    shop.sql("CREATE TABLE other (id int)")
    capture.run()
    shop.sql("SET binlog_format = STATEMENT", "INSERT INTO other VALUES (1)")
    assert capture.run().records == []
    shop.sql("UPDATE docs SET body = 'secret'", "SET binlog_format = ROW", TOUCH)
    stopped = capture.run(code=1)
    stopped.says("docs", "statement", "binlog_format", "--accept-gap")
    assert stopped.records == [] and "secret" not in stopped.err
    capture.run("--accept-gap")
    shop.sql(TOUCH)
    assert rows_of(capture.run("--no-lookup")) == shop.docs()
    shop.set(binlog_format="MIXED")
    capture.run(code=2).says("binlog_format=MIXED")


def test_a_server_that_was_restored_from_a_backup_is_a_gap(flavour, tmp_path):
    with SERVER_TYPES[flavour]() as server, BinlogDatabase(server) as shop:
        capture = Capture(shop, tmp_path, ["docs"])
        shop.add_docs(1)
        server.stop()
        shutil.copytree(server.folder / "data", server.folder / "copy")
        server.start()
        capture.run()
        server.sql(f"USE {shop.name}", "UPDATE docs SET views = 1")
        capture.run()
        server.stop()
        shutil.rmtree(server.folder / "data")
        (server.folder / "copy").rename(server.folder / "data")
        owner = server.folder.stat()
        for path in server.folder.rglob("*"):
            shutil.chown(path, owner.st_uid)
        server.start()
        shop.reconnect()
        capture.run(code=1).says("--accept-gap")
        # The same names now stand for other transactions. MariaDB tells those apart only by their second.
        shop.sql("SET timestamp = UNIX_TIMESTAMP() + 5", "UPDATE docs SET views = 2", "UPDATE docs SET views = 3")
        capture.run(code=1).says("--accept-gap")


@pytest.mark.slow
def test_a_failover_goes_on_by_gtid(flavour, tmp_path, pg):
    kind = SERVER_TYPES[flavour]
    with kind("--binlog-row-image=NOBLOB") as primary, kind("--binlog-row-image=NOBLOB") as replica:
        shop = BinlogDatabase(primary).__enter__()
        events, tables = (Capture(shop, tmp_path / name, ["docs"]) for name in ("events", "tables"))
        shop.sql("FLUSH BINARY LOGS", "FLUSH BINARY LOGS")
        shop.add_docs(3)
        replica.follow(primary)
        wait_until(lambda: replica.gtids() == primary.gtids(), "the replica")
        replica.sql("STOP REPLICA")
        events.run()
        shop.sql("UPDATE docs SET body = 'new' WHERE id = 1")
        assert len(events.run().records) == 1
        tables.run(*into(pg))
        events.dsn = tables.dsn = shop.dsn_at(replica.port)
        events.run(code=1).says("lacks transactions", "--accept-gap")

        shop.sql(TOUCH)
        expected = shop.docs()
        replica.sql("START REPLICA")
        wait_until(lambda: replica.gtids() == primary.gtids(), "the replica")
        primary.kill()
        shop.server = replica
        shop.reconnect()
        for _ in range(2):
            shop.sql("STOP REPLICA", TOUCH)
            assert changes(events.run("--no-lookup")) == [("u", row) for row in expected + shop.docs()]
            assert "gap" not in tables.run(*into(pg)).err and copied(pg, shop) == shop.docs()
            expected = []
