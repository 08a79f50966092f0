"""A TCP proxy on loopback that cuts and stalls connections."""

import socket
import struct
import threading
from contextlib import suppress


def is_kafka_commit(data):
    end_txn = 26
    return data[4:6] == struct.pack(">h", end_txn) and int.from_bytes(data[:4], "big") == len(data) - 4


def is_postgres_commit(data):
    return data.endswith(b"COMMIT\0")


class Proxy:
    def __init__(self, target_port, is_commit=None):
        self.target, self.is_commit = ("127.0.0.1", target_port), is_commit
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.clients, self.lost = set(), set()
        # How many connections have ended, and how many pieces of data have been held up or lost.
        self.ended = self.held = 0
        self.flows = threading.Event()
        self.flows.set()
        # While it is set, the next commit reaches the server, but its answer is lost with the connection.
        self.loses_answer = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.flows.set()
        self.cut()

    def cut(self):
        """Returns how many connections it has cut."""
        clients = list(self.clients)
        for client in clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        return len(clients)

    def lose_connections(self):
        """Those that are open carry nothing more, not even their end. New ones work."""
        self.lost |= self.clients

    def forget_lost_connections(self):
        """Their ends get through now, as when a firewall or a keepalive gives up on them."""
        lost, self.lost = self.lost, set()
        for client in lost:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, client):
        self.clients.add(client)
        with suppress(OSError), client, socket.create_connection(self.target) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.carry(client, server)
        self.clients.discard(client)
        self.ended += 1

    def carry(self, client, server):
        """The directions are independent, as on a network: a client that does not read can still be heard."""
        is_muted = threading.Event()
        back = threading.Thread(target=self.carry_one_way, args=[server, client, False, is_muted], daemon=True)
        back.start()
        self.carry_one_way(client, server, True, is_muted)
        back.join()

    def carry_one_way(self, sender, receiver, is_from_client, is_muted):
        with suppress(OSError):
            self.forward(sender, receiver, is_from_client, is_muted)
        with suppress(OSError):
            if not {sender, receiver} & self.lost:
                receiver.shutdown(socket.SHUT_RDWR)

    def forward(self, sender, receiver, is_from_client, is_muted):
        """Returns when the connection is to end."""
        while data := sender.recv(1 << 20):
            is_lost = self.lost and {sender, receiver} & self.lost
            self.held += bool(is_lost) or not self.flows.is_set()
            self.flows.wait()
            if is_lost:
                continue
            if is_from_client and self.loses_answer.is_set() and self.is_commit(data):
                is_muted.set()
            elif not is_from_client and is_muted.is_set():
                self.loses_answer.clear()
                return
            receiver.sendall(data)
        self.flows.wait()
