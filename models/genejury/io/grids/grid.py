"""What every format's reader can ask of a file, whatever holds its cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from genejury.data.arrays import Floats, Ints
from genejury.io.limits import MAX_TEXT_CELLS, check_limit
from genejury.io.numbers import Notation
from genejury.io.options import DecimalMark

_HEAD_ROWS = range(12, 1000)
_HEAD_CELLS = 20_000


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without the spaces around them."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Where a table's body is, and which of its columns are wanted."""

    after_line: int
    names: Sequence[str]
    """One for each column."""
    texts: Sequence[int]
    numbers: Ints
    notation: Notation
    max_values: int


@dataclass(frozen=True, kw_only=True)
class Body:
    texts: dict[int, tuple[str, ...]]
    """By column."""
    values: Floats
    """Rows x the layout's number columns, float64."""
    remarks: list[str]
    """The comments and footnotes among the rows."""


class Grid(Protocol):
    container: str
    """`csv`, `tsv`, `xlsx`, `parquet` and so on."""
    usual_decimal: DecimalMark | None
    notes: tuple[str, ...]

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything, from the top each time. For looking at: `body` is the quick way through."""

    def body(self, layout: Layout) -> Body:
        """Read to the end of the file. This can be done once."""


def head(rows: Iterable[Row]) -> list[Row]:
    """Enough of the first rows to tell how a table is laid out."""
    taken: list[Row] = []
    cells = 0
    for row in rows:
        taken.append(row)
        cells += len(row.cells)
        if len(taken) >= (_HEAD_ROWS.start if cells > _HEAD_CELLS else _HEAD_ROWS.stop):
            break
    return taken


def whole(rows: Iterable[Row]) -> list[Row]:
    """Every row of a table that is kept as text."""
    taken: list[Row] = []
    cells = 0
    for row in rows:
        check_limit(cells := cells + len(row.cells), MAX_TEXT_CELLS, "cells of text")
        taken.append(row)
    return taken


def filled(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def is_blank(line: str) -> bool:
    """Whether a line has nothing but separators, or is a rule drawn across the table."""
    return not line.strip(" \t\x1f,;|-=_:+\N{NO-BREAK SPACE}\x1a")
