"""hlwkit's own log folders."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from hlwkit.errors import InputError, LogError
from hlwkit.formats.detections import (
    KINDS,
    RADIOS,
    ROLES,
    Account,
    Batch,
    Codes,
    Integers,
    Labels,
    Scans,
    pick,
)
from hlwkit.formats.options import ReadOptions
from hlwkit.log.manifest import Manifest, read_manifest
from hlwkit.log.reader import read_rows


def read_log(folder: Path, options: ReadOptions, account: Account) -> Iterator[Batch | Scans]:
    enter_manifest(read_manifest(folder), account)
    for detections, coverage in read_rows(folder):
        if len(detections):
            yield Batch(
                Labels.of(detections["observer"]),
                Labels.of(detections["device"]),
                _micros(detections["start"]),
                _micros(detections["end"]),
                _codes(detections["radio"], RADIOS),
                _codes(detections["kind"], KINDS),
                _codes(detections["role"], ROLES),
                detections["rssi"].cast(pa.float32()).to_numpy() if options.with_rssi else None,
                covered=True,
            )
        if len(coverage):
            start, end = _micros(coverage["start"]), _micros(coverage["end"])
            # A window counts as a scan if the radio could hear for at least half of it.
            heard = coverage["listened"].to_numpy() >= np.maximum(end - start, 1) / 2e6
            radio = pick(_codes(coverage["radio"], RADIOS), heard)
            yield Scans(Labels.of(coverage["observer"]).pick(heard), radio, start[heard], end[heard])


def enter_manifest(manifest: Manifest, account: Account) -> None:
    for observer, mount in manifest.observers.items():
        if observer in account.mounts and (observer in account.synthetic) != (manifest.synthetic is not None):
            raise InputError(f"{observer} has both synthetic and observed logs: read them apart")
        if manifest.key_id and account.key_ids.setdefault(observer, manifest.key_id) != manifest.key_id:
            raise InputError(
                f"the logs of {observer} were made with two keys, so one device would count as two"
            )
        account.mounts[observer] = mount
        if manifest.synthetic is not None:
            account.synthetic.add(observer)
            account.note("This log is synthetic: it was simulated, not observed.")


def _micros(column: pa.ChunkedArray) -> Integers:
    return np.asarray(column.cast(pa.int64()).to_numpy())


def _codes(column: pa.ChunkedArray, members: Sequence[str]) -> Codes:
    labels = Labels.of(column)
    try:
        return labels.recode([members.index(value) for value in labels.values.to_pylist()])
    except ValueError:
        raise LogError("it names a radio, kind or role that this version does not know") from None
