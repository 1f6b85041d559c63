"""Measure how many genes a model can do without, by hiding them from held-out samples."""

from collections.abc import Mapping

import numpy as np

from genejury.data.arrays import Floats
from genejury.ensemble.bench import Bench, Juror
from genejury.ensemble.pooling import Pooling

_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3])
_SAMPLES_PER_FOLD = 8
_TOLERATED_SHIFT = 0.05


def masked_scores(bench: Bench, levels: Floats, rng: np.random.Generator) -> dict[Juror, Floats]:
    """Score a few of these samples whole, and then with each share of their genes hidden.

    Each entry is samples x (1 + shares) x classes.
    """
    levels = levels[rng.permutation(len(levels))[:_SAMPLES_PER_FOLD]]
    hidden = rng.random(levels.shape, np.float32)[:, None] < np.array([0, *_SHARES], np.float32)[:, None]
    masked = bench.fill(levels.repeat(hidden.shape[1], axis=0), hidden.reshape(-1, levels.shape[1]))
    return {juror: scores.reshape(*hidden.shape[:2], -1) for juror, scores in bench.hear(masked).scores.items()}


def tolerated_share(scores: Mapping[Juror, Floats], pooling: Pooling) -> float:
    """The largest share of missing genes up to which the probabilities move by at most 0.05 on average."""
    probabilities = [
        pooling.probabilities({juror: masked[:, step] for juror, masked in scores.items()})
        for step in range(1 + len(_SHARES))
    ]
    shifts = np.abs(np.array(probabilities[1:]) - probabilities[0]).sum(axis=2).mean(axis=1) / 2
    return float(_SHARES[np.logical_and.accumulate(shifts <= _TOLERATED_SHIFT)].max(initial=0))
