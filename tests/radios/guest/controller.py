"""A Bluetooth adapter, for as long as this runs: /dev/vhci bridged to BlueZ's emulator `btvirt -s`.

btvirt has no devices in range and never ends an inquiry, so the bridge adds both. No device's
signal ever changes, which is the hard case: BlueZ then reports each only once per discovery.
"""

import os
import select
import socket
import time
from contextlib import suppress

# Address, and whether it is random. The last one also answers inquiries.
ADVERTISERS = [("4c1122000001", 0), ("c31122000002", 1), ("5a1122000003", 1), ("001a7d000008", 0)]
# Address and class of device: a phone and a headset.
DISCOVERABLE = [("001a7d000007", 0x5A020C), ("001a7d000008", 0x240404)]
RSSI = (-60).to_bytes(signed=True)

LE_SCAN_ENABLE, RESET, INQUIRY, INQUIRY_CANCEL = map(bytes.fromhex, ("010c20", "01030c", "010104", "010204"))
INQUIRY_COMPLETE, INQUIRY_RESULT_WITH_RSSI, COMMAND_COMPLETE, LE_META = 0x01, 0x22, 0x0E, 0x3E


def event(code, body):
    return bytes([4, code, len(body)]) + body


def advert(address, random):
    data = b"\x02\x01\x06" + b"\x0d\x09Private Name"
    head = bytes([2, 1, 3, random]) + bytes.fromhex(address)[::-1]
    return event(LE_META, head + bytes([len(data)]) + data + RSSI)


def inquiry_result(address, device_class):
    body = b"\x01" + bytes.fromhex(address)[::-1] + b"\x01\x00" + device_class.to_bytes(3, "little")
    return event(INQUIRY_RESULT_WITH_RSSI, body + b"\x00\x00" + RSSI)


emulator = socket.socket(socket.AF_UNIX)
emulator.connect("/tmp/bt-server-bredrle")
kernel = os.open("/dev/vhci", os.O_RDWR)
os.write(kernel, b"\xff\x00")


def inject(packet):
    with suppress(OSError):  # The kernel takes nothing while the adapter is off.
        os.write(kernel, packet)


scanning, inquiry_end, ending_inquiry, next_round, pending = False, None, False, 0, b""
while True:
    readable, _, _ = select.select([kernel, emulator], [], [], 0.1)
    if kernel in readable:
        command = os.read(kernel, 4096)
        if command.startswith(LE_SCAN_ENABLE):
            scanning = command[4]
        elif command.startswith(INQUIRY):
            inquiry_end = time.monotonic() + command[7] * 1.28
        elif command.startswith(INQUIRY_CANCEL):
            inquiry_end = None
        elif command.startswith(RESET):
            scanning, inquiry_end = False, None
        next_round = time.monotonic() + 0.2
        if command[0] != 0xFF:  # The kernel's answer to the line that made the adapter; it may come late.
            emulator.sendall(command)
    if emulator in readable:
        pending += emulator.recv(4096)
        # The kernel wants one whole event per write.
        while len(pending) >= 3 and len(pending) >= (size := 3 + pending[2]):
            packet, pending = pending[:size], pending[size:]
            if ending_inquiry and packet[1] == INQUIRY_COMPLETE:
                os.write(kernel, event(INQUIRY_COMPLETE, b"\x00"))
            elif ending_inquiry and packet[1] == COMMAND_COMPLETE and packet[4:6] == INQUIRY_CANCEL[1:]:
                ending_inquiry = False
            else:
                os.write(kernel, packet)  # Fails if the kernel gave up waiting; systemd then replugs us.
    if inquiry_end and time.monotonic() >= inquiry_end:
        inquiry_end, ending_inquiry = None, True
        emulator.sendall(INQUIRY_CANCEL + b"\x00")
    if time.monotonic() >= next_round:
        next_round = time.monotonic() + 0.5
        for device in ADVERTISERS if scanning else ():
            inject(advert(*device))
        for device in DISCOVERABLE if inquiry_end else ():
            inject(inquiry_result(*device))
