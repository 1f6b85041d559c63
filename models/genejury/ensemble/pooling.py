"""From the jurors' scores to probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from genejury.data.arrays import Floats
from genejury.ensemble.bench import Juror


@dataclass(frozen=True, kw_only=True)
class Pooling:
    """The probabilities are the softmax of a weighted sum of the jurors' scores."""

    weights: dict[Juror, float]
    """Each juror's share. They sum to 1."""
    spreads: dict[Juror, float]
    """Each juror's scores are divided by this, so that equal shares are an equal say."""
    sharpness: float

    def pooled(self, scores: Mapping[Juror, Floats]) -> Floats:
        """Samples x classes: the weighted sum over these jurors."""
        voices = [self.weights[juror] / self.spreads[juror] * each for juror, each in scores.items()]
        return sum(voices[1:], voices[0])

    def probabilities(self, scores: Mapping[Juror, Floats]) -> Floats:
        """Samples x classes."""
        logits = self.sharpness * self.pooled(scores)
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds
