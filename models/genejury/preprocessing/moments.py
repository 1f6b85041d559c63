"""Each gene's mean in each class, and its spread about those means. Computed once, and shared by all that learns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.methods.labels import indicators


@dataclass(frozen=True, kw_only=True)
class Moments:
    sizes: Ints
    centroids: Floats
    """Classes x genes."""
    variances: Floats
    """Within the classes."""

    @classmethod
    def of(cls, levels: Floats, labels: Ints) -> Self:
        sizes = np.bincount(labels)
        centroids = indicators(labels) @ levels / sizes[:, None].astype(np.float32)
        squares = np.zeros(levels.shape[1], np.float32)
        for rows in row_blocks(*levels.shape):
            deviations = levels[rows] - centroids[labels[rows]]
            squares += np.einsum("ij,ij->j", deviations, deviations)
        return cls(sizes=sizes, centroids=centroids, variances=squares / len(labels))

    def including(self, levels: Floats, labels: Ints, *, recoded: Ints) -> Self:
        """With these samples in the centroids too. `recoded` has each present class's number among `labels`."""
        sizes = np.bincount(labels, minlength=recoded.max() + 1)
        sums = np.zeros((len(sizes), levels.shape[1]), np.float32)
        np.add.at(sums, labels, levels)
        sums[recoded] += self.centroids * self.sizes[:, None]
        sizes[recoded] += self.sizes
        return replace(self, sizes=sizes, centroids=(sums / sizes[:, None]).astype(np.float32))

    @property
    def shares(self) -> Floats:
        return self.sizes.astype(np.float32) / int(self.sizes.sum())

    @property
    def means(self) -> Floats:
        return self.shares @ self.centroids

    @property
    def cushion(self) -> float:
        """Added to each gene's spread, so that one that is quiet by chance in a few samples does not stand out."""
        return 0.5 * float(np.sqrt(self.variances.mean())) + 1e-6

    def total_variances(self) -> Floats:
        total: Floats = self.variances + self.shares @ np.square(self.centroids - self.means)
        return total

    def contrasts(self) -> Floats:
        """Classes x genes: a moderated t statistic of each class against the rest, without its factor for size."""
        shares = self.shares[:, None]
        gaps = (self.centroids - self.means) / (1 - shares)
        unexplained = np.maximum(self.total_variances() - np.square(gaps) * shares * (1 - shares), 0)
        moderated: Floats = gaps / (np.sqrt(unexplained) + self.cushion)
        return moderated
