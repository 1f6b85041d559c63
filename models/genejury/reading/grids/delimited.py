"""CSV, TSV and their kin, plain or gzipped. The delimiter is found from the content, never from the file's name."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from genejury.errors import InputError
from genejury.reading.grids.chunks import UNIT_SEPARATOR, Chunk
from genejury.reading.grids.text import TextGrid
from genejury.reading.limits import MAX_BYTES, MAX_LINE_LENGTH, MAX_LINES, MAX_VALUES, check_limit
from genejury.reading.numbers import is_numberish
from genejury.reading.options import DecimalMark

# In order of precedence: a later one often occurs inside the cells that an earlier one separates.
_DELIMITERS: dict[str, tuple[str, str, DecimalMark | None]] = {
    "\t": ("tsv", "tabs", None),
    ";": ("csv", "semicolons", "comma"),
    ",": ("csv", "commas", "point"),
    "|": ("text", "vertical bars", None),
    " ": ("text", "spaces", None),
}
_CHUNK_LENGTH = 1 << 20
_LINES_TO_SNIFF = 200
_QUOTED = re.compile(r'"[^"]*"')


@contextmanager
def open_delimited(path: Path, *, gzipped: bool) -> Iterator[TextGrid]:
    opener = gzip.open if gzipped else open
    try:
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        length = _estimate_unpacked(path) if gzipped else path.stat().st_size
        if length > MAX_VALUES:
            with opener(path, "rb") as packed:
                _measure(iter(partial(packed.read, _CHUNK_LENGTH), b""))
        # A stray byte in a description does no harm. One in an ID is refused where IDs are checked.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as stream:
            first = _read_lines(stream)
            delimiter = _find_delimiter(first)
            container, name, decimal = _DELIMITERS[delimiter]
            notes = () if delimiter in "\t," else (f"Cells are separated by {name}.",)
            chunks = _chunks(first, stream, delimiter)
            yield TextGrid(chunks=chunks, container=container, usual_decimal=decimal, notes=notes, length=length)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}). Copy or download it again.") from None


def _estimate_unpacked(path: Path) -> int:
    with path.open("rb") as packed, gzip.open(packed) as unpacked:
        return len(unpacked.read(4 * _CHUNK_LENGTH)) * path.stat().st_size // packed.tell()


def _measure(blocks: Iterator[bytes]) -> None:
    """Hold a file that may be huge to the limits, before any memory is spent on its values."""
    size = lines = cells = unbroken = 0
    for block in blocks:
        data = np.frombuffer(block, np.uint8)
        size += len(block)
        breaks = np.count_nonzero(data == ord("\n")) or np.count_nonzero(data == ord("\r"))
        lines += int(breaks)
        cells += max(int(np.count_nonzero(data == ord(delimiter))) for delimiter in _DELIMITERS)
        unbroken = 0 if breaks else unbroken + len(block)
        check_limit(size, MAX_BYTES, "bytes, unpacked")
        check_limit(lines, MAX_LINES, "lines")
        check_limit(cells, MAX_VALUES, "values")
        check_limit(unbroken, MAX_LINE_LENGTH, "characters in a line")


def _read_lines(stream: TextIO) -> str:
    text = stream.read(_CHUNK_LENGTH) + _read_line(stream)
    if "\0" in text or UNIT_SEPARATOR in text:
        raise InputError(
            "The file is not UTF-8 text: it is UTF-16, binary or damaged. Save the table as CSV (UTF-8) or as xlsx."
        )
    return text if not text or text.endswith("\n") else f"{text}\n"


def _read_line(stream: TextIO) -> str:
    line = stream.readline(MAX_LINE_LENGTH + 1)
    check_limit(len(line), MAX_LINE_LENGTH, "characters in a line")
    return line


def _find_delimiter(text: str) -> str:
    """The first delimiter that cuts about as many lines alike as any other does."""
    lines = [line.strip(" ") for line in text.split("\n", _LINES_TO_SNIFF)[:-1] if line.strip()]
    lines = [line for line in lines if not line.lstrip('"').startswith(("#", "!"))] or lines
    unquoted = [_QUOTED.sub("0", line) for line in lines]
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


def _chunks(text: str, stream: TextIO, delimiter: str) -> Iterator[Chunk]:
    edge = re.escape(delimiter) + r"\n"
    needless_quotes = re.compile(rf'"(?<![^{edge}]")([^"{edge}]*)"(?![^{edge}])')
    line, size = 1, 0
    while text:
        plain = "".join(needless_quotes.split(text)) if '"' in text else text
        aligned = delimiter == " " and any(padding in f"\n{text}" for padding in ("  ", "\n ", " \n"))
        if '"' in plain or aligned:
            chunk = Chunk(text=_unquote(text, stream, delimiter, line), separator=UNIT_SEPARATOR, first_line=line)
        else:
            chunk = Chunk(text=plain, separator=delimiter, first_line=line)
        line += chunk.text.count("\n")
        check_limit(line - 1, MAX_LINES, "lines")
        check_limit(size := size + len(text), MAX_BYTES, "bytes, unpacked")
        yield chunk
        text = _read_lines(stream)


def _unquote(text: str, stream: TextIO, delimiter: str, first_line: int) -> str:
    """Resolve the quoting, reading on if the last cell runs past the end of the text. Line numbers are kept."""
    lines = [f"{line.strip(' ')}\n" for line in text.split("\n")[:-1]]
    # A quote in a comment opens no cell.
    lines = [line.replace('"', "") if line.startswith(("#", "!")) and line.count('"') % 2 else line for line in lines]
    reader = csv.reader(chain(lines, iter(partial(_read_line, stream), "")), delimiter=delimiter, skipinitialspace=True)
    rows = []
    while (done := reader.line_num) < len(lines):
        unclosed = InputError(f"Line {first_line + done} opens a quote that is not closed. Close it or remove it.")
        try:
            cells = next(reader)
        except csv.Error:
            raise unclosed from None
        row = UNIT_SEPARATOR.join(cells)
        if "\n" in row and any("\n" in cell and cell.count(delimiter) >= max(1, len(cells) - 1) for cell in cells):
            raise unclosed
        rows.append(row.replace("\n", " ") + "\n" * (reader.line_num - done))
    return "".join(rows)
