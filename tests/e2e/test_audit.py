"""`audit` and its repair, on both kinds of sink."""

import datetime
import decimal
import os
import pty
import re
import subprocess
import uuid

import pytest
from harness.events import big
from harness.history import rows
from harness.program import DETOAST, MARKER, Process, peak_mib


def repair(db):
    return ["--repair", "--source", db.dsn]


def source_bodies(db):
    return [row["body"] for row in db.docs()]


def test_damage_is_counted_over_many_chunks_with_sample_keys(sink):
    sink.sql("CREATE TABLE pages (book varchar(40), page bigint, a text, b text, PRIMARY KEY (book, page))")
    books, first = ["a'b\\", "Z", "é", "10", "9"], 2**62
    keys = [(book, first + page) for book in books for page in range(1500)]
    sink.insert(
        "pages", *[(*key, MARKER if n % 7 == 0 else "a", MARKER if n == 7499 else None) for n, key in enumerate(keys)]
    )
    found = sink.damage("--samples", "2000")
    assert {name: (entry["rows"], entry["damaged"]) for name, entry in found.items()} == {
        "pages.a": (7500, 1072),
        "pages.b": (7500, 1),
    }
    assert {(key["book"], int(key["page"])) for key in found["pages.a"]["sample_keys"]} == set(keys[::7])
    run = sink.audit("--columns", "pages:b", code=1)
    assert re.search(rf"pages +b +7500 +1 +\(book, page\) = \(9, {first + 1499}\)\n", run.out.decode())
    assert "1 damaged value in" in run.err
    assert not sink.damage("--marker", "other", code=0)


def test_a_repair_copies_only_into_marked_cells_and_reports_rows_that_are_gone(db, sink):
    db.sql(
        rows(3000, 200), "UPDATE docs SET body = NULL WHERE id = 2", "UPDATE docs SET body = '{\"\\,''}' WHERE id = 4"
    )
    sink.insert("docs", *[(key, 7, "newer" if key % 2 else MARKER) for key in range(1, 3005)])
    planned = sink.damage(*repair(db), "--dry-run")["docs.body"]
    assert (planned["repairable"], planned["repaired"], planned["not_in_source"]) == (1500, 0, 2)
    assert sink.bodies().count(MARKER) == 1502

    run = sink.audit(*repair(db), code=1)
    assert "2 not in the source: id = 3002, 3004" in run.out.decode() and "1500 repaired, 2 left" in run.err
    assert sink.bodies()[:3000] == ["newer" if n % 2 == 0 else body for n, body in enumerate(source_bodies(db))]
    assert sink.sql("SELECT DISTINCT views FROM docs") == [(7,)]
    sink.sql("DELETE FROM docs WHERE id > 3000")
    sink.audit(*repair(db))


def test_a_write_by_the_sink_during_a_repair_wins(db, sink, tmp_path):
    db.sql(rows(20))
    sink.insert("docs", *[(key, 0, MARKER) for key in range(1, 21)])
    sink.guard("install")
    with sink.open_transaction("UPDATE docs SET body = 'newer' WHERE id = 7") as writer:
        sink.audit(*repair(db), "--lock-timeout", "100ms", code=1).says("lock", "run again")
        with Process(tmp_path, "audit", "--sink", sink.url(), *repair(db), stdout=subprocess.DEVNULL) as running:
            running.wait_until(sink.has_waiter, "the repair to wait for the row")
            # The repair must hold no other row meanwhile.
            sink.sql("UPDATE docs SET views = 1", connection=writer)
            sink.sql("COMMIT", connection=writer)
            running.wait()
    assert sink.bodies() == ["newer" if n == 6 else body for n, body in enumerate(source_bodies(db))]


@pytest.mark.slow
def test_a_repair_can_be_stopped_and_run_again_in_bounded_memory(db, sink, tmp_path):
    db.sql("INSERT INTO docs (id, body) SELECT n, repeat(md5(n::text), 3000) FROM generate_series(1, 3000) n")
    sink.insert("docs", *[(key, 0, MARKER) for key in range(1, 3001)])
    with Process(tmp_path, "audit", "--sink", sink.url(), *repair(db)) as running:
        running.wait_until(lambda: sink.sql("SELECT length(body) FROM docs WHERE id = 1") == [(96_000,)], "a start")
        running.stop(code=1).says("run it again")
    assert 0 < sink.damage()["docs.body"]["damaged"] < 3000
    assert peak_mib(tmp_path, "audit", "--sink", sink.url(), *repair(db), stdout=subprocess.DEVNULL)[0] < 64
    assert sink.bodies() == source_bodies(db)


def test_a_value_that_the_sink_refuses_holds_up_no_other(db, sink):
    db.sql(
        rows(10, 30), "UPDATE docs SET body = big('secret') WHERE id = 3", "UPDATE docs SET body = NULL WHERE id = 8"
    )
    db.sql(f"UPDATE docs SET body = '{MARKER}' WHERE id = 9")
    sink.sql("CREATE TABLE copy (id int PRIMARY KEY, body varchar(30) NOT NULL)")
    sink.insert("copy", *[(key, MARKER) for key in range(1, 11)])
    run = sink.audit(*repair(db), "--map", "public.docs=copy", code=1)
    assert "2 refused by the sink: id = 3, 8; 1 still marked" in run.out.decode()
    assert "7 repaired, 3 left" in run.err and "secret" not in run.err


def test_a_table_without_a_source_is_reported_and_the_others_are_repaired(db, sink):
    db.sql(rows(1), "CREATE TABLE rekeyed (id int, part int, body text, PRIMARY KEY (id, part))")
    db.sql("INSERT INTO rekeyed VALUES (1, 1, 'a'), (1, 2, 'b')")
    for table in ("alone", "rekeyed"):
        sink.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, views int, body text)")
    for table in ("alone", "docs", "rekeyed"):
        sink.insert(table, [1, 0, MARKER])
    said = sink.audit(*repair(db), code=1).err
    assert f"--map SCHEMA.TABLE={sink.schema}.alone" in said and "its key (id) is not that of public.rekeyed" in said
    assert sink.bodies() == source_bodies(db) and sink.bodies("rekeyed") == [MARKER]
    sink.audit(*repair(db), "--map", "nowhere=alone", code=2).says("nowhere", "source")
    sink.audit(*repair(db), "--map", "docs", code=2).says("SOURCE_TABLE=SINK_TABLE")
    sink.audit("--repair", code=2).says("--source")


def test_keys_and_values_of_other_types(db, sink):
    db.sql(
        "CREATE EXTENSION hstore; CREATE TABLE odd (u uuid, n numeric(30, 2), d date, t timestamp, b bytea, raw bytea,"
        ' j jsonb, h hstore, "Name" text, PRIMARY KEY (u, n, d, t, b))'
    )
    key = [uuid.uuid4(), decimal.Decimal("-123456789012345678901.25"), datetime.date(1969, 1, 2)]
    key += [datetime.datetime(2024, 2, 29, 1, 2, 3, 456789), b"\0\xff'\\"]
    values = [bytes(range(256)), '{"a": [1.10, "é\\n"]}', "k=>NULL", "🙂" + big(1)]
    db.connection.execute(f"INSERT INTO odd VALUES ({', '.join(['%s'] * 9)})", key + values)
    time, short_bytes = ("timestamp", "bytea") if sink.schema == "public" else ("datetime(6)", "varbinary(10)")
    sink.sql(
        f"CREATE TABLE odd (u varchar(36), n numeric(30, 2), d date, t {time}, b {short_bytes}, raw {sink.long_bytes},"
        " j text, h json, name text, PRIMARY KEY (u, n, d, t, b))"
    )
    sink.insert("odd", [str(key[0]), *key[1:], MARKER.encode(), MARKER, f'{{"{MARKER}":"{MARKER}"}}', MARKER])
    sink.audit(*repair(db))
    ((raw, j, h, name),) = sink.sql("SELECT raw, j, concat(h), name FROM odd")
    assert [raw, j, h.replace(" ", ""), name] == [*values[:2], '{"k":null}', values[3]]


def test_a_key_of_an_extensions_type_off_the_search_path(db, pg):
    table = (
        "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE TABLE t (id ext.citext PRIMARY KEY, body text);"
    )
    fill = "INSERT INTO t SELECT {}, {} FROM generate_series(1, 2500) n"
    db.sql(table + fill.format("'k' || n", "n"))
    pg.sql(table + fill.format("CASE n % 2 WHEN 0 THEN 'K' ELSE 'k' END || n", f"'{MARKER}'"))
    pg.audit(*repair(db))
    assert pg.sql("SELECT count(*) FROM t WHERE substr(id, 2) = body") == [(2500,)]


def test_large_values_are_not_fetched_to_be_compared(pg):
    pg.sql("CREATE TABLE t (id int PRIMARY KEY, a text, b jsonb, c text[], d bytea, e xml)")
    pg.sql("INSERT INTO t SELECT 1, v, to_jsonb(v), ARRAY[v], v::bytea, v::xml FROM concat(%s::text) v", [big(1, 9000)])
    # With its chunks gone, reading any of the values fails.
    ((toast,),) = pg.sql("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'")
    pg.sql(f"UPDATE pg_class SET relkind = 'r' WHERE oid = '{toast}'::regclass")
    pg.sql(f"DELETE FROM {toast}")
    pg.sql(f"VACUUM {toast}")
    pg.sql(f"UPDATE pg_class SET relkind = 't' WHERE oid = '{toast}'::regclass")
    for column in "abcde":
        with pytest.raises(pg.error):
            pg.sql(f"SELECT md5({column}::text) FROM t")
    assert "0 damaged values in 1 row" in pg.audit("--table", "t").err


def test_a_terminal_gets_a_progress_bar(pg):
    pg.sql("INSERT INTO docs SELECT n, 0, 'a' FROM generate_series(1, 4000) n; ANALYZE docs")
    ours, theirs = pty.openpty()
    subprocess.run([DETOAST, "audit", "--sink", pg.url()], stderr=theirs, check=True)
    assert "public.docs [###         ] 25%" in os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
