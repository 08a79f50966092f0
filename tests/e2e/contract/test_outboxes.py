"""An outbox's rows arrive on each broker as messages."""

import json

import pytest
from harness.outboxes import DEBEZIUM, LOCAL, TRAM, event, tram_message
from harness.postgres import Capture
from harness.program import detoast, parse_lines

pytestmark = pytest.mark.sinks(is_broker=True)


@pytest.fixture
def outbox(db, tmp_path):
    db.sql(DEBEZIUM)
    return Capture(db, tmp_path, ["outbox"])


def test_a_row_is_sent_as_it_is_though_it_is_deleted_at_once_and_nothing_is_stored(db, outbox, target):
    topic, options = f"outbox.event.{target.prefix}", ["--sink", target.url, "--outbox", "debezium"]
    target.listen(topic)
    db.sql(event(target.prefix, "7", '{"old": true}'))
    outbox.run(*options)
    large = db.value("SELECT jsonb_build_object('text', big('é'))::text")
    db.sql(
        f"{event(target.prefix, '7', large)}; DELETE FROM outbox WHERE payload ? 'text'",
        event(target.prefix, "7", large),
    )
    db.sql("UPDATE outbox SET type = 'Other', id = gen_random_uuid() WHERE payload ? 'old'")
    assert "updates are skipped" in outbox.run(*options).err
    messages = target.messages(topic)
    assert [(m.key, m.value.decode()) for m in messages] == [(b"7", '{"old": true}'), (b"7", large), (b"7", large)]
    last_id = db.value("SELECT id::text FROM outbox WHERE payload ? 'text'")
    assert messages[-1].headers == [("id", last_id.encode())] and (
        not target.names_messages or messages[-1].id == last_id
    )
    assert [table["rows"] for table in detoast("status", "--state", outbox.state, "--json").json["tables"]] == [0]


@pytest.mark.sinks(names_messages=True)
def test_rows_of_two_outboxes_with_one_number_have_ids_of_their_own(db, tmp_path, target):
    for table in "ab":
        db.sql(f"CREATE TABLE {table} (id serial PRIMARY KEY, aggregatetype text, aggregateid text, payload text)")
        db.sql(f"INSERT INTO {table} VALUES (1, '{target.prefix}', 'k', 'p')")
    topic = f"outbox.event.{target.prefix}"
    target.listen(topic)
    Capture(db, tmp_path, ["a", "b"]).run("--sink", target.url, "--outbox", "debezium")
    assert [m.id for m in target.messages(topic)] == [f"{db.name}.public.{table}:1" for table in "ab"]


# Each is more than a name to some broker. The first four are refused by all.
HOSTILE = [None, "", "a\r\nFLUSHALL", "x" * 300]
HOSTILE_TO = {
    "broker": ["a b", "__consumer_offsets", "detoast-internal.x", ".."],
    "redis_server": ["taken"],
    "rabbit_server": ["#", "unbound"],
    "activemq_server": ["a,b", "a.>", "*", "a?consumer.exclusive=true", "topic://a", "ActiveMQ.Advisory.Queue"],
}


def test_a_row_that_cannot_be_routed_stops_the_run_or_is_set_aside_whole(db, outbox, target):
    options = [
        "--sink",
        target.url,
        "--outbox",
        "debezium",
        "--outbox-setting",
        "route.topic.replacement=${routedByValue}",
    ]
    hostile = HOSTILE + HOSTILE_TO[target.lives_on]
    if target.lives_on == "redis_server":
        target.server.client.set("taken", 1)
    outbox.run(*options)
    db.sql(event(target.topic, "k", "1"), *(event(name, "k") for name in hostile), event(target.topic, "k", "2"))
    outbox.run(*options, code=1).says("aggregatetype of public.outbox is NULL", "--on-miss dead-letter")
    is_file = target.dead_letters_go_to_a_file
    place = outbox.folder / "letters" if is_file else f"{target.prefix}.letters"
    assert "FLUSHALL" not in outbox.run(*options, "--on-miss", "dead-letter", "--dead-letter", place).err
    letters = parse_lines(place.read_bytes()) if is_file else [m.line for m in target.messages(place)]
    assert [line["value"]["after"]["aggregatetype"] for line in letters] == hostile
    assert [m.value for m in target.messages(target.topic)] == [b"1", b"2"]


def eventuate_reader(target, channel):
    """Subscribes as Eventuate's consumers do. Returns a function that gives each message's key and body."""
    server = target.server
    if target.lives_on == "redis_server":
        streams = [f"eventuate-tram:channel:{channel}-{n}" for n in range(4)]
        return lambda: [pair for name in streams for _, fields in server.client.xrange(name) for pair in fields.items()]
    if target.lives_on == "broker":
        return lambda: [(m.key, m.value) for m in server.read(channel.replace("$", "_DLR_"))]
    name = f"Consumer.group.VirtualTopic.{channel}"
    if target.lives_on == "rabbit_server":
        with server.channel() as rabbit:
            rabbit.exchange_declare(channel, "fanout")
            rabbit.queue_declare(name)
            rabbit.queue_bind(name, channel)
    server.take(name)
    return lambda: [
        (m.key, m.value) for m in server.take(name) if m.facts.get("routing_key", m.key.decode()) == m.key.decode()
    ]


def eventuate_options(target, layout):
    return ["--sink", target.url, "--outbox", layout, *["--partitions", "4"] * (target.lives_on == "redis_server")]


def test_tram_has_eventuates_layout(db, tmp_path, target):
    db.sql("CREATE SCHEMA eventuate", TRAM, tram_message(1, "old"), "ALTER TABLE message SET SCHEMA eventuate")
    capture, channel = Capture(db, tmp_path, []), f"com.shop.{target.prefix}$Order"
    read = eventuate_reader(target, channel)
    capture.run(*eventuate_options(target, "tram"))
    db.sql(
        "SET search_path = eventuate",
        tram_message(2, channel, '{"a": "é"}', PARTITION_ID="größe🙂"),
        tram_message(3, channel),
    )
    db.sql("UPDATE message SET published = 1", "DELETE FROM message")
    capture.run(*eventuate_options(target, "tram"))
    ids = [f"000000000000000{n}-0000000000000001" for n in (2, 3)]
    assert {key.decode(): json.loads(body) for key, body in read()} == {
        "größe🙂": {"payload": '{"a": "é"}', "headers": {"ID": ids[0], "PARTITION_ID": "größe🙂"}},
        ids[1]: {"payload": "{}", "headers": {"ID": ids[1]}},
    }


def test_local_has_eventuates_layout(db, tmp_path, target):
    db.sql(LOCAL)
    capture, read = Capture(db, tmp_path, ["events"]), eventuate_reader(target, f"{target.prefix}_DLR_Order")
    capture.run(*eventuate_options(target, "local"))
    db.sql(f"INSERT INTO events VALUES ('e1', 'Made', '{{}}', '{target.prefix}$Order', 'o1', NULL, NULL)")
    capture.run(*eventuate_options(target, "local"))
    body = {
        "id": "e1",
        "entityId": "o1",
        "entityType": f"{target.prefix}$Order",
        "eventData": "{}",
        "eventType": "Made",
    }
    assert [(key, json.loads(value)) for key, value in read()] == [
        (b"o1", body | {"binlogFileOffset": None, "metadata": None})
    ]


@pytest.mark.sinks("redis")
def test_a_keys_stream_follows_javas_hash_code(db, tmp_path, target):
    db.sql(TRAM)
    capture, options = (
        Capture(db, tmp_path, ["message"]),
        ["--sink", target.url, "--outbox", "tram", "--partitions", "7"],
    )
    capture.run(*options)
    hashes = {
        "a": 97,
        "order-12345": 478832884,
        "polygenelubricants": -(2**31),
        "é🙂": 1996878,
        "customer-1": -1581185534,
    }
    db.sql(*(tram_message(n, "c", PARTITION_ID=key) for n, key in enumerate(hashes)))
    capture.run(*options)
    for key, code in hashes.items():
        entries = target.server.client.xrange(f"eventuate-tram:channel:c-{abs(code) % 7}")
        assert any(key.encode() in fields for _, fields in entries), key
