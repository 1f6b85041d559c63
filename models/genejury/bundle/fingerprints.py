"""Recognises the samples that a model learned from, without keeping their IDs or their values.

Each sample leaves a hash, which finds an exact copy. Where there are enough genes it also leaves the signs of a few
random projections of its gene ranks (a SimHash), which find a copy that was rescaled, logged, rounded or given a little
noise. Both are far too short to give the profile back, and are stored sorted, with no label.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from genejury.data.arrays import Bools, Floats, Ints, row_blocks
from genejury.preprocessing.normaliser import normal_scores

Step = Literal["trained", "updated", "adapted"]

# Stored fingerprints depend on the hashes and projections staying as they are.
_MOST_GENES = 2048
_FEWEST_GENES_FOR_HASH = 3  # With fewer, different samples can have equal values.
_FEWEST_GENES_FOR_RANKS = 50
_FEWEST_GENES_FOR_SIGNS = 256  # With fewer, the signs would come close to being the profile.
_MANY_GENES = 1024
_SIGNS, _SIGNS_OF_MANY_GENES = 128, 256
_SPREAD_FLOOR = 0.1
_LEAST_COVERAGE = 0.75  # Of the genes, to look for a near copy at all.
_RELIABLE_COVERAGE = 0.95
# A copy is this much closer to a learned sample, in 1 - correlation, than that sample's third-nearest neighbour is.
_NEAR, _NEIGHBOUR = 0.1, 3
_TIES_OF_CORRELATED_GENES = 10  # How many times more often samples may tie than if their genes were independent.


@dataclass(frozen=True, kw_only=True)
class Fingerprints:
    """Of the samples of one step of a model's making."""

    step: Step
    genes: tuple[str, ...]
    hashes: NDArray[np.uint64]
    signs: NDArray[np.uint8] | None = None
    """Samples x bytes: the projections' signs, packed."""
    scaling: Floats | None = None
    """2 x genes: the mean and the spread of each gene's rank score."""

    @classmethod
    def of(cls, step: Step, genes: Sequence[str], values: Floats) -> Self:
        """`values` are samples x `genes`, as measured."""
        measured = np.flatnonzero(np.isfinite(values[:: max(1, len(values) // 100)]).any(axis=0))
        columns = measured[:: -(-len(measured) // _MOST_GENES)]
        genes, values = tuple(genes[column] for column in columns), values.take(columns, axis=1)
        if len(genes) < _FEWEST_GENES_FOR_HASH:
            return cls(step=step, genes=genes, hashes=np.empty(0, np.uint64))
        scores = _rank_scores(values)
        hashes = np.unique(_hashes(values, scores))
        if len(genes) < _FEWEST_GENES_FOR_SIGNS:
            return cls(step=step, genes=genes, hashes=hashes)
        scaling = np.array([np.nanmean(scores, axis=0), np.nanstd(scores, axis=0) + _SPREAD_FLOOR], np.float32)
        signs = np.unique(np.packbits(_project(scores, scaling) > 0, axis=1), axis=0)
        return cls(step=step, genes=genes, hashes=hashes, signs=signs, scaling=scaling)

    def can_check(self, values: Floats) -> bool:
        """Whether the samples have enough of the genes for `recognise` to find a copy among them."""
        coverage = np.isfinite(values).any(axis=0).mean()
        is_covered = coverage >= (1 if self.signs is None else _RELIABLE_COVERAGE)
        return bool(len(self.hashes) and is_covered and not most_chance_matches(values, len(self.hashes)))

    def recognise(self, values: Floats) -> Bools:
        """For each row of samples x `genes`, whether it is one of the fingerprinted samples."""
        scores = _rank_scores(values)
        found = np.isin(_hashes(values, scores), self.hashes)
        if self.signs is None or self.scaling is None:
            return found if found.sum() > most_chance_matches(values, len(self.hashes)) else np.zeros_like(found)
        learned = np.unpackbits(self.signs, axis=1).astype(np.float32) * 2 - 1
        for rows in row_blocks(len(scores), len(learned)):
            coverage = np.isfinite(scores[rows]).mean(axis=1)
            projections = _project(scores[rows], self.scaling)
            # The signs' agreement with the projections estimates the correlation of the two profiles.
            agreement = projections @ learned.T
            spacing = _neighbour_distance(learned, agreement.argmax(axis=1))
            # A copy that lacks genes reaches only the square root of its coverage. That is allowed for where the
            # neighbours are too far away to be mistaken for it.
            reachable = np.where(spacing > 2 * (1 - coverage), np.sqrt(coverage), 1)
            near = agreement.max(axis=1) > np.abs(projections).sum(axis=1) * reachable * (1 - _NEAR * spacing)
            found[rows] |= near & (coverage >= _LEAST_COVERAGE)
        return found


def most_chance_matches(values: Floats, others: int) -> int:
    """How many rows of samples x genes may equal one of that many unrelated samples by chance.

    It is 0 unless the genes are few and their values coarse, as low counts are.
    """
    if values.shape[1] >= _FEWEST_GENES_FOR_RANKS or len(distinct := np.unique(values, axis=0)) < 2:
        return 0
    tie, pairs = 1.0, len(distinct) * (len(distinct) - 1)
    for gene in distinct.T:
        counts = np.unique(gene, return_counts=True)[1]
        tie *= (counts * (counts - 1)).sum() / pairs
    expected = _TIES_OF_CORRELATED_GENES * tie * len(values) * others
    return int(expected + 3 * np.sqrt(expected))


def _rank_scores(values: Floats) -> Floats:
    return np.concatenate([normal_scores(values[rows].astype(np.float32)) for rows in row_blocks(*values.shape)])


def _hashes(values: Floats, scores: Floats) -> NDArray[np.uint64]:
    """Of the genes' order, which no rescaling changes. A few genes have too few orders, so their values are hashed."""
    if values.shape[1] < _FEWEST_GENES_FOR_RANKS:
        keys = np.nan_to_num(values.astype("<f4"), nan=-np.inf) + np.float32(0)  # -0.0 becomes 0.0.
    else:
        # Steps of 1/4096 keep all the scores apart, and 16 bits are sorted many times as fast.
        keys = np.argsort(np.nan_to_num(4096 * scores, nan=2**15 - 1).astype(np.int16), kind="stable").astype("<u2")
    return np.frombuffer(b"".join(hashlib.sha256(key.tobytes()).digest()[:8] for key in keys), "<u8")


def _project(scores: Floats, scaling: Floats) -> Floats:
    """The directions come from a hash function, as a random generator's stream can change between releases."""
    genes = scores.shape[1]
    count = _SIGNS_OF_MANY_GENES if genes >= _MANY_GENES else _SIGNS
    bits = np.unpackbits(np.frombuffer(hashlib.shake_256(b"genejury").digest(genes * count // 8), np.uint8))
    directions = bits.reshape(genes, count).astype(np.float32) * 2 - 1
    projections: Floats = np.nan_to_num((scores - scaling[0]) / scaling[1]) @ directions
    return projections


def _neighbour_distance(signs: Floats, rows: Ints) -> Floats:
    """1 - correlation to each row's third-nearest neighbour. The share of signs that differ is their angle over pi."""
    differing = (1 - signs[rows] @ signs.T / signs.shape[1]) / 2
    place = min(_NEIGHBOUR, len(signs) - 1)  # The row itself is in place 0.
    distance: Floats = 1 - np.cos(np.pi * np.partition(differing, place, axis=1)[:, place])
    return distance
