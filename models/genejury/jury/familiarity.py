"""One novelty score from the measures of strangeness, and the limits on it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.arrays import Floats
from genejury.recipes import DecisionSettings

UNFAMILIAR = 1.0


@dataclass(frozen=True, kw_only=True)
class Familiarity:
    """Novelty is 0 for a middling sample of the cohort, and `UNFAMILIAR` at the limit."""

    centres: Floats
    weights: Floats
    atypical: float
    """Above this novelty a sample is not foreign, but too unusual for its class to be called."""

    @classmethod
    def measure(cls, strangeness: Floats, settings: DecisionSettings) -> Self:
        """Learn from the strangeness (samples x measures) of samples that were held out of training."""
        centres, high = np.quantile(strangeness, [0.5, 0.9], axis=0)
        weights = 1 / np.maximum(high - centres, 1e-6 + 0.5 * strangeness.std(axis=0) * (high == centres))
        shares = [1 - settings.atypical_share, 1 - settings.unfamiliar_share]
        atypical, unfamiliar = np.maximum(np.quantile((strangeness - centres) @ weights, shares), 1.0)
        return cls(centres=centres, weights=weights / unfamiliar, atypical=float(atypical / unfamiliar))

    def novelty(self, strangeness: Floats) -> Floats:
        return (strangeness - self.centres) @ self.weights
