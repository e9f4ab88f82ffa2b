"""Readers of detections: one module per format."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

import pyarrow as pa

from hlwkit.errors import InputError
from hlwkit.formats.columnar import is_parquet, open_dataframe, open_parquet
from hlwkit.formats.delimited import open_delimited
from hlwkit.formats.detections import Account, Batch, Scans
from hlwkit.formats.log import enter_manifest, read_log
from hlwkit.formats.options import ReadOptions
from hlwkit.formats.sources import find_sources, name_observers
from hlwkit.formats.table import read_table

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = "PathLike | Iterable[PathLike] | pd.DataFrame"


def read_detections(data: Data, options: ReadOptions, account: Account) -> Iterator[Batch | Scans]:
    """Stream logs, files and folders, or a DataFrame."""
    if hasattr(data, "iloc"):
        with _blaming("the DataFrame"):
            table = open_dataframe(cast("pd.DataFrame", data), options)
            yield from read_table(table, options.as_observer or "observer", options, account)
        return
    paths = [data] if isinstance(data, str | os.PathLike) else data
    sources = find_sources(map(Path, paths))
    observers = name_observers(sources, options, account)
    is_empty = True
    for source in sources:
        with _blaming(source):
            for chunk in _read_source(source, observers[source], options, account):
                is_empty = is_empty and not len(chunk.start)
                yield chunk
    # One day's file may hold nothing, and so may a young log, but files that all do are a mistake.
    if is_empty and not any(source.is_dir() for source in sources):
        raise InputError(f"{sources[0]}: it has no usable rows" if sources else "no path was given")


def _read_source(
    source: Path, observer: str, options: ReadOptions, account: Account
) -> Iterator[Batch | Scans]:
    if source.is_dir():
        return read_log(source, options, account)
    if not source.is_file():
        raise InputError("it is a pipe or a device: save its content to a file first")
    if not is_parquet(source):
        return read_table(open_delimited(source, options), observer, options, account)
    table, manifest = open_parquet(source, options)
    if manifest:
        enter_manifest(manifest, account)
    return read_table(table, observer, options, account)


@contextmanager
def _blaming(source: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (pa.ArrowException, OSError) as error:
        # Arrow quotes the row that it stumbled on after a colon, and a row may hold an address.
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0].split(": ")[0]
        raise InputError(f"{source}: it cannot be read: {cause}") from None
