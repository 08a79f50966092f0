"""The tables of Debezium's and Eventuate's outboxes, in SQL that Postgres and MySQL share."""

import json

DEBEZIUM = """CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype text, aggregateid text,
                                  type text, payload jsonb)"""
TRAM = """CREATE TABLE message (id varchar(255) PRIMARY KEY, destination text, headers text, payload text,
                               published smallint DEFAULT 0, creation_time bigint)"""
LOCAL = """CREATE TABLE events (event_id varchar(255) PRIMARY KEY, event_type text, event_data text, entity_type text,
                               entity_id text, triggering_event text, metadata text, published smallint DEFAULT 0)"""


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


def event(route, key, payload="{}"):
    values = ", ".join(map(literal, (route, key, payload)))
    return f"INSERT INTO outbox (aggregatetype, aggregateid, payload, type) VALUES ({values}, 'Made')"


def tram_message(number, destination, payload="{}", **headers):
    name = f"{number:016x}-0000000000000001"
    values = ", ".join(
        map(literal, (name, destination, json.dumps({"ID": name} | headers, ensure_ascii=False), payload))
    )
    return f"INSERT INTO message (id, destination, headers, payload) VALUES ({values})"
