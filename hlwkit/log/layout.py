"""The files of a log. They are named by window number, which only grows, whatever the wall clock does."""

import re
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock

COVERAGE_FOLDER = "_coverage"
_PART = re.compile(r"windows-(\d+)-(\d+)\.parquet")
_JOURNAL = re.compile(r"_journal-(\d+)\.jsonl")


class Part(NamedTuple):
    """Windows `first` to `last` as two parquet files. It exists once its detections file does."""

    folder: Path
    first: int
    last: int

    @property
    def detections(self) -> Path:
        return self.folder / f"windows-{self.first:010d}-{self.last:010d}.parquet"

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
    parts = [Part(folder, int(m[1]), int(m[2])) for m in map(_PART.fullmatch, names) if m]
    journals = [Journal(folder, int(m[1])) for m in map(_JOURNAL.fullmatch, names) if m]
    widest_first: list[Part | Journal] = [*sorted(parts, key=lambda part: -part.last), *journals]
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


def append_lock(folder: Path) -> BaseFileLock:
    """Held, without waiting, by whoever hands out window numbers."""
    return FileLock(folder / "_append.lock", blocking=False, thread_local=False)


def rewrite_lock(folder: Path) -> BaseFileLock:
    """Held by everything that replaces or removes files."""
    return FileLock(folder / "_rewrite.lock")
