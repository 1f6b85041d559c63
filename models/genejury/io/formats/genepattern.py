"""GenePattern's GCT (1.2 and 1.3) and RES files. Both declare their size, and are held to it."""

from dataclasses import replace
from itertools import islice

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.columns import CALLS, Columns, named_columns
from genejury.io.context import Context
from genejury.io.grids.grid import Grid, Row, filled, head
from genejury.io.header import Header
from genejury.io.headings import bare
from genejury.io.limits import check_size
from genejury.io.matrix import name_body, read_body

_GCT_VERSIONS = {"#1.2": 2, "#1.3": 4}  # and how many sizes the second line gives


def is_gct(top: list[Row]) -> bool:
    return top[0].cells[0] in _GCT_VERSIONS


def is_res(top: list[Row]) -> bool:
    first = top[0]
    return (
        list(map(bare, first.cells[:2])) == ["description", "accession"]
        and not first.cell(3)
        and len(top) > 1
        and (any(filled(row.cells) == 1 and row.cells[0].isdecimal() for row in top[1:3]))
    )


def read_gct(grid: Grid, context: Context) -> Reading:
    rows = grid.rows()
    version, sizes, names = (next(rows, Row(0, [""])) for _ in range(3))
    declared = " ".join(sizes.cells).split()
    if len(declared) != _GCT_VERSIONS[version.cells[0]] or not all(map(_is_size, declared)):
        raise InputError(f"The second line of a GCT file must give its size, but is {' '.join(declared)[:50]!r}.")
    genes, samples, row_facts, column_facts = [*map(int, declared), 1, 0][:4]
    check_size(samples=samples, genes=genes)
    _check_count(filled(names.cells) - 1 - row_facts, samples, "samples")
    above = [names, *islice(rows, column_facts)][-1]
    header = Header(names=names.cells[: filled(names.cells)], line=above.line, rows=head(rows))

    annotations = [column for column in range(1, 1 + row_facts) if column in header.text_columns]
    columns = _with_options(header, context, ids=[0, *annotations], values=range(1 + row_facts, len(header.names)))
    body, notes = read_body(grid, header, columns, context)
    _check_count(len(body.values), genes, "genes")
    if column_facts:
        notes += (f"Skipped {column_facts:,} rows of facts about the samples.",)
    return name_body(body, header, columns, context, notes).to_reading(context.options.orientation, "gct")


def read_res(grid: Grid, context: Context) -> Reading:
    names, *rows = head(grid.rows())
    count = next(row for row in rows if filled(row.cells) == 1 and row.cells[0].isdecimal())
    # Each sample has two columns: its values, and without a name its calls.
    titles = names.cells[: filled(names.cells)]
    if any(titles[3::2]) or not all(titles[2::2]) or len(titles) < 3 or not _is_size(count.cells[0]):
        raise InputError("A RES file's header must name each sample and leave the cell after it empty.")
    header = Header(names=[*titles, f"calls of {titles[-1]}"], line=count.line, rows=rows[rows.index(count) + 1 :])
    columns = _with_options(header, context, ids=[1], values=range(2, len(titles), 2))
    body, notes = read_body(grid, header, columns, context, extra=[column + 1 for column in columns.values])
    _check_count(len(body.values), int(count.cells[0]), "genes")
    calls = [body.texts[column + 1] for column in columns.values]
    if unknown := sorted(set().union(*calls) - CALLS):
        raise InputError(f"A RES file's calls are P, M or A, but this one has {listed(unknown)}.")
    matrix = name_body(body, header, columns, context, (*notes, "Read the present and absent calls."))
    return replace(matrix, present=np.array(calls).T != "A").to_reading("genes-in-rows", "res")


def _with_options(header: Header, context: Context, *, ids: list[int], values: range) -> Columns:
    options = context.options
    if options.id_column is not None:
        ids = named_columns(header.names, [options.id_column])[:1]
    chosen = [column for column in named_columns(header.names, options.columns) if column in values]
    if not (chosen if options.columns else values):
        raise InputError("There is no column of a sample to read.")
    if not all(header.names[column] for column in values):
        raise InputError("A sample has no ID in the header. Give every sample one.")
    return Columns(ids=ids, values=chosen or list(values))


def _is_size(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 19


def _check_count(found: int, declared: int, what: str) -> None:
    if found != declared:
        raise InputError(
            f"The file declares {declared:,} {what}, but has {found:,}. It may be cut short; "
            "if it was edited, correct the count at its top."
        )
