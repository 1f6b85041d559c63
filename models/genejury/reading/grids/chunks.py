"""A stretch of whole lines, and its conversion into a table's body."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genejury.arrays import Ints
from genejury.errors import InputError
from genejury.reading.grids.cells import NotANumberError, take, to_numbers, view
from genejury.reading.grids.grid import Body, Layout, filled, is_blank
from genejury.reading.headings import is_comment
from genejury.reading.limits import MAX_COLUMNS, check_limit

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
        return [cell.strip() for cell in cells]


def parse_chunk(chunk: Chunk, layout: Layout) -> Body:
    """Arrow splits and parses all the cells as one array, so a wide table is as quick as a tall one."""
    width = len(layout.names)
    cells, counts, initials = _split(chunk.text, chunk.separator)
    lines = chunk.first_line + np.arange(len(counts))
    remarks: list[str] = []
    if len(odd := np.flatnonzero((counts != width) | ~_STARTS_A_NAME[initials] | (lines <= layout.after_line))):
        texts = chunk.text.split("\n")[:-1]
        for row in odd.tolist():
            texts[row] = _regular(texts[row], int(lines[row]), chunk, layout, remarks)
        lines = lines[[bool(text) for text in texts]]
        cells, _, _ = _split("".join(f"{text}\n" for text in texts if text), chunk.separator)

    stride = width + 1
    wanted = np.zeros((len(lines), stride), dtype=np.bool_)
    wanted[:] = np.bincount(layout.numbers, minlength=stride) > 0
    try:
        values = to_numbers(cells, wanted.ravel(), layout.notation).reshape(wanted.shape).take(layout.numbers, axis=1)
    except NotANumberError as fault:
        row, column = divmod(fault.position, stride)
        raise fault.at(f"Line {lines[row]}", layout.names[column]) from None
    starts = np.arange(len(lines)) * stride
    names = {column: pc.utf8_trim_whitespace(take(cells, starts + column)).to_pylist() for column in layout.texts}
    return Body(texts=names, values=values, remarks=remarks)


def _split(text: str, separator: str) -> tuple[pa.StringArray, Ints, Ints]:
    """All the cells, with an empty one after each line; and each line's number of cells and first byte."""
    data = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    offsets = np.concatenate([[0], ends + 1]).astype(np.int32)
    data[ends] = ord(separator)
    lines = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
    rows = pc.split_pattern(lines, separator, max_splits=MAX_COLUMNS + 1)
    return rows.values, np.diff(view(rows, np.int32, extra=1)) - 1, data[offsets[:-1]]


def _regular(text: str, line: int, chunk: Chunk, layout: Layout, remarks: list[str]) -> str:
    """The line with as many cells as the table has columns, or nothing if it is not one of the table's rows."""
    if line <= layout.after_line or is_blank(text):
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
