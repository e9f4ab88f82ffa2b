"""Journals become parquet, and the parts of each finished day become one.

Each step writes the wider file first and removes the narrower ones after, so a kill loses nothing.
"""

from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq

from hlwkit.durations import DAY, MICROS
from hlwkit.files import TEMPORARY_PREFIX
from hlwkit.log.clock_repair import repair_parts, repair_windows
from hlwkit.log.journal import read_windows
from hlwkit.log.layout import COVERAGE_FOLDER, Journal, Part, list_log, rewrite_lock
from hlwkit.log.manifest import Manifest, read_manifest
from hlwkit.log.parquet import COVERAGE, rows_of, write_part
from hlwkit.log.rewriting import row_groups


def compact(folder: Path, before: int) -> None:
    """Compact the windows numbered below `before`, which `LogWriter.seal` gives."""
    with rewrite_lock(folder):
        manifest = read_manifest(folder)
        remove_leftovers(folder)
        for piece in list_log(folder).live:
            if isinstance(piece, Journal) and piece.first < before:
                _convert(piece, manifest)
        _merge_days(folder, manifest)
        remove_leftovers(folder)


def _convert(journal: Journal, manifest: Manifest) -> None:
    with journal.path.open("rb") as file:
        windows = list(read_windows(file))
    if windows:
        # Earlier parts come first: after a kill, the journal is still there to finish their repair.
        repair_parts(journal.folder, manifest, windows)
        part = Part(journal.folder, journal.first, windows[-1].number)
        write_part(part, manifest, [rows_of(repair_windows(windows))])
    journal.path.unlink()


def _merge_days(folder: Path, manifest: Manifest) -> None:
    runs = [list(run) for day, run in groupby(list_log(folder).live, key=_day) if day is not None]
    # The newest day is still growing.
    for run in runs[:-1]:
        parts = [piece for piece in run if isinstance(piece, Part)]
        if len(parts) > 1:
            write_part(Part(folder, parts[0].first, parts[-1].last), manifest, row_groups(parts))


def _day(piece: Part | Journal) -> int | None:
    """The UTC day on which a part begins; None if it has no coverage to tell by."""
    if isinstance(piece, Journal):
        return None
    metadata = pq.read_metadata(piece.coverage)
    groups = (metadata.row_group(index) for index in range(metadata.num_row_groups))
    start = COVERAGE.get_field_index("start")
    days = (group.column(start).statistics.min_raw // (DAY * MICROS) for group in groups if group.num_rows)
    return next(days, None)


def remove_leftovers(folder: Path) -> None:
    listing = list_log(folder)
    for piece in listing.superseded:
        (piece.detections if isinstance(piece, Part) else piece.path).unlink()
    needed = {piece.coverage for piece in listing.live if isinstance(piece, Part)}
    for path in set(folder.glob(f"{COVERAGE_FOLDER}/windows-*.parquet")) - needed:
        path.unlink()
    for path in list(folder.rglob(f"{TEMPORARY_PREFIX}*")):
        path.unlink()
