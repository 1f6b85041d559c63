"""Plain tables in either orientation, and the tools' outputs that are no more than that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genejury.data.genes.ids import summaries_among
from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.columns import Columns, sort_columns
from genejury.io.context import Context
from genejury.io.formats.long import is_long, read_long
from genejury.io.formats.quantifiers import read_quantifier, tool_of
from genejury.io.grids.grid import Grid, Row
from genejury.io.header import Header, find_header
from genejury.io.headings import bare, describes_samples, is_measure, unfit_for_a_sample, unit_in
from genejury.io.matrix import Matrix, name_body, read_body
from genejury.io.numbers import is_numberish
from genejury.io.orientation import find_orientation

_FEATURECOUNTS = ["geneid", "chr", "start", "end", "strand", "length"]


def read_table(grid: Grid, head: list[Row], context: Context) -> Reading:
    options = context.options
    header = find_header(head, presumed=options.id_column is not None or grid.container == "parquet")
    if tool := tool_of(header):
        return read_quantifier(grid, header, context, tool)
    if is_long(header):
        return read_long(grid, header, context)
    columns = sort_columns(header, options)
    if not any(header.names):
        return _read_headerless(grid, header, columns, context)
    headings = [name for column in columns.values if (name := header.names[column])]
    if headings and all(map(is_measure, headings)):
        return read_quantifier(grid, header, context, grid.container)

    matrix = _read_matrix(grid, header, columns, context)
    orientation = find_orientation(matrix.rows, matrix.columns, matrix.corner, context)
    note = "Genes are in rows." if orientation == "genes-in-rows" else "Samples are in rows."
    matrix = replace(matrix, notes=(*matrix.notes, note)).without_margins(orientation)
    reading = matrix.to_reading(orientation, grid.container)
    if matrix.corner and matrix.corner in matrix.rows:
        raise InputError(
            f"The heading {matrix.corner!r} occurs again, as if tables were stacked. Give each a file of its own."
        )
    if orientation == "genes-in-rows" and not options.columns:
        _check_samples(reading.samples, header)
    titles = [bare(name) for name in header.names[: len(_FEATURECOUNTS)]]
    if titles == _FEATURECOUNTS:
        # A table that was normalised afterwards keeps the columns, but loses the program's own first line.
        untouched = head[0].cells[0].startswith("# Program:featureCounts") or not (reading.values % 1 > 0).any()
        return replace(reading, format="featurecounts", unit="counts" if untouched else None)
    return replace(reading, format="cbioportal") if titles[0] == "hugosymbol" else reading


def _read_matrix(grid: Grid, header: Header, columns: Columns, context: Context) -> Matrix:
    body, notes = read_body(grid, header, columns, context)
    if body.remarks:
        notes += (f"Skipped the comments or footnotes {listed(body.remarks)}.",)
    matrix = name_body(body, header, columns, context, notes)
    used = {"", matrix.corner, *matrix.columns}
    if unused := [name for name in header.names if name not in used]:
        matrix = replace(matrix, notes=(*matrix.notes, f"Left out the columns {listed(unused, most=10)}."))
    return _without_unnamed(matrix, columns) if any(header.names) else matrix


def _without_unnamed(matrix: Matrix, columns: Columns) -> Matrix:
    """Separators at the ends of the lines make empty columns."""
    unnamed = [position for position, name in enumerate(matrix.columns) if not name]
    if not unnamed:
        return matrix
    if holding := [position for position in unnamed if not np.isnan(matrix.values[:, position]).all()]:
        raise InputError(
            f"Column {columns.values[holding[0]] + 1} has values, but no name in the header. Name it, or remove it."
        )
    return replace(matrix, columns=list(filter(None, matrix.columns)), values=np.delete(matrix.values, unnamed, axis=1))


def _read_headerless(grid: Grid, header: Header, columns: Columns, context: Context) -> Reading:
    """One sample as IDs and values, which is what HTSeq writes."""
    values = [column for column in columns.values if any(header.column(column))]
    if len(values) != 1:
        raise InputError(
            f"The table has {len(values):,} columns of numbers, but no header that names them. Add one that starts "
            f"with 'gene' or 'sample'. If line {header.line + 1} is the header, name its first column (--id-column)."
        )
    matrix = _read_matrix(grid, header, replace(columns, values=values), context)
    reading = matrix.without_margins("genes-in-rows").to_reading("genes-in-rows", grid.container)
    if summaries_among(matrix.rows):
        return replace(reading, format="htseq", unit="counts")
    return replace(reading, notes=(*reading.notes, "There is no header, so the first line was read as a gene."))


def _check_samples(samples: Sequence[str], header: Header) -> None:
    """Refuse columns of numbers that could as well be samples as not."""
    if unfit := list(filter(unfit_for_a_sample, samples)):
        raise InputError(f"{listed(unfit)} would be read as samples. Name the columns that hold values (--columns).")
    if len(units := {unit_in(sample): sample for sample in samples if unit_in(sample)}) > 1:
        raise InputError(
            f"The columns are in different units, such as {listed(units.values())}. "
            "Keep one column for each sample, or name them (--columns)."
        )
    facts = (column for column, name in enumerate(header.names) if describes_samples(name))
    if doubtful := [header.names[column] for column in facts if _holds_numbers(header, column)]:
        raise InputError(
            f"It is unclear whether {listed(doubtful)} are samples or annotations. "
            "Rename or remove them, or name the columns that hold values (--columns)."
        )


def _holds_numbers(header: Header, column: int) -> bool:
    return column not in header.text_columns and any(map(is_numberish, header.column(column)))
