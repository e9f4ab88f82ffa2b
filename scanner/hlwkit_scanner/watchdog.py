"""systemd's notification protocol, which is one datagram."""

import os
import socket
from contextlib import suppress


def tell_systemd(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        # A message that cannot be sent must not end the scan: the watchdog will if it matters.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
            connection.setblocking(False)
            connection.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
