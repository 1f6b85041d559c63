"""CSV, TSV and their kin. The delimiter is found from the content, never from the file's name."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from genejury.errors import InputError
from genejury.io.grids.chunks import UNIT_SEPARATOR, Chunk
from genejury.io.grids.stream import TextStream, open_text
from genejury.io.grids.text import TextGrid
from genejury.io.limits import MAX_LINES, check_limit
from genejury.io.numbers import is_numberish
from genejury.io.options import DecimalMark

# In order of precedence: a later one often occurs inside the cells that an earlier one separates.
_DELIMITERS: dict[str, tuple[str, str, DecimalMark | None]] = {
    "\t": ("tsv", "tabs", None),
    ";": ("csv", "semicolons", "comma"),
    ",": ("csv", "commas", "point"),
    "|": ("text", "vertical bars", None),
    " ": ("text", "spaces", None),
}
_LINES_TO_SNIFF = 200
_QUOTED = re.compile(r'"[^"]*"')


@contextmanager
def open_delimited(path: Path, *, gzipped: bool) -> Iterator[TextGrid]:
    with open_text(path, gzipped=gzipped) as stream:
        first = stream.lines()
        delimiter = _find_delimiter(first)
        container, name, decimal = _DELIMITERS[delimiter]
        yield TextGrid(
            chunks=_chunks(first, stream, delimiter),
            container=container,
            usual_decimal=decimal,
            notes=() if delimiter in "\t," else (f"Cells are separated by {name}.",),
            length=stream.expected_length,
        )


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


def _chunks(text: str, stream: TextStream, delimiter: str) -> Iterator[Chunk]:
    edge = re.escape(delimiter) + r"\n"
    needless_quotes = re.compile(rf'"(?<![^{edge}]")([^"{edge}]*)"(?![^{edge}])')
    line = 1
    while text:
        plain = "".join(needless_quotes.split(text)) if '"' in text else text
        aligned = delimiter == " " and any(padding in f"\n{text}" for padding in ("  ", "\n ", " \n"))
        if '"' in plain or aligned:
            chunk = Chunk(text=_unquote(text, stream, delimiter, line), separator=UNIT_SEPARATOR, first_line=line)
        else:
            chunk = Chunk(text=plain, separator=delimiter, first_line=line)
        line += chunk.text.count("\n")
        check_limit(line - 1, MAX_LINES, "lines")
        yield chunk
        text = stream.lines()


def _unquote(text: str, stream: TextStream, delimiter: str, first_line: int) -> str:
    """Resolve the quoting, reading on if the last cell runs past the end of the text. Line numbers are kept."""
    lines = [f"{line.strip(' ')}\n" for line in text.split("\n")[:-1]]
    # A quote in a comment opens no cell.
    lines = [line.replace('"', "") if line.startswith(("#", "!")) and line.count('"') % 2 else line for line in lines]
    reader = csv.reader(chain(lines, iter(stream.line, "")), delimiter=delimiter, skipinitialspace=True)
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
