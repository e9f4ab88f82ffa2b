"""The sources for each system. Each imports its libraries when first tried, in its own thread."""

import sys
from importlib import import_module

from hlwkit.log.schema import Radio, State
from hlwkit_scanner.settings import ScanSettings
from hlwkit_scanner.source import Ear, Source, Unavailable

LONGEST_SWEEP = 30.0
_LONGEST_CALL = 10.0

_BLUETOOTH = (Radio.BLE, Radio.CLASSIC)
_MODULES: dict[str, dict[str, tuple[Radio, ...]]] = {
    "linux": {"bluez": _BLUETOOTH, "linux_access_points": (Radio.WIFI_AP,), "monitor": (Radio.WIFI_STATION,)},
    "darwin": {"desktop_le": (Radio.BLE,), "core_wlan": (Radio.WIFI_AP,)},
    "win32": {"desktop_le": (Radio.BLE,), "wlan_api": (Radio.WIFI_AP,)},
}


def sources_for(settings: ScanSettings, platform: str = sys.platform) -> list[Source]:
    modules = _MODULES.get(platform, {})
    sources = [
        _source(module, wanted, settings)
        for module, radios in modules.items()
        if (wanted := [radio for radio in radios if radio in settings.wanted])
    ]
    if others := [r for r in settings.wanted if not any(r in radios for radios in modules.values())]:
        sources.append(Source(others, _unsupported, _LONGEST_CALL))
    return sources


def _source(module: str, radios: list[Radio], settings: ScanSettings) -> Source:
    async def listen(ear: Ear) -> None:
        await import_module(f"{__name__}.{module}").listen(ear, settings)

    return Source(radios, listen, LONGEST_SWEEP if Radio.WIFI_AP in radios else _LONGEST_CALL)


async def _unsupported(ear: Ear) -> None:
    raise Unavailable(State.MISSING, "hlwkit scans this radio only on Linux")
