"""What is particular to guards on MariaDB and MySQL."""

import os
import subprocess

import pytest
from harness.program import MARKER, detoast

HSTORE = f'{{"{MARKER}":"{MARKER}"}}'

# A type, the marker in its form, and two real values, of which the second resembles the marker.
TYPES = [
    ("varchar(28)", MARKER, "a", MARKER.upper()),
    ("char(50)", MARKER, "a", " " + MARKER),
    ("tinytext CHARACTER SET latin1", MARKER, "a", MARKER.replace("e", "é")),
    ("text CHARACTER SET utf16", MARKER, "a", MARKER + " "),
    ("mediumtext COLLATE utf8mb4_bin", MARKER, "a", MARKER + " "),
    ("longtext", HSTORE, "{}", HSTORE.upper()),
    ("json", f'"{MARKER}"', "{}", f'["{MARKER}"]'),
    ("json", HSTORE, "{}", f'{{"a":"{MARKER}"}}'),
    ("blob", MARKER, "a", MARKER + "\0"),
    ("varbinary(40)", MARKER, "a", MARKER + " "),
    ("binary(40)", MARKER, "a", MARKER + " "),
]


def test_every_type_is_guarded_and_audited_in_its_own_form(my):
    names = [f"c{n}" for n in range(len(TYPES))]
    my.sql(f"CREATE TABLE kinds (id int PRIMARY KEY, {', '.join(f'c{n} {kind[0]}' for n, kind in enumerate(TYPES))})")
    marker, real, lookalike = ([kind[part] for kind in TYPES] for part in (1, 2, 3))
    my.insert("kinds", [1, *marker], [2, *real], [3, *lookalike], [4, *real])
    assert [found["sample_keys"] for found in my.damage().values()] == [[{"id": "1"}]] * len(TYPES)

    def row(key):
        return my.sql(f"SELECT {', '.join(names)} FROM kinds WHERE id = {key}")

    my.guard("install")
    for values, wanted in ((marker, 2), (lookalike, 3)):
        my.sql(my.upsert_sql("kinds", ["id", *names]), [4, *values])
        assert row(4) == row(wanted)


def test_a_maker_whose_guard_would_fail_every_update_is_refused(my):
    user = my.add_user()
    my.sql(f"GRANT TRIGGER, SELECT ON docs TO {user}@localhost")
    run = my.guard("install", user=user, code=2)
    assert not my.objects()
    my.sql(run.err[run.err.index("GRANT") :])
    my.sql("SET GLOBAL log_bin_trust_function_creators = 1")
    my.guard("install", user=user)
    my.insert("docs", [1, 0, "real"])
    my.sql(f"UPDATE docs SET body = '{MARKER}'")
    assert my.bodies() == ["real"]

    my.sql(f"DROP USER {user}@localhost")
    assert my.states(code=1) == {"docs.body": "disabled"}
    my.guard("install")
    my.sql(f"UPDATE docs SET body = '{MARKER}'")
    assert my.states() == {"docs.body": "ok"} and len(my.objects()) == 1


def test_a_user_who_sees_only_some_columns_is_refused(my):
    user = my.add_user()
    my.sql(f"REVOKE INSERT ON {my.name}.* FROM {user}@localhost")
    my.sql(f"GRANT SELECT (id, views) ON docs TO {user}@localhost")
    my.audit(user=user, code=2).says("GRANT SELECT")


def test_a_dump_restores_with_its_guards_under_another_name(my):
    my.guard("install")
    where = ["--no-defaults", "--host=127.0.0.1", f"--port={my.server.port}", "--user=root"]
    dump = subprocess.run(["mariadb-dump", *where, my.name], capture_output=True, check=True).stdout
    my.run_script(f"CREATE DATABASE {my.name}c; USE {my.name}c;\n".encode() + dump)
    assert my.states("--table", f"{my.name}c.docs") == {"docs.body": "ok"}


def test_a_float_key_is_repaired(db, my):
    db.sql("CREATE TABLE t (id real PRIMARY KEY, body text); INSERT INTO t VALUES (0.225, 'a'), (1000001, 'b')")
    my.sql("CREATE TABLE t (id float PRIMARY KEY, body text)")
    my.insert("t", [0.225, MARKER], [1000001, MARKER])
    my.audit("--repair", "--source", db.dsn)
    assert my.bodies("t") == ["a", "b"]


def test_a_dropped_column_fails_every_update_until_the_guard_is_brought_up_to_date(my):
    assert "REPLACE INTO" in my.guard("install").err
    my.insert("docs", [1, 0, "real"])
    my.sql("ALTER TABLE docs DROP COLUMN body")
    with pytest.raises(my.error):
        my.sql("UPDATE docs SET views = 1")
    assert list(my.states(code=1).values()) == ["outdated"]
    my.guard("install")
    assert not my.objects()


def test_only_the_urls_database_is_guarded_unless_a_table_is_named(my):
    my.sql(f"CREATE DATABASE {my.name}b")
    my.sql(f"CREATE TABLE {my.name}b.docs (id int PRIMARY KEY, body text)")
    my.guard("install")
    assert my.states("--table", f"{my.name}b.docs", code=1) == {"docs.body": "missing"}
    assert my.states("--table", "docs") == {"docs.body": "ok"}


def test_the_password_may_come_from_the_environment(my):
    user = my.add_user()
    my.sql(f"GRANT SELECT ON docs TO {user}@localhost")
    command = ["guard", "sql", "--sink", f"mysql://{user}@127.0.0.1:{my.server.port}/{my.name}"]
    detoast(*command, code=1).says("Access denied")
    detoast(*command, env={**os.environ, "MYSQL_PWD": "p@ss/word"})


def test_guards_of_format_one_are_known(my):
    my.guard("install")
    assert my.objects()[0][0] == "detoast_guard1_docs_b31c69_1cf749_c7e227"
