"""Writing result tables as parquet or CSV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from hlwkit.errors import InputError
from hlwkit.files import replacing

# A spreadsheet runs text that begins like a formula; a plain negative number is safe.
_FORMULA = r"^([=+@\t\r]|-.*[^\d.])"


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"cannot write {path}: its name must end in .csv or .parquet")


@contextmanager
def table_writer(path: Path, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends rows. The file appears when the block ends, and only if it succeeds."""
    check_table_name(path)
    with replacing(path) as temporary:
        if path.suffix.lower() == ".parquet":
            with pq.ParquetWriter(temporary, schema, compression="zstd") as writer:
                yield lambda rows: writer.write_table(rows.cast(schema))
        else:
            with arrow_csv.CSVWriter(temporary, schema) as writer:
                yield lambda rows: writer.write_table(_inert(rows).cast(schema))


def _inert(rows: pa.Table) -> pa.Table:
    def quoted(column: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(column.type):
            return pa.DictionaryArray.from_arrays(column.indices, quoted(column.dictionary))
        if column.type in (pa.string(), pa.large_string()):
            return pc.replace_substring_regex(column, _FORMULA, r"'\1")
        return column

    columns = [pa.chunked_array(map(quoted, column.chunks), column.type) for column in rows.columns]
    return pa.table(columns, schema=rows.schema)
