"""Hardware addresses: one spelling, and what their bits say."""

import re

from hlwkit.log.schema import Kind, Radio, Role

ADDRESS_PATTERN = (
    r"[0-9a-fA-F]{2}(?:[-:._ ]?[0-9a-fA-F]{2}){5}"
    r"|[0-9a-fA-F]{1,2}(?::[0-9a-fA-F]{1,2}){5}"  # BSD and macOS tools drop leading zeros
)
_ADDRESS = re.compile(ADDRESS_PATTERN)

# Bluetooth Assigned Numbers, 2.8.2: major device classes 1 to 9.
_MAJOR_CLASSES = dict(
    enumerate(
        (
            Role.COMPUTER,
            Role.PHONE,
            Role.NETWORK,
            Role.AUDIO_VIDEO,
            Role.PERIPHERAL,
            Role.IMAGING,
            Role.WEARABLE,
            Role.TOY,
            Role.HEALTH,
        ),
        start=1,
    )
)


def canonical(text: str) -> str | None:
    """Return `AA:BB:CC:DD:EE:FF` for any spelling of an address, or None if `text` is not one."""
    if not _ADDRESS.fullmatch(text):
        return None
    groups = text.split(":")
    digits = "".join(g.zfill(2) for g in groups) if len(groups) == 6 else re.sub(r"[-:._ ]", "", text)
    return bytes.fromhex(digits).hex(":").upper()


def address_kind(radio: Radio, first_byte: int, *, random: bool | None = None) -> Kind:
    """Classify an address by its first printed byte.

    `random` is the Bluetooth LE address type, which travels beside the address; None if it was not given.
    """
    top_bits = first_byte >> 6
    locally_administered = first_byte & 0x02
    match radio:
        case Radio.CLASSIC:
            return Kind.PUBLIC
        case Radio.BLE if random is False or (random is None and top_bits == 0b10):
            return Kind.PUBLIC
        case Radio.BLE:
            # Core Specification Vol 6 B 1.3.2. The reserved 10 is not known to last, so it is not counted.
            return Kind.STATIC if top_bits == 0b11 else Kind.ROTATING
        case Radio.WIFI_STATION:
            return Kind.ROTATING if locally_administered else Kind.PUBLIC
        case Radio.WIFI_AP:
            return Kind.STATIC if locally_administered else Kind.PUBLIC
    return Kind.UNKNOWN


def bluetooth_role(class_of_device: int) -> Role:
    return _MAJOR_CLASSES.get(class_of_device >> 8 & 0x1F, Role.UNKNOWN)
