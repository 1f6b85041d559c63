from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genejury.data.arrays import Floats, Ints
from genejury.estimators.base import MethodClassifier, RandomState
from genejury.methods.committee import CommitteeSettings, Recruiting, count_votes, decide, fit_committee
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.ranking import Ranking

_DEFAULT = CommitteeSettings()


@dataclass(kw_only=True, eq=False, repr=False)
class CommitteeClassifier(MethodClassifier):
    """Small neural networks, each trained by Levenberg-Marquardt on its own group of genes, that vote.

    The parameters are those of `CommitteeSettings`. The fitted `Committee` is `committee_`.

    >>> published = CommitteeClassifier(**genejury.load_recipe("committee").committee.model_dump())
    >>> published.fit(training, labels).member_accuracy(testing, test_labels)
    """

    ranking: Ranking = _DEFAULT.ranking
    groups: int = _DEFAULT.groups
    group_size: int = _DEFAULT.group_size
    genes_per_class: int = _DEFAULT.genes_per_class
    grouping: Literal["dealt", "consecutive"] = _DEFAULT.grouping
    scaling: Literal["standard", "range"] = _DEFAULT.scaling
    networks: int = _DEFAULT.networks
    layers: tuple[int, int] = _DEFAULT.layers
    units: tuple[int, int] = _DEFAULT.units
    target: float = _DEFAULT.target
    balanced: bool = _DEFAULT.balanced
    training: LMSettings | dict[str, Any] | None = None
    recruiting: Recruiting | dict[str, Any] | None = None
    threshold: float = _DEFAULT.threshold
    pooling: Literal["outputs", "votes"] = _DEFAULT.pooling
    random_state: RandomState = None

    def votes(self, X: ArrayLike) -> NDArray[np.object_]:
        """Samples x members: the class that each member names, or None where it abstains."""
        return self._named(self._votes(X).T)

    def decide(self, X: ArrayLike) -> NDArray[np.object_]:
        """Each sample's class by most votes, or None on a tie or where every member abstains."""
        return self._named(decide(count_votes(self._votes(X), len(self.classes_))))

    def member_accuracy(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """The share of the samples on which each member votes right. An abstention is not right."""
        accuracy: Floats = (self.votes(X) == np.asarray(y, dtype=object)[:, None]).mean(axis=0)
        return accuracy

    def _votes(self, X: ArrayLike) -> Ints:
        values = self._unlabelled(X)
        return self.committee_.votes(self.committee_.outputs(values))

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        settings = self._settings(CommitteeSettings)
        self.committee_ = fit_committee(values, labels, settings, rng=self._rng(), patients=patients)

    def _support(self, values: Floats) -> Floats:
        return self.committee_.predict(values).scores
