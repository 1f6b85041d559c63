"""Novelty detection: how unlike the training samples a sample is.

A classifier names the nearest class however far away it is. Two distances catch what it misses. A foreign tissue has
genes at levels that no sample of the class has, and an unknown subtype lacks the markers of the class that it is put
in. `ClassProfiles` measures both, and `NoveltyDetector` combines them into one score with its limits.
"""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.labels import indicators
from genejury.preprocessing.selection import ClassStatistics
from genejury.recipes import DecisionSettings

_AXES = 10
_ITERATIONS = 2
_WORST_GENES = 20
_MARKERS = 25

UNFAMILIAR = 1.0

_MEDIAN_DEVIATIONS_TO_LIMIT = 3.5  # 99% of a normal distribution lies below this
_RESIDUAL_EMPHASIS = 1.5  # the first measure alone sees a foreign tissue that shares a class's markers
_QUANTILES: Final = "median_unbiased"  # NumPy's default sets the limits too low on few samples


@dataclass(frozen=True, kw_only=True)
class ClassProfiles:
    """What each class looked like in training."""

    statistics: ClassStatistics
    axes: Floats
    """Axes x genes, orthonormal: the ways in which samples of one class usually differ."""
    axis_variances: Floats | None = None
    """The within-class variance along each axis. Format 1 did not store it."""
    markers: Ints
    """Classes x markers: the genes that are higher in the class than in every other."""
    marker_weights: Floats
    worst_genes: int
    """How many of a sample's largest residuals are averaged."""

    @classmethod
    def of(cls, statistics: ClassStatistics, axes: Floats, axis_variances: Floats | None) -> Self:
        centroids = statistics.centroids
        second, first = np.partition(centroids, -2, axis=0)[-2:]
        markers, weights = choose_markers(centroids - np.where(centroids == first, second, first), statistics)
        return cls(
            statistics=statistics,
            axes=axes,
            markers=markers,
            marker_weights=weights,
            axis_variances=axis_variances,
            worst_genes=_WORST_GENES,
        )

    def compare(self, levels: Floats, missing: Bools | None, classes: Ints) -> tuple[Floats, Floats]:
        """Compare each sample with the profile of its class in `classes`.

        Returns the mean of its largest residuals, and its markers' shortfall: 0 at the class's usual levels and 1
        at those of the other classes.
        """
        deviations = levels - self.statistics.centroids[classes]
        markers = np.arange(len(levels))[:, None], self.markers[classes]
        weights, measured = self.marker_weights[classes], np.ones(len(levels))
        if missing is not None:
            # The measured genes speak for the missing ones, or gaps would make an unknown class look familiar.
            deviations[missing] = 0
            weights = weights / np.maximum(1 - missing[markers].mean(axis=1, keepdims=True), 0.5)
            measured -= missing.mean(axis=1)
        shortfall = -(deviations[markers] * weights).sum(axis=1)
        return self._worst_residuals(deviations, measured), shortfall

    def residuals(self, deviations: Floats) -> Floats:
        """The size of what the axes leave unexplained.

        Each sample is multiplied on its own, since float32 rounds a matrix product differently as the batch changes.
        """
        explained = (deviations[:, None] @ self.axes.T @ self.axes)[:, 0]
        return np.abs(np.subtract(deviations, explained, out=explained), out=explained)

    def _worst_residuals(self, deviations: Floats, measured: Floats) -> Floats:
        residuals = self.residuals(deviations)
        most = _few(self.worst_genes, residuals.shape[1])
        residuals.partition(-most, axis=1)
        sums = np.sort(residuals[:, -most:], axis=1)[:, ::-1].cumsum(axis=1, dtype=np.float64)
        counts = np.round(self.worst_genes * measured).clip(1, most).astype(np.intp)
        means: Floats = sums[np.arange(len(sums)), counts - 1] / counts
        return means

    def absence(self, levels: Floats, missing: Bools | None, classes: Ints, genes: Ints) -> Floats:
        """By how many standard deviations these genes fall short of the class's levels, as a root mean square."""
        spreads = np.sqrt(self.statistics.variances[genes]) + self.statistics.spread_floor / 2
        shortfalls = ((self.statistics.centroids[classes][:, genes] - levels[:, genes]) / spreads).clip(0)
        measured = np.ones(shortfalls.shape) if missing is None else ~missing[:, genes]
        absence: Floats = np.sqrt((np.square(shortfalls) * measured).sum(axis=1) / measured.sum(axis=1).clip(1))
        return absence


def choose_markers(leads: Floats, statistics: ClassStatistics) -> tuple[Ints, Floats]:
    """The markers of each class or family, and weights under which their levels sum to 1 across the whole lead.

    `leads` has a row for each: how far every gene is above its level in the next highest class.
    """
    spreads = np.sqrt(statistics.variances) + statistics.spread_floor
    count = _few(_MARKERS, leads.shape[1])
    markers = np.argpartition(-leads / spreads, count - 1, axis=1)[:, :count]
    # A class may have no markers worth the name. The floor keeps its shortfall finite.
    leads = np.maximum(np.take_along_axis(leads, markers, axis=1), spreads[markers] / 4).astype(np.float64)
    weights = leads / np.square(spreads[markers])
    return markers, weights / (weights * leads).sum(axis=1, keepdims=True)


def principal_axes(levels: Floats, labels: Ints, rng: np.random.Generator) -> Floats:
    """Axes x genes, of the deviations from the class centroids. Subspace iteration takes time in step with the samples.

    Centring the small basis within each class is the same as centring the levels, and needs no copy of them.
    """
    count = min(_AXES, len(levels) // 3, levels.shape[1] // 4)
    members = indicators(labels)

    def centred(basis: Floats) -> Floats:
        means: Floats = members @ basis / members.sum(axis=1, keepdims=True)
        return basis - means[labels]

    basis = centred(rng.standard_normal((len(levels), count), np.float32))
    for _ in range(_ITERATIONS):
        basis = centred(np.linalg.qr(centred(levels @ (basis.T @ levels).T)).Q)
    spanning = (basis.T @ levels).astype(np.float64)
    strengths, turns = np.linalg.eigh(spanning @ spanning.T)
    real = strengths > 1e-9 * strengths.max(initial=1e-9)
    axes: Floats = (turns[:, real] / np.sqrt(strengths[real])).T @ spanning
    return axes.astype(np.float32)


def _few(wanted: int, genes: int) -> int:
    return max(1, min(wanted, genes // 4))


@dataclass(frozen=True, kw_only=True)
class NoveltyDetector:
    """Novelty is 0 up to the cohort's median in every measure, and `UNFAMILIAR` at the limit."""

    medians: Floats
    spreads: Floats
    atypical: float
    """Above this novelty a sample is not foreign, but too unusual for its class to be called."""

    @classmethod
    def fit(cls, distances: Floats, settings: DecisionSettings) -> Self:
        """Learn from the distances (samples x measures) of samples that were held out of training."""
        medians, high = np.quantile(distances, [0.5, 0.9], axis=0)
        # In a handful of samples these two can lie together by chance.
        spreads = np.maximum(high - medians, 0.5 * distances.std(axis=0)) + 1e-6
        spreads[0] /= _RESIDUAL_EMPHASIS
        shares = [1 - settings.atypical_share, 1 - settings.unfamiliar_share]
        excess = _excess(distances, medians, spreads)
        atypical, unfamiliar = np.maximum(np.quantile(excess, shares, method=_QUANTILES), 1.0)
        return cls(medians=medians, spreads=spreads * unfamiliar, atypical=float(atypical / unfamiliar))

    def at_site(self, distances: Floats) -> Self:
        """The limits for another site, from the distances (samples x measures) of its corrected references.

        They widen where the site is noisier than the training cohort, and never narrow. Unlike the high quantiles of
        `fit`, medians are not moved by a few references of another tissue.
        """
        medians = np.median(distances, axis=0)
        spreads = _MEDIAN_DEVIATIONS_TO_LIMIT * np.median(np.abs(distances - medians), axis=0)
        spreads[0] /= _RESIDUAL_EMPHASIS
        return replace(self, medians=np.maximum(medians, self.medians), spreads=np.maximum(spreads, self.spreads))

    def score(self, distances: Floats) -> Floats:
        return _excess(distances, self.medians, self.spreads)

    def excess(self, distances: Floats) -> Floats:
        """How much each distance adds: novelty is the length of this vector."""
        return np.maximum(distances - self.medians, 0) / self.spreads


def _excess(distances: Floats, medians: Floats, spreads: Floats) -> Floats:
    """The length of what exceeds the medians. Being usual in one measure does not make up for another."""
    lengths: Floats = np.hypot.reduce(np.maximum(distances - medians, 0) / spreads, axis=1)
    return lengths
