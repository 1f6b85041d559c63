"""CSV, TSV and their kin. The delimiter is found from the content, never from the file's name.

The body is read in blocks of whole lines. Arrow's CSV reader parses a block that is tidy. Any other block goes row by
row through `parse_rows`, which skips comments, knows more ways to write a number, and says where a fault is.
"""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from genejury.errors import InputError
from genejury.io.limits import MAX_COLUMNS, MAX_LINES, check_limit
from genejury.io.numbers import is_numberish
from genejury.io.options import DecimalMark
from genejury.io.tables.base import Layout, Part, Row, Table, as_arrow, as_matrix, is_blank, parse_rows
from genejury.io.tables.text import count_lines, read_blocks

# In order of precedence: a later one often occurs inside the cells that an earlier one separates.
_DELIMITERS: dict[str, tuple[str, str, DecimalMark | None]] = {
    "\t": ("tsv", "tabs", None),
    ";": ("csv", "semicolons", "comma"),
    ",": ("csv", "commas", "point"),
    "|": ("text", "vertical bars", None),
    " ": ("text", "spaces", None),
}
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_WHOLE = re.compile(r'^"([^"]*)"$')
_LINES_TO_SNIFF = 200
_LENGTH_TO_SNIFF = 1 << 16
_BLOCK_LENGTH = 4 << 20
_LEAST_FOR_A_THREAD = 256 << 10
_VALUES_SOON_PARSED = 4_000_000
_MOST_COLUMNS_FOR_ARROW = 2_000
_COMMENT = re.compile(rb'^[ "]*[#!]', re.MULTILINE)


class DelimitedTable(Table):
    def __init__(self, stream: BinaryIO, unpacked: BinaryIO) -> None:
        self._unpacked = unpacked
        self._delimiter = _find_delimiter(self._lines())
        container, name, decimal = _DELIMITERS[self._delimiter]
        notes = () if self._delimiter in "\t," else (f"Cells are separated by {name}.",)
        super().__init__(stream, container, decimal, notes)

    def rows(self) -> Iterator[Row]:
        return self._split(self._lines(), after_line=0)

    def parts(self, layout: Layout) -> Iterator[Part]:
        self._check_size(layout)
        line, previous = 0, b""
        for block in read_blocks(self._unpacked, _BLOCK_LENGTH):
            check_limit(line := line + count_lines(previous), MAX_LINES, "lines")
            above, previous = max(0, layout.after_line - line), block
            if rows := b"".join(block.split(b"\n", above)[above:]):
                yield from self._parse_block(rows, layout, after_line=line + above)

    def _parse_block(self, block: bytes, layout: Layout, *, after_line: int) -> Iterator[Part]:
        # Comments among the rows are nearly always at the very end, so Arrow gets the lines before the first.
        comment = _COMMENT.search(block) if b"#" in block or b"!" in block else None
        tidy = block[: comment.start()] if comment else block
        parts = self._parse_tidy(tidy, layout)
        yield from parts
        if rest := block[len(tidy) :] if parts else block:
            before = after_line + (count_lines(tidy) if parts else 0)
            yield from parse_rows(self._split(_lines_of(rest), after_line=before), layout)

    def _parse_tidy(self, block: bytes, layout: Layout) -> list[Part]:
        """The block as Arrow parses it, or nothing where that might differ from parsing it row by row."""
        quoted, delimiter = b'"' in block, self._delimiter
        padded = b"  " in block if delimiter == " " else quoted and re.search(f'(^|[\n{delimiter}]) +"'.encode(), block)
        if padded or not set(layout.texts).isdisjoint(layout.numbers):
            return []
        try:
            parse = _parse_wide if len(layout.names) > _MOST_COLUMNS_FOR_ARROW else _parse_columns
            parts = parse(block, delimiter, layout)
        except pa.ArrowInvalid:
            return []
        if quoted and sum(len(part.values) for part in parts) != count_lines(block.rstrip(b"\n")) + 1:
            return []
        return [] if any(map(_has_blank_rows, parts)) else parts

    def _split(self, lines: Iterator[str], *, after_line: int) -> Iterator[Row]:
        number = after_line
        for line in lines:
            check_limit(number := number + 1, MAX_LINES, "lines")
            if is_blank(line):
                continue
            check_limit(line.count(self._delimiter), MAX_COLUMNS, "columns")
            first = number
            # A lone quote in a comment opens no cell.
            if '"' not in line or (line.startswith(("#", "!")) and line.count('"') % 2):
                cells = line.split(None if self._delimiter == " " else self._delimiter)
            else:
                cells = self._split_quoted(line, lines, number)
                number += sum(cell.count("\n") for cell in cells)
                cells = [cell.replace("\n", " ") for cell in cells]
            if any(cells := list(map(str.strip, cells))):
                yield Row(first, cells)

    def _split_quoted(self, line: str, later: Iterator[str], number: int) -> list[str]:
        """A quoted cell may run on into later lines. One that swallows whole rows was never closed."""
        unclosed = InputError(f"Line {number} opens a quote that is not closed. Close it or remove it.")
        lines = chain([line.strip(" \n") + "\n"], later)
        try:
            cells = next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True))
        except csv.Error:
            raise unclosed from None
        if any("\n" in cell and cell.count(self._delimiter) >= max(1, len(cells) - 1) for cell in cells):
            raise unclosed
        return cells

    def _check_size(self, layout: Layout) -> None:
        """Count the rows of a file that promises too many values, before memory is spent on any."""
        if len(layout.numbers) * MAX_LINES <= max(layout.max_values, _VALUES_SOON_PARSED):
            return
        blocks = read_blocks(self._unpacked, _BLOCK_LENGTH)
        lines = count_lines(next(blocks))
        position = self.stream.tell()
        expected = lines * self.stream.seek(0, os.SEEK_END) / max(1, position)
        self.stream.seek(position)
        for block in blocks if expected * len(layout.numbers) > layout.max_values else ():
            lines += count_lines(block)
            # Comments and empty lines are counted too, so this leaves a margin. The body's own count is exact.
            check_limit((lines // 2 - layout.after_line) * len(layout.numbers), layout.max_values, "values")

    def _lines(self) -> Iterator[str]:
        return chain.from_iterable(map(_lines_of, read_blocks(self._unpacked, _LENGTH_TO_SNIFF)))


def _lines_of(block: bytes) -> Iterator[str]:
    return map(bytes.decode, BytesIO(block))


def _parse_columns(block: bytes, delimiter: str, layout: Layout) -> list[Part]:
    types = dict.fromkeys(layout.texts, pa.string()) | dict.fromkeys(layout.numbers, pa.float64())
    table = _read_csv(block, pyarrow.csv.ParseOptions(delimiter=delimiter), len(layout.names), types, layout)
    texts, numbers = len(layout.texts), range(len(layout.texts), len(types))
    return [Part(batch.columns[:texts], as_matrix(batch.select(numbers))) for batch in table.to_batches()]


def _parse_wide(block: bytes, delimiter: str, layout: Layout) -> list[Part]:
    """Arrow is slow to set up each of many columns. So it gets the numbers, which must adjoin, as one long column."""
    width, first = len(layout.names), layout.numbers[0]
    after = width - first - len(layout.numbers)
    lines = block.decode().rstrip("\n").split("\n")
    if layout.numbers[-1] != width - 1 - after or any(line.count(delimiter) != width - 1 for line in lines):
        return []
    rows = []
    for line in lines:
        *leading, rest = line.split(delimiter, first)
        rows.append(leading + rest.rsplit(delimiter, after))  # The cell at `first` holds all the numbers.
    places = (column if column < first else column - len(layout.numbers) + 1 for column in layout.texts)
    texts = [[_QUOTED_WHOLE.sub(r"\1", row[place]) for row in rows] for place in places]
    if any(cell.count('"') % 2 for row in rows for cell in row) or '"' in "".join(chain(*texts)):
        return []
    column = "".join(f"{row[first]}\n" for row in rows).replace(delimiter, "\n")
    options = pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, quote_char=False)
    table = _read_csv(column.encode(), options, 1, {0: pa.float64()}, layout)
    values = np.concatenate(list(map(as_matrix, table.to_batches())))
    return [Part(list(map(as_arrow, texts)), values.reshape(len(rows), len(layout.numbers)))]


def _read_csv(
    content: bytes, options: pyarrow.csv.ParseOptions, width: int, types: dict[int, pa.DataType], layout: Layout
) -> pa.Table:
    share = max(_LEAST_FOR_A_THREAD, len(content) // pa.cpu_count() + 1)
    return pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=share),
        options,
        pyarrow.csv.ConvertOptions(
            include_columns=list(map(str, types)),
            column_types={str(column): kind for column, kind in types.items()},
            null_values=["", "NA", "N/A", "#N/A", "null", "NULL"],
            decimal_point="," if layout.notation.decimal == "comma" else ".",
            check_utf8=False,
        ),
    )


def _has_blank_rows(part: Part) -> bool:
    empty = np.flatnonzero(np.isnan(part.values).all(axis=1)).tolist()
    return any(is_blank(part.texts[0][row].as_py()) for row in empty)


def _find_delimiter(all_lines: Iterator[str]) -> str:
    """The first delimiter that cuts about as many lines alike as any other does."""
    lines, length = [], 0
    for line in filter(str.strip, islice(all_lines, _LINES_TO_SNIFF)):
        lines.append(line.strip(" \n"))
        if (length := length + len(line)) > _LENGTH_TO_SNIFF and len(lines) > 3:
            break
    lines = [line for line in lines if not line.lstrip('"').startswith(("#", "!"))] or lines
    unquoted = [_QUOTED.sub("0", line) if '"' in line else line for line in lines]
    agreement = {delimiter: _lines_cut_alike(unquoted, delimiter) for delimiter in _DELIMITERS}
    # Spaces come last of all: they are in most titles, and in many names.
    best = max(count for delimiter, count in agreement.items() if delimiter != " ")
    if 4 * best < agreement[" "]:
        return " "
    likely = [delimiter for delimiter, count in agreement.items() if delimiter != " " and 3 * count >= 2 * best]
    between_numbers = (
        delimiter
        for delimiter in likely
        if any(is_numberish(cell.strip()) for line in unquoted for cell in line.split(delimiter, 100)[1:100])
    )
    return next(between_numbers, likely[0])


def _lines_cut_alike(lines: list[str], delimiter: str) -> int:
    if delimiter == " ":
        return sum(" " in line for line in lines)
    return max(Counter(line.count(delimiter) for line in lines if delimiter in line).values(), default=0)
