"""A table's body with names on both sides, on its way to becoming a reading."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from genejury.data.arrays import Bools, Floats
from genejury.data.genes.ids import kind_of, places_of_summaries, summaries_among
from genejury.data.genes.memory import remembered
from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.columns import Columns
from genejury.io.context import Context
from genejury.io.grids.grid import Body, Grid, Layout
from genejury.io.header import Header
from genejury.io.headings import annotations_among, bare, describes_samples, heads_ids, names_samples
from genejury.io.numbers import Notation, infer_notation
from genejury.io.options import Orientation

_CELLS_TO_POLL = 25_000
_FRACTION = re.compile(r"-?\d+\.\d+")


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
        """Turn to samples x genes, without the counts of reads that belong to no gene."""
        by_gene = self._transposed() if orientation == "samples-in-rows" else self
        table = by_gene._without(summaries_among(by_gene.rows), "summary rows")._transposed()
        return Reading(
            samples=tuple(table.rows),
            genes=tuple(table.columns),
            values=table.values,
            present=table.present,
            notes=table.notes,
            format=format_name,
        )

    def without_margins(self, orientation: Orientation) -> "Matrix":
        """Drop the rows that people add to a table: totals, facts about its columns, and footnotes."""
        added = list(annotations_among(self.rows))
        if orientation == "samples-in-rows":
            added = [name for name in added if not describes_samples(name)]
        end = len(self.rows)
        while end > 1 and " " in self.rows[end - 1] and np.isnan(self.values[end - 1]).all():
            end -= 1
        footnotes = self.rows[end:]
        if footnotes and any(" " in name for name in self.rows[:end]):
            footnotes = []
        return self._without(added, "summary rows")._without(footnotes, "footnotes")

    def _without(self, names: Sequence[str], what: str) -> "Matrix":
        if not names:
            return self
        note = f"Left out the {what} {listed(names, most=10)}."
        rows, keep = _leaving_out(self.rows, frozenset(names))
        present = None if self.present is None else self.present[keep]
        return replace(self, rows=rows, values=self.values[keep], present=present, notes=(*self.notes, note))

    def _transposed(self) -> "Matrix":
        present = None if self.present is None else self.present.T
        return replace(self, rows=self.columns, columns=self.rows, values=self.values.T, present=present)


@remembered
def _leaving_out(names: Sequence[str], unwanted: frozenset[str]) -> tuple[tuple[str, ...], Bools]:
    keep = np.array([name not in unwanted for name in names])
    keep.flags.writeable = False
    return tuple(compress(names, keep)), keep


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
        max_values=context.max_values,
    )
    notes = (*grid.notes, *header.notes)
    if notation.decimal == "comma" or notation.grouped:
        notes += (f"Numbers have a decimal {notation.decimal}{', and may mark thousands' * notation.grouped}.",)
    return grid.body(layout), notes


def name_body(body: Body, header: Header, columns: Columns, context: Context, notes: tuple[str, ...]) -> Matrix:
    """Put the best of the ID columns beside the values."""
    candidates = {column: body.texts[column] for column in columns.ids}
    chosen = choose_ids(candidates, header.names, context)
    if len(candidates) > 1:
        _check_ids(candidates, chosen, header.names)
        notes += (f"Took the IDs from column {header.names[chosen] or chosen + 1!r}.",)
    names = [header.names[column] for column in columns.values]
    rows = _with_summaries(candidates[chosen], candidates[columns.ids[0]])
    return Matrix(corner=header.names[chosen], rows=rows, columns=names, values=body.values, notes=notes)


def _with_summaries(ids: Sequence[str], first: Sequence[str]) -> tuple[str, ...]:
    """A summary row has its name in the first column only."""
    named = list(ids)
    for row in places_of_summaries(first):
        named[row] = named[row] or first[row]
    return tuple(named)


def choose_ids(candidates: Mapping[int, Sequence[str]], names: Sequence[str], context: Context) -> int:
    """The column with most of the model's genes, or the samples'; or else the first that really names the rows."""

    def merit(column: int) -> tuple[int, ...]:
        ids, name = candidates[column], names[column]
        counts_rows = any(all(name == str(row) for row, name in enumerate(ids, start)) for start in (0, 1))
        in_model = 0 if counts_rows else context.count_model_genes(ids)
        return in_model, names_samples(name), _are_varied(ids), not counts_rows, heads_ids(name) or column == 0

    return max(candidates, key=merit) if len(candidates) > 1 else next(iter(candidates))


@remembered
def _are_varied(ids: Sequence[str]) -> bool:
    return any(ids) and 4 * len(set(ids)) > len(ids)


def _check_ids(candidates: Mapping[int, Sequence[str]], chosen: int, names: Sequence[str]) -> None:
    """Refuse IDs that would put values under the wrong gene."""
    ids, heading = candidates[chosen], names[chosen]
    if heading and any(names[column] == heading and other != ids for column, other in candidates.items()):
        raise InputError(
            f"Several columns are headed {heading!r} and differ, as if tables stood side by side. "
            "Give each a file of its own."
        )
    first = min(candidates)
    if (
        chosen != first
        and len(set(ids)) < len(set(candidates[first]))
        and _are_transcripts(names[first], candidates[first])
    ):
        raise InputError(
            f"The rows are transcripts, several to each {heading!r}, and GeneJury does not sum them. "
            "Give the gene-level file, such as RSEM's genes.results or tximport's table."
        )


def _are_transcripts(heading: str, ids: Sequence[str]) -> bool:
    return bare(heading) in {"transcriptid", "tx"} or kind_of(ids) == "Ensembl transcript IDs"


def _notation(grid: Grid, header: Header, columns: Columns, context: Context) -> Notation:
    if context.options.decimal:
        return Notation(context.options.decimal, grouped=True)
    step = len(header.rows) * len(columns.values) // _CELLS_TO_POLL + 1
    cells = [row.cell(column) for row in header.rows for column in columns.values[::step]]
    # Where numbers are stored as such, 1.234 is in no doubt, whatever the cells of text beside it look like.
    if grid.container in {"xlsx", "xls", "parquet"} and any(map(_FRACTION.fullmatch, cells)):
        return Notation()
    return infer_notation(cells, usual=grid.usual_decimal)
