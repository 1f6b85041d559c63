"""Ranks within a sample, as normal scores. Any change of scale that keeps the genes' order leaves them as they are."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from genejury.arrays import Floats, Ints


def normal_scores(profile: Floats) -> Floats:
    """Replace each value by the normal quantile of its rank. Ties share their middle rank, and NaN stays NaN."""
    measured = ~np.isnan(profile)
    if measured.all():
        return _scores(profile, len(profile))
    scores = np.full(len(profile), np.nan, np.float32)
    scores[measured] = _scores(profile[measured], len(profile))
    return scores


def _scores(values: Floats, genes: int) -> Floats:
    order = _order(values)
    ordered = values.take(order)
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    half_steps = edges[:-1] + edges[1:]
    if len(values) < genes:
        half_steps = half_steps * genes // len(values)
    scores = np.empty(len(values), np.float32)
    scores[order] = _quantiles(genes).take(half_steps).repeat(edges[1:] - edges[:-1])
    return scores


def _order(values: Floats) -> Ints:
    """`argsort`, three times as fast: NumPy sorts 16-bit integers by radix, and a float32 is two of them."""
    bits = values.astype(np.float32, copy=False).view(np.int32)
    keys = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # integers in the order of the floats
    order: Ints = np.lexsort((keys.astype(np.uint16), (keys >> 16).astype(np.int16)))
    return order


@lru_cache(maxsize=16)
def _quantiles(genes: int) -> Floats:
    """The score of every half rank. `statistics` is used because SciPy takes longer to import than this to run."""
    shares = np.arange(1, 2 * genes + 2) / (2 * genes + 2)
    return np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), np.float32)
