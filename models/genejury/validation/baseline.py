"""What an analyst would try first. It shares no preprocessing with the jury, so it also checks that."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.cohort import Cohort
from genejury.data.units import infer_unit, is_logged
from genejury.methods.ranking import rank_genes

_GENES = 250
_SAMPLES_FOR_FLOOR = 50


def linear_baseline(training: Cohort, held_out: Floats) -> Ints:
    """Classify by logistic regression on the standardised logs of the genes that differ most between classes."""
    unit = training.unit or infer_unit(training.values)
    floor = None if is_logged(unit) else _floor(training.values)
    inputs = _standardised(training.values, floor)
    genes = rank_genes(inputs, training.labels, "anova")[:_GENES]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    classifier.fit(inputs[:, genes].astype(float), training.labels)
    predicted: Ints = classifier.predict(_standardised(held_out, floor)[:, genes])
    return predicted


def _floor(values: Floats) -> float:
    """Below this a value is mostly noise, which a logarithm would blow up."""
    some = values[:: max(1, len(values) // _SAMPLES_FOR_FLOOR)]
    return float(np.quantile(some[some > 0], 0.1)) if (some > 0).any() else 1.0


def _standardised(values: Floats, floor: float | None) -> Floats:
    """Each sample at mean 0 and variance 1, with its missing values at 0."""
    standardised = np.empty_like(values)
    for rows in row_blocks(*values.shape):
        block = values[rows]
        logs = block if floor is None else np.log2(np.maximum(block, floor))
        centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True), copy=False)
        standardised[rows] = centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-6)
    return standardised
