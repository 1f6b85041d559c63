"""Each gene's mean in each class, and its spread about those means. Computed once, and shared by all that learns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.arrays import Floats, Ints
from genejury.methods.labels import indicators


@dataclass(frozen=True, kw_only=True)
class Moments:
    sizes: Ints
    centroids: Floats
    """Classes x genes."""
    variances: Floats
    """Within the classes."""

    @classmethod
    def split(cls, levels: Floats, labels: Ints) -> tuple[Self, Floats]:
        """Return the moments, and each sample's deviations from its class's centroid."""
        sizes = np.bincount(labels)
        centroids = indicators(labels) @ levels / sizes[:, None].astype(np.float32)
        deviations = centroids[labels]
        np.subtract(levels, deviations, out=deviations)
        variances = np.einsum("ij,ij->j", deviations, deviations) / len(labels)
        return cls(sizes=sizes, centroids=centroids, variances=variances), deviations

    @property
    def shares(self) -> Floats:
        return (self.sizes / self.sizes.sum()).astype(np.float32)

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
