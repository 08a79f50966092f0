"""Records for a topic of four partitions, where a row's key gives its partition."""

from harness.events import after, big, key_change, record
from harness.kafka import message
from harness.program import MARKER


def write(key, tag, size=3000, op="c"):
    return message(record(op, {"id": key, "body": big(tag, size)}), key % 4)


def touch(key):
    return message(record("u", {"id": key, "body": MARKER}), key % 4)


def moved(old, new):
    delete, create = key_change(old, {"id": new, "body": MARKER})
    return message(delete, old % 4), message(create, new % 4)


def last_bodies(relay):
    return {line["key"]["id"]: after(line) and after(line)["body"] for line in relay.lines()}
