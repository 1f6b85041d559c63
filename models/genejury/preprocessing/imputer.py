"""Fill in missing levels from what the training samples had."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from genejury.data.arrays import Bools, Floats


@dataclass(frozen=True, kw_only=True)
class Imputer:
    means: Floats
    mean_squares: Floats

    @classmethod
    def fit(cls, levels: Floats) -> Self:
        """Summarise each gene over the samples that have it."""
        sums, squares = levels.sum(axis=0), np.einsum("ij,ij->j", levels, levels)
        counts = np.full(levels.shape[1], len(levels), np.float32)
        gappy = np.flatnonzero(np.isnan(sums))
        gaps = np.isnan(measured := levels[:, gappy])
        measured[gaps] = 0
        sums[gappy], squares[gappy] = measured.sum(axis=0), np.einsum("ij,ij->j", measured, measured)
        counts[gappy] = np.maximum(len(levels) - gaps.sum(axis=0), 1)
        return cls(means=sums / counts, mean_squares=squares / counts)

    def summary(self) -> tuple[Floats, Floats]:
        """Each gene's mean and variance."""
        return self.means, np.maximum(self.mean_squares - np.square(self.means), 0)

    def restore_ranks(self, levels: Floats) -> Floats:
        """Undo what ranking among fewer genes does to normal scores.

        They always have mean 0 and spread 1. If, say, the faint genes are missing, that is too low and too wide for
        the rest, so each profile is given the mean and spread that its measured genes had in training.
        """
        levels, missing = levels.copy(), np.isnan(levels)
        whole = self._spread(np.ones(levels.shape[1], bool))
        for row in np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1)):
            measured = ~missing[row]
            levels[row] *= self._spread(measured) / whole
            levels[row] += self.means[measured].mean() - self.means.mean()
        return levels

    def _spread(self, genes: Bools) -> float:
        return float(max(self.mean_squares[genes].mean() - self.means[genes].mean() ** 2, 1e-12) ** 0.5)

    def complete_training(self, levels: Floats, how: Literal["mean", "neighbours"], *, ranked: bool) -> Floats:
        """The training samples without gaps. Only here are other samples at hand to be neighbours."""
        if not np.isnan(levels.sum()):
            return levels
        levels = self.restore_ranks(levels) if ranked else levels.copy()
        if how == "neighbours":
            from sklearn.impute import KNNImputer

            levels = KNNImputer(keep_empty_features=True, copy=False).fit_transform(levels)
        else:
            np.copyto(levels, self.means, where=np.isnan(levels))
        return levels


def fill_from_nearest(levels: Floats, missing: Bools, centroids: Floats) -> None:
    """Fill each profile's gaps, in place, from the class centroid that its measured genes are nearest to."""
    for row in np.flatnonzero(missing.any(axis=1)):
        gaps = missing[row]
        nearest = np.square(centroids[:, ~gaps] - levels[row, ~gaps]).sum(axis=1).argmin()
        levels[row, gaps] = centroids[nearest, gaps]
