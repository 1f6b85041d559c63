"""Which of an input's columns hold each gene, and the rule for a gene that has several."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from genejury.data.arrays import Ints
from genejury.data.genes.ids import NO_ID, PAR_Y, dates_among, stable_id, summaries_among
from genejury.errors import listed

Scalar = TypeVar("Scalar", bound=np.generic)

_SAMPLES_AT_A_TIME = 16
_TILE = 250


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
    for name in dates + summaries:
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
