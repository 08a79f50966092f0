"""Protobuf as protoc and Google's Python library read and write it."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2, wrappers_pb2
from google.type import date_pb2, timeofday_pb2

from harness.avro import prefix

# As Confluent's client has them.
KNOWN = [descriptor_pb2, timestamp_pb2, wrappers_pb2, date_pb2, timeofday_pb2, meta_pb2, decimal_pb2]


@cache
def compiled(text, imports=()):
    """The classes of the file's messages, in order. `imports` are names and texts."""
    known = descriptor_pb2.FileDescriptorSet()
    for module in KNOWN:
        module.DESCRIPTOR.CopyToProto(known.file.add())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "known").write_bytes(known.SerializeToString())
        for file, contents in [*imports, ("schema.proto", text)]:
            (folder / file).write_text(contents)
        command = ["protoc", "--descriptor_set_in=known", "-I.", "--include_imports", "-oall", "schema.proto"]
        subprocess.run(command, cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString((folder / "all").read_bytes()).file
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    messages = pool.FindFileByName("schema.proto").message_types_by_name
    return [message_factory.GetMessageClass(messages[message.name]) for message in files[-1].message_type]


def plain(message):
    """As a dictionary, with None for what is absent."""

    def value_of(field):
        value = getattr(message, field.name)
        if field.is_repeated:
            return [plain(one) if field.message_type else one for one in value]
        if field.has_presence and not message.HasField(field.name):
            return None
        return plain(value) if field.message_type else value

    values = {field.name: value_of(field) for field in message.DESCRIPTOR.fields}
    return values["value"] if message.DESCRIPTOR.file.name.endswith("wrappers.proto") else values


@cache
def message_class(registry, schema_id):
    return compiled(registry.call(f"/schemas/ids/{schema_id}")["schema"])[0]


def decode(registry, data):
    if data is None:
        return None
    assert data[0] == data[5] == 0
    return plain(message_class(registry, int.from_bytes(data[1:5])).FromString(data[6:]))


def register(registry, text, subject="protobuf-tests"):
    return registry.call(f"/subjects/{subject}/versions", {"schema": text, "schemaType": "PROTOBUF"})["id"]


def framed(schema_id, message, indexes=b"\0"):
    return prefix(schema_id) + indexes + message.SerializeToString()
