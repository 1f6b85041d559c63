"""A bench with the limits that it is held to, and the outcome that follows for a sample."""

from dataclasses import dataclass

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.ensemble.bench import Bench, Testimony
from genejury.ensemble.familiarity import Familiarity
from genejury.ensemble.pooling import Pooling


@dataclass(frozen=True, kw_only=True)
class Hearing:
    """All that the jury found about some samples."""

    testimony: Testimony
    probabilities: Floats
    strangeness: Floats
    novelty: Floats
    hangs_on_gaps: Bools
    """Where the missing genes, had they been measured, could have made another class the most probable."""


@dataclass(frozen=True, kw_only=True)
class Jury:
    bench: Bench
    pooling: Pooling
    familiarity: Familiarity
    signal: float
    """How far the held-out scores were above chance, as a t statistic."""
    signal_needed: float
    missing_limit: float
    """The largest share of its genes that a sample may lack."""

    def hear(self, normalised: Floats) -> Hearing:
        levels, missing = self.bench.complete(normalised)
        testimony = self.bench.hear(levels)
        probabilities = self.pooling.probabilities(testimony.scores)
        likeliest = probabilities.argmax(axis=1)
        strangeness = self.bench.strangeness(levels, missing, testimony, likeliest)
        return Hearing(
            testimony=testimony,
            probabilities=probabilities,
            strangeness=strangeness,
            novelty=self.familiarity.novelty(strangeness),
            hangs_on_gaps=self._hangs_on_gaps(levels, missing, likeliest),
        )

    def _hangs_on_gaps(self, levels: Floats, missing: Bools | None, likeliest: Ints) -> Bools:
        """Let each class in turn fill the gaps with its own levels, and see whether it then wins.

        A gap is otherwise filled with the cohort's mean, which sides with the commonest class.
        """
        hangs = np.zeros(len(levels), bool)
        if missing is None:
            return hangs
        matters = missing.take(self.bench.chosen, axis=1).any(axis=1)
        for rival, centroid in enumerate(self.bench.portraits.moments.centroids):
            if (rows := matters & (likeliest != rival)).any():
                testimony = self.bench.hear(np.where(missing[rows], centroid, levels[rows]))
                hangs[rows] |= self.pooling.pooled(testimony.scores).argmax(axis=1) == rival
        return hangs
