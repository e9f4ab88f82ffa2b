"""A log's two tables in Arrow, and writing them as a part."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hlwkit.files import replacing
from hlwkit.log.journal import Window
from hlwkit.log.layout import Part
from hlwkit.log.manifest import Manifest

METADATA_KEY = b"hlwkit"
TIME = pa.timestamp("us", tz="UTC")

_SHARED = [("window", pa.int64()), ("observer", pa.string()), ("radio", pa.string())]
DETECTIONS = pa.schema(
    [
        *_SHARED,
        ("device", pa.string()),
        ("kind", pa.string()),
        ("role", pa.string()),
        ("start", TIME),
        ("end", TIME),
        ("rssi", pa.int8()),
    ]
)
COVERAGE = pa.schema(
    [
        *_SHARED,
        ("start", TIME),
        ("end", TIME),
        ("listened", pa.float32()),
        ("state", pa.string()),
        ("boot", pa.string()),
        ("uptime", pa.int64()),
        ("synced", pa.bool_()),
    ]
)


class Rows(NamedTuple):
    detections: pa.Table
    coverage: pa.Table


def plain(rows: Rows) -> Rows:
    """Return rows in exactly the log's schemas. Only a scanner has a boot clock, so others may omit it."""
    coverage = rows.coverage
    for name in ("boot", "uptime", "synced"):
        if name not in coverage.column_names:
            coverage = coverage.append_column(name, pa.nulls(len(coverage), COVERAGE.field(name).type))
    return Rows(rows.detections.cast(DETECTIONS), coverage.cast(COVERAGE))


def rows_of(windows: Sequence[Window]) -> Rows:
    return Rows(
        _table([(w.number, w.observer, *row) for w in windows for row in w.detections], DETECTIONS),
        _table([(w.number, w.observer, *row) for w in windows for row in w.coverage], COVERAGE),
    )


def _table(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def write_part(part: Part, manifest: Manifest, chunks: Iterable[Rows]) -> None:
    """Write a part chunk by chunk. The detections are renamed into place last, which commits it."""
    part.coverage.parent.mkdir(exist_ok=True)
    with (
        replacing(part.detections) as detections_path,
        replacing(part.coverage) as coverage_path,
        _writer(detections_path, DETECTIONS, manifest) as detections,
        _writer(coverage_path, COVERAGE, manifest) as coverage,
    ):
        for chunk in map(plain, chunks):
            for writer, table in zip((detections, coverage), chunk, strict=True):
                if len(table):
                    writer.write_table(table)


def _writer(path: object, schema: pa.Schema, manifest: Manifest) -> pq.ParquetWriter:
    rising = [name for name in ("window", "start", "end", "uptime") if name in schema.names]
    return pq.ParquetWriter(
        path,
        schema.with_metadata({METADATA_KEY: manifest.to_json()}),
        compression="zstd",
        use_dictionary=[name for name in schema.names if name not in rising],
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        write_page_checksum=True,
    )
