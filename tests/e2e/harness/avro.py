"""Schema registries, and Avro as fastavro reads and writes it."""

import io
import json
import ssl
import struct
import subprocess
import threading
import urllib.request
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro

from harness.certificates import make_certificate
from harness.daemon import Daemon
from harness.events import envelope
from harness.kafka import Message
from harness.ports import free_port
from harness.postgres import STACK

CONVERTER = "io.apicurio.registry.utils.converter.AvroConverter"
CONFLUENT_FRAMING = {"headers.enabled": "false", "as-confluent": "true", "use-id": "contentId"}
OPTIONAL_TEXT = ["null", "string"]


def encode(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


@cache
def parsed(registry, schema_id, is_global):
    return fastavro.parse_schema(registry.schema(schema_id, is_global))


def prefix(schema_id):
    return struct.pack(">bI", 0, schema_id)


def record_schema(name, fields, **more):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()], **more}


def envelope_schema(columns):
    source = {"name": "string", "db": "string", "schema": "string", "table": "string", "lsn": "long", "ts_ms": "long"}
    rows = {"before": ["null", record_schema("Value", columns)], "after": ["null", "Value"]}
    return record_schema(
        "Envelope", {**rows, "source": record_schema("Source", source), "op": "string"}, namespace="shop"
    )


@contextmanager
def serving(answer, certificate=None):
    """Gives the origin of an HTTP server on loopback. `answer` turns a request and its body into a status, bytes
    and perhaps headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, data, *headers = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            for name, value in dict(*headers, **{"Content-Length": str(len(data))}).items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Schemas:
    """What tests do with any registry."""

    def add(self, schema, subject="tests"):
        raise NotImplementedError

    def schema(self, schema_id, is_global=False):
        raise NotImplementedError

    def framed(self, schema, value):
        return prefix(self.add(json.dumps(schema))) + encode(schema, value)

    def message(self, op, row, columns=None, key_doc="", partition=0, **source):
        """An event of `docs`. Each `key_doc` gives the key's schema another id."""
        key = self.framed(record_schema("Key", {"id": "int"}, doc=key_doc), {"id": row["id"]})
        schema = envelope_schema(columns or {"id": "int", "body": OPTIONAL_TEXT})
        return Message(key, self.framed(schema, envelope(op, row, **source)), partition=partition)

    def decode(self, data, headers, side):
        if data is None or data[:1] == b"{" and f"apicurio.{side}.globalId" not in headers:
            return data and json.loads(data)
        if global_id := headers.get(f"apicurio.{side}.globalId"):
            schema, body = parsed(self, int.from_bytes(global_id), True), io.BytesIO(data)
        else:
            is_long = data[1:5] == bytes(4)
            schema = parsed(self, int.from_bytes(data[1 : 9 if is_long else 5]), is_long)
            body = io.BytesIO(data[9 if is_long else 5 :])
        value = fastavro.schemaless_reader(body, schema, None)
        assert body.read() == b""
        return value

    def line(self, m):
        """As a record line."""
        headers = dict(m.headers)
        texts = {name: value.decode() for name, value in headers.items() if not name.startswith("apicurio.")}
        key, value = self.decode(m.key, headers, "key"), self.decode(m.value, headers, "value")
        return {"topic": "", "key": key, "headers": texts, "value": value}


class Registry(Daemon, Schemas):
    """Apicurio's."""

    def __init__(self):
        super().__init__()
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = self.origin + "/apis/ccompat/v6"
        self.options = ["--schema-registry", self.url]
        self.add, self.schema = cache(self.add), cache(self.schema)
        # The same, over TLS.
        self.tls_port, (self.certificate, self.key) = free_port(), make_certificate(self.folder)

    def start(self):
        tls = {
            "ssl-port": self.tls_port,
            "ssl.certificate.file": self.certificate,
            "ssl.certificate.key-file": self.key,
        }
        options = [f"-Dquarkus.http.{name}={value}" for name, value in tls.items()]
        subprocess.run([STACK, "registry", self.folder, str(self.port), *options], check=True)

    def call(self, path, body=None, method=None, base=None):
        headers = {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        request = urllib.request.Request(
            (base or self.url) + path, body and json.dumps(body).encode(), headers, method=method
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.loads(response.read())

    def add(self, schema, subject="tests"):
        return self.call(f"/subjects/{subject}/versions", {"schema": schema})["id"]

    def schema(self, schema_id, is_global=False):
        if is_global:
            return self.call(f"/apis/registry/v2/ids/globalIds/{schema_id}", base=self.origin)
        return json.loads(self.call(f"/schemas/ids/{schema_id}")["schema"])

    def ids(self, subject):
        """Of each version."""
        path = f"/subjects/{subject}/versions"
        return [self.call(f"{path}/{version}")["id"] for version in self.call(path)]

    def converter(self, framing=CONFLUENT_FRAMING, origin=None):
        """The settings of a connector that uses it."""
        own = {
            "url": (origin or self.origin) + "/apis/registry/v2",
            "auto-register": "true",
            "dereference-schema": "true",
            **framing,
        }
        settings = {f"{side}.converter": CONVERTER for side in ("key", "value")}
        return settings | {f"{name}.apicurio.registry.{key}": value for name in settings for key, value in own.items()}

    @contextmanager
    def reading_converter(self, framing=CONFLUENT_FRAMING):
        """The same for a sink. The converter then asks for each schema's references, which this registry is too old to
        have, so a proxy in front of it says that there are none."""

        def answer(request, _):
            found = [] if "/references" in request.path else self.call(request.path, base=self.origin)
            return 200, json.dumps(found).encode()

        with serving(answer) as origin:
            yield self.converter(framing, origin)


class FaultyRegistry(Schemas):
    """A context manager for a part of Confluent's API, under /a/path, whose answers a test can replace."""

    def __init__(self, certificate=None):
        self.entries, self.requests = [], []
        # Returns a status and a body, or None for the usual ones.
        self.intercept = lambda request: None
        self.server = serving(self.serve, certificate)

    def __enter__(self):
        self.url = self.server.__enter__() + "/a/path"
        self.options = ["--schema-registry", self.url]
        return self

    def __exit__(self, *_):
        self.server.__exit__(None, None, None)

    def serve(self, request, body):
        self.requests.append((request.command, request.path))
        status, answer = self.intercept(request) or self.answer(request.path.partition("?")[0], body)
        return status, json.dumps(answer).encode()

    def add(self, schema, subject="tests", **more):
        """The subject idN has the schema N as its version 1."""
        entry = {"schema": schema, **more}
        if entry not in self.entries:
            self.entries.append(entry)
        return self.entries.index(entry) + 1

    def schema(self, schema_id, is_global=False):
        return json.loads(self.entries[schema_id - 1]["schema"])

    def answer(self, path, body):
        if not path.startswith("/a/path/"):
            return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        if body:
            return 200, {"id": self.add(**json.loads(body))}
        number = int(path.rpartition("/id")[2].removeprefix("s/").removesuffix("/versions/1"))
        return (200, self.entries[number - 1]) if number <= len(self.entries) else (404, {"error_code": 40403})
