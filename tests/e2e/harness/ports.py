"""Loopback ports that no other process is given."""

import socket

_held: list[socket.socket] = []


def free_port():
    """A port on which nothing listens, and which stays ours until this process ends.

    A socket that is bound but does not listen keeps Linux from giving the port to anyone who asks for any port, also
    while our server restarts. A server can still take it by its number, since each of them sets SO_REUSEADDR.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held.append(holder)
    return holder.getsockname()[1]
