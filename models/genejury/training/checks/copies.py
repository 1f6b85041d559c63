"""Samples that are in a cohort twice. Split between folds, they would make any model look better than it is."""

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
_ALL_PAIRS_UP_TO = 2048
# Beyond that, samples are compared within the leaves of random trees, in time that grows in step with their number.
_TREES, _LEAF_SIZE = 12, 256
_SAMPLED_FOR_TYPICAL = 700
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
    members = np.split(np.argsort(sets, kind="stable"), np.cumsum(np.bincount(sets))[:-1])
    found = [_describe(cohort, rows) for rows in members if len(rows) > 1]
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
    signatures, rng = _rank_signatures(values), np.random.default_rng(0)
    limit, rows = _NEAR * _typical_distance(signatures, rng), np.arange(len(values))
    groups: list[Ints] = [rows]
    if len(rows) > _ALL_PAIRS_UP_TO:
        groups = [leaf for _ in range(_TREES) for leaf in _leaves(signatures, rows, rng)]
    return np.concatenate([_pairs_within(signatures, group, limit) for group in groups])


def _typical_distance(signatures: Floats, rng: np.random.Generator) -> float:
    """The median distance to a sample's `_NEIGHBOUR`-th nearest neighbour. A large cohort is sampled."""
    some = signatures[rng.permutation(len(signatures))[:_SAMPLED_FOR_TYPICAL]]
    distances = [  # Each sample is its own nearest neighbour, in place 0.
        np.partition(1 - some[rows] @ signatures.T, _NEIGHBOUR, axis=1)[:, _NEIGHBOUR].copy()
        for rows in row_blocks(len(some), len(signatures))
    ]
    return float(np.median(np.concatenate(distances)))


def _leaves(signatures: Floats, rows: Ints, rng: np.random.Generator) -> list[Ints]:
    """The leaves of a random projection tree. Halving along a random direction seldom parts near copies."""
    depth = int(np.ceil(np.log2(len(rows) / _LEAF_SIZE)))
    groups = [rows]
    for positions in rng.standard_normal((depth, signatures.shape[1]), np.float32) @ signatures.T:
        groups = [half for group in groups for half in np.array_split(group[np.argsort(positions[group])], 2)]
    return groups


def _pairs_within(signatures: Floats, rows: Ints, limit: float) -> Ints:
    members = signatures[rows]
    pairs = np.argwhere(members @ members.T > 1 - limit)
    near: Ints = rows[pairs[pairs[:, 0] < pairs[:, 1]]]
    return near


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


def _connect(pairs: Ints, count: int) -> Ints:
    """Number `count` things so that the two of each pair share a number."""
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _describe(cohort: Cohort, rows: Ints) -> Copies:
    return Copies(
        samples=[cohort.samples[row] for row in rows],
        labels=[cohort.label_set.labels[label] for label in np.unique(cohort.labels[rows])],
        identical=all(np.array_equal(cohort.values[row], cohort.values[rows[0]], equal_nan=True) for row in rows[1:]),
    )
