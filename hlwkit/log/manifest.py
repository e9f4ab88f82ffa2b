"""The facts that hold for a whole log, kept in `_log.json` and in each parquet file's metadata."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hlwkit.errors import LogError
from hlwkit.files import replacing
from hlwkit.log.schema import FORMAT_VERSION, Mount

MANIFEST = "_log.json"


@dataclass(frozen=True)
class Imported:
    """A file that `hlwkit import` added, and what its rows cannot say for themselves."""

    window: int
    """All its rows have this number, and no others do."""
    name: str
    digest: str
    """Of its unpacked content."""
    observer: str | None
    """The observer that it was given, if it names none."""
    folder: str | None
    """A digest of where it lay, if its observer came from its name."""
    rows: int
    time_sum: int
    """Tells two readings of the same content apart, such as under two time zones."""
    undirected: bool
    covered: bool
    """Whether it has coverage rows."""
    left_out: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class Manifest:
    observers: dict[str, Mount]
    key_id: str | None
    """The key that made the pseudonyms; None if devices are stored as they came."""
    synthetic: dict[str, Any] | None = None
    """The parameters of the simulation that wrote the log; None for observed data."""
    scanner: str | None = None
    """The observer that `hlwkit scan` last recorded as, and records as again unless told otherwise."""
    imports: tuple[Imported, ...] = ()

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2)

    @classmethod
    def from_json(cls, text: bytes, origin: Path) -> "Manifest":
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise LogError(f"{origin} is in log format {fields['format_version']}: upgrade hlwkit")
            observers = {name: Mount(mount) for name, mount in fields["observers"].items()}
            imports = tuple(Imported(**record) for record in fields.get("imports", ()))
            return cls(observers, fields["key_id"], fields["synthetic"], fields.get("scanner"), imports)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LogError(f"{origin} is damaged: {error!r}") from error


def is_log(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_manifest(folder: Path) -> Manifest:
    if not is_log(folder):
        raise LogError(f"{folder} is not a log: it has no {MANIFEST}")
    return Manifest.from_json((folder / MANIFEST).read_bytes(), folder / MANIFEST)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with replacing(folder / MANIFEST) as temporary:
        temporary.write_text(manifest.to_json() + "\n", encoding="utf-8")
