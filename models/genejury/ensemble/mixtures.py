"""Find a second class in a sample.

A classifier on ranks or logs names the class with the boldest markers, even if that class is a small part of the
sample. Two measures guard against this. The markers of every other class are compared with their usual levels in the
likeliest class, and a regression on the linear scale, where mixing is addition, estimates each class's share.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.methods.ridge import Ridge, RidgeSettings, fit_ridges
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.selection import ClassStatistics

FEWEST_GENES = 50
"""A smaller panel has no genes to spare for the markers of a second class."""

LEAD_NEEDED = 0.12
"""By how much the likeliest class's share must exceed that of a class whose markers are raised."""

_MARKERS = 20
_SHARE_GENES = 700
_SHARE_RIDGE = 0.25
_LINEAR_UP_TO = 2.0  # times a gene's level in its highest class. Above that, one outlier would outweigh the rest.
_PRIOR_SAMPLES = 5  # a class's variance is drawn towards that of all classes, as if by this many samples


class Mixtures(NamedTuple):
    """For each sample, the class that is most likely to be mixed with its likeliest one."""

    second: Ints
    markers: Floats
    """The mean z-score of that class's markers, among samples of the likeliest class."""
    first_share: Floats
    second_share: Floats

    @property
    def contested(self) -> Bools:
        """Where the second class has raised markers, and about as large a share as the first or a larger one."""
        return (self.markers > 0) & (self.first_share - self.second_share < LEAD_NEEDED)

    def evident(self, marker_limit: float) -> Bools:
        """Where the markers show that the second class is present, and the sample does not merely lie between two."""
        return self.markers > self.marker_limits(marker_limit)

    def marker_limits(self, marker_limit: float) -> Floats:
        """The nearer the second class's share is to the first's, the less its markers need be raised."""
        close = self.first_share - self.second_share < 2 * LEAD_NEEDED
        return marker_limit * np.where(self.contested, 0.25, np.where(close, 0.75, 1.0))


@dataclass(frozen=True, kw_only=True)
class MixtureDetector:
    markers: Ints
    """Classes x classes x markers: for each class, the genes that each other class would raise most."""
    marker_means: Floats
    marker_spreads: Floats
    share_genes: Ints
    share_scales: Floats
    shares: Ridge

    @classmethod
    def fit(cls, levels: Floats, labels: Ints, statistics: ClassStatistics, linear: LinearScale) -> Self:
        """Learn from complete levels, of which `statistics` is the summary."""
        centroids, count = statistics.centroids, min(_MARKERS, levels.shape[1] // 10)
        markers, spreads = [], []
        for label, centroid in enumerate(centroids):
            spread = class_spread(levels[labels == label] - centroid, statistics.variances)
            spread += statistics.spread_floor / 5
            markers.append(np.argpartition((centroid - centroids) / spread, count, axis=1)[:, :count])
            spreads.append(spread[markers[-1]])

        each = min(max(_SHARE_GENES // len(centroids), _MARKERS), levels.shape[1] - 1)
        genes = np.unique(np.argpartition(-statistics.contrasts(), each, axis=1)[:, :each])
        amounts = linear.amounts(levels.take(genes, axis=1))
        scales = _LINEAR_UP_TO * ClassStatistics.of(amounts, labels).centroids.max(axis=0) + np.float32(1e-12)
        inputs = np.log1p(amounts / scales)
        deviations = inputs.std(axis=0)
        settings = RidgeSettings(sizes=(len(genes),), ridge=_SHARE_RIDGE)
        [shares] = fit_ridges(inputs, labels, settings, spreads=deviations + deviations.mean() / 2 + np.float32(1e-12))
        return cls(
            markers=np.array(markers),
            marker_means=np.array([centroid[genes] for centroid, genes in zip(centroids, markers, strict=True)]),
            marker_spreads=np.array(spreads),
            share_genes=genes,
            share_scales=scales,
            shares=shares,
        )

    def measure(self, levels: Floats, likeliest: Ints, linear: LinearScale, marker_limit: float) -> Mixtures:
        """The second class is one whose markers exceed `marker_limit`, or else the one with the largest share."""
        rows = np.arange(len(levels))
        found = levels[rows[:, None, None], self.markers[likeliest]]
        markers = ((found - self.marker_means[likeliest]) / self.marker_spreads[likeliest]).mean(axis=2, dtype=float)
        shares = self.shares.predict(
            np.log1p(linear.amounts(levels.take(self.share_genes, axis=1)) / self.share_scales)
        ).scores
        first_share = shares[rows, likeliest]
        markers[rows, likeliest] = shares[rows, likeliest] = -np.inf
        # Related classes have markers in common, so the shares choose among all that exceed the limit.
        second = (shares + 10 * (markers > marker_limit)).argmax(axis=1)
        return Mixtures(second, markers[rows, second], first_share, shares[rows, second])


def class_spread(deviations: Floats, pooled_variance: Floats) -> Floats:
    """The standard deviation of each column in one class, drawn towards that of all classes."""
    squares = np.einsum("ij,ij->j", deviations, deviations)
    spread: Floats = np.sqrt((squares + _PRIOR_SAMPLES * pooled_variance) / (len(deviations) + _PRIOR_SAMPLES))
    return spread
