"""Parquet files, whose numbers need no parsing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from genejury.data.arrays import Floats
from genejury.errors import InputError
from genejury.io.grids.cells import Cells, NotANumberError
from genejury.io.grids.grid import Body, Layout, Row
from genejury.io.limits import MAX_BYTES, MAX_COLUMNS, MAX_LINES, MAX_VALUES, check_limit, check_text
from genejury.io.options import DecimalMark

_CELLS_AT_A_TIME = 1 << 22
_CELLS_TO_LOOK_AT = 20_000


class ParquetGrid:
    container = "parquet"
    usual_decimal: DecimalMark | None = "point"
    notes: tuple[str, ...] = ()

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file
        self._height: int = file.metadata.num_rows
        schema = file.schema_arrow
        # pandas stores its index after the other columns or, if it only counts, in the metadata.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in index if isinstance(name, str)]
        self._fields: list[str] = stored + [name for name in schema.names if name not in stored]
        self._counter = next((entry for entry in index if isinstance(entry, dict) and entry["name"]), None)
        if len(set(self._fields)) < len(self._fields) or any(map(pa.types.is_nested, schema.types)):
            raise InputError("The Parquet file has nested columns, or duplicate column names. Write a flat table.")

    def rows(self) -> Iterator[Row]:
        names = ["" if name.startswith("__index_level_") else name.strip() for name in self._fields]
        yield Row(0, [str(self._counter["name"]), *names] if self._counter else names)
        line = 1
        for batch in self._file.iter_batches(max(12, _CELLS_TO_LOOK_AT // len(names)), columns=self._fields):
            for cells in zip(*map(_texts, batch.columns), strict=True):
                yield Row(line, [self._count(line - 1), *cells] if self._counter else list(cells))
                line += 1

    def body(self, layout: Layout) -> Body:
        fields = [None, *self._fields] if self._counter else self._fields
        skip = layout.after_line
        check_limit(self._height * len(layout.numbers), layout.max_values, "values")
        values = np.empty((self._height - skip, len(layout.numbers)), order="F")
        step = max(1, _CELLS_AT_A_TIME // max(1, self._height))
        for start in range(0, len(layout.numbers), step):
            table = self._file.read([fields[column] for column in layout.numbers[start : start + step]])
            for offset, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
                values[:, start + offset] = _numbers(column[skip:], name, layout)
        texts = {column: tuple(self._text(fields[column])[skip:]) for column in layout.texts}
        return Body(texts=texts, values=values, remarks=[])

    def _text(self, field: str | None) -> list[str]:
        return _texts(self._file.read([field])[0]) if field is not None else list(map(self._count, range(self._height)))

    def _count(self, row: int) -> str:
        return str(self._counter["start"] + row * self._counter["step"]) if self._counter else ""


@contextmanager
def open_parquet(path: Path) -> Iterator[ParquetGrid]:
    try:
        with pq.ParquetFile(path, read_dictionary=_text_fields(path)) as file:
            shape = file.metadata
            check_limit(shape.num_rows, MAX_LINES, "rows")
            check_limit(shape.num_columns, MAX_COLUMNS, "columns")
            check_limit(shape.num_rows * shape.num_columns, MAX_VALUES, "values")
            unpacked = sum(shape.row_group(group).total_byte_size for group in range(shape.num_row_groups))
            check_limit(unpacked, MAX_BYTES, "bytes, unpacked")
            yield ParquetGrid(file)
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}). Write or copy it again.") from None


def _text_fields(path: Path) -> list[str]:
    return [column.path for column in pq.read_metadata(path).schema if column.physical_type == "BYTE_ARRAY"]


def _texts(column: pa.Array | pa.ChunkedArray) -> list[str]:
    """A file may store a long text once and use it in every row, so its length is summed before it is copied."""
    if pa.types.is_dictionary(column.type) and pa.types.is_string(column.type.value_type):
        parts = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        check_text(sum(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0 for part in parts))
    return [(cell or "").strip() for cell in column.cast(pa.string()).to_pylist()]


def _numbers(column: pa.ChunkedArray, name: str, layout: Layout) -> Floats:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return np.asarray(column.to_numpy())
    lines = "".join(" ".join(cell.split()) + "\n" for cell in _texts(column))
    try:
        return Cells.split(lines, "\n").numbers(layout.notation)
    except NotANumberError as fault:
        raise fault.at(f"Row {layout.after_line + fault.position + 1}", name) from None
