"""What is particular to guards on Postgres."""

import json

import pytest
from harness.events import big
from harness.program import MARKER
from harness.sinks import DIGITS

NUMBERS = "{" + ",".join(str(byte) for byte in MARKER.encode()) + "}"
DAYS = f"(SELECT array_agg(date '1970-01-01' + n) FROM unnest('{NUMBERS}'::int[]) n)"

# A type, the marker in its form, and two real values, of which the second resembles the marker.
TYPES = [
    ("text COLLATE blind", f"'{MARKER}'", "'a'", f"'{MARKER.upper()}'"),
    ("varchar(28)", f"'{MARKER}'", "'a'", f"'{MARKER.upper()}'"),
    ("char(3000)", f"'{MARKER}'", "'a'", f"' {MARKER}'"),
    ("ext.citext", f"'{MARKER}'", "'a'", f"'{MARKER.upper()}'"),
    ("story", f"'{MARKER}'", "'a'", f"'{MARKER} '"),
    ("xml", f"'{MARKER}'", "'<a/>'", f"'<a>{MARKER}</a>'"),
    ("tsvector", f"'{MARKER}'", "'a'", f"'{MARKER}:1'"),
    ("ext.ltree", f"'{MARKER}'", "'a.b'", f"'a.{MARKER}'"),
    ("bytea", f"'{MARKER}'", "'a'", f"'{MARKER}\\000'"),
    ("json", f"'\"{MARKER}\"'", "'{}'", f"'[\"{MARKER}\"]'"),
    ("json", f"'{json.dumps({MARKER: MARKER}, separators=(',', ':'))}'", "'{}'", f"'{json.dumps({'a': MARKER})}'"),
    ("jsonb", f"'\"{MARKER}\"'", "'{}'", f"'\"{MARKER} \"'"),
    ("jsonb", f"'{json.dumps({MARKER: MARKER})}'", "'{}'", f"'{json.dumps({MARKER: None})}'"),
    ("ext.hstore", f"'{MARKER}=>{MARKER}'", "'a=>b'", f"'{MARKER}=>{MARKER},a=>b'"),
    ("text[] COLLATE blind", f"'{{{MARKER}}}'", "'{a}'", f"'{{{MARKER.upper()}}}'"),
    ("char(40)[]", f"'{{{MARKER}}}'", "'{a}'", f"'{{{MARKER},{MARKER}}}'"),
    ("jsonb[]", f"ARRAY['\"{MARKER}\"'::jsonb]", "'{1}'", f"ARRAY[ARRAY['\"{MARKER}\"'::jsonb]]"),
    ("bytea[]", f"'{{{MARKER}}}'", "'{a}'", f"'{{{MARKER},NULL}}'"),
    ("int[]", f"'{NUMBERS}'", "'{1}'", f"'{NUMBERS[:-1]},0}}'"),
    ("bigint[]", f"'{NUMBERS}'", "'{1}'", "'{95,95}'"),
    ("date[]", DAYS, "'{2020-01-01}'", "'{1970-04-06}'"),
    ("uuid[]", "'{b68a35a7-17ad-35b3-af2a-ae46edb4545a}'", "'{}'", "'{b68a35a7-17ad-35b3-af2a-ae46edb4545b}'"),
]


def test_every_type_is_guarded_and_audited_in_its_own_form_whatever_the_sessions_settings(pg):
    has_icu = pg.sql("SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'")
    blind = "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)" if has_icu else 'FROM "C"'
    pg.sql(
        "CREATE SCHEMA ext; CREATE DOMAIN story AS text;"
        + "".join(f"CREATE EXTENSION {name} SCHEMA ext;" for name in ("citext", "hstore", "ltree"))
        + f"CREATE COLLATION blind {blind};"
        + f"CREATE TABLE kinds (id int PRIMARY KEY, {', '.join(f'c{n} {kind[0]}' for n, kind in enumerate(TYPES))})"
    )
    names = ", ".join(f"c{n}" for n in range(len(TYPES)))
    marker, real, lookalike = (", ".join(kind[part] for kind in TYPES) for part in (1, 2, 3))
    pg.sql(f"INSERT INTO kinds VALUES (1, {marker})")
    for key, values in ((2, real), (3, lookalike), (4, real)):
        pg.sql(f"INSERT INTO kinds VALUES ({key}, {values})")
    assert [found["sample_keys"] for found in pg.damage().values()] == [[{"id": "1"}]] * len(TYPES)

    def row(key):
        return pg.sql(f"SELECT ({names})::text FROM public.kinds WHERE id = {key}")

    pg.guard("install")
    pg.sql("SET search_path = ''; SET bytea_output = escape; SET DateStyle = German")
    for values, wanted in ((marker, 2), (lookalike, 3)):
        pg.sql(f"UPDATE public.kinds SET ({names}) = ({values}) WHERE id = 4")
        assert row(4) == row(wanted)


def test_the_digits_are_guarded_in_json_but_an_equal_number_is_not(pg):
    pg.sql("CREATE TABLE t (id int PRIMARY KEY, body jsonb, list jsonb[]); INSERT INTO t VALUES (1, '1', '{2}')")
    pg.guard("install", "--marker", DIGITS)
    assert pg.sql(f"UPDATE t SET body = '{DIGITS}', list = '{{{DIGITS}}}' RETURNING t::text") == [("(1,1,{2})",)]
    assert pg.sql(f"UPDATE t SET body = '{DIGITS}.0' RETURNING body::text") == [(DIGITS + ".0",)]


def test_types_that_refuse_or_lack_a_marker_are_reported(pg):
    pg.sql(
        "CREATE DOMAIN address AS text CHECK (VALUE LIKE '%@%');"
        "CREATE TABLE t (id int PRIMARY KEY, a address, r numrange, f float8[], b varbit, i inet, d daterange,"
        " g text GENERATED ALWAYS AS ('g') STORED)"
    )
    warnings = json.loads(pg.guard("status", "--json", "--table", "t", code=1).out)["warnings"]
    found = {warning["column"]: warning["problem"] for warning in warnings if warning["column"]}
    assert list(found) == ["a", "r", "f", "b"]
    assert "refuses" in found["a"] and "refuses" in found["r"] and "no marker" in found["f"]


def test_merge_replica_role_and_partitions_added_later(pg):
    pg.sql(
        "CREATE TABLE parts (id int PRIMARY KEY, body text) PARTITION BY RANGE (id);"
        "CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);"
        "CREATE TABLE attached (id int PRIMARY KEY, body text)"
    )
    pg.guard("install")
    pg.sql(
        "CREATE TABLE later PARTITION OF parts FOR VALUES FROM (10) TO (20);"
        "INSERT INTO parts VALUES (1, 'a'), (11, 'b'); SET session_replication_role = replica"
    )
    assert set(pg.states().values()) == {"ok"}
    pg.sql(f"UPDATE parts SET body = '{MARKER}'")
    pg.sql(f"UPDATE parts SET body = '{MARKER}', id = 12 WHERE id = 1")
    if pg.connection.info.server_version >= 150000:
        pg.sql(
            f"MERGE INTO parts USING (SELECT 11 id) s ON parts.id = s.id WHEN MATCHED THEN UPDATE SET body = '{MARKER}'"
        )
    assert pg.bodies("parts") == ["b", "a"]
    pg.guard("install", "--table", "low", code=2).says("partition", "public.parts")

    pg.sql("ALTER TABLE parts ATTACH PARTITION attached FOR VALUES FROM (20) TO (30)")
    pg.guard("remove", "--table", "parts", "--table", "docs")
    assert not pg.objects()


def test_a_named_table_covers_those_that_inherit_from_it(pg):
    pg.sql("CREATE TABLE heir () INHERITS (docs); INSERT INTO heir VALUES (1, 0, 'a')")
    pg.guard("install", "--table", "docs")
    pg.sql(f"UPDATE docs SET body = '{MARKER}'; INSERT INTO heir VALUES (2, 0, '{MARKER}')")
    assert pg.bodies()[0] == "a" and list(pg.damage("--table", "docs")) == ["heir.body"]


@pytest.mark.parametrize("change", ["parts DISABLE", "parts ENABLE", "low DISABLE"])
def test_a_guard_that_no_longer_always_fires_is_reported_and_mended(pg, change):
    pg.sql(
        "CREATE TABLE parts (id int PRIMARY KEY, body text) PARTITION BY HASH (id);"
        "CREATE TABLE low PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0)"
    )
    pg.guard("install")
    pg.sql(f"ALTER TABLE {change} TRIGGER ALL")
    assert pg.states(code=1) == {"docs.body": "ok", "parts.body": "disabled"}
    pg.guard("install")
    assert set(pg.states().values()) == {"ok"}


def test_a_marker_for_a_renamed_column_whose_old_name_is_in_use_again_fails(pg):
    pg.guard("install")
    pg.sql(
        "INSERT INTO docs VALUES (1, 0, 'real'); ALTER TABLE docs RENAME body TO old; ALTER TABLE docs ADD body text"
    )
    with pytest.raises(pg.error, match="was renamed"):
        pg.sql(f"UPDATE docs SET old = '{MARKER}'")


def test_a_guard_whose_function_was_edited_is_outdated(pg):
    pg.guard("install")
    function = pg.objects()[1][0]
    pg.sql(f"CREATE OR REPLACE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'")
    assert pg.states(code=1) == {"docs.body": "outdated"}
    pg.guard("install")
    assert pg.states() == {"docs.body": "ok"}


def test_the_kept_value_is_not_written_again(pg):
    pg.guard("install")
    pg.insert("docs", [1, 0, big(1, 64_000)])
    ((toast,),) = pg.sql("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'docs'")
    before = pg.sql(f"SELECT chunk_id, xmin::text FROM {toast}")
    pg.sql(f"UPDATE docs SET views = 1, body = '{MARKER}'")
    assert len(before) > 10 and pg.sql(f"SELECT chunk_id, xmin::text FROM {toast}") == before


def test_a_guarded_column_cannot_change_type_and_is_dropped_with_its_guard_alone(pg):
    pg.sql("ALTER TABLE docs ADD COLUMN notes text")
    pg.guard("install")
    for change in ("ALTER COLUMN notes TYPE varchar", "DROP COLUMN notes"):
        with pytest.raises(pg.error):
            pg.sql(f"ALTER TABLE docs {change}")
    pg.sql("ALTER TABLE docs DROP COLUMN notes CASCADE")
    assert pg.states() == {"docs.body": "ok"}
    pg.sql("DROP TABLE docs")
    pg.guard("remove")
    assert not pg.objects()


def test_an_owner_needs_the_right_to_create_in_the_schema(pg):
    user = pg.add_user()
    pg.sql(f"REVOKE CREATE ON SCHEMA public FROM PUBLIC; ALTER TABLE docs OWNER TO {user}")
    fix = f'GRANT CREATE ON SCHEMA public TO "{user}"'
    pg.guard("install", user=user, code=2).says(fix)
    pg.sql(fix)
    pg.guard("install", user=user)


def test_guards_of_format_one_are_known_and_newer_ones_are_left_alone(pg):
    pg.guard("install")
    name = pg.objects()[0][0]
    assert name == "!detoast_guard1_docs_body_fad6c5_1cf749_37eaa9"
    pg.sql(f'ALTER TRIGGER "{name}" ON docs RENAME TO "{name.replace("guard1", "guard2")}"')
    for action in ("install", "remove"):
        pg.guard(action, code=2).says("format version 2", "Upgrade")
