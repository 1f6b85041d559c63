"""A stretch of whole lines, and its conversion into a table's body."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Floats
from genejury.errors import InputError
from genejury.io.grids.cells import Cells, NotANumberError
from genejury.io.grids.grid import Layout, filled, is_blank
from genejury.io.headings import is_comment
from genejury.io.limits import MAX_COLUMNS, check_limit

UNIT_SEPARATOR = "\x1f"
"""Stands between cells that may themselves hold the file's own delimiter."""

_STARTS_A_NAME = np.array([chr(byte).isascii() and chr(byte).isalnum() for byte in range(256)])


@dataclass(frozen=True, kw_only=True)
class Chunk:
    text: str
    """Lines that each end in a line feed, with no quoting left in them."""
    separator: str
    first_line: int

    def cells(self, line: str) -> list[str]:
        cells = line.split(self.separator, MAX_COLUMNS)
        check_limit(len(cells), MAX_COLUMNS, "columns")
        return list(map(str.strip, cells))

    def below(self, line: int) -> "Chunk":
        if line < self.first_line:
            return self
        return replace(self, text=self.text.split("\n", line + 1 - self.first_line)[-1], first_line=line + 1)


class Part(NamedTuple):
    """What one chunk adds to a `Body`. A column of text is still one string, with a line for each cell."""

    texts: dict[int, str]
    values: Floats
    remarks: list[str]


def parse_chunk(chunk: Chunk, layout: Layout) -> Part:
    """All the cells are parsed as one array, so a wide table is as quick as a tall one."""
    width, chunk = len(layout.names), chunk.below(layout.after_line)
    cells = Cells.split(chunk.text, chunk.separator)
    last_cells = np.flatnonzero(cells.data.take(cells.ends) == ord("\n"))
    counts = np.diff(last_cells, prepend=-1)
    initials = cells.data[cells.starts[last_cells - counts + 1]]
    lines = chunk.first_line + np.arange(len(counts))
    remarks: list[str] = []
    if len(odd := np.flatnonzero((counts != width) | ~_STARTS_A_NAME[initials])):
        texts = chunk.text.split("\n")[:-1]
        for row in odd.tolist():
            texts[row] = _regular(texts[row], int(lines[row]), chunk, layout, remarks)
        if (regular := "\n".join([*filter(None, texts), ""])) != chunk.text:
            lines = lines[list(map(bool, texts))]
            cells = Cells.split(regular, chunk.separator)
    try:
        values = cells.columns(width, layout.numbers).numbers(layout.notation)
    except NotANumberError as fault:
        row, column = divmod(fault.position, len(layout.numbers))
        raise fault.at(f"Line {lines[row]}", layout.names[layout.numbers[column]]) from None
    names = {column: cells.columns(width, np.array([column])).lines() for column in layout.texts}
    return Part(texts=names, values=values.reshape(-1, len(layout.numbers)), remarks=remarks)


def _regular(text: str, line: int, chunk: Chunk, layout: Layout, remarks: list[str]) -> str:
    """The line with as many cells as the table has columns, or nothing if it is not one of the table's rows."""
    if is_blank(text):
        return ""
    width = len(layout.names)
    if text.count(chunk.separator) == width - 1 and not text.lstrip().startswith(("#", "!")):
        return text
    cells = chunk.cells(text)
    if is_comment(cells) or (filled(cells) == 1 and " " in cells[0]):
        remarks.append(cells[0])
        return ""
    if len(cells) < filled(layout.names) or filled(cells) > width:
        raise InputError(
            f"Line {line} has {len(cells):,} cells, but the table has {filled(layout.names):,} columns. "
            "The file may be cut short, or a cell may hold the separator without quotes around it."
        )
    return chunk.separator.join((cells + [""] * width)[:width])
