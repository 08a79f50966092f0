"""Real Redis, RabbitMQ and ActiveMQ servers, read through their ordinary Python clients.

Each has a second port with TLS, which demands a client certificate, and a user "writer" who may write only to
names that start with "allowed".
"""

import itertools
import json
import queue
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field

import pika
import redis
import stomp

from harness.certificates import make_certificate, make_client_certificate
from harness.daemon import Daemon
from harness.kafka import Message
from harness.ports import free_port
from harness.postgres import STACK
from harness.program import PATIENCE_S

WRITER = "writer:s3cret%2F%40"
MAX_MESSAGE_BYTES = 4 << 20


@dataclass
class Delivery(Message):
    """A message with its id, and whatever else its broker says of it."""

    id: str = ""
    facts: dict = field(default_factory=dict)


class MessageBroker(Daemon):
    scheme: str

    def __init__(self, *settings):
        super().__init__()
        self.settings, self.tls_port, self.numbers = settings, free_port(), itertools.count()
        self.certificate, self.key = make_certificate(self.folder)
        self.client_files = make_client_certificate(self.folder)

    def url(self, login="", port=None):
        return f"{self.scheme}://{login}{'@' * bool(login)}127.0.0.1:{port or self.port}"

    def tls_url(self, login="", host="127.0.0.1"):
        return f"{self.scheme}s://{login}{'@' * bool(login)}{host}:{self.tls_port}"

    def stack(self, command, *arguments):
        subprocess.run([STACK, command, self.folder, *map(str, arguments)], check=True)


class RedisServer(MessageBroker):
    scheme = "redis"

    def start(self):
        tls = f"--tls-port {self.tls_port} --tls-cert-file {self.certificate} --tls-key-file {self.key}"
        tls += f" --tls-ca-cert-file {self.certificate} --tls-auth-clients yes"
        writer = "--user writer on >s3cret/@ ~allowed* ~detoast:* +@stream +@hash +@transaction +type +select"
        limit = ["--proto-max-bulk-len", MAX_MESSAGE_BYTES]
        self.stack("redis", self.port, *tls.split(), *writer.split(), *limit, *self.settings)
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2, socket_timeout=PATIENCE_S)

    def read(self, stream, after="-"):
        def delivery(entry_id, fields):
            key, value = fields.pop(b"key", None), fields.pop(b"value", None)
            return Delivery(key, value, [(name.decode(), text) for name, text in fields.items()], id=entry_id.decode())

        return [delivery(*entry) for entry in self.client.xrange(stream, after if after == "-" else f"({after}")]


class RabbitServer(MessageBroker):
    scheme = "amqp"

    def __init__(self, *settings):
        super().__init__(*settings)
        self.node_ports, self.bindings, self.has_crashed = (free_port(), free_port()), [], False
        rights = {"guest": ".*", "writer": "^allowed.*"}
        definitions = {
            "vhosts": [{"name": "/"}],
            "users": [
                {"name": name, "password": word, "tags": ""}
                for name, word in (("guest", "guest"), ("writer", "s3cret/@"))
            ],
            "permissions": [
                {"user": user, "vhost": "/", "configure": names, "write": names, "read": names}
                for user, names in rights.items()
            ],
        }
        (self.folder / "definitions.json").write_text(json.dumps(definitions))

    def kill(self):
        super().kill()
        self.has_crashed = True

    def start(self):
        if self.has_crashed:
            self.bind_again()
        self.launch()

    def bind_again(self):
        """RabbitMQ 3.10 can come back from a crash with a binding that routes nothing, which rightly stops a
        pipeline. So it first recovers on a port that no pipeline knows."""
        port, self.port = self.port, free_port()
        self.launch()
        with self.channel() as channel:
            for name, exchange in self.bindings:
                channel.exchange_declare(exchange, "topic", durable=True)
                channel.queue_unbind(name, exchange, name)
                channel.queue_bind(name, exchange, name)
        self.stop()
        self.port, self.has_crashed = port, False

    def launch(self):
        files = {"cacertfile": self.certificate, "certfile": self.certificate, "keyfile": self.key}
        files |= {"verify": "verify_peer", "fail_if_no_peer_cert": "true"}
        tls = [f"listeners.ssl.1 = 127.0.0.1:{self.tls_port}", *(f"ssl_options.{n} = {p}" for n, p in files.items())]
        settings = [f"load_definitions = {self.folder}/definitions.json", f"max_message_size = {MAX_MESSAGE_BYTES}"]
        self.stack("rabbitmq", self.port, *self.node_ports, *tls, *settings, *self.settings)

    @contextmanager
    def channel(self):
        place = pika.ConnectionParameters("127.0.0.1", self.port, heartbeat=0, socket_timeout=60, stack_timeout=90)
        with pika.BlockingConnection(place) as connection:
            yield connection.channel()

    def bind(self, name, exchange="detoast", **arguments):
        """Makes a queue of this name for the topic of this name."""
        with self.channel() as channel:
            channel.exchange_declare(exchange, "topic", durable=True)
            channel.queue_declare(name, durable=True, arguments=arguments)
            channel.queue_bind(name, exchange, name)
        self.bindings.append((name, exchange))

    def count(self, name):
        with self.channel() as channel:
            return channel.queue_declare(name, passive=True).method.message_count

    def take(self, name):
        """Takes the messages that the queue has."""
        taken = []
        with self.channel() as channel:
            count = channel.queue_declare(name, passive=True).method.message_count
            for method, properties, body in itertools.islice(channel.consume(name), count):
                headers = {n: v.encode() if isinstance(v, str) else v for n, v in properties.headers.items()}
                key, value = headers.pop("key", None), None if properties.type == "tombstone" else body
                facts = vars(properties) | {"routing_key": method.routing_key}
                taken.append(Delivery(key, value, list(headers.items()), id=properties.message_id, facts=facts))
            if taken:
                channel.basic_ack(method.delivery_tag, multiple=True)
        return taken


class ActiveMqServer(MessageBroker):
    scheme = "activemq"
    # What STOMP adds to a message's own properties.
    FACTS = {"content-length", "destination", "expires", "message-id", "persistent", "priority", "redelivered"}
    FACTS |= {"subscription", "timestamp", "type", "original-destination", "key", "message_id"}

    def __init__(self):
        super().__init__()
        self.stomp_port, self.store = free_port(), self.folder / "store.p12"
        export = ["openssl", "pkcs12", "-export", "-passout", "pass:secret", "-in", self.certificate]
        subprocess.run([*export, "-inkey", self.key, "-out", self.store], check=True)

    def start(self):
        self.stack("activemq", self.port, self.stomp_port, self.tls_port, self.store)

    def take(self, name):
        """Takes the messages that the queue has, which end at one of its own. It makes the queue if there is none."""
        frames, end, taken = queue.Queue(), uuid.uuid4().hex, []
        client = stomp.Connection11([("127.0.0.1", self.stomp_port)], auto_decode=False)
        listener = stomp.ConnectionListener()
        listener.on_message = frames.put
        client.set_listener("", listener)
        client.connect(wait=True)
        client.send(f"/queue/{name}", "", headers={"end": end, "persistent": "true"})
        client.subscribe(f"/queue/{name}", "1", "client", headers={"activemq.prefetchSize": 2000})
        while True:
            frame = frames.get(timeout=PATIENCE_S)
            facts = frame.headers
            if "end" in facts or len(taken) % 100 == 0:
                client.ack(facts["message-id"], "1")
            if facts.get("end") == end:
                break
            if "end" not in facts:
                own = [(n, text.encode()) for n, text in facts.items() if n not in self.FACTS and n[:3] != "JMS"]
                key, value = facts.get("key"), None if facts.get("type") == "tombstone" else frame.body
                taken.append(Delivery(key and key.encode(), value, own, id=facts["message_id"], facts=facts))
        client.disconnect(receipt=end)
        return taken
