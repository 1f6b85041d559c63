"""The steps that every format's reader shares, from a table's body to a reading."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from genejury.data.arrays import Bools, Floats
from genejury.data.genes import Hgnc, Tx2Gene
from genejury.data.genes.caching import IdList, remembered
from genejury.data.genes.ids import (
    GeneSet,
    count_among,
    count_distinct,
    gene_set,
    is_transcripts,
    kind_of,
    summaries_among,
)
from genejury.data.genes.transcripts import EXONS, sum_rows, to_genes
from genejury.data.profiles import Reading, SampleDetails
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io.headings import annotations_among, bare, describes_samples, heads_ids, names_samples, names_transcripts
from genejury.io.layout import Columns, Header
from genejury.io.numbers import Notation, infer_notation, is_missing
from genejury.io.options import Orientation, ReadOptions, Trained
from genejury.io.tables.base import Body, Layout, Table

_CELLS_TO_POLL = 25_000
# In order of preference.
_NAME_HEADINGS = (
    re.compile(r"(hugo|hgnc|gene)?symbols?|(gene(short)?|feature)name"),
    re.compile(r"(gene)?(description|title)"),
)
_LENGTH_HEADINGS = (re.compile(r"eff(ective)?length"), re.compile(r"(gene)?length(bp)?"))


@dataclass(frozen=True, kw_only=True)
class Context:
    """All that a format's reader knows, besides the file's content."""

    options: ReadOptions
    model: Trained | None = None
    hgnc: Hgnc | None = None
    tx2gene: Tx2Gene | None = None
    max_values: int
    dtype: DTypeLike = np.float64

    @cached_property
    def model_genes(self) -> GeneSet | None:
        return gene_set(tuple(self.model.genes)) if self.model else None

    def count_model_genes(self, ids: Sequence[str]) -> int:
        return count_among(ids, self.model_genes) if self.model_genes else 0


@dataclass(frozen=True, kw_only=True)
class Matrix:
    """A table's values with names on both sides, as the file has them."""

    corner: str
    """The heading of the row names."""
    rows: Sequence[str]
    columns: Sequence[str]
    values: Floats
    present: Bools | None = None
    row_names: tuple[str, ...] | None = None
    row_lengths: Floats | None = None
    row_counts: Floats | None = None
    """A lone sample's reads, where its values are in another unit."""
    rows_are_transcripts: bool = False
    """Whether each row is a transcript, named after its gene."""
    notes: tuple[str, ...] = ()

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def to_reading(
        self,
        context: Context,
        format_name: str,
        *,
        orientation: Orientation | None = None,
        unit: Unit | None = None,
    ) -> Reading:
        """Turn to samples x genes: without summary rows, in the stated unit, and with transcripts summed."""
        by_gene = self._transposed() if orientation == "samples-in-rows" else self
        summaries = summaries_among(by_gene.rows)
        counts = by_gene.values if by_gene.row_counts is None else by_gene.row_counts[:, np.newaxis]
        shares = _assigned_shares(counts, by_gene.rows, summaries)
        kept = by_gene._without(summaries, "summary rows")
        reading = Reading(
            samples=tuple(kept.columns),
            genes=kept.rows if isinstance(kept.rows, tuple) else tuple(kept.rows),
            values=kept.values.T,
            present=None if kept.present is None else kept.present.T,
            details=tuple(SampleDetails(assigned_share=share) for share in shares),
            gene_names=kept.row_names,
            gene_lengths=kept.row_lengths,
            unit=unit,
            notes=kept.notes,
            format=format_name,
        )
        if context.options.unit:
            reading = reading.in_unit(context.options.unit)
        if kept.rows_are_transcripts:
            return sum_rows(reading, reading.genes)
        if context.options.id_column:  # The caller has said what the rows are to be.
            return reading
        return to_genes(reading, context.tx2gene, context.model_genes)

    def without_margins(self, orientation: Orientation) -> Self:
        """Drop the rows that people add to a table: totals, facts about its columns, and footnotes."""
        added = annotations_among(self.rows)
        if orientation == "samples-in-rows":
            added = tuple(name for name in added if not describes_samples(name))
        end = len(self.rows)
        while end > 1 and " " in self.rows[end - 1] and np.isnan(self.values[end - 1]).all():
            end -= 1
        has_footnotes = end < len(self.rows) and not any(" " in name for name in self.rows[:end])
        return self._without(added, "summary rows")._without(self.rows[end:] if has_footnotes else (), "footnotes")

    def _without(self, names: Sequence[str], what: str) -> Self:
        if not names:
            return self
        rows, keep = _leaving_out(self.rows, frozenset(names))
        # Such rows are nearly always at the top or the bottom, and a slice makes no copy of the matrix.
        first = int(keep.argmax())
        kept = slice(first, first + len(rows)) if keep[first : first + len(rows)].all() else keep
        return replace(
            self,
            rows=rows,
            values=self.values[kept],
            present=None if self.present is None else self.present[kept],
            row_names=self.row_names and tuple(compress(self.row_names, keep)),
            row_lengths=None if self.row_lengths is None else self.row_lengths[kept],
            row_counts=None if self.row_counts is None else self.row_counts[kept],
        ).with_notes(f"Left out the {what} {listed(names, most=10)}.")

    def _transposed(self) -> "Matrix":
        present = None if self.present is None else self.present.T
        return Matrix(
            corner="", rows=self.columns, columns=self.rows, values=self.values.T, present=present, notes=self.notes
        )


def read_matrix(
    table: Table, header: Header, columns: Columns, context: Context, *, extra: Sequence[int] = ()
) -> tuple[Matrix, Body]:
    """Read the values, beside the best of the ID columns. The body also has any `extra` columns, as text."""
    if not header.rows:
        raise InputError("The table has a header, but no rows of values.")
    others = set(range(len(header.names))).difference(columns.values)
    free = {column: header.names[column] for column in sorted(others)}
    named = [] if context.model else name_columns(free)  # A model has its own from training.
    lengths = _find_columns(free, _LENGTH_HEADINGS)[:1] if columns.with_lengths else []
    layout = Layout(
        after_line=header.line,
        names=header.names,
        texts=list(dict.fromkeys([*columns.ids, *named, *lengths, *extra])),
        numbers=columns.values,
        notation=_notation(table, header, columns, context.options),
        max_values=context.max_values,
        dtype=context.dtype,
    )
    body = table.body(layout)
    candidates = {column: body.ids(column) for column in columns.ids}
    chosen = choose_ids(candidates, header.names, context)
    notes = [*table.notes, *header.notes]
    if (notation := layout.notation) != Notation():
        notes.append(f"Numbers have a decimal {notation.decimal}{', and may mark thousands' * notation.grouped}.")
    if len(candidates) > 1:
        _check_not_side_by_side(candidates, chosen, header.names)
        notes.append(f"Took the IDs from column {header.names[chosen] or chosen + 1!r}.")
    name_column = next((column for column in named if column != chosen), None)
    matrix = Matrix(
        corner=header.names[chosen],
        rows=_with_summaries(candidates[chosen], candidates.values()),
        columns=[header.names[column] for column in columns.values],
        values=body.values,
        row_names=None if name_column is None else _display_names(body.ids(name_column)),
        row_lengths=body.numbers(lengths[0]) if lengths else None,
        rows_are_transcripts=_are_transcripts_of(chosen, candidates, header),
        notes=tuple(notes),
    )
    return matrix, body


def choose_ids(candidates: Mapping[int, Sequence[str]], names: Sequence[str], context: Context) -> int:
    """The column with most of the model's genes, or the samples'; or else the first that really names the rows."""

    def merit(column: int) -> tuple[int, ...]:
        ids, name = candidates[column], names[column]
        counts_rows = any(all(name == str(row) for row, name in enumerate(ids, start)) for start in (0, 1))
        in_model = 0 if counts_rows else context.count_model_genes(ids)
        varied = any(ids) and 4 * count_distinct(ids) > len(ids)
        return in_model, names_samples(name), varied, not counts_rows, heads_ids(name) or column == 0

    return max(candidates, key=merit) if len(candidates) > 1 else next(iter(candidates))


def name_columns(headings: Mapping[int, str]) -> list[int]:
    """The columns that could give the genes their display names, the best first."""
    return _find_columns(headings, _NAME_HEADINGS)


def _find_columns(headings: Mapping[int, str], patterns: Sequence[re.Pattern[str]]) -> list[int]:
    return [column for pattern in patterns for column, name in headings.items() if pattern.fullmatch(bare(name))]


def _notation(table: Table, header: Header, columns: Columns, options: ReadOptions) -> Notation:
    if options.decimal:
        return Notation(options.decimal, grouped=True)
    polled = columns.values[:: len(header.rows) * len(columns.values) // _CELLS_TO_POLL + 1]
    return infer_notation([row.cell(column) for row in header.rows for column in polled], usual=table.usual_decimal)


def _check_not_side_by_side(candidates: Mapping[int, Sequence[str]], chosen: int, names: Sequence[str]) -> None:
    ids, heading = candidates[chosen], names[chosen]
    if heading and any(names[at] == heading and at != chosen and other != ids for at, other in candidates.items()):
        raise InputError(
            f"Several columns are headed {heading!r} and differ, as if tables stood side by side. "
            "Give each a file of its own."
        )


def _are_transcripts_of(chosen: int, candidates: Mapping[int, Sequence[str]], header: Header) -> bool:
    """Whether the chosen column repeats its genes because another column gives each row's transcript."""
    if count_distinct(candidates[chosen]) == len(candidates[chosen]):
        return False
    finest = max(candidates, key=lambda column: count_distinct(candidates[column]))
    if bare(header.names[finest]).startswith("exon"):
        raise InputError(EXONS)
    # An array's export gives each probe's RefSeq accession after its gene, and probes do not add up.
    annotates_probes = finest > chosen and kind_of(candidates[finest]) == "RefSeq IDs"
    by_ids = is_transcripts(candidates[finest]) and not annotates_probes
    return finest != chosen and (by_ids or names_transcripts(header.names[finest]))


def _assigned_shares(counts: Floats, rows: Sequence[str], summaries: Sequence[str]) -> list[float | None]:
    """For each sample (column), the share of its reads that are not in the summary rows."""
    if not summaries:
        return []
    is_gene = _leaving_out(rows, frozenset(summaries))[1]
    unassigned = [float(np.nansum(sample)) for sample in counts[~is_gene].T]
    assigned = [float(np.nansum(sample[is_gene], dtype=np.float64)) for sample in counts.T]
    return [
        genes / (genes + others) if others > 0 and genes >= 0 else None
        for genes, others in zip(assigned, unassigned, strict=True)
    ]


@remembered
def _display_names(names: Sequence[str]) -> tuple[str, ...]:
    return tuple("" if is_missing(name) or not name.strip("-") else name for name in names)


@remembered
def _leaving_out(names: Sequence[str], unwanted: frozenset[str]) -> tuple[IdList, Bools]:
    keep = [name not in unwanted for name in names]
    return IdList(compress(names, keep)), np.array(keep)


def _with_summaries(ids: Sequence[str], columns: Iterable[Sequence[str]]) -> Sequence[str]:
    """A summary row has its name in only one of the ID columns."""
    found = tuple((other.index(name), name) for other in columns if other is not ids for name in summaries_among(other))
    return _filled_in(ids, found) if found else ids


@remembered
def _filled_in(ids: Sequence[str], summaries: tuple[tuple[int, str], ...]) -> IdList:
    names = dict(summaries)
    return IdList(name or names.get(row, "") for row, name in enumerate(ids))
