"""`guard` on both kinds of sink."""

import json
import re

import pytest
from harness.events import big
from harness.program import MARKER, detoast
from harness.sinks import DIGITS

LOOKALIKES = [
    MARKER.upper(),
    MARKER + " ",
    " " + MARKER,
    MARKER.replace("e", "é"),
    MARKER[:-1],
    f"see {MARKER} here",
    f'"{MARKER}"',
    MARKER + "\u200b",
    "",
    None,
]


def upsert(sink, key, views, body, table="docs"):
    sink.sql(sink.upsert_sql(table, ["id", "views", "body"]), [key, views, body])


def is_guarded(sink, marker=MARKER, table="docs"):
    for body in (big(1), marker):
        upsert(sink, 1, 0, body, table)
    return sink.bodies(table)[0] == big(1)


def test_updates_and_upserts_keep_the_value_and_change_the_rest(sink):
    assert not is_guarded(sink)
    sink.guard("install")
    upsert(sink, 1, 0, big(1))
    upsert(sink, 2, 0, None)
    upsert(sink, 1, 1, MARKER)
    sink.sql("UPDATE docs SET views = views + 1, body = %s", [MARKER])
    upsert(sink, 3, 0, MARKER)
    assert sink.sql("SELECT * FROM docs ORDER BY id") == [(1, 2, big(1)), (2, 1, None), (3, 0, MARKER)]


def test_real_data_that_resembles_the_marker_is_written(sink):
    sink.guard("install")
    for value in LOOKALIKES:
        for body in (big(1), value):
            upsert(sink, 1, 0, body)
        assert sink.bodies() == [value]
        assert not sink.damage(code=0)


@pytest.mark.parametrize("marker", ['it\'s \\ $guard$ "x" {a,b} %s //', "zażółć 🙂", DIGITS])
def test_any_marker(sink, marker):
    sink.guard("install", "--marker", marker)
    assert is_guarded(sink, marker) and not is_guarded(sink)


def test_a_marker_of_bytes(sink):
    sink.sql(f"CREATE TABLE files (id int PRIMARY KEY, views int, body {sink.long_bytes})")
    sink.guard("install", "--marker", "hex:41ff00")
    for body, kept in ((b"real", b"real"), (b"A\xff\0", b"real"), (b"A\xff", b"A\xff")):
        upsert(sink, 1, 0, body, "files")
        assert sink.bodies("files") == [kept]


def test_any_table_or_column_name(sink):
    tables = ["select", "a\"b`c'd\\e;--$$ %s", "Ünï.code", "t" * 62 + "1", "t" * 62 + "2"]
    columns = ["new", "x$$y$guard$", "a\"b`c'd\\e\n//", "{column}", "c" * 62 + "1", "c" * 62 + "2", "then"]

    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    for table in tables:
        sink.sql(
            f"CREATE TABLE {quoted(table)} (id int PRIMARY KEY, {', '.join(quoted(c) + ' text' for c in columns)})"
        )
        sink.insert(quoted(table), [1, *["real"] * len(columns)])
    sink.run_script(sink.guard("sql", "--table", quoted(tables[1])).out)
    assert set(sink.states("--table", quoted(tables[1])).values()) == {"ok"}
    sink.guard("install")
    for table in tables:
        sink.sql(f"UPDATE {quoted(table)} SET " + ", ".join(f"{quoted(column)} = '{MARKER}'" for column in columns))
        assert sink.sql(f"SELECT * FROM {quoted(table)}") == [(1, *["real"] * len(columns))]
    assert list(sink.states().values()) == ["ok"] * (len(tables) * len(columns) + 1)
    sink.audit()
    sink.guard("remove")
    assert not sink.objects()


def test_installing_again_changes_nothing_until_the_table_does(sink):
    assert sink.states(code=1) == {"docs.body": "missing"}
    sink.guard("install")
    before = sink.objects()
    with sink.open_transaction("UPDATE docs SET views = 1"):
        assert "nothing had to change" in sink.guard("install").err
    assert sink.objects() == before
    assert re.search(rf"{sink.schema}\.docs +body +\w+ +ok\n", sink.guard("status").out.decode())

    sink.sql("ALTER TABLE docs ADD COLUMN notes text")
    assert sink.states(code=1)["docs.notes"] in ("missing", "outdated")
    assert is_guarded(sink)
    sink.guard("install")
    assert sink.states() == {"docs.body": "ok", "docs.notes": "ok"}


def test_a_renamed_column_stops_marker_writes_until_the_guard_is_brought_up_to_date(sink):
    sink.guard("install")
    upsert(sink, 1, 0, "real")
    sink.sql("ALTER TABLE docs RENAME COLUMN body TO story")
    assert sink.states(code=1) == {"docs.story": "outdated"}
    with pytest.raises(sink.error):
        sink.sql("UPDATE docs SET story = %s", [MARKER])
    sink.guard("install")
    sink.sql("UPDATE docs SET story = %s", [MARKER])
    assert sink.sql("SELECT story FROM docs") == [("real",)]
    sink.guard("remove")
    assert not sink.objects()


def test_a_renamed_table_keeps_its_guard_and_a_new_one_of_its_name_gets_its_own(sink):
    sink.guard("install")
    sink.sql("ALTER TABLE docs RENAME TO earlier")
    sink.sql(f"CREATE TABLE docs (id int PRIMARY KEY, views int, body {sink.long_text})")
    assert sink.states(code=1) == {"docs.body": "missing", "earlier.body": "ok"}
    sink.guard("install")
    assert is_guarded(sink) and is_guarded(sink, table="earlier")
    sink.guard("remove", "--table", "earlier")
    assert is_guarded(sink) and not is_guarded(sink, table="earlier")
    sink.guard("remove")
    assert not sink.objects()


def test_a_guard_for_another_marker_is_reported_and_replaced(sink):
    sink.guard("install")
    count = len(sink.objects())
    assert sink.states("--marker", DIGITS, code=1) == {"docs.body": "other marker"}
    sink.guard("install", "--marker", DIGITS)
    assert len(sink.objects()) == count and is_guarded(sink, DIGITS) and not is_guarded(sink)


def test_only_the_named_tables_and_columns_are_guarded(sink):
    sink.sql("CREATE TABLE other (id int PRIMARY KEY, views int, body text, notes text)")
    sink.guard("install", "--table", "OTHER", "--columns", "other:notes")
    assert sink.states("--table", f"{sink.schema}.other", "--columns", "notes") == {"other.notes": "ok"}
    assert not is_guarded(sink) and not is_guarded(sink, table="other")
    sink.guard("install", "--columns", "bdy", code=2).says("--columns", "bdy")
    sink.audit("--columns", "others:notes", code=2).says("--columns", "others")


def test_the_tables_own_triggers_see_the_real_value_and_outlive_a_removal(sink):
    sink.add_trigger("a_first", "NEW.views := length(NEW.body)")
    sink.add_trigger("detoast_guard_of_my_own", "NEW.id := NEW.id")
    own = sink.objects()
    sink.guard("install")
    assert is_guarded(sink) and sink.sql("SELECT views FROM docs") == [(len(big(1)),)]
    sink.guard("remove")
    assert sink.objects() == own and not is_guarded(sink)
    sink.guard("remove")


def test_the_printed_statements_are_stable_and_do_what_install_does(sink):
    script = sink.guard("sql").out
    assert not sink.objects() and MARKER.encode() in script
    for _ in range(2):
        sink.run_script(script)
        assert "nothing had to change" in sink.guard("install").err
        assert sink.guard("sql").out == script
    sink.run_script(sink.guard("sql", "--marker", DIGITS).out)
    assert sink.states("--marker", DIGITS) == {"docs.body": "ok"}


def test_what_cannot_be_protected_is_a_warning_with_its_remedy(sink):
    sink.sql(
        "CREATE TABLE weak (id int PRIMARY KEY, j json, short varchar(26), tiny varchar(10), code char(2),"
        " exact numeric(60, 30), price numeric(10, 2), checked text CHECK (length(checked) > 100))"
    )
    said = sink.guard("install").err
    report = json.loads(sink.guard("status", "--json", code=1).out)
    warnings = {warning["column"]: f"{warning['problem']}. {warning['remedy']}" for warning in report["warnings"]}
    assert set(warnings) == {None, "j", "short", "tiny", "exact", "checked"}
    assert all(text in said for text in warnings.values())
    assert all(f"unavailable.value.placeholder={DIGITS}" in warnings[column] for column in ("j", "short"))
    assert "Widen" in warnings["tiny"] and "audit" in warnings["exact"] and "CHECK" in warnings["checked"]
    assert "key change" in said and "use.reduction.buffer" in said
    assert "weak.exact" in sink.audit().err

    said = sink.guard("install", "--marker", DIGITS).err
    assert "weak.j:" not in said and "weak.short" not in said
    for values in (['{"a": 1}', "real"], [DIGITS, DIGITS]):
        sink.sql(sink.upsert_sql("weak", ["id", "j", "short"]), [1, *values])
    assert sink.sql("SELECT concat(j, short) FROM weak") == [('{"a": 1}real',)]


def refusing(sink, *more, code=1):
    report = sink.guard("status", "--json", *more, code=code).json
    assert report["ok"] == (code == 0)
    return [column["column"] for column in report["columns"] if column["refuses_marker"]]


def test_status_fails_until_the_marker_fits_or_the_column_is_left_out(sink):
    sink.sql("CREATE TABLE t (id int PRIMARY KEY, body text, j json, short varchar(26), exact numeric(60, 30))")
    sink.guard("install")
    assert refusing(sink) == ["j", "short"]
    assert "2 columns will stop the sink connector" in sink.guard("status", code=1).err
    for way_out in (["--columns", "t:body,exact"], ["--marker", DIGITS]):
        sink.guard("install", *way_out)
        assert not refusing(sink, *way_out, code=0)


@pytest.mark.parametrize("command", [["guard", "install"], ["audit"]], ids=["install", "audit"])
def test_a_wrong_table_is_named_and_nothing_is_installed(sink, command):
    sink.sql("CREATE VIEW seen AS SELECT * FROM docs")
    sink.sql("CREATE TABLE keyless (id int UNIQUE, body text)")
    for table, phrase in (("nowhere", "does not exist"), ("seen", "is a view"), ("keyless", "primary key")):
        detoast(*command, "--sink", sink.url(), "--table", "docs", "--table", table, code=2).says(table, phrase)
        assert not sink.objects()
    assert "keyless: it has no key" in detoast(*command, "--sink", sink.url()).err


def test_a_missing_right_is_named_and_nothing_is_installed(sink):
    user = sink.add_user()
    sink.guard("install", user=user, code=2).says("docs", user)
    sink.audit(user=user, code=2).says("docs", "GRANT SELECT")
    assert not sink.objects()


def test_a_lock_timeout_leaves_no_table_guarded(sink):
    sink.sql("CREATE TABLE later (id int PRIMARY KEY, body text)")
    with sink.open_transaction("INSERT INTO later VALUES (1, 'a')"):
        sink.guard("install", "--lock-timeout", "200ms", code=1).says("later", "--lock-timeout")
        assert not sink.objects()


@pytest.mark.parametrize(
    ("url", "code", "phrase"),
    [
        ("mysql://app:sec/ret@127.0.0.1:1/db", 2, "percent-encoded"),
        ("mysql://app:se@cret@127.0.0.1:1/db", 2, "percent-encoded"),
        ("mysql://app:secret@127.0.0.1:1/db?sslmode=x", 2, "ssl-ca"),
        ("mariadb://app:secret@127.0.0.1:1/db", 1, "cannot connect"),
        ("postgresql://app:secret@127.0.0.1:1/db", 1, "cannot connect"),
        ("jdbc:mysql://app:secret@127.0.0.1:1/db", 2, "mysql://"),
    ],
)
def test_a_wrong_url_is_named_without_its_password(url, code, phrase):
    run = detoast("guard", "status", "--sink", url, code=code)
    run.says(phrase)
    assert "cret" not in run.err and "ret@" not in run.err
