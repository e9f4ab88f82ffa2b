"""Two stations probe ten times a second, on wlan3's channel only."""

import socket
import time

RADIOTAP = bytes.fromhex("0000 0800 00000000")
EVERYONE = b"\xff" * 6

with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as air:
    air.bind(("wlan3", 0))
    while True:
        for address in ("001122000004", "daa119000005"):
            header = b"\x40\x00\x00\x00" + EVERYONE + bytes.fromhex(address) + EVERYONE + b"\x00\x00"
            air.send(RADIOTAP + header + b"\x00\x07HomeNet")
        time.sleep(0.1)
