"""What an analyst would try first. It shares no preprocessing with the jury, so it also checks that."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from genejury.arrays import Floats, Ints
from genejury.cohort import Cohort
from genejury.units import infer_unit, is_logged

_GENES = 250
_BLOCK = 128


def linear_baseline(training: Cohort, held_out: Floats) -> Ints:
    """Classify by logistic regression on the standardised logs of the genes that differ most between classes."""
    unit = training.unit or infer_unit(training.values)
    floor = None if is_logged(unit) else _floor(training.values)
    genes = np.argsort(-_separation(training, floor), kind="stable")[:_GENES]
    inputs, unseen = (
        np.concatenate([block[:, genes] for block in _standardised(values, floor)], dtype=float)
        for values in (training.values, held_out)
    )
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    predicted: Ints = classifier.fit(inputs, training.labels).predict(unseen)
    return predicted


def _floor(values: Floats) -> float:
    """Below this a value is mostly noise, which a logarithm would blow up."""
    some = values[:_BLOCK]
    return float(np.quantile(some[some > 0], 0.1)) if (some > 0).any() else 1.0


def _standardised(values: Floats, floor: float | None) -> Iterator[Floats]:
    """Yield blocks of samples, each sample at mean 0 and variance 1, with its missing values at 0."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        logs = block if floor is None else np.log2(np.maximum(block, floor))
        centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True), copy=False)
        yield centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-6)


def _separation(training: Cohort, floor: float | None) -> Floats:
    """Each gene's share of variance between the classes, which orders genes as ANOVA's F does."""
    membership = (np.unique(training.labels)[:, None] == training.labels).astype(np.float32)
    sums, squares = np.zeros((len(membership), len(training.genes))), np.zeros(len(training.genes))
    for number, block in enumerate(_standardised(training.values, floor)):
        sums += membership[:, number * _BLOCK : (number + 1) * _BLOCK] @ block
        squares += np.square(block).sum(axis=0, dtype=float)
    offset = sums.sum(axis=0) ** 2 / len(training.labels)
    between = (sums**2 / membership.sum(axis=1, keepdims=True)).sum(axis=0) - offset
    share: Floats = between / np.maximum(squares - offset, 1e-3)
    return share
