"""The correction for a site or platform other than the training cohort's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Floats
from genejury.preprocessing.imputer import Imputer


@dataclass(frozen=True, kw_only=True)
class SiteCorrection:
    """Takes each gene's level at the site to the level that it would have had in training."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, levels: Floats, centroids: Floats, within_variances: Floats, mix: Floats) -> Self:
        """Give each gene of the site's samples the mean and spread of a training cohort with their mix of classes.

        Matching the training cohort as it is would erase a difference in mix along with the site's bias.

        Parameters
        ----------
        levels : array of shape (samples, genes)
            The site's normalised samples. A gene with fewer than two values is not corrected.
        centroids : array of shape (labels, genes)
            Each label's mean in training.
        within_variances : array of shape (genes,)
            Each gene's variance within the classes, in training.
        mix : array of shape (labels,)
            Each label's share of the samples.
        """
        means, variances = Imputer.fit(levels).summary()
        seen = np.isfinite(levels).sum(axis=0) > 1
        mix = mix.astype(np.float32)
        wanted_means = mix @ centroids
        found, wanted = np.sqrt(variances), np.sqrt(within_variances + mix @ np.square(centroids - wanted_means))
        # A few samples measure a spread poorly, so each slope is drawn towards the slope of all genes together.
        slopes = (wanted + wanted[seen].mean() / 2) / (found + found[seen].mean() / 2 + 1e-12)
        # James-Stein shrinkage: a shift no larger than the sampling error of the means is left uncorrected.
        sampling_error = variances[seen].mean() / len(levels)
        weight = seen * np.maximum(1 - sampling_error / (np.square(means - wanted_means)[seen].mean() + 1e-12), 0)
        return cls(slopes=1 + weight * (slopes - 1), offsets=weight * (wanted_means - slopes * means))

    def apply(self, levels: Floats) -> Floats:
        return levels * self.slopes + self.offsets
