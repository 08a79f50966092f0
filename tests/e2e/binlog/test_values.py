"""Every type and character set, from the log and from a snapshot."""

import base64
import json
import random
import re
import struct

import pytest
from harness.binlogs import BinlogDatabase
from harness.events import after
from harness.postgres import Capture
from harness.program import SAMPLES, detoast, parse_lines
from harness.sinks import MysqlSink

from binlog.steps import into, only_mariadb, only_mysql, rows_of

SAMPLE = SAMPLES / "mysql-mapping"


def both_ways(shop, capture, definition, rows, *more):
    """The rows of a new table, which must be the same from the log and from a snapshot."""
    shop.sql(
        "SET sql_mode = '', time_zone = '+03:00'", f"CREATE TABLE t (id int PRIMARY KEY AUTO_INCREMENT, {definition})"
    )
    capture.run(*more)
    shop.sql("INSERT INTO t VALUES " + ", ".join(f"(NULL, {row})" for row in rows))
    streamed = rows_of(capture.run(*more))
    assert streamed == rows_of(Capture(shop, capture.folder / "later", ["t"]).run(*more)) and len(streamed) == len(rows)
    return [[value for name, value in row.items() if name != "id"] for row in streamed]


@only_mysql
def test_the_sample_equals_debeziums_topic(shop, tmp_path):
    before, later = (SAMPLE / "changes.sql").read_text().split("-- STEP")
    with BinlogDatabase(shop.server, "mapping") as mapping:
        mapping.sql("DROP DATABASE mapping", before)
        options = ["capture", "--connector", SAMPLE / "connector.json", "--source", mapping.dsn, "--schemas"]
        options += ["--state", tmp_path / "state", "--exit-at-end"]
        ours = detoast(*options).records
        mapping.sql("-- " + later)
        ours += detoast(*options).records
    theirs = parse_lines((SAMPLE / "input.jsonl").read_bytes())
    assert len(ours) == len(theirs) == 8
    differences = set()
    for our, their in zip(ours, theirs, strict=True):
        value, payload = json.loads(their["payload"]), our["value"]["payload"]
        assert (our["topic"], our["key"], our["value"]["schema"]) == (
            their["topic"],
            json.loads(their["key"]),
            value["schema"],
        )
        source, their_source = payload["source"], value["payload"]["source"]
        assert list(payload) == list(value["payload"]) and list(source) == list(their_source)
        same = ["connector", "name", "db", "sequence", "table", "row", "query"]
        assert [payload["op"], *map(source.get, same)] == [value["payload"]["op"], *map(their_source.get, same)]
        row, their_row = payload["after"], value["payload"]["after"]
        assert list(row) == list(their_row)
        differences |= {(row["id"], name, row[name]) for name in row if row[name] != their_row[name]}
    # docs/mysql-events.md lists each. The snapshot has rows 1 to 4, and Debezium's own changes differ from those.
    snapshot = {line["value"]["payload"]["after"]["id"]: line["value"]["payload"]["after"] for line in ours[:4]}
    assert differences == {
        (1, "ts6", "2024-02-29T12:34:56.780000Z"),
        (2, "f32", 16777216.0),
        (3, "y", 0),
        (103, "y", 0),
        (101, "js", snapshot[1]["js"]),
        (102, "js", snapshot[2]["js"]),
    }


@pytest.mark.parametrize("metadata", ["FULL", "MINIMAL"])
def test_numbers_and_times_at_their_ends(shop, capture, metadata):
    shop.set(binlog_row_metadata=metadata)
    columns = {
        "year": ("2155", 2155),
        "tinyint": ("-128", -128),
        "tinyint unsigned": ("255", 255),
        "mediumint": ("-8388608", -8388608),
        "mediumint unsigned zerofill": ("5", 5),
        "bigint unsigned": ("18446744073709551615", 2**64 - 1),
        "int": ("-1", -1),
        "float": ("1.1", 1.1),
        "double": ("5e-324", 5e-324),
        "decimal(65,30)": ("-" + "9" * 35 + "." + "1" * 30,) * 2,
        "decimal(9,9)": ("-0.000000001",) * 2,
        "decimal(10,0)": ("1000000000",) * 2,
        "bit(64)": ("0x8000000000000001", "AQAAAAAAAIA="),
        "time(1)": ("'-00:00:00.1'", -100_000),
        "time(3)": ("'-838:59:58.999'", -3020398999000),
        "time(5)": ("'-1:00:00.00001'", -3600000010),
        "datetime(2)": ("'1969-12-31 23:59:59.99'", -10),
        "datetime(4)": ("'1970-01-01 00:00:00.0001'", 100),
        "timestamp(3) NULL": ("'2026-01-01 03:00:00.12'", "2026-01-01T00:00:00.120Z"),
        "date": ("'9999-12-31'", 2932896),
        "char(255)": ("REPEAT('🍞', 255)", "🍞" * 255),
        "binary(3)": ("x'000100'", "AAEA"),
        "tinyblob": ("x'00'", "AA=="),
        "longtext": ("'a\\0b'", "a\0b"),
        "enum({})".format(",".join(f"'e{n}'" for n in range(300))): ("300", "e299"),
        "set({})".format(",".join(f"'s{n}'" for n in range(64))): ("'s0,s63'", "s0,s63"),
    }
    definition = ", ".join(f"c{n} {kind}" for n, kind in enumerate(columns))
    given, expected = zip(*columns.values(), strict=True)
    rows = [", ".join(given), ", ".join(["NULL"] * len(given))]
    assert both_ways(shop, capture, definition, rows, "--decimal-mode", "string") == [
        list(expected),
        [None] * len(given),
    ]


def test_every_character_set(shop, capture):
    names = [row["Charset"] for row in shop.sql("SHOW CHARACTER SET") if row["Charset"] != "binary"]
    assert len(names) >= 39
    text = "az\\\\~ é€ß ЖЇ αΩ שא عـ ก 漢字 ｶかな 한글 ა Ա 🍞"
    definition = ", ".join(
        f"v_{n} varchar(60) CHARSET {n}, t_{n} text CHARSET {n}, c_{n} char(60) CHARSET {n}" for n in names
    )
    high = "x'" + bytes(range(0xA1, 0xD1)).hex() + "'"
    rows = [
        ", ".join([f"'{text}'"] * 3 * len(names)),
        ", ".join(f"CONVERT({high} USING {n})" for n in names for _ in range(3)),
    ]
    shop.sql("SET innodb_strict_mode = OFF")
    found = both_ways(shop, capture, definition, rows)
    assert found == [list(row.values())[1:] for row in shop.sql("SELECT * FROM t")]
    assert "漢字" in found[0][3 * names.index("sjis")]


@only_mysql
def test_json_is_what_mysql_prints(shop, capture):
    rng = random.Random(1)
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300)]
    doubles = [x for x in doubles if abs(x) < float("inf")] + [rng.random() * 10.0**n for n in range(-20, 25)]
    doubles += [10.0**n for n in range(-20, 25)] + [-0.0, 123456789012345678.0]
    documents = [
        doubles,
        {'é"': "\0\x1f\x7f\u2028\\/", "": [], "big": "x" * 70000, "n": [-32769, 65536, 2**63, -(2**63)]},
        7,
        "",
        None,
    ]
    rows = [shop.connection.escape(json.dumps(document)) for document in documents]
    rows.append(
        "JSON_ARRAY(CAST(-1.50 AS decimal(4,2)), TIME '-01:02:03.5', DATE '2024-02-29', NOW(6), x'ff',"
        " REPEAT(x'01', 99), b'1')"
    )
    assert both_ways(shop, capture, "j json", rows) == [[row["j"]] for row in shop.sql("SELECT j FROM t")]


def test_shapes_and_what_follows_them(shop, capture):
    shapes = ["ST_GeomFromText('POINT(1 2)', 0)", "ST_GeomFromText('LINESTRING(0 0,1 1)', 3857)", "'é'", "'ж'"]
    ((point, line, *texts),) = both_ways(
        shop, capture, "p point, l linestring, a text CHARSET latin1, b text CHARSET koi8r", [", ".join(shapes)]
    )
    assert (point["x"], point["y"], point["srid"], line["srid"], texts) == (1, 2, None, 3857, ["é", "ж"])
    assert base64.b64decode(line["wkb"]) == shop.value("SELECT ST_AsBinary(l) FROM t")


@only_mysql
def test_a_vector_is_a_list_from_mysql_9_on(shop, capture):
    has_vectors = shop.server.version >= (9, 0)
    kind, value = ("vector(2)", "TO_VECTOR('[1.5,-2]')") if has_vectors else ("blob", "'ab'")
    found = both_ways(shop, capture, f"v {kind}, a text CHARSET latin1, b text CHARSET koi8r", [f"{value}, 'é', 'ж'"])
    assert found == [[[1.5, -2] if has_vectors else "YWI=", "é", "ж"]]


@only_mariadb
def test_mariadbs_own_types(shop, capture):
    uuids = ["123e4567-e89b-12d3-a456-426655440000", "123e4567-e89b-72d3-a456-426655440001"]
    definition = (
        "u uuid, a inet6, b inet4, c text COMPRESSED, d varchar(999) COMPRESSED CHARSET latin1, hidden text,"
        " UNIQUE (hidden)"
    )
    rows = [
        f"'{uuid}', '2001:db8::', '10.0.0.0', REPEAT('é', {n}), REPEAT('é', {n}), {n}"
        for uuid, n in zip(uuids, (1, 900), strict=True)
    ]
    assert both_ways(shop, capture, definition, rows) == [
        [uuid, "2001:db8::", "10.0.0.0", "é" * n, "é" * n, str(n)] for uuid, n in zip(uuids, (1, 900), strict=True)
    ]


KINDS = """
    CREATE TABLE kinds (id bigint unsigned, name varchar(9), small tinyint, bit1 bit, bits bit(9),
      price decimal(9,2), ratio float, day date, clock time(6), moment datetime(6), stamp timestamp(3) NULL,
      y year, raw blob, fixed binary(3), size enum('s','m'),
      tags set('a','b'), meta json, PRIMARY KEY (id, name));
    INSERT INTO kinds VALUES (18446744073709551615, 'é🍞', -1, 1, 257, -1.5, 1.1, '2024-02-29', '01:02:03.5',
      '2024-02-29 01:02:03.000004', FROM_UNIXTIME(1.5), 2024, x'00ff', 'a', 'm', 'a,b', '{"a": [1]}');
    INSERT INTO kinds (id, name) VALUES (1, '')
"""


def test_each_type_reaches_the_table_sinks(shop, tmp_path, pg):
    shop.set(binlog_row_image="MINIMAL")
    shop.sql(KINDS)
    with MysqlSink(shop.server) as my:
        sinks = {"pg": pg.url(), "my": my.url(), "lite": f"sqlite:///{tmp_path}/copy.db"}
        for statement in ("DO 0", "UPDATE kinds SET name = CONCAT(name, '!')"):
            shop.sql(statement)
            for name, url in sinks.items():
                Capture(shop, tmp_path / name, ["kinds"]).run("--sink", url, "--create-tables", "--pipeline", name)
                assert detoast("verify", "--source", shop.dsn, "--sink", url, "--json").json["tables"][0]["rows"] == 2
        assert my.sql("SELECT id, name, price, raw, size, y FROM kinds WHERE id > 1") == [
            (2**64 - 1, "é🍞!", -1.5, b"\0\xff", "m", 2024)
        ]
    pg.sql("SET TimeZone = UTC")
    assert pg.sql(f"SELECT k::text FROM {shop.name}.kinds k WHERE id > 1") == [
        (
            '(18446744073709551615,é🍞!,-1,t,100000001,-1.50,1.1,2024-02-29,01:02:03.5,"2024-02-29 01:02:03.000004",'
            '"1970-01-01 00:00:01.5+00",2024,"\\\\x00ff","\\\\x610000",m,"a,b","{""a"": [1]}")',
        )
    ]


@only_mysql
def test_a_zero_date_stops_a_table_sink_and_is_null_in_an_event(shop, capture, tmp_path, pg):
    shop.sql(
        "SET sql_mode = ''", "ALTER TABLE docs ADD day date", "INSERT INTO docs (id, day) VALUES (1, '0000-00-00')"
    )
    assert after(capture.run().records[0])["day"] is None
    copy = Capture(shop, tmp_path / "copy", ["docs"])
    stopped = copy.run(*into(pg), code=1)
    stopped.says("column day", "zero date")
    pg.sql(re.search("ALTER TABLE .* TYPE text", stopped.err)[0])
    shop.sql("ALTER TABLE docs ADD span time(2)", "UPDATE docs SET span = '-01:02:03.5'")
    stopped = copy.run(*into(pg), code=1)
    stopped.says("column span", "below zero")
    pg.sql(re.search("ALTER TABLE .* TYPE interval", stopped.err)[0])
    copy.run(*into(pg))
    assert pg.sql(f"SELECT day, span::text FROM {shop.name}.docs") == [("0000-00-00", "-01:02:03.5")]


@pytest.mark.parametrize(
    ("table", "column", "cause"),
    [("t", "xmin", "system column"), ("t", "c" * 64, "63 bytes"), ("t" * 64, "c", "--map")],
)
def test_a_name_that_postgres_does_not_allow_is_refused_before_anything_is_made(
    shop, tmp_path, pg, table, column, cause
):
    shop.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, {column} int)")
    assert cause in detoast("check", "--source", shop.dsn, "--table", table, *into(pg), code=1).text
    Capture(shop, tmp_path, [table]).run(*into(pg), code=2).says(cause)
    assert not pg.sql(f"SELECT 1 FROM pg_tables WHERE schemaname = '{shop.name}'")
