"""`relay` behind real Debezium with the settings of production: keys, masks, flattening and CloudEvents."""

import json
import subprocess

import pytest
from harness.debezium import Connector
from harness.events import after, flags, is_exact
from harness.history import TOUCH, rows
from harness.kafka import Relay
from harness.program import MARKER, detoast, wait_until

SCHEMAS = {"value.converter.schemas.enable": "true"}
FLATTEN = "io.debezium.transforms.ExtractNewRecordState"


@pytest.fixture
def debezium(connect, db, relay):
    return lambda settings: Connector(connect, db, relay.group, settings)


@pytest.fixture
def relayed(broker, tmp_path):
    """Relays a topic with a new group, and gives the run and its output."""

    def run(topic, *options, read=lambda m: m.line):
        relay = Relay(broker, tmp_path, topic)
        relay.watcher.close()
        done = relay.run("--suffix", f".{relay.group}", "--grace", "100ms", *options, instance=relay.group)
        return done, [read(m) for m in broker.read(f"{topic}.{relay.group}")]

    return run


def updates(lines):
    return [line for line in lines if line["value"] and line["value"]["op"] == "u"]


def test_a_message_key_that_rows_share(db, relay, debezium, relayed, tmp_path):
    db.sql(
        "CREATE TABLE reviews (id int PRIMARY KEY, product_id int NOT NULL, stars int, body text)",
        "CREATE TABLE later (LIKE reviews INCLUDING ALL)",
        "INSERT INTO reviews VALUES (1, 7, 0, big('a')), (2, 7, 0, big('b'))",
    )
    with debezium({"message.key.columns": "public.reviews:product_id;public.later:product_id"}) as connector:
        db.sql(
            "INSERT INTO later TABLE reviews", *(f"UPDATE {t} SET stars = 5 WHERE id = 1" for t in ("reviews", "later"))
        )
        connector.catch_up()
        described, source = connector.save(tmp_path), ["--source", db.dsn]
    reviews, later, first = f"{relay.group}.public.reviews", f"{relay.group}.public.later", db.value("SELECT big('a')")

    def touch(topic, *options):
        run, lines = relayed(topic, *options)
        [line] = updates(lines)
        return after(line)["body"], flags(line), run.err

    for options in ([], source, described):
        assert touch(later, "--key", "public.later:id", *options)[:2] == (first, {})
    for options, body, flag, hint in (
        (source, first, "looked-up", "--key public.later:id"),
        (described, MARKER, "unresolved", "message key of its own"),
    ):
        got = touch(later, *options)
        assert got[:2] == (body, {flag: "body"}) and hint in got[2]
    # With neither option, a snapshot proves that the key is shared. Two creates only suggest it.
    got = touch(reviews)
    assert got[:2] == (MARKER, {"unresolved": "body"}) and "several rows share a key" in got[2]
    assert "a create for a key that has a row" in touch(later)[2]

    topic = ["--brokers", relay.broker.address, "--topic", later]
    for options in (topic, described):
        assert "--key public.later:id" in detoast("check", *source, *options, code=1).text
        detoast("check", *source, *options, "--key", "reviews:id", "--key", "later:id")


MASKS = {
    "column.mask.hash.SHA-256.with.salt.secret": r"public\.masked\.(hash|short_hash|not_hashed)",
    "column.mask.hash.v2.MD5.with.salt.secret": "PUBLIC.masked.hash2",
    "column.truncate.to.10.chars": "public.masked.cut,public.masked.cut_bytes,public.masked.cut_json",
    "column.truncate.to.100.chars": "public.masked.long_cut",
    "column.mask.with.5.chars": "public.masked.stars",
}
CUT = ["cut", "cut_bytes", "cut_json", "long_cut"]
HASHED = ["hash", "hash2", "short_hash"]


@pytest.mark.parametrize("form", ["json", "avro"])
def test_masked_columns_get_the_masked_value_and_a_lookup_shows_no_more(
    db, relay, debezium, relayed, tmp_path, form, request
):
    registry = request.getfixturevalue("registry") if form == "avro" else None
    db.sql(
        "CREATE TABLE masked (id int PRIMARY KEY, n int, hash text, hash2 text, short_hash varchar(40),"
        " not_hashed jsonb, cut text, cut_bytes bytea, cut_json jsonb, long_cut text, stars text, filler text)",
        # The filler stays in the row, and so pushes even the short value out of it.
        "ALTER TABLE masked ALTER filler SET STORAGE PLAIN",
        "CREATE FUNCTION add(id int) RETURNS void LANGUAGE sql AS $$"
        " INSERT INTO masked SELECT id, 0, v || big('l', 70000),"
        " v, left(v, 40), to_jsonb(v), v, convert_to(v, 'UTF8'), to_jsonb(v), v, v, big('f', 2100)"
        " FROM concat('é😀', big('same')) v $$",
        "SELECT add(2)",
    )
    settings = MASKS | {"snapshot.mode": "no_data"} | (registry.converter() if registry else SCHEMAS)
    with debezium(settings) as connector:
        db.sql("SELECT add(1)", "UPDATE masked SET n = 1 WHERE id = 1", "UPDATE masked SET n = 2 WHERE id = 2")
        connector.catch_up()
        described = connector.save(tmp_path)

    def run(*options):
        reading = {"read": registry.line} if registry else {}
        done, lines = relayed(
            f"{relay.group}.public.masked", *(registry.options if registry else []), *options, **reading
        )
        assert "secret" not in done.err
        return done, *sorted(lines, key=lambda line: after(line)["n"])

    def same(line, names):
        return [name for name in names if after(line)[name] == after(create)[name]]

    every = [*HASHED, "not_hashed", *CUT, "stars"]
    _, create, known, unknown = run(*described, "--source", db.dsn)
    assert same(known, every) == every and not flags(known)
    assert same(unknown, every) == [*HASHED, *CUT, "stars"]
    assert flags(unknown) == {"looked-up": ",".join(HASHED + CUT), "unresolved": "not_hashed"}

    # The schemas show where a value is cut, and that it is masked, but not how.
    done, _, known, unknown = run("--source", db.dsn)
    assert same(known, CUT) == CUT == same(unknown, CUT) and "give --connector" in done.err
    assert flags(known) == {"unresolved": ",".join(HASHED)}
    assert flags(unknown) == {"looked-up": ",".join(CUT), "unresolved": ",".join([*HASHED, "not_hashed"])}


@pytest.mark.parametrize(
    ("settings", "needs_connector"),
    [
        ({"add.fields": "op,table,lsn,source.ts_ms"}, False),
        ({"add.headers": "op,lsn,source.ts_ms,txId"}, False),
        ({"add.fields": "op:kind,lsn,source.ts_us:at", "add.fields.prefix": "meta_"}, True),
    ],
    ids=["fields", "headers", "renamed and routed"],
)
def test_flattened_rows_are_looked_up_without_their_schema_and_xid(
    db, relay, debezium, relayed, tmp_path, settings, needs_connector
):
    db.sql(rows(2), "CREATE SCHEMA other; CREATE TABLE other.docs (LIKE docs INCLUDING ALL)")
    settings = {f"transforms.f.{name}": value for name, value in settings.items()}
    settings |= {"transforms": "f", "transforms.f.type": FLATTEN, "snapshot.mode": "no_data"}
    topic = relay.topic
    if needs_connector:
        router = {"type": "org.apache.kafka.connect.transforms.RegexRouter", "regex": r"(\w+)\.public\.(d.*)"}
        settings |= {f"transforms.r.{k}": v for k, v in (router | {"replacement": "$2-$1"}).items()}
        settings["transforms"], topic = "f,r", f"docs-{relay.group}"
    with debezium(settings) as connector:
        db.sql(TOUCH, "INSERT INTO docs (id, body) VALUES (3, big('3'))", "UPDATE docs SET views = 7 WHERE id = 3")
        connector.catch_up()
        described = connector.save(tmp_path)
    if needs_connector:
        run, _ = relayed(topic, "--source", db.dsn)
        assert run.summary == (4, 1, 0, 2) and "Add schema and table" in run.err
    run, lines = relayed(topic, "--source", db.dsn, *(described if needs_connector else []))
    assert run.summary == (4, 1, 2, 0) and "warning" not in run.err
    assert {line["value"]["id"]: line["value"]["body"] for line in lines} == {r["id"]: r["body"] for r in db.docs()}
    if needs_connector:
        where = ["--source", db.dsn, "--brokers", relay.broker.address, "--topic", topic]
        assert "whether its message key" not in detoast("check", *where, *described).text


@pytest.mark.parametrize("attributes", ["true", "false"])
def test_cloud_events_are_filled(db, relay, debezium, attributes):
    settings = {
        "value.converter": "io.debezium.converters.CloudEventsConverter",
        "value.converter.extension.attributes.enable": attributes,
        "value.converter.schemas.enable": attributes,
    }
    db.sql(rows(8))
    with debezium(settings) as connector:
        connector.catch_up()
        db.sql(TOUCH, "UPDATE docs SET id = id + 100", "UPDATE docs SET body = big('new') WHERE id = 101", TOUCH)
        connector.catch_up()
    assert relay.run().summary[1:] == (24, 0, 0)
    lines = [m.line for m in relay.read() if m.value]
    data = [line["value"]["data"] for line in lines]
    assert all(is_exact(line | {"value": row.get("payload", row)}) for line, row in zip(lines, data, strict=True))

    saved = subprocess.run(
        ["kcat", "-C", "-J", "-e", "-q", "-b", relay.broker.address, "-t", relay.topic], capture_output=True, check=True
    )
    assert detoast("enrich", stdin=saved.stdout).summary[1:] == (24, 0, 0)
    records = "".join(json.dumps(m.line) + "\n" for m in relay.broker.read(relay.topic))
    assert detoast("enrich", stdin=records.encode()).summary[1:] == (24, 0, 0)


def test_a_schema_change_that_the_topic_does_not_show(db, relay, debezium, relayed):
    source = ["--source", db.dsn]
    db.sql(
        "ALTER TABLE docs ADD extra text, ADD other text", rows(4), "UPDATE docs SET extra = big('x'), other = big('o')"
    )

    def touched():
        """The flags of the next update of each row, whose values must be the table's."""
        db.sql(TOUCH)
        connector.catch_up()
        return newest(lambda: relay.run(*source))

    def newest(run):
        run()
        last = {line["key"]["id"]: line for line in relay.lines()}
        assert [after(last[row["id"]]) for row in db.docs()] == db.docs()
        [same] = {json.dumps(flags(line)) for line in last.values()}
        return json.loads(same)

    with debezium({}) as connector:
        assert touched() == {}
        db.sql("VACUUM FULL docs", "ALTER TABLE docs ALTER body SET STATISTICS 10", "CREATE INDEX ON docs (views)")
        assert touched() == {}
        db.sql("DROP TRIGGER witness ON docs; ALTER TABLE docs ALTER other TYPE text USING upper(other)")
        assert touched() == {"looked-up": "other"}
        assert touched() == {}

        # A group that first reads the catalog after the change finds that it came within its backlog.
        _, lines = relayed(relay.topic, *source)
        assert all(after(line)["other"].isupper() for line in updates(lines))
        assert all(
            "other" in flags(line)["looked-up"] and "extra" not in flags(line)["looked-up"] for line in updates(lines)
        )

        with relay.start(*source) as running:
            relay.catch_up(running)
            db.sql(f"ALTER TABLE docs ALTER extra TYPE text USING reverse(extra); {TOUCH}")
            connector.catch_up()
            assert newest(lambda: relay.catch_up(running)) == {"looked-up": "extra"}
            assert "may have changed the values in extra" in running.stop().err


def test_a_column_renamed_onto_a_dropped_one_right_after_the_snapshot(db, relay, debezium):
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, body text, draft text)",
        "INSERT INTO t VALUES (1, 0, big('a'), big('b'))",
    )
    relay.inputs = [f"{relay.group}.public.t"]
    relay.output = relay.inputs[0] + ".enriched"
    with debezium({}) as connector:
        wait_until(
            lambda: relay.inputs[0] in relay.broker.topics() and relay.broker.read(relay.inputs[0]), "the snapshot"
        )
        relay.run("--source", db.dsn)
        db.sql("ALTER TABLE t DROP body; ALTER TABLE t RENAME draft TO body", "UPDATE t SET n = 1")
        connector.catch_up()
    relay.run("--source", db.dsn)
    line = relay.lines()[-1]
    assert (after(line), flags(line)) == (db.sql("TABLE t")[0], {"looked-up": "body"})
