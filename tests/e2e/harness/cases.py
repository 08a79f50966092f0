"""The small schemas of tests/cases. Its README gives their format."""

import re
import subprocess
from contextlib import contextmanager

import psycopg

from harness.postgres import Capture
from harness.program import DETOAST, PATIENCE_S, ROOT

CASES = sorted(path.name for path in (ROOT / "tests/cases").iterdir() if path.is_dir())
TABLES = """
    SELECT oid::regclass::text AS name FROM pg_class WHERE relkind IN ('r', 'p') AND oid > 16383
       AND NOT relispartition AND relnamespace <> 'information_schema'::regnamespace
"""


def comments(script, label):
    return re.findall(rf"^-- {label}: (.*)$", script.decode(errors="replace"), re.MULTILINE)


class CaseDatabase:
    def __init__(self, server, script):
        self.name = f"case{next(server.numbers)}"
        self.dsn = server.dsn(self.name)
        with psycopg.connect(server.dsn(), autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {self.name} {''.join(comments(script, 'database'))}")
        self.run(script)

    def run(self, script):
        psql = ["psql", self.dsn, "--quiet", "--no-psqlrc", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1"]
        return subprocess.run(psql, input=script, stdout=subprocess.PIPE, check=True).stdout.splitlines()

    def rows(self, table, columns):
        return sorted(self.run(b"SELECT ROW(" + columns + b")::text FROM " + table))


@contextmanager
def case_database(server, script):
    database = CaseDatabase(server, script)
    try:
        yield database
    finally:
        database.run(
            b"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()"
        )
        with psycopg.connect(server.dsn(), autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {database.name} WITH (FORCE)")


def check_case(server, folder, name):
    """Returns "equal", "warned" or "refused"."""
    files = [ROOT / "tests/cases" / name / file for file in ("setup.sql", "sink.sql", "changes.sql")]
    setup, sink_script, changes = (file.read_bytes() if file.exists() else b"" for file in files)
    script = b"\n".join([setup, sink_script, changes])
    with case_database(server, setup) as source, case_database(server, sink_script) as sink:
        capture, options = Capture(source, folder, ["*.*"]), ["--sink", sink.dsn, "--create-tables"]
        command = [DETOAST, *map(str, capture.arguments(*options, "--exit-at-end"))]
        first = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
        source.run(changes)
        if first.returncode == 2 and any(
            re.search(pattern, first.stderr) for pattern in comments(script, "or a refusal")
        ):
            assert not source.run(b"SELECT FROM pg_replication_slots WHERE database = current_database()")
            return "refused"
        assert first.returncode == 0, first.stderr
        log = first.stderr + capture.run(*options).err
        warnings = "\n".join(line for line in log.splitlines() if "warning:" in line)
        is_equal = True
        for table in source.run(TABLES.encode()):
            [columns] = source.run(
                b"SELECT string_agg(quote_ident(attname), ',') FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped"
                b" AND attrelid = '" + table + b"'::regclass"
            )
            is_equal &= sink.rows(table, columns) == source.rows(table, columns)
        try:
            is_equal &= all(sink.run(query.encode()) == [b"t"] for query in comments(script, "then in the sink"))
        except subprocess.CalledProcessError:
            is_equal = False
        assert is_equal or any(re.search(pattern, warnings) for pattern in comments(script, "or a warning")), log
        return "equal" if is_equal else "warned"
