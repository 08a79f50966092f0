"""Roles, settings and slots as managed database services have them."""

import re
import subprocess

import pytest
from harness.history import rows
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, detoast
from harness.sinks import MysqlServer, MysqlSink


def test_a_slot_with_two_phase_is_refused_as_that(db, capture):
    db.sql("SELECT pg_create_logical_replication_slot('detoast', 'pgoutput', false, true)")
    capture.run(code=2).says("two_phase", "--slot")


def test_commands_that_write_do_so_under_a_read_only_default(db, capture, pg):
    pg.insert("docs", (1, 0, MARKER))
    db.sql(rows(1))
    for side in (db, pg):
        side.sql(f"ALTER DATABASE {side.name} SET default_transaction_read_only = on")
    capture.run()
    detoast("teardown", "--state", capture.state, "--source", db.dsn, "--yes")
    assert db.publications() == [] and db.slot("1") is None
    pg.guard("install")
    pg.audit("--repair", "--source", db.dsn)
    assert pg.bodies() == [db.value("SELECT body FROM docs")]


def test_a_start_with_a_pattern_leaves_no_error_in_the_sources_log(db, tmp_path):
    before = len(db.server.log())
    for _ in range(2):
        Capture(db, tmp_path, ["public.*"]).run()
    assert "ERROR" not in db.server.log()[before:]


def test_teardown_removes_a_publication_that_only_its_own_pipeline_reads(db, tmp_path):
    pipelines = {name: Capture(db, tmp_path / name) for name in ("first", "second")}
    for name, capture in pipelines.items():
        capture.run("--slot", name, "--publication", name)
    detoast("teardown", "--state", pipelines["first"].state, "--source", db.dsn, "--yes")
    assert db.publications() == ["second"]


def test_a_table_sink_is_not_said_to_get_the_marker(db, capture, replica):
    db.sql(rows(1))
    options = [*replica.options, "--snapshot", "never", "--no-lookup"]
    capture.run(*options)
    replica.sql("INSERT INTO docs VALUES (1, 0, '', 'own')")
    db.sql("UPDATE docs SET views = 1")
    log = capture.run(*options).err
    assert "the sink keeps the one that it has" in log and "marker stays" not in log


def make_tables(db, numbers):
    db.sql(
        "".join(
            f"CREATE TABLE t{n} (id int PRIMARY KEY, body text); INSERT INTO t{n} VALUES (1, 'x');" for n in numbers
        )
    )


def test_a_restart_sends_as_many_statements_for_many_tables_as_for_few(db, tmp_path):
    db.sql(f"ALTER DATABASE {db.name} SET log_statement = 'all'")
    capture, counts = Capture(db, tmp_path, ["t*"]), []
    for numbers in (range(5), range(5, 205)):
        make_tables(db, numbers)
        assert len(capture.run().records) == len(numbers)
        before = len(db.server.log())
        capture.run()
        counts.append(len(re.findall("LOG:  (statement|execute)", db.server.log()[before:])))
    assert 0 < counts[1] < counts[0] + 20


def test_running_out_of_the_lock_table_names_the_setting(tmp_path):
    with (
        Server("max_locks_per_transaction=10", "max_connections=10", "max_wal_senders=2") as server,
        Database(server) as db,
    ):
        for start in range(0, 3000, 20):
            make_tables(db, range(start, start + 20))
        Capture(db, tmp_path, ["t*"]).run(code=1).says("max_locks_per_transaction")


def test_mariadbs_limits_for_a_session_are_lifted_and_tls_can_be_asked_for(tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tester -keyout -"
    server = MysqlServer()
    pem = server.folder / "both.pem"
    pem.write_bytes(subprocess.run(request.split(), check=True, capture_output=True).stdout)
    server.settings = (f"--ssl-cert={pem}", f"--ssl-key={pem}")
    with server, MysqlSink(server) as sink:
        sink.insert("docs", (1, 0, MARKER), (2, 0, MARKER))
        sink.sql("SET GLOBAL sql_select_limit = 1, GLOBAL max_statement_time = 0.001")
        assert sink.damage()["docs.body"]["damaged"] == 2
        sink.sql("SET GLOBAL require_secure_transport = ON")
        sink.audit(code=1).says("ssl-mode=required")
        assert "docs" in detoast("audit", "--sink", sink.url() + "?ssl-mode=required", code=1).text


@pytest.mark.parametrize("sink", ["file", "table"])
def test_a_value_that_is_stored_in_pieces_comes_back_whole(db, capture, replica, sink):
    db.sql("""INSERT INTO docs (id, body) VALUES (1, repeat(big('a', 999) || E'é\\n"', 20000))""")
    options = ["--no-lookup", *(replica.options if sink == "table" else [])]
    seen = capture.run(*options).records
    for change in ("views = 1", "id = 2", "body = body || 'more'", "views = 2"):
        replica.sql("DELETE FROM docs")
        db.sql(f"UPDATE docs SET {change}")
        seen = capture.run(*options).records
        assert (replica.docs() if sink == "table" else [seen[-1]["value"]["after"]]) == db.docs()
    detoast("state", "verify", "--state", capture.state)
