"""A bench with the limits that it is held to, and the outcome that follows for a sample."""

from dataclasses import dataclass

from genejury.arrays import Floats
from genejury.jury.bench import Bench, Testimony
from genejury.jury.familiarity import Familiarity
from genejury.jury.pooling import Pooling


@dataclass(frozen=True, kw_only=True)
class Hearing:
    """All that the jury found about some samples."""

    testimony: Testimony
    probabilities: Floats
    strangeness: Floats
    novelty: Floats


@dataclass(frozen=True, kw_only=True)
class Jury:
    bench: Bench
    pooling: Pooling
    familiarity: Familiarity
    signal: float
    """How far the held-out scores were above chance, as a t statistic."""
    missing_limit: float
    """The largest share of its genes that a sample may lack."""

    def hear(self, normalised: Floats) -> Hearing:
        levels, missing = self.bench.complete(normalised)
        testimony = self.bench.hear(levels)
        probabilities = self.pooling.probabilities(testimony.scores)
        strangeness = self.bench.strangeness(levels, missing, testimony, probabilities.argmax(axis=1))
        return Hearing(
            testimony=testimony,
            probabilities=probabilities,
            strangeness=strangeness,
            novelty=self.familiarity.novelty(strangeness),
        )
