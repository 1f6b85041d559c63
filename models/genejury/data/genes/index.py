"""Give each gene one column: a cohort's genes for training, or an input's lined up with a trained model's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from genejury.data.arrays import Floats, Ints
from genejury.data.genes.caching import RecentLists
from genejury.data.genes.ids import (
    NO_ID,
    PAR_Y,
    dates_among,
    is_transcripts,
    kind_of,
    look_like_genes,
    stable_id,
    summaries_among,
)
from genejury.data.genes.matching import Hgnc, Names, pair_renamed
from genejury.data.profiles import GeneLengths, Profiles, Reading, check_reading
from genejury.errors import InputError, listed

Scalar = TypeVar("Scalar", bound=np.generic)

_SAMPLES_AT_A_TIME = 16
_TILE = 250
_GENE_LISTS_REMEMBERED = 8
_RENAMINGS_SHOWN = 20


def columns_by_gene(genes: Sequence[str]) -> tuple[dict[str, list[int]], list[str]]:
    """Each gene's positions, under its stable ID, and notes on what was changed or left out."""
    on_x: dict[str, list[int]] = defaultdict(list)
    on_y: dict[str, list[int]] = defaultdict(list)
    versioned = 0
    for position, gene in enumerate(genes):
        stable = stable_id(gene)
        (on_y if gene.rstrip().endswith(PAR_Y) else on_x)[stable].append(position)
        versioned += stable != gene.strip()
    columns = dict(on_x) | {gene: positions for gene, positions in on_y.items() if gene not in on_x}

    notes = []
    if nameless := sum(len(columns.pop(gene, [])) for gene in NO_ID):
        notes.append(f"Left out genes that have no ID: {nameless:,}.")
    if versioned:
        notes.append(f"Ignored the version suffix of {versioned:,} gene IDs.")
    if copies := sorted(on_x.keys() & on_y.keys()):
        notes.append(f"Left out the {PAR_Y} copy of {listed(copies)}.")
    if dates := dates_among(list(columns)):
        notes.append(f"Left out gene names that a spreadsheet turned into dates, and guessed none: {listed(dates)}.")
    if summaries := sorted(summaries_among(list(columns))):
        notes.append(f"Left out the summary rows {listed(summaries)}.")
    for name in [*dates, *summaries]:
        del columns[name]
    return columns, notes


def repeats_note(columns: dict[str, list[int]]) -> list[str]:
    repeated = sorted(gene for gene, positions in columns.items() if len(positions) > 1)
    return [f"Took each sample's highest value for duplicate genes: {listed(repeated)}."] if repeated else []


@dataclass(frozen=True, kw_only=True)
class Gather:
    """Picks one value a gene from an input's columns: the highest, where it has several.

    Unlike a sum or a mean, the highest is the same row before and after a logarithm, so one rule serves every unit.
    """

    first: Ints
    absent: Ints
    repeated: Ints
    repeats: Ints
    """The columns of the repeated genes, one gene after another."""
    starts: Ints
    """Where each repeated gene starts in `repeats`."""

    @classmethod
    def of(cls, columns: Sequence[Sequence[int]]) -> Self:
        sizes = np.array([len(positions) for positions in columns], dtype=np.intp)
        repeated = np.flatnonzero(sizes > 1)
        return cls(
            first=np.array([positions[0] if positions else 0 for positions in columns], dtype=np.intp),
            absent=np.flatnonzero(sizes == 0),
            repeated=repeated,
            repeats=np.array([position for gene in repeated.tolist() for position in columns[gene]], dtype=np.intp),
            starts=np.cumsum(sizes[repeated]) - sizes[repeated],
        )

    @classmethod
    def in_order(cls, genes: int) -> Self:
        return replace(cls.of([]), first=np.arange(genes))

    def __call__(self, values: NDArray[Any], dtype: type[Scalar]) -> NDArray[Scalar]:
        gathered = np.empty((len(values), len(self.first)), dtype)
        if values.size:
            (self._by_samples if values.flags.c_contiguous else self._by_tiles)(values, gathered)
        if len(self.repeated):
            gathered[:, self.repeated] = np.fmax.reduceat(values[:, self.repeats], self.starts, axis=1)
        if len(self.absent):
            gathered[:, self.absent] = np.nan
        return gathered

    def _by_samples(self, values: NDArray[Any], gathered: NDArray[Any]) -> None:
        """A few at a time, so that no second copy of a large matrix is made on the way to another type."""
        for rows in _slices(len(values), _SAMPLES_AT_A_TIME):
            gathered[rows] = values[rows].take(self.first, axis=1)

    def _by_tiles(self, values: NDArray[Any], gathered: NDArray[Any]) -> None:
        """Files and data frames keep a gene's values together. Turning them round is quickest within the cache."""
        for rows, genes in product(_slices(len(values), _TILE), _slices(len(self.first), _TILE)):
            gathered[rows, genes] = values.T[self.first[genes], rows].T


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, length, step)]


def tidy_genes(reading: Reading, hgnc: Hgnc | None = None) -> Reading:
    """The reading with one column a gene, under IDs without versions. Genes keep the cohort's own names."""
    check_reading(reading)
    columns, notes = columns_by_gene(reading.genes)
    notes += repeats_note(columns)
    if hgnc is not None:
        notes += _unite_renamed(columns, reading.values, hgnc)
    tidy = replace(reading, genes=tuple(columns), notes=(*reading.notes, *notes))
    if list(columns.values()) == [[position] for position in range(len(reading.genes))]:
        return tidy
    gather = Gather.of(list(columns.values()))
    present = None if reading.present is None else gather(reading.present, np.bool_)
    return replace(
        tidy,
        values=gather(reading.values, reading.values.dtype.type),
        present=present,
        gene_names=reading.gene_names and tuple(reading.gene_names[column] for column in gather.first),
        gene_lengths=None if reading.gene_lengths is None else reading.gene_lengths[gather.first],
    )


def _unite_renamed(columns: dict[str, list[int]], values: Floats, hgnc: Hgnc) -> list[str]:
    """Make one gene of two names that no sample has both of, as when a cohort spans two annotation releases."""
    names = defaultdict(list)
    for gene in sorted(columns, key=lambda gene: (not hgnc.is_official(gene), gene)):
        if len(candidates := hgnc.candidates(gene)) == 1 and not gene.isdigit():
            names[min(candidates)].append(gene)
    united = []
    for kept, *others in (alike for alike in names.values() if len(alike) > 1):
        measured = [~np.isnan(values[:, columns[gene]]).all(axis=1) for gene in (kept, *others)]
        if np.sum(measured, axis=0).max() <= 1:
            columns[kept] += [position for gene in others for position in columns.pop(gene)]
            united += [f"{gene} as {kept}" for gene in others]
    return [f"United genes that the samples name differently: {listed(united)}."] if united else []


@dataclass(frozen=True, kw_only=True)
class _Plan:
    gather: Gather
    notes: tuple[str, ...]


class GeneIndex:
    """A model's genes, ready to have inputs lined up with them. Safe to share between threads."""

    def __init__(self, genes: Sequence[str], hgnc: Hgnc | None = None) -> None:
        self.genes = tuple(genes)
        self._names = Names(self.genes, hgnc)
        self._unchanged = _Plan(gather=Gather.in_order(len(self.genes)), notes=())
        self._plan = RecentLists(self._make_plan, most=_GENE_LISTS_REMEMBERED)

    def align(self, reading: Reading) -> Profiles:
        """The reading's values in the model's gene order, with NaN for the genes that it lacks."""
        check_reading(reading)
        same_genes = reading.genes is self.genes or reading.genes == self.genes
        if same_genes and reading.values.flags.c_contiguous:
            values, details = reading.values.astype(np.float32), reading.details
        else:
            plan = self._unchanged if same_genes else self._plan(reading.genes)
            if len(plan.gather.absent) == len(self.genes):
                self._refuse_transposed(reading)
            values = plan.gather(reading.values, np.float32)
            details = tuple(each.with_notes(*plan.notes) for each in reading.details)
        return Profiles(samples=reading.samples, values=values, unit=reading.unit, details=details)

    def lengths(self, source: Reading | GeneLengths) -> Floats | None:
        """The lengths that a reading or a table gives for the model's genes, with NaN where it gives none."""
        if source.gene_lengths is None:
            return None
        return self._plan(source.genes).gather(source.gene_lengths[np.newaxis], np.float64).ravel()

    def _refuse_transposed(self, reading: Reading) -> None:
        genes = sorted(set(self.genes).intersection(map(stable_id, reading.samples)))
        if 2 * len(genes) > len(self.genes):
            raise InputError(
                f"The samples are named like the model's genes ({listed(genes, most=3)}), so rows and columns seem to "
                "be swapped. Transpose the table, or correct the stated orientation."
            )

    def _make_plan(self, genes: tuple[str, ...]) -> _Plan:
        columns, notes = columns_by_gene(genes)
        given = Names(columns.keys(), self._names.hgnc)
        renamed = pair_renamed(self._names, given)
        found = {gene: columns.get(renamed.get(gene, gene), []) for gene in self.genes}
        notes += repeats_note(found)
        if renamed:
            pairs = [f"{name} as {gene}" for gene, name in sorted(renamed.items())]
            notes.append(f"Read genes under the model's names: {listed(pairs, most=_RENAMINGS_SHOWN)}.")
        missing = [gene for gene, positions in found.items() if not positions]
        if missing and (unsure := self._ambiguous(columns.keys() - found.keys() - set(renamed.values()), missing)):
            notes.append(f"Did not guess at ambiguous gene names: {listed(unsure)}.")
        if 2 * len(missing) > len(self.genes):
            notes.append(self._mismatch(sorted(columns), len(self.genes) - len(missing)))
        return _Plan(gather=Gather.of(list(found.values())), notes=tuple(notes))

    def _ambiguous(self, spare: set[str], missing: list[str]) -> list[str]:
        """The unused names that might have been one of the missing genes."""
        hgnc, lacking = self._names.hgnc, set(missing)
        wanted = set().union(*map(hgnc.candidates, missing)) if hgnc else set()
        return sorted(
            name for name in spare if self._names.fitting(name) & lacking or (hgnc and hgnc.candidates(name) & wanted)
        )

    def _mismatch(self, genes: list[str], matched: int) -> str:
        ours, theirs = kind_of(self.genes), kind_of(genes)
        # What is not recognisably a gene may be another sample's ID, which must stay out of this one's result.
        examples = f" ({listed(genes, most=3)})" if look_like_genes(genes) else ""
        note = (
            f"Only {matched:,} of the model's {len(self.genes):,} genes were found. "
            f"The model has {ours} ({listed(self.genes, most=3)}); the input has {theirs}{examples}."
        )
        if is_transcripts(genes) and not is_transcripts(self.genes):
            note += " Sum the transcripts to genes first."
        elif ours != theirs and self._names.hgnc is None:
            note += " An HGNC table translates between symbols, Ensembl gene IDs and Entrez IDs."
        return note
