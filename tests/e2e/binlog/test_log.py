"""The forms that a binlog has, and the ways to reach it."""

import pytest
from harness.binlogs import SERVER_TYPES, BinlogDatabase, BinlogServer, run
from harness.certificates import make_certificate
from harness.postgres import Capture
from harness.program import peak_mib

from binlog.steps import TOUCH, changes, copied, into, only_mariadb, only_mysql, rows_of


def ids(records):
    return [row["id"] for row in rows_of(records)]


def test_the_source_block_has_the_place_in_the_log(shop, capture):
    capture.run()
    shop.sql("FLUSH BINARY LOGS")
    shop.add_docs(2)
    file = shop.server.log_end()["File"]
    (event,) = [
        row for row in shop.sql(f"SHOW BINLOG EVENTS IN '{file}'") if row["Event_type"].startswith("Write_rows")
    ]
    sources = [line["value"]["source"] for line in capture.run().records]
    assert [(s["file"], s["pos"], s["row"], s["server_id"]) for s in sources] == [
        (file, event["Pos"], n, event["Server_id"]) for n in (0, 1)
    ]
    assert sources[0]["gtid"].replace(":", "-").rpartition("-")[2] in shop.server.gtids()
    assert (sources[0]["db"], sources[0]["table"], sources[0]["connector"]) == (shop.name, "docs", "mysql")


def test_compressed_transactions_and_events(shop, capture):
    shop.set(
        **{"log_bin_compress" if shop.server.is_mariadb else "binlog_transaction_compression": 1},
        binlog_row_image="NOBLOB",
    )
    capture.run()
    before = shop.server.log_bytes()
    shop.add_docs(300, 9000)
    shop.sql(
        "BEGIN",
        "UPDATE docs SET body = 'first' WHERE id = 1",
        f"{TOUCH} WHERE id = 1",
        "DELETE FROM docs WHERE id > 1",
        "COMMIT",
    )
    shop.sql(f"ALTER TABLE docs ADD extra int COMMENT '{'long ' * 99}'", "UPDATE docs SET extra = 1")
    assert shop.server.log_bytes() - before < 300 * 9000 / 5
    found = rows_of(capture.run("--no-lookup"))
    assert (
        len(found) == 602
        and [len(row["body"]) for row in found[:302]] == [9000] * 300 + [5, 5]
        and found[-1:] == shop.docs()
    )


def test_only_what_an_xa_transaction_commits_is_sent(shop, capture):
    def prepare(name, key):
        session = shop.connect()
        run(
            session,
            f"XA START '{name}'",
            f"INSERT INTO docs (id) VALUES ({key})",
            f"XA END '{name}'",
            f"XA PREPARE '{name}'",
        )
        return session

    early = prepare("early", 1)
    capture.run()
    kept, undone = prepare("kept", 2), prepare("undone", 3)
    shop.sql("INSERT INTO docs (id) VALUES (4)", "FLUSH BINARY LOGS")
    assert ids(capture.run()) == [4]
    run(undone, "XA ROLLBACK 'undone'")
    run(kept, "XA COMMIT 'kept'")
    run(early, "XA COMMIT 'early'")
    run(prepare("kept", 5), "XA COMMIT 'kept'")
    shop.sql("XA START 'one'", "INSERT INTO docs (id) VALUES (6)", "XA END 'one'", "XA COMMIT 'one' ONE PHASE")
    assert ids(capture.run()) == [2, 1, 5, 6]


@only_mariadb
def test_what_is_rolled_back_beside_a_table_without_transactions_is_not_sent(shop, capture):
    shop.sql("CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM")
    capture.run()
    shop.sql("BEGIN", "INSERT INTO docs (id) VALUES (1)", "SAVEPOINT `a b`", "INSERT INTO docs (id) VALUES (2)")
    shop.sql("INSERT INTO plain VALUES (3)", "ROLLBACK TO `A B`", "INSERT INTO docs (id) VALUES (4)", "COMMIT")
    shop.sql(
        "BEGIN",
        "INSERT INTO docs (id) VALUES (5)",
        "CREATE TEMPORARY TABLE gone (id int)",
        "INSERT INTO plain VALUES (6)",
        "ROLLBACK",
    )
    assert sorted(ids(capture.run())) == [1, 3, 4, 6]


@only_mysql
def test_tagged_gtids_from_mysql_8_3_on(shop, capture):
    tag = ":audit" if shop.server.version >= (8, 3) else ""
    capture.run()
    for key in (1, 2):
        shop.sql(f"SET gtid_next = 'AUTOMATIC{tag}'", f"INSERT INTO docs (id) VALUES ({key})")
        (line,) = capture.run().records
        assert line["value"]["source"]["gtid"].startswith(shop.value("SELECT @@server_uuid") + tag + ":")


@pytest.mark.parametrize("is_compressed", [False, True])
@only_mysql
def test_a_transaction_of_300_mb_stays_within_the_memory(shop, capture, is_compressed):
    shop.set(binlog_transaction_compression=int(is_compressed))
    shop.sql("CREATE TABLE holes (id int PRIMARY KEY, body mediumtext) ENGINE = BLACKHOLE")
    capture.run()
    numbers = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i,"
        " REPEAT(SHA2(i, 256), 4800) FROM n"
    )
    shop.sql(f"INSERT INTO holes {numbers}", "FLUSH BINARY LOGS")
    peak, done = peak_mib(
        capture.folder, *capture.arguments("--exit-at-end", "--sink", "null://", "--memory", "128MiB")
    )
    assert done.summary[0] == 1000 and peak < 128
    shop.sql("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")


def test_a_value_that_is_larger_than_a_packet(shop, capture):
    shop.sql("ALTER TABLE docs MODIFY body longtext")
    capture.run()
    shop.sql("INSERT INTO docs VALUES (1, 0, REPEAT('abc', 6000000))")
    assert rows_of(capture.run()) == shop.docs()


@pytest.mark.parametrize("by_gtid", [False, True])
def test_a_first_start_at_a_given_place(shop, capture, by_gtid):
    shop.add_docs(1)
    end = shop.server.log_end()
    place = shop.server.gtids() if by_gtid else f"{end['File']}:{end['Position']}"
    shop.sql(TOUCH)
    assert changes(capture.run("--start-at", place, "--snapshot", "never")) == [("u", *shop.docs())]
    again = capture.run("--start-at", place, "--snapshot", "never")
    assert (
        again.records == []
        and "no effect" in again.err
        and f"-{shop.server.gtids().partition(',')[0].rpartition('-')[2]}" in again.err.partition("(")[2]
    )
    capture.run("--start-at", "yesterday", code=2).says("--start-at", "binlog.000012:4")


def test_tls_and_a_user_with_only_the_rights_that_the_manual_names(flavour, tmp_path):
    server = SERVER_TYPES[flavour]()
    certificate, key = make_certificate(server.folder)
    key.chmod(0o644)
    server.settings += [f"--ssl-ca={certificate}", f"--ssl-cert={certificate}", f"--ssl-key={key}"]
    with server, BinlogDatabase(server) as shop:
        plugin = "" if server.is_mariadb else "WITH caching_sha2_password"
        for user, demand in (("plain", ""), ("safe", "REQUIRE X509")):
            shop.sql(
                f"CREATE USER {user}@localhost IDENTIFIED {plugin} BY 's3cr@t' {demand}",
                f"GRANT SELECT ON {shop.name}.* TO {user}@localhost",
            )
        shop.add_docs(300)
        plain, safe = (Capture(shop, tmp_path / user, ["docs"]) for user in ("plain", "safe"))
        plain.dsn, safe.dsn = (shop.dsn_at(server.port, f"{user}:s3cr%40t") for user in ("plain", "safe"))
        plain.run(code=2).says("GRANT REPLICATION SLAVE, REPLICATION CLIENT")
        assert "s3cr" not in safe.run(code=2).err
        shop.sql("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO plain@localhost, safe@localhost")
        safe.dsn += f"?ssl-ca={certificate}&ssl-cert={certificate}&ssl-key={key}"
        for statement in ("DO 0", TOUCH):
            shop.sql(statement)
            assert rows_of(plain.run()) == rows_of(safe.run()) == shop.docs()


@pytest.mark.parametrize("gtid_mode", ["ON", "OFF"])
def test_a_server_without_checksums_performance_schema_or_locks(gtid_mode, tmp_path, pg):
    settings = [
        "--binlog-checksum=NONE",
        f"--gtid-mode={gtid_mode}",
        "--binlog-row-image=MINIMAL",
        "--log-output=TABLE",
    ]
    with BinlogServer(*settings) as server, BinlogDatabase(server) as shop:
        shop.sql(
            "CREATE USER reader@localhost",
            "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO reader@localhost",
        )
        shop.add_docs(50)
        capture = Capture(shop, tmp_path, ["docs"])
        capture.dsn = shop.dsn_at(server.port, "reader")
        shop.sql("SET GLOBAL general_log = 1")
        for statement in ("DO 0", TOUCH, "FLUSH BINARY LOGS", "DELETE FROM docs WHERE id > 9"):
            shop.sql(statement)
            capture.run(*into(pg))
            assert copied(pg, shop) == shop.docs()
        commands = shop.sql("SELECT command_type, argument FROM mysql.general_log WHERE user_host LIKE 'reader%'")
        assert {row["command_type"] for row in commands if "Dump" in row["command_type"]} == {
            "Binlog Dump GTID" if gtid_mode == "ON" else "Binlog Dump"
        }
        assert not [
            row
            for row in commands
            if b"performance_schema." in row["argument"]
            or b"LOCK TABLES" in row["argument"]
            or b"READ LOCK" in row["argument"]
        ]
