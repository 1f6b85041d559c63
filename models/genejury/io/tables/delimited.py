"""CSV, TSV and their kin. The delimiter is found from the content, never from the file's name.

The body is read in blocks of whole lines. Arrow's CSV reader parses a block that is tidy. Any other block goes row by
row through `parse_rows`, which skips comments, knows more ways to write a number, and says where a fault is.
"""

import codecs
import csv
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from itertools import chain, islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from genejury.errors import InputError
from genejury.io.limits import MAX_BYTES, MAX_COLUMNS, MAX_LINE_LENGTH, MAX_LINES, check_limit
from genejury.io.numbers import is_numberish
from genejury.io.options import DecimalMark
from genejury.io.tables.base import Layout, Part, Row, Table, as_arrow, as_matrix, is_blank, parse_rows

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
_COMMENT = re.compile(r'^[ "]*[#!]', re.MULTILINE)


class DelimitedTable(Table):
    def __init__(self, stream: BinaryIO, text: TextIOWrapper) -> None:
        self._text = text
        self._delimiter = _find_delimiter(self._block(_LENGTH_TO_SNIFF) + "".join(islice(self._lines(), 3)))
        container, name, decimal = _DELIMITERS[self._delimiter]
        notes = () if self._delimiter in "\t," else (f"Cells are separated by {name}.",)
        super().__init__(stream, container, decimal, notes)

    def rows(self) -> Iterator[Row]:
        self._text.seek(0)
        return self._split(self._lines(), after_line=0)

    def parts(self, layout: Layout) -> Iterator[Part]:
        self._check_size(layout)
        self._text.seek(0)
        line = sum(1 for _ in islice(self._lines(), layout.after_line))
        total, previous = 0, ""
        while block := self._block(_BLOCK_LENGTH):
            line += previous.count("\n")
            check_limit(line, MAX_LINES, "lines")
            check_limit(total := total + len(block), MAX_BYTES, "bytes, unpacked")
            if '"' in block and block.count('"') % 2:  # The block may end inside a cell of several lines.
                block += self._up_to_a_quote()
            # Comments among the rows are nearly always at the very end, so Arrow gets the lines before the first.
            comment = _COMMENT.search(block) if "#" in block or "!" in block else None
            tidy = block[: comment.start()] if comment else block
            parts = self._parse_tidy(tidy, layout)
            yield from parts
            if rest := block[len(tidy) :] if parts else block:
                before = line + (tidy.count("\n") if parts else 0)
                yield from parse_rows(self._split(iter(StringIO(rest)), after_line=before), layout)
            previous = block

    def _parse_tidy(self, block: str, layout: Layout) -> list[Part]:
        """The block as Arrow parses it, or nothing where that might differ from parsing it row by row."""
        quoted, delimiter = '"' in block, self._delimiter
        padded = "  " in block if delimiter == " " else quoted and re.search(rf'(^|[\n{delimiter}]) +"', block)
        if padded or not set(layout.texts).isdisjoint(layout.numbers):
            return []
        try:
            parse = _parse_wide if len(layout.names) > _MOST_COLUMNS_FOR_ARROW else _parse_columns
            parts = parse(block, delimiter, layout)
        except pa.ArrowInvalid:
            return []
        if quoted and sum(len(part.values) for part in parts) != block.rstrip("\n").count("\n") + 1:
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
        self._text.seek(0)
        lines = self._block(_BLOCK_LENGTH).count("\n")
        position = self.stream.tell()
        expected = lines * self.stream.seek(0, os.SEEK_END) / max(1, position)
        self.stream.seek(position)
        while expected * len(layout.numbers) > layout.max_values and (block := self._block(_BLOCK_LENGTH)):
            lines += block.count("\n")
            # Comments and empty lines are counted too, so this leaves a margin. The body's own count is exact.
            check_limit((lines // 2 - layout.after_line) * len(layout.numbers), layout.max_values, "values")

    def _block(self, length: int) -> str:
        return _checked(self._text.read(length)) + self._line()

    def _up_to_a_quote(self) -> str:
        lines = []
        for line in islice(self._lines(), _LINES_TO_SNIFF):
            lines.append(line)
            if line.count('"') % 2:
                break
        return "".join(lines)

    def _lines(self) -> Iterator[str]:
        return iter(self._line, "")

    def _line(self) -> str:
        line = self._text.readline(MAX_LINE_LENGTH + 1)
        check_limit(len(line), MAX_LINE_LENGTH, "characters in a line")
        return _checked(line)


@contextmanager
def open_delimited(stream: BinaryIO, unpacked: BinaryIO, start: bytes) -> Iterator[Table]:
    """Excel's Unicode Text is UTF-16, and says so in its first bytes. Any other text is taken as UTF-8."""
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    # A stray byte in a description does no harm. One in an ID is refused where IDs are checked.
    text = TextIOWrapper(unpacked, encoding, errors="replace")
    try:
        yield DelimitedTable(stream, text)
    finally:
        text.detach()  # The stream may be the caller's, and must stay open.


def _parse_columns(block: str, delimiter: str, layout: Layout) -> list[Part]:
    types = dict.fromkeys(layout.texts, pa.string()) | dict.fromkeys(layout.numbers, pa.float64())
    table = _read_csv(block, pyarrow.csv.ParseOptions(delimiter=delimiter), len(layout.names), types, layout)
    texts, numbers = len(layout.texts), range(len(layout.texts), len(types))
    return [Part(batch.columns[:texts], as_matrix(batch.select(numbers))) for batch in table.to_batches()]


def _parse_wide(block: str, delimiter: str, layout: Layout) -> list[Part]:
    """Arrow is slow to set up each of many columns. So it gets the numbers, which must adjoin, as one long column."""
    width, first = len(layout.names), layout.numbers[0]
    after = width - first - len(layout.numbers)
    lines = block.rstrip("\n").split("\n")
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
    table = _read_csv(column, options, 1, {0: pa.float64()}, layout)
    values = np.concatenate(list(map(as_matrix, table.to_batches())))
    return [Part(list(map(as_arrow, texts)), values.reshape(len(rows), len(layout.numbers)))]


def _read_csv(
    text: str, options: pyarrow.csv.ParseOptions, width: int, types: dict[int, pa.DataType], layout: Layout
) -> pa.Table:
    content = text.encode()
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


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError("The file is not UTF-8 text: it is binary or damaged. Save the table as CSV (UTF-8) or xlsx.")
    return text


def _has_blank_rows(part: Part) -> bool:
    empty = np.flatnonzero(np.isnan(part.values).all(axis=1)).tolist()
    return any(is_blank(part.texts[0][row].as_py()) for row in empty)


def _find_delimiter(text: str) -> str:
    """The first delimiter that cuts about as many lines alike as any other does."""
    lines = [line.strip(" ") for line in text.split("\n", _LINES_TO_SNIFF)[:_LINES_TO_SNIFF] if line.strip()]
    lines = [line for line in lines if not line.lstrip('"').startswith(("#", "!"))] or lines
    unquoted = [_QUOTED.sub("0", line) for line in lines] if '"' in text else lines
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
