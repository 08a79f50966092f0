"""Reading --connector: the shapes of the file, and the settings that are refused."""

import json

import pytest
from harness.events import after, big, flags, lines, record
from harness.program import MARKER, SAMPLES, detoast

BASE = {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "topic.prefix": "shop",
    "database.password": "secret-password",
}
SETTINGS = BASE | {"unavailable.value.placeholder": "(not sent: é)", "tasks.max": 1}
BODY = big("one")
KAFKA = "org.apache.kafka.connect.transforms."
FLATTEN = {"transforms": "flat", "transforms.flat.type": "io.debezium.transforms.ExtractNewRecordState"}


@pytest.fixture
def enrich(tmp_path):
    def run(connector, *records, options=(), code=0):
        (tmp_path / "connector").write_bytes(
            connector if isinstance(connector, bytes) else json.dumps(connector).encode()
        )
        done = detoast("enrich", "--connector", tmp_path / "connector", *options, stdin=lines(*records), code=code)
        assert "secret" not in done.err
        return done

    return run


PROPERTIES = "".join(f"{name}={value}\n" for name, value in SETTINGS.items())
FILES = {
    "posted": json.dumps({"name": "shop", "config": SETTINGS}, indent=2),
    "config": json.dumps(SETTINGS),
    "returned": json.dumps({"name": "shop", "config": SETTINGS, "tasks": [{"task": 0}], "type": "source"}),
    "expanded": json.dumps({"shop": {"info": {"name": "shop", "config": SETTINGS}}}),
    "bom and crlf": "\ufeff\r\n" + json.dumps(SETTINGS, indent=2).replace("\n", "\r\n"),
    "properties": PROPERTIES,
    "windows properties": "\ufeff# a comment \\\r\n\r\n" + PROPERTIES.replace("\n", " \r\n").replace("=", " = "),
    "java properties": "! x\n" + PROPERTIES.replace("=", ":").replace("é", "\\u00e9").replace("not ", "not \\\n   "),
}


@pytest.mark.parametrize("shape", FILES)
def test_each_shape_of_the_file_gives_the_marker(enrich, shape):
    run = enrich(
        FILES[shape].encode(),
        *(record(op, {"id": 1, "body": v}) for op, v in zip("cu", (BODY, "(not sent: é)"), strict=True)),
    )
    assert after(run.records[1])["body"] == BODY and "warning" not in run.err


@pytest.mark.parametrize(("prefix", "warns"), [("shop", False), (None, False), ("other", True)])
def test_events_of_another_connector_are_warned_of(enrich, prefix, warns):
    run = enrich(BASE, record("c", {"id": 1}, name=prefix))
    assert ("is from another connector" in run.err) == warns


@pytest.mark.parametrize("sample", sorted(path.parent.name for path in SAMPLES.glob("*/expected.jsonl")))
def test_the_samples_own_connectors_change_nothing(sample):
    settings = json.loads((SAMPLES / sample / "connector.json").read_text())["config"]
    marker = settings.get("unavailable.value.placeholder", MARKER)
    source = SAMPLES / sample / "input.jsonl"
    run = detoast("enrich", source, "--connector", SAMPLES / sample / "connector.json")
    assert run.out == detoast("enrich", source, "--marker", marker).out and "does not know" not in run.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"config": {\n"database.password": "secret" "a"}}', "not valid JSON at line 2"),
        (b"", "no connector.class"),
        (b"database.password secret", "no connector.class"),
        (json.dumps([SETTINGS, SETTINGS]).encode(), "2 connectors"),
        (json.dumps(SETTINGS).encode("utf-16"), "UTF-8"),
        (b"[" * 100_000, "levels deep"),
        (b"#" * 2_000_000, "larger"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_is_refused_without_its_contents(enrich, text, cause):
    enrich(text, code=2).says(cause)


def transform(kind, **settings):
    return {"transforms": "t", "transforms.t.type": kind} | {f"transforms.t.{k}": v for k, v in settings.items()}


REFUSED = [
    ({"connector.class": "io.debezium.connector.oracle.OracleConnector"}, "OracleConnector"),
    ({"column.mask.hash.v3.SHA-256.with.salt.secret": "public.docs.body"}, "column.mask.hash.v3"),
    ({"column.mask.hash.WHIRL.with.salt.secret": "public.docs.body"}, "column.mask.hash.WHIRL"),
    ({"column.mask.hash.SHA-256.with.salt.${env:secret}": "public.docs.body"}, "only Connect can resolve"),
    ({"column.encrypt": "public.docs.body"}, "column.encrypt"),
    ({"column.truncate.to.5.chars": r"public\.\p{Alpha}+\.body"}, "column.truncate.to.5.chars"),
    ({"column.truncate.to.5.chars": r"\Qpublic.docs.body\E"}, "column.truncate.to.5.chars"),
    ({"unavailable.value.placeholder": "${file:/secret:marker}"}, "unavailable.value.placeholder"),
    ({"converters": "mine", "mine.type": "com.example.Mine"}, "converters"),
    ({"post.processors": "reselect"}, "post.processors"),
    ({"skipped.operations": "c"}, "skipped.operations"),
    ({"skipped.operations": "U,t"}, "skipped.operations"),
    ({"snapshot.select.statement.overrides.public.docs": "SELECT id, 'secret' AS body FROM docs"}, "overrides"),
    ({"value.converter": "io.confluent.connect.protobuf.ProtobufConverter"}, "schema registry"),
    ({"value.converter": "com.example.MyConverter"}, "MyConverter"),
    ({"value.converter": "io.confluent.connect.avro.AvroConverter"}, "schema registry"),
    (transform("com.example.Mine"), "transforms.t.type is com.example.Mine"),
    (transform("io.debezium.transforms.Filter", condition="value.op == 'u'"), "transforms.t"),
    (transform(KAFKA + "ReplaceField$Value", exclude="source"), "`source`"),
    (transform(KAFKA + "ReplaceField$Value", renames="a:b"), "transforms.t.renames"),
    (transform(KAFKA + "DropHeaders", headers="__debezium.oldkey"), "transforms.t.headers"),
    (FLATTEN | {"transforms.flat.route.by.field": "kind"}, "route.by.field"),
]


@pytest.mark.parametrize(("settings", "name"), REFUSED, ids=range(len(REFUSED)))
def test_a_setting_without_a_rule_is_refused_by_name(enrich, settings, name):
    enrich(BASE | settings, code=2).says(name)


PRODUCTION = {
    "database.hostname": "${env:HOST}",
    "database.dbname": "${file:/run/db.properties:name}",
    "table.include.list": r"public\.docs, public\.order_\d{4}",
    "column.exclude.list": r".*\.password",
    "skipped.operations": "t",
    "snapshot.select.statement.overrides.public.docs": 'select id, "body" from docs where id > 0',
    "heartbeat.action.query": "UPDATE beat SET at = now()",
    "producer.override.compression.type": "lz4",
    "topic.creation.default.cleanup.policy": "compact",
    "decimal.handling.mode": "STRING",
    "predicates": "gone",
    "predicates.gone.type": KAFKA + "predicates.RecordIsTombstone",
    "transforms.unused.type": "com.example.Mine",
}


def test_ordinary_production_settings_are_taken_in_silence(enrich):
    assert "warning" not in enrich(BASE | PRODUCTION | transform(KAFKA + "Filter", predicate="gone")).err


def test_what_a_connector_leaves_open_is_warned_of(enrich):
    settings = BASE | FLATTEN | {"errors.tolerance": "all", "tombstone.on.delete": "false", "secretword": ""}
    run = enrich(settings, record("c", {"id": 1}, name="other"))
    for phrase in ("errors.tolerance=all", "without their lsn", "tombstone.on.delete", "from another connector"):
        assert phrase in run.err


def test_a_marker_that_is_not_the_connectors_is_refused(enrich):
    enrich(SETTINGS, options=["--marker", "other"], code=2).says("--marker", "unavailable.value.placeholder")
    detoast("enrich", "--connector", json.dumps(BASE), code=2).says("name of a file")


def test_a_marker_cut_too_short_to_tell_is_flagged(enrich):
    source = (record(op, {"id": 1, "body": value}) for op, value in (("c", "ab"), ("u", "__")))
    run = enrich(BASE | {"column.truncate.to.2.chars": "public.docs.body"}, *source)
    assert (after(run.records[1])["body"], flags(run.records[1])) == ("__", {"unresolved": "body"})


def test_a_cut_marker_counts_only_in_the_columns_that_are_cut(enrich):
    source = (record(op, {"id": 1, "body": v, "name": v}) for op, v in (("c", "0123456789"), ("u", MARKER[:10])))
    run = enrich(BASE | {"column.truncate.to.10.chars": "PUBLIC.docs.body"}, *source)
    assert after(run.records[1]) == {"id": 1, "body": "0123456789", "name": MARKER[:10]}


def flat(topic, **row):
    return {"topic": topic, "key": {"id": row["id"]}, "headers": {}, "value": row}


def test_tables_that_a_router_merges_never_get_each_others_values(enrich):
    router = {"type": KAFKA + "RegexRouter", "regex": r"shop\..*", "replacement": "all"}
    settings = BASE | FLATTEN | {"transforms": "flat,r"} | {f"transforms.r.{k}": v for k, v in router.items()}
    rows = [("a", big("a")), ("b", big("b")), ("a", MARKER), ("b", MARKER)]
    unnamed = enrich(settings, *(flat("all", id=1, body=body) for _, body in rows))
    assert [flags(line) for line in unnamed.records[2:]] == [{"unresolved": "body"}] * 2
    assert "routes several tables" in unnamed.err
    named = detoast("enrich", stdin=lines(*(flat("all", id=1, body=body, __table=table) for table, body in rows)))
    assert [line["value"]["body"] for line in named.records] == [big("a"), big("b")] * 2
