"""The whole ensemble, with its preprocessing and calibration, as a scikit-learn classifier."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.cohort import Cohort
from genejury.data.labels import LabelSet
from genejury.data.profiles import Profiles
from genejury.data.units import Unit
from genejury.estimators.base import BaseClassifier, RandomState
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import one_blas_thread
from genejury.training.fitting import fit_model


@dataclass(kw_only=True, eq=False, repr=False)
class JuryClassifier(BaseClassifier):
    """The default recipe as a scikit-learn classifier, for cross-validation, grid search and pipelines.

    It takes expression values as measured, with NaN for a missing one, and normalises them itself. As scikit-learn
    expects, `predict` always names a class, and takes the genes in the order of training. `decide` gives the calls
    that a `Model` would make. For a model to keep, use `genejury.train`, which also checks and validates the cohort.

    Parameters
    ----------
    recipe : str, path or Recipe, default "jury"
        A built-in recipe's name, a TOML file, or a `Recipe`.
    unit : str, optional
        The unit of the values. Left out, it is inferred.
    random_state : int, Generator or None
        An integer gives the model that `genejury.train` gives with that `seed`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    model_ : Model

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> cross_val_score(genejury.JuryClassifier(random_state=0), expression, labels, cv=3)
    array([1., 1., 1.])
    """

    recipe: str | Path | Recipe = "jury"
    unit: Unit | None = None
    random_state: RandomState = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def decide(self, X: ArrayLike) -> NDArray[np.object_]:
        """Each sample's call, or None where the model refuses to give one."""
        values = self._unlabelled(X)[:, self._columns]
        results = self.model_.judge(Profiles(samples=_numbers(len(values)), values=values, unit=self.unit))
        codes = {name: code for code, name in enumerate(self.model_.classes)}
        return self._named(np.array([-1 if result.call is None else codes[result.call] for result in results]))

    def _learn(self, values: Floats, labels: Ints, patients: Ints | None) -> None:
        cohort = Cohort(
            samples=_numbers(len(values)),
            genes=tuple(self._gene_names()),
            values=np.ascontiguousarray(values),
            label_set=LabelSet(classes=tuple(map(str, self.classes_))),
            labels=labels,
            patients=np.arange(len(labels)) if patients is None else patients,
            unit=self.unit,
        )
        seed = self.random_state if isinstance(self.random_state, int | np.integer) else self._rng().integers(2**32)
        with one_blas_thread():
            self.model_ = fit_model(cohort, load_recipe(self.recipe), seed=int(seed))
        column_of = {gene: column for column, gene in enumerate(cohort.genes)}
        self._columns = [column_of[gene] for gene in self.model_.genes]

    def _support(self, values: Floats) -> Floats:
        classifier, normaliser = self.model_.classifier, self.model_.normaliser
        blocks = (normaliser.apply(values[rows][:, self._columns]) for rows in row_blocks(*values.shape))
        return np.vstack([classifier.score(levels).probabilities for levels in blocks])


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))
