"""Erasing a device from a log."""

from pathlib import Path

import pyarrow.compute as pc

from hlwkit.errors import InputError
from hlwkit.log.addresses import canonical
from hlwkit.log.compaction import compact
from hlwkit.log.layout import Part, append_lock, list_log, rewrite_lock
from hlwkit.log.manifest import Manifest, read_manifest
from hlwkit.log.parquet import Rows
from hlwkit.log.pseudonyms import load_key
from hlwkit.log.reader import read_part
from hlwkit.log.rewriting import revise

_EVERY_WINDOW = 1 << 62


def forget(device: str, folder: Path | str = "logs", *, key: Path | str | None = None) -> int:
    """Erase every row of a device, and return how many there were.

    `device` is an address, or the name that the log has for it. The scanner must not be running.
    """
    folder = Path(folder)
    manifest = read_manifest(folder)
    name = _stored_name(device.strip(), manifest, Path(key) if key else None)

    def without_device(rows: Rows) -> Rows:
        return rows._replace(detections=rows.detections.filter(pc.field("device") != name))

    erased = 0
    with append_lock(folder):
        # Also removes the copies that a killed compaction, or a killed `forget`, left behind.
        compact(folder, _EVERY_WINDOW)
        with rewrite_lock(folder):
            for part in list_log(folder).live:
                if isinstance(part, Part) and (count := _rows_of(name, part)):
                    revise(part, manifest, without_device)
                    erased += count
    return erased


def _rows_of(name: str, part: Part) -> int:
    return sum(len(rows.detections.filter(pc.field("device") == name)) for rows in read_part(part))


def _stored_name(device: str, manifest: Manifest, key_path: Path | None) -> str:
    address = canonical(device)
    if address is None or manifest.key_id is None:
        return address or device
    key = load_key(key_path)
    if key.id != manifest.key_id:
        raise InputError(
            f"the log was made with key {manifest.key_id}, not {key.id}: name that one with --key"
        )
    return key.pseudonym(address)
