"""The steps that look at one sample alone: dropping controls, clipping, ranking or scaling, and taking logs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import NormalDist
from typing import Literal, Self

import numpy as np

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.units import COUNT_UNITS
from genejury.errors import InputError
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.scale import Scale
from genejury.preprocessing.settings import PreprocessingSettings

Method = Literal["ranks", "total", "centred", "reference", "none"]

_CONTROL_PROBE = re.compile(r"AFFX|ERCC-\d|(NEG|POS)_[A-H]")
FEWEST_GENES_TO_RANK = 50
_BLOCK_VALUES = 2**15  # ranking holds several arrays of a block's size
_SPARE_BITS = 52 - 23
_MEAN_AFTER_SCALING = 500.0
_LARGEST_LEVEL = 1e12  # far past any measurement, yet its square is finite in float32


@dataclass(frozen=True, kw_only=True)
class Normaliser:
    columns: Ints
    """The model's genes that the methods may use. The levels have one column for each."""
    references: Ints
    method: Method
    logged: bool = False
    """Whether the values come logged."""
    takes_log: bool = False
    limits: tuple[float | None, float | None] = (None, None)
    linear: LinearScale | None = None
    """None where the levels cannot be taken back to amounts of RNA."""

    @classmethod
    def choose(cls, genes: Sequence[str], scale: Scale, settings: PreprocessingSettings) -> Self:
        """Settle the steps for values on this scale."""
        references = [genes.index(gene) for gene in settings.reference_genes]
        drops_controls = settings.drop_controls and not settings.genes
        columns = [
            column
            for column, gene in enumerate(genes)
            if column not in references and not (drops_controls and _CONTROL_PROBE.match(gene))
        ]
        if not columns:
            raise InputError("Every gene is a control probe or a reference gene, so there is nothing to learn from.")
        method = _method(settings, len(columns), scale)
        plain = cls(columns=np.array(columns), references=np.array(references, np.intp), method=method)
        return plain.on_scale(scale, settings)

    def on_scale(self, scale: Scale, settings: PreprocessingSettings) -> Self:
        """The same genes and method, for values on this scale."""
        takes_log = settings.log and not scale.logged and self.method != "ranks"
        floor, ceiling = (settings.floor, settings.ceiling) if _suits_limits(scale, settings) else (None, None)
        if takes_log and floor is None:
            floor = _floor_for_logs(scale.highest)
        return replace(self, logged=scale.logged, takes_log=takes_log, limits=(floor, ceiling))

    def skipped(self, settings: PreprocessingSettings) -> list[str]:
        """Notes on the steps of the recipe that these values cannot take."""
        if (settings.floor or self.limits[0], settings.ceiling) == self.limits:
            return []
        return ["Did not clip to the recipe's floor and ceiling, which are meant for unlogged intensities."]

    def apply(self, values: Floats | Sequence[Floats]) -> Floats:
        """Samples x `columns`, in float32, from samples x the model's genes."""
        levels = np.empty((len(values), len(self.columns)), np.float32)
        floor, ceiling = self.limits
        for rows in row_blocks(*levels.shape, values=_BLOCK_VALUES):
            block = np.ascontiguousarray(values[rows])
            levels[rows] = self._normalise(np.clip(block, floor, ceiling) if floor or ceiling else block)
        return levels

    def _normalise(self, profiles: Floats) -> Floats:
        if self.method == "ranks":
            return normal_scores(profiles.take(self.columns, axis=1))
        levels: Floats = profiles.astype(np.float64)
        if self.method == "total":
            levels = self._to_same_total(levels)
        if self.takes_log:
            levels = np.log2(levels)
        if self.method == "reference":
            levels -= levels.take(self.references, axis=1).mean(axis=1, keepdims=True)
        if self.method == "centred":
            levels -= np.nanmean(levels.take(self.columns, axis=1), axis=1, keepdims=True)
        return levels.take(self.columns, axis=1).clip(-_LARGEST_LEVEL, _LARGEST_LEVEL)

    def _to_same_total(self, profiles: Floats) -> Floats:
        measured = profiles.take(self.columns, axis=1)
        scaled: Floats = (
            profiles - np.nanmean(measured, axis=1, keepdims=True)
            if self.logged
            else profiles * (_MEAN_AFTER_SCALING / np.nanmean(np.abs(measured), axis=1, keepdims=True))
        )
        return scaled


def _method(settings: PreprocessingSettings, genes: int, scale: Scale) -> Method:
    if settings.reference_genes:
        return "reference"
    if settings.normalise != "auto":
        return settings.normalise
    if genes >= FEWEST_GENES_TO_RANK:
        return "ranks"
    # Counts grow with the depth of the library, which must not pass for biology.
    if scale.unit in COUNT_UNITS and genes > 1:
        return "centred" if settings.log or scale.logged else "total"
    return "none"


def _floor_for_logs(highest: float) -> float:
    """Lower values are noise, which a log would blow up. Shares of a total lie wholly below the usual floors."""
    if 0 < highest < 1:
        return highest / 1e4
    return 1.0 if highest > 100 else 0.01


def _suits_limits(scale: Scale, settings: PreprocessingSettings) -> bool:
    """A floor meant for intensities would flatten logs and ratios."""
    return not scale.logged and scale.highest > 10 * (settings.floor or 0)


def normal_scores(profiles: Floats) -> Floats:
    """Replace each value by the normal quantile of its rank in its row. Ties share their middle rank. NaN stays NaN."""
    genes, missing = profiles.shape[1], np.isnan(profiles)
    has_gaps = missing.any()
    # A float32 widened to float64 has spare bits, which can hold its position. Sorting such keys is three times as
    # fast as `argsort`. The tiny addend changes only zeros: it joins -0 to 0, and keeps their keys normal numbers.
    keys = np.add(profiles.astype(np.float32, copy=False), 2.0**-1000, dtype=np.float64, order="C")
    if has_gaps:
        keys[missing] = 2.0**1000
    # From here on the rows lie end to end, so that each step is one call for them all.
    bits = keys.view(np.int64).ravel()
    bits |= np.arange(keys.size)
    keys.sort(axis=1)
    edges = _edges_of_ties(bits >> _SPARE_BITS, genes)
    bits &= 2**_SPARE_BITS - 1
    rows = edges[:-1] // genes
    half_steps = edges[:-1] + edges[1:] - 2 * genes * rows
    if has_gaps:
        half_steps = half_steps * genes // np.maximum(genes - missing.sum(axis=1), 1).take(rows)
    scores = np.empty(profiles.shape, np.float32)
    scores.ravel()[bits] = _quantiles(genes).take(half_steps, mode="clip").repeat(edges[1:] - edges[:-1])
    return np.where(missing, np.nan, scores) if has_gaps else scores


def _edges_of_ties(ordered: Ints, genes: int) -> Ints:
    """Where each run of equal values starts, and where the last one ends. No run goes on into the next row."""
    is_edge = np.empty(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    is_edge[::genes] = True
    return is_edge.nonzero()[0]


@lru_cache(maxsize=16)
def _quantiles(genes: int) -> Floats:
    """The score of every half rank. `statistics` is used because SciPy takes longer to import than this to run."""
    shares = np.arange(1, 2 * genes + 2) / (2 * genes + 2)
    return np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), np.float32)
