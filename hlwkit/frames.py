"""Who sent an 802.11 frame, read from its raw bytes. Any bytes at all give a sighting or None.

Frame fields follow IEEE 802.11-2020, 9.2 and 9.3; the capture header follows radiotap.org.
"""

from functools import lru_cache
from zlib import crc32

from hlwkit.log.addresses import address_kind
from hlwkit.log.schema import Radio, Role, Sighting

_MANAGEMENT, _DATA = 0x00, 0x08
_PROBE_REQUEST, _PS_POLL = 0x40, 0xA4
_TO_DS, _FROM_DS = 1, 2
_NO_ADDRESS = bytes(6)

_ENDS_IN_FCS, _PADDED, _BAD_FCS = 0x10, 0x20, 0x40
# (alignment, size) of radiotap's first fields: TSFT, flags, rate, channel, FHSS, signal in dBm.
_FIELDS = ((8, 8), (1, 1), (1, 1), (2, 4), (2, 2), (1, 1))
_FLAGS, _SIGNAL = 1, 5

_STATION, _ACCESS_POINT = (
    (radio, [address_kind(radio, first_byte) for first_byte in range(256)], role)
    for radio, role in ((Radio.WIFI_STATION, Role.STATION), (Radio.WIFI_AP, Role.ACCESS_POINT))
)


def radiotap_sighting(packet: bytes, *, whole: bool = True) -> Sighting | None:
    """Read a frame behind a radiotap header. Damaged frames give None, as each would be a new device.

    `whole` is False if the capture cut the packet short, so that its checksum cannot be verified.
    """
    if len(packet) < 8 or packet[0]:
        return None
    length = packet[2] | packet[3] << 8
    # A frame with transmit flags came from the capturing radio itself.
    if length > len(packet) or packet[5] & 0x80:
        return None
    fields_start = 8
    while fields_start <= length and packet[fields_start - 1] & 0x80:
        fields_start += 4
    flags_at, signal_at, fields_end = _layout(packet[4] & 0x3F, fields_start)
    if fields_end > length:
        return None
    flags = packet[flags_at] if flags_at else 0
    if flags & _BAD_FCS:
        return None
    frame = packet[length:]
    if whole and flags & _ENDS_IN_FCS:
        frame, checksum = frame[:-4], int.from_bytes(frame[-4:], "little")
        # Not every driver flags a bad checksum. Some zero it, and padding is not part of it.
        if checksum and not flags & _PADDED and crc32(frame) != checksum:
            return None
    # 0 dBm and above, and the lowest values, are how drivers say "not measured".
    rssi = packet[signal_at] - 256 if signal_at and packet[signal_at] > 129 else None
    return dot11_sighting(frame, rssi)


@lru_cache(maxsize=256)
def _layout(present: int, position: int) -> tuple[int, int, int]:
    """Return where the flags and the signal are (0 if absent), and where these first fields end."""
    offsets = [0] * len(_FIELDS)
    for bit, (alignment, size) in enumerate(_FIELDS):
        if present >> bit & 1:
            offsets[bit] = position + -position % alignment
            position = offsets[bit] + size
    return offsets[_FLAGS], offsets[_SIGNAL], position


def dot11_sighting(frame: bytes, rssi: int | None = None) -> Sighting | None:
    """Read a plain 802.11 frame. Only its transmitter counts: the receiver may be far away, or gone.

    Control frames other than PS-Poll give None. They name no transmitter, or do not tell an access
    point from a station.
    """
    if len(frame) < 16:
        return None
    control, transmitter = frame[0], frame[10:16]
    version_and_type = control & 0x0F
    if control == _PS_POLL:
        sender = _STATION
    elif len(frame) < 24 or version_and_type not in (_MANAGEMENT, _DATA):
        return None
    elif version_and_type == _DATA and frame[1] & (_TO_DS | _FROM_DS):
        sender = _ACCESS_POINT if frame[1] & _FROM_DS else _STATION
    else:
        is_the_network = transmitter == frame[16:22] and control != _PROBE_REQUEST
        sender = _ACCESS_POINT if is_the_network else _STATION
    if transmitter[0] & 1 or transmitter == _NO_ADDRESS:
        return None
    radio, kinds, role = sender
    return Sighting(radio, transmitter.hex(":").upper(), kinds[transmitter[0]], role, rssi)
