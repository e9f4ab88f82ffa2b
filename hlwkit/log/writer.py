"""Appending windows to a log, with none of the heavy libraries."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from hlwkit.errors import LogError
from hlwkit.log.journal import Window, append_window, read_windows
from hlwkit.log.layout import Journal, Part, append_lock, list_log, rewrite_lock
from hlwkit.log.manifest import Manifest, is_log, read_manifest, write_manifest
from hlwkit.log.schema import Coverage, Detection


class LogWriter:
    """The one appender of a log folder, which it creates or continues."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        check_folder(folder, manifest)
        with ExitStack() as stack:
            stack.enter_context(append_lock(folder))
            with rewrite_lock(folder):
                manifest = _continued(folder, manifest) if is_log(folder) else manifest
                self.next_window = _first_unused_window(folder)
                # An import that was killed leaves its record, for a window that it never wrote.
                imports = tuple(record for record in manifest.imports if record.window < self.next_window)
                write_manifest(folder, replace(manifest, imports=imports))
            self._held = stack.pop_all()
        self._journal = Journal(folder, self.next_window)

    def append(self, observer: str, detections: list[Detection], coverage: list[Coverage]) -> None:
        append_window(self._journal, Window(self.next_window, observer, detections, coverage))
        self.next_window += 1

    def seal(self) -> int:
        """Start a new journal and return its first window number: all before it may be compacted."""
        self._journal = Journal(self.folder, self.next_window)
        return self.next_window

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._held.close()


def check_folder(folder: Path, manifest: Manifest) -> None:
    """Raise unless a log with these settings can be begun or continued in `folder`. Changes nothing."""
    if is_log(folder):
        _continued(folder, manifest)
    elif folder.exists() and any(not path.name.startswith(("_", ".")) for path in folder.iterdir()):
        raise LogError(f"{folder} holds other files and is not a log: name a new or empty folder")


def _continued(folder: Path, wanted: Manifest) -> Manifest:
    stored = read_manifest(folder)
    if stored.synthetic != wanted.synthetic:
        raise LogError(f"{folder} cannot hold synthetic data together with other data: name a new folder")
    if stored.key_id != wanted.key_id:
        was, now = (f"key {m.key_id}" if m.key_id else "addresses kept" for m in (stored, wanted))
        raise LogError(
            f"{folder} was written with {was}, not {now}, so one device would count as two: "
            "use the same setting or name a new folder"
        )
    for observer, mount in wanted.observers.items():
        if stored.observers.get(observer, mount) != mount:
            raise LogError(f"{folder} records {observer} as {stored.observers[observer]}, not {mount}")
    scanner = wanted.scanner or stored.scanner
    return replace(stored, observers=stored.observers | wanted.observers, scanner=scanner)


def _first_unused_window(folder: Path) -> int:
    for piece in reversed(list_log(folder).live):
        if isinstance(piece, Part):
            return piece.last + 1
        with piece.path.open("rb") as file:
            last = max((window.number for window in read_windows(file)), default=None)
        if last is not None:
            return last + 1
        piece.path.unlink()  # Killed during its first line; the new journal takes its name.
    return 0
