"""From the methods' scores to calibrated probabilities."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.arrays import Floats, Ints
from genejury.jury.bench import Juror

_BISECTIONS = 20
_SHARPEST = 64.0


@dataclass(frozen=True, kw_only=True)
class Pooling:
    """The probabilities are the softmax of a weighted sum of the methods' scores."""

    weights: dict[Juror, float]
    """Each method's share. They sum to 1."""
    gains: dict[Juror, float]
    """What each method's scores are multiplied by: its share, over its scores' spread, times the sharpness."""

    @classmethod
    def uncalibrated(cls, scores: Mapping[Juror, Floats]) -> Self:
        """Put the methods' scores on one scale. That settles the most probable class, but not how probable it is."""
        weights = _shares(scores)
        return cls(weights=weights, gains={juror: weights[juror] / _spread(scores[juror]) for juror in scores})

    @classmethod
    def calibrate(cls, scores: Mapping[Juror, Floats], labels: Ints) -> Self:
        """Learn from scores that were given to samples held out of training."""
        plain = cls.uncalibrated(scores)
        sharpness = _sharpness(plain.logits(scores), labels)
        return cls(weights=plain.weights, gains={juror: sharpness * gain for juror, gain in plain.gains.items()})

    def logits(self, scores: Mapping[Juror, Floats]) -> Floats:
        return np.add.reduce([gain * scores[juror] for juror, gain in self.gains.items()])

    def probabilities(self, scores: Mapping[Juror, Floats]) -> Floats:
        """Samples x classes."""
        return _softmax(self.logits(scores))


def signal_strength(logits: Floats, labels: Ints) -> float:
    """How many standard deviations the held-out logits of the right classes lie above those under shuffled labels.

    The mean and variance over all shuffles have a closed form, so none is drawn.
    """
    logits = logits - logits.mean(axis=1, keepdims=True)
    logits -= logits.mean(axis=0)
    truth = np.eye(logits.shape[1])[labels]
    truth -= truth.mean(axis=0)
    variance = ((logits.T @ logits) * (truth.T @ truth)).sum() / max(len(labels) - 1, 1)
    return float((logits * truth).sum() / np.sqrt(variance)) if variance > 0 else 0.0


def _shares(jurors: Collection[Juror]) -> dict[Juror, float]:
    """Equal shares, except that MELM's wide form, which alone sees more than a few hundred genes, has half."""
    if "wide" not in jurors:
        return dict.fromkeys(jurors, 1 / len(jurors))
    return {juror: 0.5 if juror == "wide" else 0.5 / (len(jurors) - 1) for juror in jurors}


def _spread(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) + 1e-9


def _sharpness(logits: Floats, labels: Ints) -> float:
    """The factor on the logits that makes the labels likeliest.

    Each label is doubted by 1 / (samples + 2), as in Platt's scaling, so that a small cohort with no held-out error
    does not claim certainty. The likelihood is concave in the factor, so its slope is bisected.
    """
    doubt = 1 / (len(labels) + 2)
    own = logits[np.arange(len(labels)), labels]
    observed = ((1 - doubt) * own + doubt * (logits.sum(axis=1) - own) / (logits.shape[1] - 1)).sum()
    low, high = 0.0, _SHARPEST
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if (_softmax(middle * logits) * logits).sum() < observed else (low, middle)
    return high


def _softmax(logits: Floats) -> Floats:
    odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
