"""The way from normalised levels to amounts of RNA, in which the tissues of a sample add up."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.units import Unit, is_logged, pseudocount, quantity_of

_LOWEST, _HIGHEST = -4, 4
_SCORES = np.linspace(_LOWEST, _HIGHEST, 161)
_SAMPLES_TO_POLL = 30
_LARGEST_LOG = 60.0  # its power is finite in float32


@dataclass(frozen=True, kw_only=True)
class LinearScale:
    """Ranks have no scale, so a ranked sample is given the amounts that a typical training sample has at each rank."""

    quantiles: Floats | None
    """The amount at each of `_SCORES`, if the levels are normal scores."""
    label_quantiles: Floats | None = None
    """The same for each label, in a cohort with background. In some tissues, such as liver, a few genes hold much of
    the RNA, and blends that ignored this would have the wrong shares."""
    logged: bool
    """Whether levels that are not ranked are logs."""
    ratios: bool
    """Whether the amounts are two-colour ratios."""

    @classmethod
    def of(cls, cohort: Cohort, unit: Unit, *, ranked: bool, logged: bool) -> Self | None:
        """Learn from a cohort as it was measured, in `unit`. Z-scores cannot be undone, and give None."""
        if unit == "zscore":
            return None
        by_label = (cohort.values[cohort.labels == label] for label in range(len(cohort.label_set.labels)))
        blended = ranked and cohort.label_set.background
        return cls(
            quantiles=_typical_quantiles(cohort.values, unit) if ranked else None,
            label_quantiles=np.array([_typical_quantiles(values, unit) for values in by_label]) if blended else None,
            logged=logged,
            ratios=quantity_of(unit) == "ratio",
        )

    def amounts(self, levels: Floats, labels: Ints | None = None) -> Floats:
        """Samples x genes on the linear scale, from complete levels. `labels` are the samples', if they are known."""
        if labels is not None and self.label_quantiles is not None:
            return _interpolate(self.label_quantiles, labels[:, None], levels)
        if self.quantiles is not None:
            return _interpolate(self.quantiles[None], 0, levels)
        amounts: Floats = np.exp2(levels.clip(-_LARGEST_LOG, _LARGEST_LOG)) if self.logged else levels.clip(0)
        return amounts


def as_amounts(values: Floats, unit: Unit) -> Floats:
    """Values as measured, on the linear scale. Intensities below zero are noise, and count as none."""
    linear = np.exp2(values.clip(max=_LARGEST_LOG)) - np.float32(pseudocount(unit)) if is_logged(unit) else values
    amounts: Floats = linear.clip(0)
    return amounts


def _typical_quantiles(values: Floats, unit: Unit) -> Floats:
    shares = np.array([NormalDist().cdf(score) for score in _SCORES.tolist()])
    quantiles = []
    for profile in as_amounts(values[:: max(1, len(values) // _SAMPLES_TO_POLL)], unit):
        if len(measured := np.sort(profile[np.isfinite(profile)]).astype(np.float64)):
            places = (np.arange(len(measured)) + 1) / (len(measured) + 1)
            quantiles.append(np.interp(shares, places, measured) / (measured.mean() or 1))
    typical: Floats = np.mean(quantiles, axis=0)
    return typical


def _interpolate(tables: Floats, rows: Ints | int, scores: Floats) -> Floats:
    """`np.interp` in these rows of `tables`. `_SCORES` are evenly spaced, so it needs no search, and is far faster."""
    steps = len(_SCORES) - 1
    places = ((scores - _LOWEST) * (steps / (_HIGHEST - _LOWEST))).clip(0, steps)
    below = np.minimum(np.floor(places), steps - 1)
    cells, tables = below.astype(np.intp) + rows * len(_SCORES), tables.astype(np.float32)
    low, high = tables.take(cells), tables.take(cells + 1)
    amounts: Floats = low + (places - below) * (high - low)
    return amounts
