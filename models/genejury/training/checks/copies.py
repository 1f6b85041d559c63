"""Samples that are in a cohort twice. Split between folds, they would make any model look better than it is."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.cohort import Cohort
from genejury.preprocessing.normaliser import normal_scores
from genejury.training.checks.findings import Copies

_GENES_COMPARED = 256
_FEWEST_GENES_FOR_RANKS = 50
_BLOCK = 512
# A near copy is this much closer, in 1 - the correlation of ranks, than a typical sample is to its neighbours.
_NEAR = 0.08
# The neighbour that sets "typical": past any copy where samples come in pairs or threes, yet in the smallest class.
_NEIGHBOUR = 3


def merge_copies(cohort: Cohort) -> tuple[Cohort, list[Copies]]:
    """Find the copies, and return a cohort in which each set of them belongs to one patient."""
    pairs = np.concatenate([_identical_pairs(cohort.values), _near_pairs(cohort.values)])
    if not len(pairs):
        return cohort, []
    sets = _connect(pairs, len(cohort.samples))
    found = [_describe(cohort, np.flatnonzero(sets == number)) for number in np.flatnonzero(np.bincount(sets) > 1)]
    merged = _connect(cohort.patients[pairs], cohort.patients.max() + 1)
    return replace(cohort, patients=merged[cohort.patients]), found


def _identical_pairs(values: Floats) -> Ints:
    first_with: dict[int, int] = {}
    pairs = [(first_with.setdefault(hash(profile.tobytes()), row), row) for row, profile in enumerate(values)]
    return np.array([pair for pair in pairs if pair[0] != pair[1]], dtype=np.intp).reshape(-1, 2)


def _near_pairs(values: Floats) -> Ints:
    """Ranks see through a change of scale, a logarithm and rounding. On a few genes they would agree by chance."""
    if values.shape[1] < _FEWEST_GENES_FOR_RANKS or len(values) <= _NEIGHBOUR:
        return np.empty((0, 2), np.intp)
    nearest, distances = [], []
    for block in _distance_blocks(_rank_signatures(values)):
        closest = np.argpartition(block, _NEIGHBOUR - 1, axis=1)[:, :_NEIGHBOUR].copy()
        nearest.append(closest)
        distances.append(np.take_along_axis(block, closest, axis=1))
    distance = np.concatenate(distances)
    near = distance < _NEAR * np.median(distance.max(axis=1))
    return np.column_stack([near.nonzero()[0], np.concatenate(nearest)[near]])


def _rank_signatures(values: Floats) -> Floats:
    """Unit vectors whose dot products are correlations of ranks, over genes that vary."""
    spread_out = values[:, :: max(1, values.shape[1] // (4 * _GENES_COMPARED))]
    missing = np.isnan(spread_out)
    gene_means = np.nansum(spread_out, axis=0) / np.maximum(1, (~missing).sum(axis=0, dtype=np.float32))
    filled = np.where(missing, gene_means, spread_out)
    varying = np.argsort(filled.std(axis=0, dtype=float), kind="stable")[-_GENES_COMPARED:]
    scores = np.concatenate([normal_scores(filled[rows, varying]) for rows in row_blocks(len(filled), len(varying))])
    scores -= scores.mean(axis=1, keepdims=True)
    signatures: Floats = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-3)
    return signatures


def _distance_blocks(signatures: Floats) -> Iterator[Floats]:
    for start in range(0, len(signatures), _BLOCK):
        block = np.maximum(1 - signatures[start : start + _BLOCK] @ signatures.T, 0)
        np.fill_diagonal(block[:, start:], np.inf)
        yield block


def _connect(pairs: Ints, count: int) -> Ints:
    """Number `count` things so that the two of each pair share a number."""
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _describe(cohort: Cohort, rows: Ints) -> Copies:
    return Copies(
        samples=[cohort.samples[row] for row in rows],
        labels=[cohort.classes[label] for label in np.unique(cohort.labels[rows])],
        identical=all(np.array_equal(cohort.values[row], cohort.values[rows[0]], equal_nan=True) for row in rows[1:]),
    )
