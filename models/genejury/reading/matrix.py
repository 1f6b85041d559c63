"""A table's body with names on both sides, on its way to becoming a reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from genejury.arrays import Bools, Floats
from genejury.errors import InputError, listed
from genejury.genes.ids import is_summary
from genejury.profiles import Reading
from genejury.reading.columns import Columns
from genejury.reading.context import Context
from genejury.reading.grids.grid import Body, Grid, Layout
from genejury.reading.header import Header
from genejury.reading.headings import heads_ids, is_annotation, names_samples
from genejury.reading.numbers import Notation, infer_notation
from genejury.reading.options import Orientation

_CELLS_TO_POLL = 25_000


@dataclass(frozen=True, kw_only=True)
class Matrix:
    corner: str
    """The heading of the row names."""
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    present: Bools | None = None
    notes: tuple[str, ...] = ()

    def to_reading(self, orientation: Orientation | None, format_name: str) -> Reading:
        """Turn to samples x genes, without the rows that are summaries."""
        summaries = [name for name in self.rows if is_summary(name) or is_annotation(name)]
        table = self._without(summaries, f"Left out the summary rows {listed(summaries, most=10)}.")
        if orientation != "samples-in-rows":
            table = table._transposed()
        return Reading(
            samples=tuple(table.rows),
            genes=tuple(table.columns),
            values=table.values,
            present=table.present,
            notes=table.notes,
            format=format_name,
        )

    def _without(self, names: Sequence[str], note: str) -> "Matrix":
        if not (unwanted := set(names)):
            return self
        keep = [name not in unwanted for name in self.rows]
        present = None if self.present is None else self.present[keep]
        rows = list(compress(self.rows, keep))
        return replace(self, rows=rows, values=self.values[keep], present=present, notes=(*self.notes, note))

    def _transposed(self) -> "Matrix":
        present = None if self.present is None else self.present.T
        return replace(self, rows=self.columns, columns=self.rows, values=self.values.T, present=present)


def read_body(
    grid: Grid, header: Header, columns: Columns, context: Context, *, extra: Sequence[int] = ()
) -> tuple[Body, tuple[str, ...]]:
    """The values and the IDs, with any extra columns as text; and notes on how they were read."""
    if not header.rows:
        raise InputError("The table has a header, but no rows of values.")
    notation = _notation(grid, header, columns, context)
    layout = Layout(
        after_line=header.line,
        names=header.names,
        texts=[*columns.ids, *extra],
        numbers=np.array(columns.values, dtype=np.intp),
        notation=notation,
    )
    notes = (*grid.notes, *header.notes, *["Numbers have a decimal comma."] * (notation.decimal == "comma"))
    return grid.body(layout), notes


def name_body(body: Body, header: Header, columns: Columns, context: Context, notes: tuple[str, ...]) -> Matrix:
    """Put the best of the ID columns beside the values."""
    candidates = {column: body.texts[column] for column in columns.ids}
    chosen = choose_ids(candidates, header.names, context)
    if len(candidates) > 1:
        notes += (f"Took the IDs from column {header.names[chosen] or chosen + 1!r}.",)
    names = [header.names[column] for column in columns.values]
    # A summary row has its name in the first column only.
    first = body.texts[columns.ids[0]]
    rows = [name or (other if is_summary(other) else "") for name, other in zip(candidates[chosen], first, strict=True)]
    return Matrix(corner=header.names[chosen], rows=rows, columns=names, values=body.values, notes=notes)


def choose_ids(candidates: Mapping[int, Sequence[str]], names: Sequence[str], context: Context) -> int:
    """The column with most of the model's genes, or the samples'; or else the first that really names the rows."""

    def merit(column: int) -> tuple[int, ...]:
        ids, name = candidates[column], names[column]
        counts_rows = any(all(name == str(row) for row, name in enumerate(ids, start)) for start in (0, 1))
        in_model = 0 if counts_rows else context.count_model_genes(ids)
        varied = any(ids) and 4 * len(set(ids)) > len(ids)
        return in_model, names_samples(name), varied, not counts_rows, heads_ids(name) or column == 0

    return max(candidates, key=merit) if len(candidates) > 1 else next(iter(candidates))


def _notation(grid: Grid, header: Header, columns: Columns, context: Context) -> Notation:
    if context.options.decimal:
        return Notation(context.options.decimal, grouped=True)
    step = len(header.rows) * len(columns.values) // _CELLS_TO_POLL + 1
    cells = (row.cell(column) for row in header.rows for column in columns.values[::step])
    return infer_notation(cells, usual=grid.usual_decimal)
