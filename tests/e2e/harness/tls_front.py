"""TLS with client certificates, in front of a server that has none, as a load balancer would add it."""

import select
import socket
import ssl
from contextlib import suppress

from harness.proxy import Proxy


class TlsFront(Proxy):
    """The certificate is also the authority for its clients."""

    def __init__(self, target_port, certificate, key):
        super().__init__(target_port)
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
        self.context.load_cert_chain(certificate, key)
        self.context.verify_mode = ssl.CERT_REQUIRED

    def serve(self, plain):
        with (
            suppress(OSError),
            self.context.wrap_socket(plain, server_side=True) as client,
            socket.create_connection(self.target) as server,
        ):
            while data := (sender := select.select([client, server], [], [])[0][0]).recv(1 << 20):
                (server if sender is client else client).sendall(data)
