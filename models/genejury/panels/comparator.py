"""The publication's comparator: a support vector machine with a radial kernel, on the same panels and folds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.melm import Search

_COSTS = (1.0, 10.0, 100.0)
_WIDTHS = (0.1, 1.0)


@dataclass(frozen=True, kw_only=True)
class Comparator:
    search: Search
    cost: float
    width: float
    """The kernel's gamma, times the number of genes."""

    @classmethod
    def tuned(cls, search: Search) -> Self:
        """Tuned as the MELM is: over the search's folds, before any panel is favoured."""
        grid = [cls(search=search, cost=cost, width=width) for cost in _COSTS for width in _WIDTHS]
        return max(grid, key=lambda svm: np.mean([svm.validate(panel) for panel in search.machines.tuning_panels()]))

    def validate(self, panel: Ints) -> float:
        """The panel's accuracy over the search's folds."""
        values, labels = self.search.machines.values, self.search.machines.labels
        right = [self._classify(panel, seen, values[unseen]) == labels[unseen] for seen, unseen in self.search.folds]
        return float(np.concatenate(right).mean())

    def classify(self, panel: Ints, values: Floats) -> Ints:
        """Train on all of the search's samples, and classify new ones."""
        return self._classify(panel, slice(None), self.search.scaling.apply(values))

    def _classify(self, panel: Ints, training: Ints | slice, scaled: Floats) -> Ints:
        # Importing these takes longer than most searches, and few ask for the comparison.
        from sklearn import config_context
        from sklearn.svm import SVC

        machines = self.search.machines
        weights = "balanced" if machines.settings.balanced else None
        svm = SVC(C=self.cost, gamma=self.width / len(panel), class_weight=weights)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            svm.fit(machines.values[training][:, panel], machines.labels[training])
            classes: Ints = svm.predict(scaled[:, panel])
        return classes
