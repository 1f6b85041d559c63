"""The correction for a site or platform other than the training cohort's."""

from dataclasses import dataclass

from genejury.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class SiteMap:
    """Takes each gene's level at the site to the level that it would have had in training."""

    slopes: Floats
    offsets: Floats

    def apply(self, levels: Floats) -> Floats:
        return levels * self.slopes + self.offsets
