"""One novelty score from the measures of strangeness, and the limits on it."""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np

from genejury.data.arrays import Floats
from genejury.recipes import DecisionSettings

UNFAMILIAR = 1.0

_RESIDUAL_EMPHASIS = 1.5  # the first measure alone sees a foreign tissue that shares a class's markers
_QUANTILES: Final = "median_unbiased"  # NumPy's default sets the limits too low on few samples


@dataclass(frozen=True, kw_only=True)
class Familiarity:
    """Novelty is 0 up to the cohort's median in every measure, and `UNFAMILIAR` at the limit."""

    medians: Floats
    spreads: Floats
    atypical: float
    """Above this novelty a sample is not foreign, but too unusual for its class to be called."""

    @classmethod
    def measure(cls, strangeness: Floats, settings: DecisionSettings) -> Self:
        """Learn from the strangeness (samples x measures) of samples that were held out of training."""
        medians, high = np.quantile(strangeness, [0.5, 0.9], axis=0)
        # In a handful of samples these two can lie together by chance.
        spreads = np.maximum(high - medians, 0.5 * strangeness.std(axis=0)) + 1e-6
        spreads[0] /= _RESIDUAL_EMPHASIS
        shares = [1 - settings.atypical_share, 1 - settings.unfamiliar_share]
        excess = _excess(strangeness, medians, spreads)
        atypical, unfamiliar = np.maximum(np.quantile(excess, shares, method=_QUANTILES), 1.0)
        return cls(medians=medians, spreads=spreads * unfamiliar, atypical=float(atypical / unfamiliar))

    def novelty(self, strangeness: Floats) -> Floats:
        return _excess(strangeness, self.medians, self.spreads)


def _excess(strangeness: Floats, medians: Floats, spreads: Floats) -> Floats:
    """The length of what exceeds the medians. Being usual in one measure does not make up for another."""
    lengths: Floats = np.hypot.reduce(np.maximum(strangeness - medians, 0) / spreads, axis=1)
    return lengths
