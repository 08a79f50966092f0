"""What is particular to a MySQL or MariaDB sink."""

import subprocess

import pytest
from harness.copies import check_copy, statements_in
from harness.history import TOUCH, rows
from harness.postgres import Capture
from harness.program import detoast, parse_lines

pytestmark = pytest.mark.sinks(dialect="mysql")

# The source's type, the sink's, a value that the sink's would alter, and one that it takes.
MISFITS = [
    ("text", "varchar(3)", "'abcd'", "'abc'"),
    ("text", "varchar(3)", "'abc '", "'ab '"),
    ("text", "char(3)", "'a '", "'a'"),
    ("text", "tinytext", "repeat('é', 200)", "'é'"),
    ("text", "varchar(9) CHARSET latin1", "'水'", "'é'"),
    ("text", "varchar(9) CHARSET utf8mb3", "'🍞'", "'水'"),
    ("text", "enum('a', 'b')", "'A'", "'b'"),
    ("int", "tinyint", "128", "127"),
    ("int", "int unsigned", "-1", "1"),
    ("numeric", "int", "1.5", "2"),
    ("numeric", "decimal(4,1)", "1.25", "1.2"),
    ("float8", "float", "0.1", "0.5"),
    ("timestamp", "datetime", "'2020-01-01 00:00:00.5'", "'2020-01-01 00:00:01'"),
    ("timestamp", "timestamp NULL", "'1960-01-01'", "'2020-01-01'"),
]


def test_a_value_that_its_column_would_alter_is_refused_whatever_the_servers_mode(db, tmp_path, target):
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} {m[0]}' for n, m in enumerate(MISFITS))})")
    target.sql(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} {m[1]}' for n, m in enumerate(MISFITS))})")
    capture, letters = Capture(db, tmp_path, ["t"]), tmp_path / "letters"
    target.sql("SET @mode = @@global.sql_mode", "SET GLOBAL sql_mode = ''")
    try:
        capture.run(*target.options)
        for n, (_, _, bad, good) in enumerate(MISFITS):
            db.sql(f"INSERT INTO t (id, c{n}) VALUES ({n}, {bad}), ({100 + n}, {good})")
        run = capture.run(*target.options, code=1)
        run.says("its column c0", "Nothing is lost")
        assert "abcd" not in run.err
        assert "水" not in capture.run(*target.options, "--on-miss", "dead-letter", "--dead-letter", letters).err
    finally:
        target.sql("SET GLOBAL sql_mode = @mode")
    reasons = {letter["key"]["id"]: letter["headers"]["detoast.reason"] for letter in parse_lines(letters.read_bytes())}
    assert len(reasons) == len(MISFITS) and [why for n, why in reasons.items() if f"its column c{n}." not in why] == []
    db.sql("DELETE FROM t WHERE id < 100")
    check_copy(db, target, "t")


def test_keys_that_a_collation_would_merge_are_refused_and_created_tables_keep_them_apart(db, tmp_path, target):
    db.sql("CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 1)")
    target.sql("CREATE TABLE loose (k varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n int)")
    loose, exact = (Capture(db, tmp_path / name, ["t"]) for name in ("loose", "exact"))
    options = [*target.options, "--map", "t=loose", "--slot", "loose"]
    loose.run(*options)
    db.sql("INSERT INTO t VALUES ('A', 2), ('a ', 3), ('á', 4)")
    loose.run(*options, code=1).says("loose in the sink refuses", "collation")
    db.sql("UPDATE t SET n = 5 WHERE k = 'A'", "DELETE FROM t WHERE k = 'á'")
    loose.run(*options, "--on-miss", "dead-letter", "--dead-letter", tmp_path / "letters")
    assert target.sql("SELECT * FROM loose") == [{"k": "a", "n": 1}]
    exact.run(*target.options, "--create-tables")
    check_copy(db, target, "t")


def test_a_missing_table_engine_or_right_stops_with_a_fix_that_works(db, capture, target):
    db.sql(rows(1))
    user = f"writer_{target.name}"
    target.sql(f"CREATE USER {user}@localhost IDENTIFIED BY 'se/cret'", "DROP TABLE docs")
    target.sql(f"GRANT SELECT ON {target.name}.* TO {user}@localhost")
    options = ["--sink", target.url.replace("root@", f"{user}:se%2Fcret@")]
    for cause in ("detoast_progress", "has no table", "permission to write to", "no transactions"):
        if cause == "no transactions":
            target.sql("ALTER TABLE docs ENGINE = MyISAM")
        run = capture.run(*options, code=2)
        run.says(cause)
        assert "cret" not in run.err
        target.sql(*statements_in(run.err))
    capture.run(*options)
    assert target.docs() == db.docs()
    capture.run("--sink", target.url + "x", code=2).says("CREATE DATABASE")
    capture.run("--sink", target.url.replace("root@", f"{user}:wrong@"), code=2).says("password")
    assert "can take the rows" in detoast("check", "--source", db.dsn, "--table", "docs", *options).text


def test_each_schema_can_have_a_database_of_its_own(db, tmp_path, target):
    schemas = [f"{target.name}_{name}" for name in ("a", "b")]
    db.sql(
        *[
            f"CREATE SCHEMA {s}; CREATE TABLE {s}.t (s text PRIMARY KEY); INSERT INTO {s}.t VALUES ('{s}')"
            for s in schemas
        ]
    )
    capture = Capture(db, tmp_path, ["*.t"])
    capture.run(*target.options, "--create-tables", code=2).says("two tables would go to", "--map")
    capture.run(*target.options, "--create-tables", "--map", "*.*=*.*")
    check_copy(db, target, *[f"{schema}.t" for schema in schemas])


def test_a_deadlock_and_a_lock_timeout_are_retried(db, capture, target):
    db.sql(rows(40, 10))
    with capture.start(*target.options) as running, target.connect(target.name) as other:
        running.wait_until(lambda: target.progress() == 40, "the rows")
        # The server ends the transaction that has written less.
        for statement in ("BEGIN", "UPDATE docs SET views = 9 WHERE id > 1"):
            other.query(statement)
        db.sql(f"{TOUCH} WHERE id = 1; {TOUCH} WHERE id = 2")
        waiting = "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO LIKE 'UPDATE%`id`=2%'"
        running.wait_until(lambda: target.sql(waiting), "capture to wait")
        other.query("UPDATE docs SET views = 9 WHERE id = 1")
        running.wait_for_log("trying again")
        running.wait_for_log("trying again", 2)
        other.rollback()
        running.wait_until(lambda: target.docs() == db.docs(), "the update")


def test_tls_checks_the_certificate(db, capture, tmp_path, target_type):
    server = target_type.server_type()
    for name in ("right", "wrong"):
        files = ["-keyout", server.folder / f"{name}.key", "-out", server.folder / f"{name}.pem"]
        subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *subject],
            check=True,
            capture_output=True,
        )
        files[1].chmod(0o644)
    server.settings = [f"--ssl-cert={server.folder}/right.pem", f"--ssl-key={server.folder}/right.key"]
    db.sql(rows(1))
    with server, target_type(server) as target:
        target.sql("CREATE USER careful@localhost REQUIRE SSL", "GRANT ALL ON *.* TO careful@localhost")
        url = target.url.replace("root@", "careful@") + f"?ssl-ca={server.folder}/"
        capture.run("--sink", url + "wrong.pem", code=1).says("certificate")
        capture.run("--sink", url + "right.pem")
        assert target.docs() == db.docs()
