from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from genejury.data.arrays import Floats, Ints
from genejury.estimators.base import MethodClassifier, RandomState
from genejury.methods.efunn import EFuNN, EFuNNSettings, fit_efunn, update_efunn
from genejury.methods.ranking import Ranking
from genejury.methods.rules import MAX_CONDITIONS, MIN_DEGREE, Rule, extract_rules

_DEFAULT = EFuNNSettings()


@dataclass(kw_only=True, eq=False, repr=False)
class EFuNNClassifier(MethodClassifier):
    """An evolving fuzzy neural network: its nodes read as rules, and it can learn more without the old samples.

    The parameters are those of `EFuNNSettings`. The fitted `EFuNN` is `network_`.

    >>> network = EFuNNClassifier(shaving=True).fit(expression, labels)
    >>> network.partial_fit(later_expression, later_labels).rules()[0].text
    """

    ranking: Ranking = _DEFAULT.ranking
    genes: int = _DEFAULT.genes
    genes_per_class: int = _DEFAULT.genes_per_class
    max_field: float = _DEFAULT.max_field
    error_threshold: float = _DEFAULT.error_threshold
    aggregate_every: int = _DEFAULT.aggregate_every
    passes: int = _DEFAULT.passes
    orders: int = _DEFAULT.orders
    shaving: bool = _DEFAULT.shaving
    tuning: bool = _DEFAULT.tuning
    random_state: RandomState = None

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more samples, of known or new classes. `classes` may name classes that are still to come.

        The first call is a `fit`: it chooses the genes and their levels for good, so give it a fair sample.
        """
        if hasattr(self, "network_"):
            values, names = self._labelled(X, y, reset=False)
            learned = unique_labels(self.learned_classes_, names)
            self.network_: EFuNN = update_efunn(
                self.network_,
                values,
                learned.searchsorted(names),
                self._settings(EFuNNSettings),
                rng=self._rng(),
                recoded=learned.searchsorted(self.learned_classes_),
            )
            self.learned_classes_: NDArray[Any] = learned
        else:
            self.fit(X, y)
        announced = self.classes_ if classes is None else np.asarray(classes)
        self.classes_ = unique_labels(self.classes_, self.learned_classes_, announced)
        return self

    def decide(self, X: ArrayLike) -> NDArray[np.object_]:
        """The class of the rule that each sample fires, or None where it lies outside that rule's field."""
        values = self._unlabelled(X)
        codes = np.append(self.classes_.searchsorted(self.learned_classes_), -1)
        return self._named(codes[self.network_.decide(self.network_.activations(values))])

    def rules(self, *, min_degree: float = MIN_DEGREE, max_conditions: int | None = MAX_CONDITIONS) -> list[Rule]:
        """The nodes as rules. With `min_degree=0, max_conditions=None` they are the whole network."""
        check_is_fitted(self)
        classes = [str(name) for name in self.learned_classes_]
        genes = self._gene_names()
        return extract_rules(self.network_, genes, classes, min_degree=min_degree, max_conditions=max_conditions)

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        self.network_ = fit_efunn(values, labels, self._settings(EFuNNSettings), rng=self._rng(), patients=patients)
        self.learned_classes_ = self.classes_

    def _support(self, values: Floats) -> Floats:
        """The inverse squared distance to each class's nearest rule, as in fuzzy c-means."""
        support = np.zeros((len(values), len(self.classes_)))
        distances = np.maximum(1 - self.network_.predict(values).scores, 1e-9)
        support[:, self.classes_.searchsorted(self.learned_classes_)] = distances**-2
        return support
