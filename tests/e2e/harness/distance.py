"""A TCP proxy on loopback that puts a server some milliseconds away."""

import select
import time
from collections import deque
from contextlib import ExitStack, contextmanager

from harness.ports import free_port
from harness.proxy import Proxy

# What may be on its way in each direction, as with Linux's default limit on a connection's send buffer.
WINDOW_BYTES = 4 << 20
# Small segments are taken no more often than this, as a network card gathers them for one interrupt.
GATHERING_S = 0.0005


class Distance(Proxy):
    """Delays each direction by half of the round trip."""

    def __init__(self, target_port, round_trip_ms):
        super().__init__(target_port)
        self.delay_s = round_trip_ms / 2000

    def forward(self, sender, receiver, *_):
        ring, taken, given, due = memoryview(bytearray(WINDOW_BYTES)), 0, 0, deque()
        is_open = True
        while is_open or due:
            at = taken % WINDOW_BYTES
            room = min(WINDOW_BYTES - at, WINDOW_BYTES - (taken - given))
            wait_s = max(due[0][0] - time.monotonic(), 0) if due else None
            if select.select([sender] if room and is_open else [], [], [], wait_s)[0]:
                size = sender.recv_into(ring[at : at + room])
                is_open, taken = size > 0, taken + size
                due.append((time.monotonic() + self.delay_s, ring[at : at + size]))
                if size < 1 << 16:
                    time.sleep(min(GATHERING_S, max(due[0][0] - time.monotonic(), 0)))
            while due and due[0][0] <= time.monotonic():
                data = due.popleft()[1]
                receiver.sendall(data)
                given += len(data)


@contextmanager
def distant_port(port, round_trip_ms):
    """Gives the port at which a server is that far away, which for no distance is its own."""
    with ExitStack() as stack:
        yield stack.enter_context(Distance(port, round_trip_ms)).port if round_trip_ms else port


@contextmanager
def distant_dsn(db, round_trip_ms):
    with distant_port(db.server.port, round_trip_ms) as port:
        yield db.dsn_at(port)


@contextmanager
def distant_broker(broker, round_trips_ms):
    """Starts the broker, and gives its address for each round trip."""
    with ExitStack() as stack:
        addresses = {0: broker.address}
        for round_trip_ms in filter(None, round_trips_ms):
            behind = free_port()
            proxy = stack.enter_context(Distance(behind, round_trip_ms))
            broker.add_listener(behind, proxy.port)
            addresses[round_trip_ms] = proxy.address
        stack.enter_context(broker)
        yield addresses
