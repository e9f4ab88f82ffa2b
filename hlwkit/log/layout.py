"""The files of a log. They are named by window number, which only grows, whatever the wall clock does."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from hlwkit.errors import LogError

COVERAGE_FOLDER = "_coverage"
_PART = re.compile(r"windows-(\d+)-(\d+)(?:-r(\d+))?\.parquet")
_JOURNAL = re.compile(r"_journal-(\d+)\.jsonl")


class Part(NamedTuple):
    """Windows `first` to `last` as two parquet files. It exists once its detections file does."""

    folder: Path
    first: int
    last: int
    revision: int = 0
    """Two files cannot be replaced in one step, so a rewritten part takes a new name."""

    @property
    def detections(self) -> Path:
        revision = f"-r{self.revision}" if self.revision else ""
        return self.folder / f"windows-{self.first:010d}-{self.last:010d}{revision}.parquet"

    @property
    def coverage(self) -> Path:
        return self.folder / COVERAGE_FOLDER / self.detections.name


class Journal(NamedTuple):
    """Windows from `first` on, one line each."""

    folder: Path
    first: int

    @property
    def path(self) -> Path:
        return self.folder / f"_journal-{self.first:010d}.jsonl"


class Listing(NamedTuple):
    live: list[Part | Journal]
    """In window order; every window is in exactly one."""
    superseded: list[Part | Journal]
    """Left behind by a compaction that has not finished."""


def list_log(folder: Path) -> Listing:
    names = _settled_names(folder)
    parts = [Part(folder, *map(int, m.groups(0))) for m in map(_PART.fullmatch, names) if m]
    journals = [Journal(folder, int(m[1])) for m in map(_JOURNAL.fullmatch, names) if m]
    parts.sort(key=lambda part: (-part.last, -part.revision))
    widest_first: list[Part | Journal] = [*parts, *journals]
    listing, covered = Listing([], []), -1
    for piece in sorted(widest_first, key=lambda piece: piece.first):
        last = piece.last if isinstance(piece, Part) else piece.first
        (listing.live if last > covered else listing.superseded).append(piece)
        covered = max(covered, last)
    return listing


def _settled_names(folder: Path) -> set[str]:
    # A listing that overlaps a compaction can miss both the old file and the new one.
    previous = None
    while (names := {path.name for path in folder.iterdir()}) != previous:
        previous = names
    return names


def append_lock(folder: Path) -> AbstractContextManager[object]:
    """Take, without waiting, the lock of whoever hands out window numbers."""
    try:
        return FileLock(folder / "_append.lock", thread_local=False).acquire(blocking=False)
    except Timeout:
        raise LogError(f"{folder} is being written by another hlwkit process") from None


def rewrite_lock(folder: Path) -> BaseFileLock:
    """Held by everything that replaces or removes files."""
    return FileLock(folder / "_rewrite.lock")
