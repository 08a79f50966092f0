"""Sources and sinks whose encoding is not UTF-8."""

import json
from contextlib import contextmanager

import psycopg
import pytest
from harness.events import after
from harness.postgres import Capture
from harness.program import detoast, parse_lines

TABLE = "CREATE TABLE t (id int PRIMARY KEY, body text)"


class Encoded:
    def __init__(self, server, encoding):
        self.server, self.encoding, self.name = server, encoding, f"encoded{next(server.numbers)}"
        self.dsn = server.dsn(self.name)

    def sql(self, statement, parameters=None):
        with psycopg.connect(self.dsn, autocommit=True, client_encoding="UTF8") as connection:
            cursor = connection.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def insert(self, key, data):
        self.sql("INSERT INTO t VALUES (%s, convert_from(%s, %s))", [key, data, self.encoding])


@contextmanager
def encoded(server, encoding):
    made = Encoded(server, encoding)
    with psycopg.connect(server.dsn(), autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {made.name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
        try:
            made.sql(TABLE)
            yield made
        finally:
            admin.execute(f"DROP DATABASE {made.name} WITH (FORCE)")


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN1252"])
@pytest.mark.parametrize("is_in_snapshot", [True, False])
def test_a_byte_with_no_utf8_form_concerns_one_event(server, tmp_path, encoding, is_in_snapshot):
    with encoded(server, encoding) as db:
        capture = Capture(db, tmp_path, ["t"])
        if not is_in_snapshot:
            capture.run()
        for key, data in ((1, b"bad \x81 byte"), (2, "5 €".encode("cp1252" if encoding == "WIN1252" else "utf8"))):
            db.insert(key, data)
        log = capture.run("--log-format", "json", code=1).err
        [error] = (line for line in map(json.loads, log.splitlines()) if line["level"] == "error")
        assert (error["code"], error["table"]) == ("bad_encoding", "public.t") and "/" in error["position"]
        assert "body of public.t" in error["message"] and "bad " not in log

        letters = ["--on-miss", "dead-letter", "--dead-letter", tmp_path / "letters"]
        assert [after(line) for line in capture.run(*letters).records] == [{"id": 2, "body": "5 €"}]
        assert after(parse_lines((tmp_path / "letters").read_bytes())[0]) == {"id": 1, "body": "bad \ufffd81 byte"}
        db.sql("UPDATE t SET body = 'mended' WHERE id = 1")
        assert [after(line) for line in capture.run().records] == [{"id": 1, "body": "mended"}]


def test_a_table_that_was_parked_for_a_byte_in_a_key_is_caught_up_once_that_is_mended(server, tmp_path):
    with encoded(server, "WIN1252") as db:
        db.sql("ALTER TABLE t ALTER id TYPE text")
        capture = Capture(db, tmp_path, ["t"])
        capture.run()
        db.sql("INSERT INTO t VALUES ('x' || chr(129), 'a')")
        db.sql("UPDATE t SET id = 'x'")
        capture.run("--on-table-error", "park", code=1).says("parked tables public.t")
        assert [after(line) for line in capture.run().records] == [{"id": "x", "body": "a"}]


CODE_PAGES = [*(f"WIN125{n}" for n in range(9)), "WIN874", "LATIN3", "LATIN1", *(f"ISO_8859_{n}" for n in (6, 7, 8))]


@pytest.mark.parametrize("encoding", CODE_PAGES)
def test_each_byte_is_converted_as_the_server_would(server, tmp_path, encoding):
    with encoded(server, encoding) as db:
        db.sql("""CREATE FUNCTION utf8(body text) RETURNS bytea LANGUAGE plpgsql AS
                  'BEGIN RETURN convert_to(body, ''UTF8''); EXCEPTION WHEN others THEN RETURN NULL; END'""")
        db.sql("INSERT INTO t SELECT n, chr(n) FROM generate_series(128, 255) n")
        wanted = {key: data.decode() for key, data in db.sql("SELECT id, utf8(body) FROM t") if data}
        run = Capture(db, tmp_path, ["t"]).run("--on-miss", "dead-letter", "--dead-letter", tmp_path / "letters")
        assert {after(line)["id"]: after(line)["body"] for line in run.records} == wanted and len(wanted) > 60


def test_names_keys_backfills_and_lookups_work_in_a_code_page(server, tmp_path):
    with encoded(server, "WIN1252") as db:
        db.sql('CREATE TABLE "größe" ("é" text PRIMARY KEY, n int, body text)')
        db.sql('ALTER TABLE "größe" ALTER body SET STORAGE EXTERNAL')
        db.sql("""INSERT INTO "größe" VALUES ('€1', 0, repeat('ä', 9000)), ('€2', 0, 'ö')""")
        capture = Capture(db, tmp_path, ["größe"])
        capture.run("--snapshot", "never")
        db.sql("""UPDATE "größe" SET n = 1 WHERE "é" = '€1'""")
        assert [after(line) for line in capture.run().records] == [{"é": "€1", "n": 1, "body": "ä" * 9000}]
        capture.backfill("--table", "größe", "--key", '{"é":"€2"}')
        assert [after(line) for line in capture.run().records] == [{"é": "€2", "n": 0, "body": "ö"}]


def test_a_sink_that_lacks_characters_is_foreseen_and_refuses_one_event(db, tmp_path):
    db.sql(TABLE, "INSERT INTO t VALUES (1, '5 €'), (2, 'ä')")
    with encoded(db.server, "LATIN1") as sink:
        assert "LATIN1" in detoast("check", "--source", db.dsn, "--table", "t", "--sink", sink.dsn).text
        capture = Capture(db, tmp_path, ["t"])
        capture.run("--sink", sink.dsn, code=1).says("public.t", "encoding")
        capture.run("--sink", sink.dsn, "--on-miss", "dead-letter", "--dead-letter", tmp_path / "letters")
        assert sink.sql("SELECT * FROM t") == [(2, "ä")]
