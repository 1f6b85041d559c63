"""The classifiers that an analyst would reach for, each tuned by a grid search inside its training set."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, scale
from sklearn.svm import LinearSVC

Matrix = NDArray[np.float64]
Names = NDArray[np.str_]

PEERS = ("logistic", "ranks", "svm", "forest")
_GENE_COUNTS = (250, 2000, 50)  # in order of preference, as the search keeps the first of equals


def tuned_peer(peer: str, gene_count: int) -> GridSearchCV:
    """An unfitted search. `ranks` takes values as measured, and the others take `analysts_logs` of them."""
    grid: dict[str, list[float]] = {"selectkbest__k": list(dict.fromkeys(min(k, gene_count) for k in _GENE_COUNTS))}
    if peer == "forest":
        classifier = RandomForestClassifier(n_estimators=200, random_state=0)
    elif peer == "svm":
        classifier, grid["linearsvc__C"] = LinearSVC(random_state=0), [0.001, 0.1]
    else:
        classifier, grid["logisticregression__C"] = LogisticRegression(max_iter=300), [0.03, 1]
    within_sample = FunctionTransformer(_rank_to_normal if peer == "ranks" else _standardise_samples)
    steps = SimpleImputer(strategy="median"), within_sample, SelectKBest(), StandardScaler(), classifier
    return GridSearchCV(make_pipeline(*steps), grid, cv=StratifiedGroupKFold(3, shuffle=True, random_state=0))


def analysts_logs(values: Matrix, *, like: Matrix) -> Matrix:
    """Take logs, with the customary floor, unless the training values (`like`) are logs already."""
    lowest, middle, highest = np.nanquantile(like, [0, 0.5, 1])
    plain_ratios = lowest > 0 and highest > 10 * middle
    if highest <= 25 and not plain_ratios:
        return values
    if lowest < 0:  # early Affymetrix differences
        return np.log2(np.clip(values, 20, 16_000))
    logs: Matrix = np.log2(np.maximum(values, max(lowest, 1 if highest >= 100 else 0.01)))
    return logs


def peer_answers(peer: str, known: Matrix, labels: Names, patients: Names, unseen: Matrix) -> tuple[Names, Matrix]:
    """Return the peer's class for each unseen sample, and its lead over the runner-up."""
    if peer != "ranks":
        known, unseen = analysts_logs(known, like=known), analysts_logs(unseen, like=known)
    with warnings.catch_warnings(action="ignore"):  # constant genes and iteration limits, in some grid points
        search = tuned_peer(peer, known.shape[1]).fit(known, labels, groups=patients)
        scores: Any = search.decision_function(unseen) if peer == "svm" else search.predict_proba(unseen)
        answers = search.predict(unseen)
    if scores.ndim == 1:
        return answers, 2 * np.abs(scores)
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T
    return answers, best - runner_up


def _standardise_samples(values: Matrix) -> Any:
    return scale(values, axis=1)


def _rank_to_normal(values: Matrix) -> Any:
    return stats.norm.ppf(stats.rankdata(values, axis=1) / (values.shape[1] + 1))
