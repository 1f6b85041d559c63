"""Parquet files, whose numbers need no parsing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from genejury.errors import InputError
from genejury.io.limits import MAX_BYTES, MAX_COLUMNS, MAX_LINES, MAX_VALUES, check_limit, check_text
from genejury.io.numbers import StoredNumber
from genejury.io.tables.base import Layout, Part, Row, Table, as_matrix

_CELLS_TO_LOOK_AT = 20_000
_ROWS_IN_A_PART = 4_096


class ParquetTable(Table):
    """The column names are line 0, and the rows follow from line 1."""

    def __init__(self, stream: BinaryIO, file: pq.ParquetFile) -> None:
        super().__init__(stream, "parquet")
        self._file = file
        schema = file.schema_arrow
        if len(set(schema.names)) < len(schema.names) or any(map(pa.types.is_nested, schema.types)):
            raise InputError("The Parquet file has nested columns, or duplicate column names. Write a flat table.")
        # pandas stores its index after the other columns or, if it only counts, in the metadata.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in index if isinstance(name, str)]
        self._fields: list[str] = stored + [name for name in schema.names if name not in stored]
        self._counter = next((entry for entry in index if isinstance(entry, dict) and entry["name"]), None)

    def rows(self) -> Iterator[Row]:
        names = ["" if name.startswith("__index_level_") else name.strip() for name in self._fields]
        yield Row(0, [str(self._counter["name"]), *names] if self._counter else names)
        for first, batch in self._batches(max(12, _CELLS_TO_LOOK_AT // len(names))):
            for line, cells in enumerate(zip(*map(_cells, batch.columns), strict=True), first + 1):
                yield Row(line, list(cells))

    def parts(self, layout: Layout) -> Iterator[Part]:
        check_limit(self._file.metadata.num_rows * len(layout.numbers), layout.max_values, "values")
        schema = self._file.schema_arrow
        types = [pa.int64()] * bool(self._counter) + [schema.field(name).type for name in self._fields]
        if layout.after_line or not all(_is_number(types[column]) for column in layout.numbers):
            yield from super().parts(layout)
            return
        for _, batch in self._batches(_ROWS_IN_A_PART):
            texts = [_text(batch.column(column)) for column in layout.texts]
            yield Part(texts, as_matrix(batch.select(layout.numbers)))

    def _batches(self, rows: int) -> Iterator[tuple[int, pa.RecordBatch]]:
        first = 0
        for batch in self._file.iter_batches(rows, columns=self._fields):
            if self._counter:
                numbers = range(self._counter["start"], self._counter["stop"], self._counter["step"])
                yield first, batch.add_column(0, "", pa.array(numbers[first : first + len(batch)], pa.int64()))
            else:
                yield first, batch
            first += len(batch)


@contextmanager
def open_parquet(stream: BinaryIO) -> Iterator[Table]:
    try:
        shape = pq.read_metadata(stream)
        check_limit(shape.num_rows, MAX_LINES, "rows")
        check_limit(shape.num_columns, MAX_COLUMNS, "columns")
        check_limit(shape.num_rows * shape.num_columns, MAX_VALUES, "values")
        unpacked = sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups))
        check_limit(unpacked, MAX_BYTES, "bytes, unpacked")
        texts = [column.path for column in shape.schema if column.physical_type == "BYTE_ARRAY"]
        yield ParquetTable(stream, pq.ParquetFile(stream, metadata=shape, read_dictionary=texts))
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}). Write or copy it again.") from None


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _text(column: pa.Array) -> pa.StringArray:
    """A file may store a long text once and use it in every row, so its length is summed before it is copied."""
    if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
        check_text(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)
    return column.cast(pa.string()).fill_null("")


def _cells(column: pa.Array) -> list[str]:
    return list(map(StoredNumber if pa.types.is_floating(column.type) else str.strip, _text(column).to_pylist()))
