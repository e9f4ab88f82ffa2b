"""The journal: one synced JSON line per window. A killed parquet writer leaves an unreadable file."""

import json
import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from hlwkit.errors import LogError
from hlwkit.files import sync_folder
from hlwkit.log.layout import Journal
from hlwkit.log.schema import Coverage, Detection


class Window(NamedTuple):
    number: int
    observer: str
    detections: list[Detection]
    coverage: list[Coverage]


def append_window(journal: Journal, window: Window) -> None:
    """Return once the window is on disk. A failed write leaves the journal as it was."""
    line = json.dumps(window._asdict(), separators=(",", ":")).encode() + b"\n"
    size = journal.path.stat().st_size if journal.path.exists() else 0
    try:
        with journal.path.open("ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        if size == 0:
            sync_folder(journal.folder)
    except OSError:
        if journal.path.exists():
            os.truncate(journal.path, size)
        raise


def read_windows(file: BinaryIO) -> Iterator[Window]:
    """Yield the finished windows. Only the last line can be torn, by a kill or a write under way."""
    for line_number, line in enumerate(file, start=1):
        if not line.endswith(b"\n"):
            return
        try:
            fields = json.loads(line)
            window = Window(
                fields["number"],
                fields["observer"],
                [Detection(*row) for row in fields["detections"]],
                [Coverage(*row) for row in fields["coverage"]],
            )
        except (ValueError, KeyError, TypeError):
            if file.read(1):
                raise LogError(f"{file.name} is damaged at line {line_number}") from None
            return
        yield window
