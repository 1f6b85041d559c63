"""What each class looks like, and how far a sample is from that.

A classifier names the nearest class however far away it is. Two measures catch what it misses. A foreign tissue has
genes at levels that no sample of the class has. An unknown subtype lacks the markers of the class that it is put in.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.methods.labels import indicators
from genejury.preprocessing.moments import Moments

_AXES = 10
_ITERATIONS = 2
_WORST_GENES = 20
_MARKERS = 25


@dataclass(frozen=True, kw_only=True)
class Portraits:
    moments: Moments
    axes: Floats
    """Axes x genes, orthonormal: the ways in which samples of one class usually differ."""
    markers: Ints
    """Classes x markers: the genes that are higher in the class than in every other."""
    marker_weights: Floats
    worst_genes: int
    """How many of a sample's largest residuals are averaged."""

    @classmethod
    def draw(cls, moments: Moments, axes: Floats) -> Self:
        centroids = moments.centroids
        second, first = np.partition(centroids, -2, axis=0)[-2:]
        leads = centroids - np.where(centroids == first, second, first)
        spreads = np.sqrt(moments.variances) + moments.cushion
        count = _few(_MARKERS, centroids.shape[1])
        markers = np.argpartition(-leads / spreads, count - 1, axis=1)[:, :count]
        # A class may have no markers worth the name. The floor keeps its shortfall finite.
        leads = np.maximum(np.take_along_axis(leads, markers, axis=1), spreads[markers] / 4).astype(np.float64)
        weights = leads / np.square(spreads[markers])
        weights /= (weights * leads).sum(axis=1, keepdims=True)
        return cls(moments=moments, axes=axes, markers=markers, marker_weights=weights, worst_genes=_WORST_GENES)

    def compare(self, levels: Floats, missing: Bools | None, classes: Ints) -> tuple[Floats, Floats]:
        """Hold each sample to the portrait of its class in `classes`.

        Returns the mean of its largest residuals, and its markers' shortfall: 0 at the class's usual levels and 1
        at those of the other classes.
        """
        deviations = levels - self.moments.centroids[classes]
        markers = np.arange(len(levels))[:, None], self.markers[classes]
        weights, measured = self.marker_weights[classes], np.ones(len(levels))
        if missing is not None:
            # The measured genes speak for the missing ones, or gaps would make a stranger look familiar.
            deviations[missing] = 0
            weights = weights / np.maximum(1 - missing[markers].mean(axis=1, keepdims=True), 0.5)
            measured -= missing.mean(axis=1)
        shortfall = -(deviations[markers] * weights).sum(axis=1)
        return np.array(list(map(self._worst_residuals, deviations, measured.tolist()))), shortfall

    def _worst_residuals(self, deviations: Floats, measured: float) -> float:
        """Sample by sample, since float32 rounds a product of matrices differently as the batch changes."""
        residuals = np.abs(deviations - (self.axes @ deviations) @ self.axes)
        count = _few(round(self.worst_genes * measured), len(residuals))
        # Each of `count` stretches has a residual this large, so only the few above it need sorting.
        bound = residuals[: len(residuals) // count * count].reshape(count, -1).max(axis=1).min()
        largest = residuals[residuals >= bound]
        largest.sort()
        return float(largest[-count:].sum()) / count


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
