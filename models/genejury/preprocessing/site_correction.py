"""The correction for a site or platform other than the training cohort's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Floats
from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.selection import ClassStatistics


@dataclass(frozen=True, kw_only=True)
class SiteCorrection:
    """Takes each gene's level at the site to the level that it would have had in training."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def match(cls, levels: Floats, expected: ClassStatistics) -> Self:
        """Give each gene of the site's samples the mean and the spread in `expected`, where it has values."""
        means, variances = Imputer.fit(levels).summary()
        seen = np.isfinite(levels).sum(axis=0) > 1
        found, wanted = np.sqrt(variances), np.sqrt(expected.total_variances())
        # A few samples measure a spread poorly, so each slope is drawn towards the slope of all genes together.
        slopes = (wanted + wanted[seen].mean() / 2) / (found + found[seen].mean() / 2 + 1e-12)
        return cls(slopes=np.where(seen, slopes, 1), offsets=np.where(seen, expected.means - slopes * means, 0))

    def apply(self, levels: Floats) -> Floats:
        return levels * self.slopes + self.offsets
