"""Find a table's header among titles and comments, and sort its columns into IDs, values and annotations."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

from genejury.data.genes.ids import look_like_genes
from genejury.errors import InputError, listed
from genejury.io.headings import (
    headings_of_annotations,
    heads_ids,
    is_annotation,
    is_comment,
    is_measure,
    names_genes,
    resembles,
)
from genejury.io.numbers import is_numberish, is_word
from genejury.io.options import ReadOptions
from genejury.io.tables.base import Row, filled

CALLS = frozenset({"A", "P", "M", ""})
"""An array's detection calls: absent, present and marginal."""
_NEIGHBOURS = 20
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
    subheadings: Sequence[Row] = ()
    """The rows between the names and the values, which give each column's class, unit or measure."""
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
        numbered = [row for row in rows[1:] or rows if len(row.cells) > 1 and any(map(is_numberish, row.cells[::-1]))]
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
        between = rows[rows.index(chosen) + 1 : start]
        header = Header(names=chosen.cells, line=rows[start - 1].line, rows=rows[start:], subheadings=between)
        header = _name_each_column(header, shape)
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
            not any(map(is_measure, names)),
            len(set(names)) == len(names),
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
    if any(map(is_measure, shape.values(row))):
        return True
    described = sum(map(is_word, shape.values(row)))
    return heads_ids(name) or is_annotation(name) or (described >= (2 if name else 1) and not _could_be_an_id(name))


def _could_be_an_id(name: str) -> bool:
    return name.isupper() or any(map(str.isdigit, name))


def _name_each_column(header: Header, shape: _Shape) -> Header:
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


@dataclass(frozen=True, kw_only=True)
class Columns:
    ids: list[int]
    """The columns that could name the rows."""
    values: list[int]
    with_lengths: bool = True
    """Whether to read a column of gene lengths too."""


def sort_columns(header: Header, options: ReadOptions) -> Columns:
    names = header.names
    annotations = headings_of_annotations(names)
    texts = header.text_columns
    ids = id_columns(header, options)
    taken = set(ids)
    others = [column for column, name in enumerate(names) if column not in taken and name not in annotations]
    numeric = [column for column in others if column not in texts]
    if options.columns:
        values = named_columns(names, options.columns)
    elif numeric:
        # Text under a name like the samples' is a faulty sample, unless it is an array's calls.
        neighbours = [names[column] for column in numeric[:_NEIGHBOURS]]
        worded = [column for column in {*others, *ids[1:]} & texts if not CALLS.issuperset(header.column(column))]
        faulty = [column for column in worded if resembles(names[column], neighbours)]
        _check_undivided(names, numeric, sorted(set(worded).difference(faulty, ids)))
        values = sorted(numeric + faulty)
    else:
        raise InputError(
            f"No column holds expression values: {listed(names)} are IDs, annotations or statistics. "
            "If some do, name them (--columns)."
        )
    return Columns(ids=[column for column in ids if column not in values] or ids, values=values)


def _check_undivided(names: Sequence[str], numeric: Sequence[int], texts: Sequence[int]) -> None:
    """Numbers on both sides of an unknown column of text may be annotations on one side, and samples on the other."""
    if amid := [names[column] for column in texts if numeric[0] < column < numeric[-1]]:
        raise InputError(
            f"The columns {listed(amid)} hold text, between columns of numbers, so it is unclear which columns hold "
            "expression values. Name those that do (--columns)."
        )


def id_columns(header: Header, options: ReadOptions) -> list[int]:
    """The columns that are headed as IDs, and the text columns at either end of the table."""
    names, texts = header.names, header.text_columns
    if options.id_column is not None:
        return named_columns(names, [options.id_column])[:1]
    by_gene = any(map(names_genes, names[:3]))
    # Beside a column of genes, numbers under "sample" are that sample's values.
    headed = [
        column
        for column, name in enumerate(names)
        if heads_ids(name) and (column == 0 or column in texts or names_genes(name) or not by_gene)
    ]
    worded = texts.union(headed)
    leading = next((column for column in range(1, len(names)) if column not in worded), len(names))
    unheaded = [column for column in sorted(texts) if column < leading or column == len(names) - 1]
    if 0 not in texts and 0 not in headed and (not names[0] or not (headed or unheaded)):
        _check_numbers_are_ids(header)
        unheaded.append(0)
    found = sorted({*headed, *unheaded})
    if not found:
        raise _no_ids(names[0])
    return [column for column in found if not is_annotation(names[column])] or found


def named_columns(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The positions of the columns that the caller named, singly or in lists with commas."""
    known = set(names)
    chosen = {part.strip() for entry in wanted for part in ([entry] if entry in known else entry.split(","))}
    if unknown := sorted(chosen - known):
        raise InputError(f"There is no column {listed(unknown)}. The columns are {listed(names, most=20)}.")
    return [column for column, name in enumerate(names) if name in chosen]


def _check_numbers_are_ids(header: Header) -> None:
    """A table that has only numbers may have lost its row names."""
    corner, cells = header.names[0], header.column(0)
    if not corner or any(map(is_word, cells)):
        return
    like_the_rest = resembles(corner, header.names[1:]) or look_like_genes([corner])
    if (
        like_the_rest
        or is_annotation(corner)
        or not all(map(str.isdecimal, cells))
        or 2 * len(set(cells)) <= len(cells)
    ):
        raise _no_ids(corner)


def _no_ids(corner: str) -> InputError:
    return InputError(
        f"No column names the rows: the first, {corner!r}, seems to hold values. "
        "Add a column of gene or sample IDs, or name the one that has them (--id-column)."
    )
