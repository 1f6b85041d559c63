"""Sort a table's columns into IDs, values and annotations."""

from collections.abc import Sequence
from dataclasses import dataclass

from genejury.data.genes.ids import look_like_genes
from genejury.errors import InputError, listed
from genejury.io.header import Header
from genejury.io.headings import headings_of_annotations, is_annotation, names_genes, places_of_ids, resembles
from genejury.io.numbers import is_word
from genejury.io.options import ReadOptions

CALLS = frozenset({"A", "P", "M", ""})
"""Absent, present and marginal."""
_NEIGHBOURS = 20


@dataclass(frozen=True, kw_only=True)
class Columns:
    ids: list[int]
    """The columns that could name the rows."""
    values: list[int]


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
        # Text among the samples, or under a name like theirs, is a faulty sample, unless it is an array's calls.
        amid = [column for column in others if column in texts and numeric[0] < column < numeric[-1]]
        neighbours = [names[column] for column in numeric[:_NEIGHBOURS]]
        beside = [column for column in ids[1:] if resembles(names[column], neighbours)]
        values = sorted(numeric + [column for column in amid + beside if not CALLS.issuperset(header.column(column))])
    else:
        raise InputError(
            f"No column holds expression values: {listed(names)} are IDs, annotations or statistics. "
            "If some do, name them (--columns)."
        )
    return Columns(ids=[column for column in ids if column not in values] or ids, values=values)


def id_columns(header: Header, options: ReadOptions) -> list[int]:
    """The columns that are headed as IDs, and the text columns at either end of the table."""
    names, texts = header.names, header.text_columns
    if options.id_column is not None:
        return named_columns(names, [options.id_column])[:1]
    by_gene = any(map(names_genes, names[:3]))
    # Beside a column of genes, numbers under "sample" are that sample's values.
    headed = [
        column
        for column in places_of_ids(names)
        if column == 0 or column in texts or names_genes(names[column]) or not by_gene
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
