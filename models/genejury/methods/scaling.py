"""The genes that a method reads, and the scale on which it reads them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints

_STANDARD_LIMIT = 3.0


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """Each chosen gene becomes (value - centre) / spread, held within -limit to limit."""

    genes: Ints
    centre: Floats
    spread: Floats
    limit: float

    @classmethod
    def standard(cls, values: Floats, genes: Ints) -> Self:
        """To standard deviations from the mean, clipped at three."""
        chosen = values[:, genes].astype(np.float64)
        return cls(genes=genes, centre=chosen.mean(axis=0), spread=_usable(chosen.std(axis=0)), limit=_STANDARD_LIMIT)

    @classmethod
    def by_range(cls, values: Floats, genes: Ints) -> Self:
        """To -1..1 over each gene's range."""
        chosen = values[:, genes].astype(np.float64)
        low, high = chosen.min(axis=0), chosen.max(axis=0)
        return cls(genes=genes, centre=(low + high) / 2, spread=_usable((high - low) / 2), limit=1.0)

    def apply(self, values: Floats) -> Floats:
        """Samples x the chosen genes, in float64, from samples x all genes."""
        scaled: Floats = (values.take(self.genes, axis=1) - self.centre) / self.spread
        return scaled.clip(-self.limit, self.limit, out=scaled)

    def take(self, kept: Ints) -> Self:
        """The scaling of these of its genes alone."""
        return type(self)(genes=self.genes[kept], centre=self.centre[kept], spread=self.spread[kept], limit=self.limit)


def _usable(spread: Floats) -> Floats:
    return np.where(spread > 1e-12, spread, 1.0)
