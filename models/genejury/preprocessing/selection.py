"""Each gene's mean and variance by class, and the choice of the genes that the methods are given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints, row_blocks
from genejury.data.labels import indicators
from genejury.methods.ranking import interleave
from genejury.preprocessing.settings import PreprocessingSettings

_FEWEST_GENES_KEPT = 25
_SITE_DEVIATIONS = 2  # a marker should still hold at a site that is this far from the others


@dataclass(frozen=True, kw_only=True)
class ClassStatistics:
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

    def across_sites(self, levels: Floats, labels: Ints, sites: Ints) -> Self:
        """With each gene's variance widened by how far the sites disagree on it, within the classes."""
        members = indicators(np.unique(sites, return_inverse=True)[1])
        sizes = members.sum(axis=1)
        biases = (members @ levels - members @ indicators(labels).T @ self.centroids) / sizes[:, None]
        between_sites = sizes @ np.square(biases) / len(labels)
        return replace(self, variances=self.variances + _SITE_DEVIATIONS**2 * between_sites)

    @property
    def shares(self) -> Floats:
        return self.sizes.astype(np.float32) / int(self.sizes.sum())

    @property
    def means(self) -> Floats:
        return self.shares @ self.centroids

    @property
    def spread_floor(self) -> float:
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
        moderated: Floats = gaps / (np.sqrt(unexplained) + self.spread_floor)
        return moderated


def filter_genes(levels: Floats, present: Bools | None, settings: PreprocessingSettings, *, logged: bool) -> Ints:
    """The genes that pass the recipe's filters. If hardly any vary enough, those that vary most pass."""
    kept = np.ones(levels.shape[1], bool)
    if settings.drop_absent and present is not None and present.any():
        kept &= present.any(axis=0)
    if settings.min_fold_change:
        low, high = levels.min(axis=0), levels.max(axis=0)
        change = np.exp2(np.minimum(high - low, 64), dtype=np.float64) if logged else high / np.maximum(low, 1e-6)
        kept &= change >= min(settings.min_fold_change, np.sort(change[kept])[-_FEWEST_GENES_KEPT:][0])
    return np.flatnonzero(kept)


def screen_genes(statistics: ClassStatistics, genes: Ints, count: int) -> Ints:
    """The best `count` of these genes, best first. The classes take turns to name one that sets them apart."""
    strengths = np.abs(statistics.contrasts()[: 1 if len(statistics.sizes) == 2 else None, genes])
    return genes[interleave(np.argsort(-strengths, axis=1))[:count]]
