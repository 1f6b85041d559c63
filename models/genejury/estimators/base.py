"""What the estimators share: scikit-learn's conventions around settings and arrays."""

from abc import ABC, abstractmethod
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from genejury.data.arrays import Floats, Ints
from genejury.errors import InputError
from genejury.methods.base import Settings

RandomState = int | np.random.Generator | np.random.RandomState | None
_S = TypeVar("_S", bound=Settings)


class BaseClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]  # scikit-learn has no types
    """Subclasses are dataclasses whose fields are their parameters."""

    random_state: RandomState

    def fit(self, X: ArrayLike, y: ArrayLike, patients: ArrayLike | None = None) -> Self:
        """Learn from labelled samples.

        Parameters
        ----------
        X : array-like of shape (samples, genes)
        y : array-like of shape (samples,)
        patients : array-like of shape (samples,), optional
            Samples of one patient stay together in any split that fitting makes for its own choices.
        """
        values, names = self._labelled(X, y, reset=True)
        check_consistent_length(values, patients)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The samples are all of one class. At least two classes are needed.")
        groups = None if patients is None else np.unique(np.asarray(patients), return_inverse=True)[1]
        self._learn(values, labels, groups)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most probable class of each sample. Unlike a `Model`, an estimator always answers."""
        best = self.predict_proba(X).argmax(axis=1)
        names: NDArray[Any] = self.classes_[best]
        return names

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Samples x `classes_`: probabilities that sum to 1. Only `JuryClassifier`'s are calibrated."""
        support = np.maximum(self._support(self._unlabelled(X)), 1e-12)
        shares: Floats = support / support.sum(axis=1, keepdims=True)
        return shares

    @abstractmethod
    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None: ...

    @abstractmethod
    def _support(self, values: Floats) -> Floats:
        """Samples x classes: larger for a likelier class."""

    def _settings(self, kind: type[_S]) -> _S:
        given = self.get_params(deep=False)
        return kind.model_validate({name: given[name] for name in kind.model_fields if given[name] is not None})

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)

    def _labelled(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Floats, NDArray[Any]]:
        values, names = validate_data(self, X, y, reset=reset, **self._input_checks())
        check_classification_targets(names)
        return values, names

    def _unlabelled(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        values: Floats = validate_data(self, X, reset=False, **self._input_checks())
        return values

    def _input_checks(self) -> dict[str, Any]:
        return {"dtype": np.float32, "ensure_all_finite": "allow-nan" if get_tags(self).input_tags.allow_nan else True}

    def _gene_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)]))

    def _named(self, codes: Ints) -> NDArray[np.object_]:
        """Class names, with None for the code -1."""
        return np.array([*self.classes_.tolist(), None], dtype=object)[codes]
