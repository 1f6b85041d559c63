"""What a format's reader can ask of a table: its first rows as text, and then its body as numbers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from genejury.data.arrays import Floats
from genejury.data.genes.caching import IdList, RecentLists
from genejury.errors import InputError, listed
from genejury.io.headings import is_comment
from genejury.io.limits import MAX_GENES, MAX_TEXT_CELLS, check_limit, check_text
from genejury.io.numbers import NotANumberError, Notation
from genejury.io.options import DecimalMark

_HEAD_ROWS = range(12, 300)
_HEAD_CELLS = 20_000
_CELLS_IN_A_PART = 200_000
_BYTES_OF_IDS_TO_KEEP = range(4_000, 32 << 20)


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without the spaces around them."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a table's body is, which of its columns are wanted, and how its numbers are written."""

    after_line: int
    names: Sequence[str]
    """One for each column."""
    texts: Sequence[int]
    numbers: Sequence[int]
    notation: Notation
    max_values: int
    dtype: DTypeLike


class Part(NamedTuple):
    """Some consecutive rows of a body."""

    texts: list[pa.StringArray]
    values: Floats
    remarks: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Body:
    texts: dict[int, pa.StringArray]
    """By column."""
    values: Floats
    """Rows x the layout's columns of numbers."""
    remarks: list[str]
    """The comments and footnotes among the rows."""

    def ids(self, column: int) -> IdList:
        """A column of text. If a recent file had the same one, no strings are made again."""
        cells = self.texts[column]
        return (_recent_ids if cells.nbytes in _BYTES_OF_IDS_TO_KEEP else _as_ids)(cells)

    def numbers(self, column: int) -> Floats | None:
        """A column of text as numbers, if they are all plain. It is for columns that a reading can do without."""
        with suppress(pa.ArrowInvalid):
            return as_matrix(pa.record_batch([self.texts[column].cast(pa.float64())], ["numbers"])).ravel()
        return None


@dataclass(eq=False)
class Table:
    """Each container gives its own `rows`, and `parts` if it has a quicker way to its numbers."""

    stream: BinaryIO
    container: str
    """`csv`, `tsv`, `xlsx`, `parquet` and so on."""
    usual_decimal: DecimalMark | None = "point"
    notes: tuple[str, ...] = ()

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything, from the top each time."""
        raise InputError(f"This file ({self.container}) holds no table. Give CSV, TSV, xlsx or Parquet.")

    def parts(self, layout: Layout) -> Iterator[Part]:
        return parse_rows((row for row in self.rows() if row.line > layout.after_line), layout)

    @cached_property
    def head(self) -> list[Row]:
        if not (rows := first_rows(self.rows())):
            raise InputError("The file is empty.")
        return rows

    def all_rows(self) -> list[Row]:
        """Every row of a table that is kept as text."""
        rows: list[Row] = []
        cells = length = 0
        for row in self.rows():
            check_limit(cells := cells + len(row.cells), MAX_TEXT_CELLS, "cells of text")
            check_text(length := length + sum(map(len, row.cells)))
            rows.append(row)
        return rows

    def body(self, layout: Layout) -> Body:
        """Read to the end of the file, within the limits."""
        values = bytearray()  # It grows in place, where joining arrays at the end would hold the matrix twice.
        texts = [[as_arrow([])] for _ in layout.texts]
        remarks: list[str] = []
        height = length = 0
        for part in self.parts(layout):
            height += len(part.values)
            length += sum(cells.nbytes for cells in part.texts) + sum(map(len, part.remarks))
            check_limit(height * len(layout.numbers), layout.max_values, "values")
            check_text(length)
            if len(layout.numbers) > 1:  # Only a long table, with its one column of values, has more rows than genes.
                check_limit(height, MAX_GENES, "genes")
            with np.errstate(over="ignore"):  # What overflows is refused later, with its gene and sample.
                values += np.ascontiguousarray(part.values, layout.dtype).data
            remarks += part.remarks
            for column, cells in zip(texts, part.texts, strict=True):
                column.append(cells)
        return Body(
            texts=dict(zip(layout.texts, map(pa.concat_arrays, texts), strict=True)),
            values=np.frombuffer(values, layout.dtype).reshape(height, len(layout.numbers)),
            remarks=remarks,
        )


def parse_rows(rows: Iterable[Row], layout: Layout) -> Iterator[Part]:
    """The way through any rows, however untidy. It finds the line and column of a fault."""
    rows, width, named = iter(rows), len(layout.names), filled(layout.names)
    while batch := list(islice(rows, _CELLS_IN_A_PART // width + 1)):
        kept, values, remarks = [], [], []
        for line, cells in batch:
            if is_comment(cells) or (len(cells) != width and filled(cells) == 1 and " " in cells[0]):
                remarks.append(cells[0])
                continue
            if len(cells) < named or any(cells[width:]):
                raise InputError(
                    f"Line {line} has {len(cells):,} cells, but the table has {named:,} columns. "
                    "The file may be cut short, or a cell may hold the separator without quotes around it."
                )
            kept.append(padded := cells + [""] * (width - len(cells)))
            try:
                values.append(layout.notation.parse_all([padded[column] for column in layout.numbers]))
            except NotANumberError as fault:
                column = layout.names[layout.numbers[fault.position]]
                raise InputError(f"Line {line}, column {column!r}: {fault}") from None
        texts = [as_arrow([cells[column] for cells in kept]) for column in layout.texts]
        yield Part(texts, np.array(values).reshape(len(kept), len(layout.numbers)), remarks)


def first_rows(rows: Iterable[Row]) -> list[Row]:
    """Enough rows to tell how a table is laid out."""
    taken: list[Row] = []
    cells = 0
    for row in rows:
        taken.append(row)
        cells += len(row.cells)
        if len(taken) >= (_HEAD_ROWS.start if cells > _HEAD_CELLS else _HEAD_ROWS.stop):
            break
    return taken


def filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def is_blank(text: str) -> bool:
    """Whether a line has nothing but separators, or is a rule drawn across the table."""
    return not text.strip(' \t\n",;|-=_:+`\N{NO-BREAK SPACE}\x1a')


def check_decoded(names: Sequence[str]) -> None:
    """Refuse IDs or labels in which bytes were lost, because the file is in another encoding."""
    if "\N{REPLACEMENT CHARACTER}" in "".join(names):
        garbled = dict.fromkeys(name for name in names if "\N{REPLACEMENT CHARACTER}" in name)
        raise InputError(f"The file is not UTF-8 text, which garbles {listed(garbled)}. Save it as CSV (UTF-8).")


def _as_ids(cells: pa.StringArray) -> IdList:
    return IdList(map(str.strip, cells.to_pylist()))


_recent_ids = RecentLists(_as_ids, most=4)


def as_matrix(numbers: pa.RecordBatch) -> Floats:
    """Rows x columns, with NaN for null."""
    return np.asarray(numbers.to_tensor(null_to_nan=True))


def as_arrow(cells: Sequence[str]) -> pa.StringArray:
    """`pyarrow.array` would import pandas, which takes longer than classifying a sample."""
    encoded = [cell.encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))
