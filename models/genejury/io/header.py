"""Find a table's header among titles, comments and second header rows."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from genejury.errors import InputError
from genejury.io.grids.grid import Row, filled
from genejury.io.headings import heads_ids, is_annotation, is_comment, is_measure, names_genes, resembles
from genejury.io.numbers import is_numberish, is_word

_ROWS_TO_SEARCH = 40
_COLUMNS_TO_POLL = 200


@dataclass(frozen=True, kw_only=True)
class Header:
    names: list[str]
    """One for each column. Empty where the file gives none."""
    line: int
    """The last line above the values."""
    rows: list[Row]
    """The first rows of values."""
    notes: tuple[str, ...] = ()

    def column(self, position: int) -> list[str]:
        return [row.cell(position) for row in self.rows]

    @cached_property
    def text_columns(self) -> set[int]:
        """The columns that hold words, with hardly a number among them."""
        return set(filter(self._holds_text, range(len(self.names)))) if self.rows else set()

    def _holds_text(self, position: int) -> bool:
        if is_numberish(self.rows[-1].cell(position)) and is_numberish(self.rows[0].cell(position)):
            return False
        cells = self.column(position)
        needed, words = 9 * sum(map(is_numberish, cells)) + 1, filter(is_word, cells)
        return needed <= len(cells) and len(list(islice(words, needed))) == needed


@dataclass(frozen=True, kw_only=True)
class _Shape:
    """What a row of values looks like."""

    width: int
    numeric: list[int]
    """The columns after the first that hold numbers: of a wide table, only some, and the last."""

    @classmethod
    def of(cls, rows: list[Row]) -> Self:
        numbered = [row for row in rows[1:] or rows if len(row.cells) > 1 and any(map(is_numberish, row.cells))]
        if not numbered:
            raise InputError(
                "No table of numbers was found. It needs a column of IDs and a column of values, "
                "separated by tabs, commas or semicolons."
            )
        lower = numbered[(len(numbered) - 1) // 2 :]
        width = Counter(len(row.cells) for row in lower).most_common(1)[0][0]
        polled = range(width - 1, 0, -(width // _COLUMNS_TO_POLL + 1))
        numeric = [column for column in polled if any(is_numberish(row.cell(column)) for row in lower)]
        return cls(width=width, numeric=sorted(numeric) or [0])

    def values(self, row: Row) -> list[str]:
        return [row.cell(column) for column in self.numeric]

    def spans(self, row: Row) -> bool:
        """Whether the row reaches across the table. R's header is one cell short."""
        return filled(row.cells) >= max(2, self.numeric[-1])

    def has_words(self, row: Row) -> bool:
        return any(map(is_word, self.values(row)))

    def has_numbers(self, row: Row) -> bool:
        return any(map(is_numberish, self.values(row)))

    def headings(self, row: Row) -> list[str]:
        return [cell for cell in row.cells[:3] + row.cells[-1:] if heads_ids(cell)]


def find_header(head: list[Row], *, presumed: bool) -> Header:
    """With `presumed`, a first row of numbers is a header, though it could be values."""
    rows = [row for row in head if not is_comment(row.cells)]
    shape = _Shape.of(rows)
    chosen = _best(_candidates(rows, shape), shape) or _unmarked_header(rows, shape, presumed=presumed)
    if chosen is None:
        start = next(position for position, row in enumerate(rows) if len(row.cells) > 1 and shape.has_numbers(row))
        header = Header(names=[""] * shape.width, line=rows[start].line - 1, rows=rows[start:])
    else:
        start = rows.index(chosen) + 1
        while start < len(rows) and _continues_header(rows[start], shape):
            start += 1
        header = _fitted(Header(names=chosen.cells, line=rows[start - 1].line, rows=rows[start:]), shape)
    if skipped := sum(row.line <= header.line and row is not chosen for row in head):
        return replace(header, notes=(f"Skipped title or comment lines above the values: {skipped:,}.", *header.notes))
    return header


def _candidates(rows: list[Row], shape: _Shape) -> list[Row]:
    found: list[Row] = []
    in_values = False
    for row in filter(shape.spans, rows[:_ROWS_TO_SEARCH]):
        words = shape.has_words(row)
        if in_values:
            # What looked like values, such as "Run,42", may have been a preamble.
            fits = words and bool(shape.headings(row)) and not any(map(shape.headings, found))
        elif found:
            fits = names_genes(row.cells[0]) or (words and not shape.has_numbers(row))
        else:
            fits = words or bool(shape.headings(row)) or not row.cells[0] or len(row.cells) == shape.numeric[-1]
        if fits:
            found.append(row)
        in_values |= not fits
    return found


def _best(candidates: list[Row], shape: _Shape) -> Row | None:
    def merit(row: Row) -> tuple[bool, ...]:
        names, headings = shape.values(row), shape.headings(row)
        return (
            bool(headings) or not row.cells[0],
            len(set(names)) == len(names),
            not all(map(is_measure, names)),
            any(map(names_genes, headings)),
            bool(headings),
            not is_annotation(row.cells[0]),
            len(row.cells) >= shape.width or resembles(row.cells[0], row.cells[1:]),
        )

    ranked = sorted(candidates, key=merit, reverse=True)
    if len(ranked) > 1 and merit(ranked[0]) == merit(ranked[1]):
        raise InputError(
            f"Lines {ranked[0].line} and {ranked[1].line} could each be the header. Keep one row of column names."
        )
    return ranked[0] if ranked else None


def _unmarked_header(rows: list[Row], shape: _Shape, *, presumed: bool) -> Row | None:
    """A header that has no word over any column of values: numbered samples, or R's name for a single one."""
    first = next(row for row in rows if len(row.cells) > 1 and shape.has_numbers(row))
    if len(shape.numeric) == 1:
        above = rows[: rows.index(first)][-1:]
        return next((row for row in above if shape.width == 2 and re.fullmatch(r"[\w.-]+", ",".join(row.cells))), None)
    corner, names = first.cells[0], shape.values(first)
    numbered = len(set(names)) == len(names) and all(map(str.isdecimal, names))
    ids = [row.cells[0] for row in rows if row.line > first.line]
    unlike_ids = corner.replace(" ", "").isalpha() and not corner.isupper() and not any(map(str.istitle, ids))
    return first if presumed or (numbered and unlike_ids) else None


def _continues_header(row: Row, shape: _Shape) -> bool:
    """Whether the row gives the columns' units, classes or the like. A faulty row of values must not pass for one."""
    name = row.cells[0]
    if shape.has_numbers(row):
        return False
    described = sum(map(is_word, shape.values(row)))
    return heads_ids(name) or is_annotation(name) or (described >= (2 if name else 1) and not _could_be_an_id(name))


def _could_be_an_id(name: str) -> bool:
    return name.isupper() or any(map(str.isdigit, name))


def _fitted(header: Header, shape: _Shape) -> Header:
    """Give each column its name. R writes none over the row names, which moves the others one place to the left."""
    names, named = header.names, filled(header.names)
    if named < shape.width and _is_short(header, shape):
        note = "The header is one cell short, as R writes it, so the first column holds the row names."
        names, header = ["", *names], replace(header, notes=(note,))
    return replace(header, names=(names + [""] * shape.width)[: max(shape.width, filled(names))])


def _is_short(header: Header, shape: _Shape) -> bool:
    corner, *others = header.names
    spills = any(header.column(filled(header.names)))
    if not corner or heads_ids(corner):
        return spills and bool(corner) and any(map(is_word, header.column(1)))
    if resembles(corner, others) or (spills and len(header.names) < shape.width):
        return True
    if len(header.names) < shape.width:
        raise InputError(
            f"The header has {len(header.names):,} cells, and the rows have {shape.width:,} and end in an empty one, "
            "so it is unclear which column each name belongs to. Head the column of IDs 'gene' or 'sample'."
        )
    return False
