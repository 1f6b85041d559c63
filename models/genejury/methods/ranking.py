"""Order genes by how well they tell the classes apart."""

from typing import Literal

import numpy as np

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.labels import indicators

Ranking = Literal["anova", "rank_sum", "correlation", "interleaved"]

_BLOCK_VALUES = 2**19


def rank_genes(values: Floats, labels: Ints, method: Ranking) -> Ints:
    """Return every column's index, the best gene first.

    - `anova`: by one-way ANOVA's F.
    - `rank_sum`: by Wilcoxon's rank-sum test, corrected for ties. Beyond two classes, by ANOVA.
    - `correlation`: by the highest squared Pearson correlation with any one class.
    - `interleaved`: the classes take turns to name the gene that best tells them from the rest.
    """
    if method == "rank_sum" and labels.max() == 1:
        values = _midranks(values)
    if method in {"anova", "rank_sum"}:
        return np.argsort(-_explained(values, labels).sum(axis=0), kind="stable")
    strengths = np.square(class_correlations(values, labels))
    if method == "correlation" or len(strengths) <= 2:
        return np.argsort(-strengths.max(axis=0), kind="stable")
    return interleave(np.argsort(-strengths, axis=1))


def f_statistics(values: Floats, labels: Ints) -> Floats:
    """Each gene's one-way ANOVA F. It is 0 for a constant gene, and large but finite for a perfect one."""
    explained = _explained(values, labels).sum(axis=0)
    classes = int(labels.max()) + 1
    ratio: Floats = explained / np.maximum(1 - explained, 1e-7)
    return ratio * max(len(labels) - classes, 1) / max(classes - 1, 1)


def class_correlations(values: Floats, labels: Ints) -> Floats:
    """Classes x genes: the Pearson correlation of each gene with being of the class."""
    sizes = np.bincount(labels)
    spread = np.sqrt(sizes * np.maximum(len(labels) - sizes, 1) / len(labels), dtype=np.float32)
    correlations: Floats = _class_sums(values, labels) / spread[:, None]
    return correlations


def _explained(values: Floats, labels: Ints) -> Floats:
    """Classes x genes: the share of each gene's variance that lies in each class's mean."""
    shares: Floats = np.square(_class_sums(values, labels)) / np.bincount(labels)[:, None]
    return shares


def _class_sums(values: Floats, labels: Ints) -> Floats:
    """Classes x genes: the sums of each gene once it is centred and scaled to unit length."""
    membership = indicators(labels)
    sums = np.zeros((len(membership), values.shape[1]), values.dtype)
    squares = np.zeros(values.shape[1], values.dtype)
    # Measuring from the first sample keeps float32 from cancelling, and leaves a constant gene at exactly zero.
    for rows in row_blocks(*values.shape, values=_BLOCK_VALUES, fewest=64):
        block = values[rows] - values[0]
        sums += membership[:, rows] @ block
        squares += np.einsum("ij,ij->j", block, block)
    means = sums.sum(axis=0) / len(values)
    lengths = np.sqrt(np.maximum(squares - len(values) * np.square(means), 0))
    sums -= np.outer(membership.sum(axis=1), means)
    scaled: Floats = sums / np.where(lengths > 0, lengths, np.inf)
    return scaled


def _midranks(values: Floats) -> Floats:
    """Each value's rank within its gene. Tied values share the mean of their ranks."""
    ranks = np.empty(values.shape, np.float32)
    places = np.arange(len(values), dtype=np.float32)
    for columns in row_blocks(*values.T.shape):
        genes = np.ascontiguousarray(values[:, columns].T)
        order = genes.argsort(axis=1)
        ordered = np.take_along_axis(genes, order, axis=1)
        first = np.maximum.accumulate(places * (np.diff(ordered, prepend=-np.inf) > 0), axis=1)
        from_end = np.maximum.accumulate(places * (np.diff(ordered[:, ::-1], prepend=np.inf) < 0), axis=1)
        np.put_along_axis(ranks[:, columns].T, order, (first + places[-1] - from_end[:, ::-1]) / 2, axis=1)
    return ranks


def interleave(orders: Ints) -> Ints:
    """Merge the classes' orders by turns, keeping each gene where it first appears."""
    turns = np.empty_like(orders)
    np.put_along_axis(turns, orders, np.arange(orders.size).reshape(-1, len(orders)).T, axis=1)
    return np.argsort(turns.min(axis=0))
