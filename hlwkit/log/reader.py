"""Reading journal and parquet as one, with no lock, while a scanner appends and compacts."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hlwkit.errors import LogError
from hlwkit.log.journal import read_windows
from hlwkit.log.layout import Journal, Part, list_log
from hlwkit.log.parquet import COVERAGE, DETECTIONS, Rows, rows_of

_BATCH_ROWS = 1 << 18


def read_rows(folder: Path) -> Iterator[Rows]:
    """Yield every row of a log once, in chunks. Text columns may come dictionary-encoded."""
    unread = 0
    pieces = list_log(folder).live
    while pieces:
        piece = pieces.pop(0)
        try:
            if isinstance(piece, Journal):
                with piece.path.open("rb") as file:
                    windows = [window for window in read_windows(file) if window.number >= unread]
                if windows:
                    yield rows_of(windows)
                    unread = windows[-1].number + 1
            elif piece.last >= unread:
                for rows in read_part(piece):
                    yield rows if piece.first >= unread else _from_window(rows, unread)
                unread = piece.last + 1
        except FileNotFoundError as error:
            # Compacted since the listing: its windows are now in a wider part.
            pieces = list_log(folder).live
            if piece in pieces:
                raise LogError(f"{folder} is incomplete: {error.filename} is missing") from None


def read_part(part: Part) -> Iterator[Rows]:
    """Yield a part's rows. Both files are open before the first, so a compaction cannot cut it short."""
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("rb")) for path in (part.detections, part.coverage)]
        for file, schema in zip(files, (DETECTIONS, COVERAGE), strict=True):
            text = [field.name for field in schema if field.type == pa.string()]
            try:
                parquet = pq.ParquetFile(file, read_dictionary=text, page_checksum_verification=True)
                for group in range(parquet.num_row_groups):
                    for batch in parquet.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                        table = pa.Table.from_batches([batch])
                        yield Rows(
                            table if schema is DETECTIONS else pa.Table.from_batches([], DETECTIONS),
                            table if schema is COVERAGE else pa.Table.from_batches([], COVERAGE),
                        )
            except (pa.ArrowException, OSError) as error:
                raise LogError(f"{file.name} is damaged: {error}") from error


def _from_window(rows: Rows, first: int) -> Rows:
    return Rows(*(table.filter(pc.greater_equal(table["window"], first)) for table in rows))
