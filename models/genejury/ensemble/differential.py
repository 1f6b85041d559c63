"""What can be said short of a class: the classes that cannot be ruled out, and the family that they share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.labels import LabelSet
from genejury.ensemble.novelty import UNFAMILIAR, choose_markers
from genejury.preprocessing.selection import ClassStatistics

# A family's markers may fall this far short: 0 is their lowest level in its classes, 1 their highest in any other.
# The limit is the stricter the more unusual the sample is, since it may then be of a class that is in no family.
_SHORTFALL_IF_TYPICAL = 1.5
_SHORTFALL_IF_ATYPICAL = 1.0
_SHORTFALL_IF_UNFAMILIAR = 0.0
_FEWEST_MARKERS_IF_UNFAMILIAR = 25  # in a small panel, another tissue may have the markers by chance


@dataclass(frozen=True, kw_only=True)
class DifferentialLimits:
    """A class is in the differential if it has at least this probability."""

    called: float = 0.03
    not_called: float = 0.03

    @classmethod
    def fit(cls, probabilities: Floats, labels: Ints, called: Bools, *, coverage: float) -> Self:
        """Set each limit by split conformal prediction, from the true classes' out-of-fold probabilities.

        The samples without a call get a limit of their own, since coverage on average would hide misses among them.
        """
        own = probabilities[np.arange(len(labels)), labels]
        return cls(called=_conformal_limit(own[called], coverage), not_called=_conformal_limit(own[~called], coverage))

    def apply(self, probabilities: Floats, called: Bools) -> Bools:
        """Samples x classes: the classes that cannot be ruled out. The most probable is always one."""
        limits = np.minimum(np.where(called, self.called, self.not_called), probabilities.max(axis=1))
        listed: Bools = probabilities >= limits[:, None]
        return listed


def _conformal_limit(own: Floats, coverage: float) -> float:
    """Few samples set the limit poorly, so a class more probable than the allowed miss rate is never ruled out."""
    misses = max(int((1 - coverage) * (len(own) + 1)) - 1, 0)
    return float(np.sort(own)[misses:].min(initial=1 - coverage))


class FamilyFinder:
    """Names the narrowest family that a sample is sure to belong to.

    Its classes' summed probability is not enough. Probabilities assume that the sample is of a known class, so they
    put most unknown classes in the largest family. The family's own marker genes must be there too.
    """

    def __init__(self, label_set: LabelSet, statistics: ClassStatistics) -> None:
        self._membership = label_set.membership
        self._names = [*label_set.family_names, None]
        # A family of all the classes has nothing to be told from, so it has no markers, and comes only with a call.
        self._universal = self._membership.all(axis=1)
        centroids = statistics.centroids[: len(label_set.classes)]
        lowest, leads = np.zeros((2, len(self._membership), centroids.shape[1]))
        for family in np.flatnonzero(~self._universal):
            inside = self._membership[family]
            lowest[family] = centroids[inside].min(axis=0)
            leads[family] = lowest[family] - centroids[~inside].max(axis=0)
        self._markers, self._weights = choose_markers(leads, statistics)
        self._marker_levels = np.take_along_axis(lowest, self._markers, axis=1)

    def supported(self, levels: Floats, novelty: Floats, *, atypical: float) -> Bools:
        """Samples x families: whether the sample shows the family's markers."""
        if_unfamiliar = _SHORTFALL_IF_UNFAMILIAR if self._markers.shape[1] >= _FEWEST_MARKERS_IF_UNFAMILIAR else -np.inf
        if_unusual = np.where(novelty <= UNFAMILIAR, _SHORTFALL_IF_ATYPICAL, if_unfamiliar)
        limits = np.where(novelty <= atypical, _SHORTFALL_IF_TYPICAL, if_unusual)
        shortfall = ((self._marker_levels - levels[:, self._markers]) * self._weights).sum(axis=2)
        supported: Bools = (shortfall <= limits[:, None]) & ~self._universal
        return supported

    def narrowest(self, probabilities: Floats, required: Bools, allowed: Bools, *, sureness: float) -> list[str | None]:
        """Each sample's narrowest `allowed` family that is probable enough and holds all of its `required` classes."""
        fits = allowed & (probabilities @ self._membership.T >= sureness) & ~(required @ ~self._membership.T)
        first = np.column_stack([fits, np.ones(len(fits), bool)]).argmax(axis=1)
        return [self._names[family] for family in first.tolist()]
