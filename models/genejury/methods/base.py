"""What every method has in common: the `Method` and `Member` protocols, and the scaling of a member's genes.

To add a method, write one file with a `Method` (its settings) and a `Member` (what it fits), and add a field for it
to `Recipe`. `ridge.py` is the shortest example.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Protocol, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from genejury.data.arrays import Floats, Ints
from genejury.data.records import ARRAY, record

Width = Annotated[int, Field(ge=1, le=200)]
"""The units in a hidden layer."""

NO_CALL = -1
"""The class code where a member names no class."""

_STANDARD_LIMIT = 3.0


class Settings(BaseModel):
    """Immutable, and strict about names: a misspelt setting is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True)
class TrainingSet:
    """What a method is fitted to."""

    values: Floats
    """Samples x the selected genes."""
    labels: Ints
    patients: Ints
    """Samples with one number must stay together in any split that the method makes."""
    ranking: Ints | None
    """The columns from the best gene to the worst. None where the recipe lets each method rank for itself."""
    spreads: Floats
    """Each gene's standard deviation, with a floor added."""


class MemberScores(NamedTuple):
    """What a member says about a block of samples."""

    scores: Floats
    """Samples x classes, higher for a likelier class. Any scale will do, since calibration learns it."""
    calls: Ints
    """The class that the member names by its own rule, or NO_CALL."""
    outputs: Any = None
    """Whatever the method's own block of a result is written from."""
    distances: Floats | None = None
    """How far each sample is from the training samples, if the member can tell. It then counts towards novelty."""


class Contrast(NamedTuple):
    """What is to be explained for each sample: why one class scored above another."""

    for_class: Ints
    against_class: Ints
    direction: Floats
    """Samples x classes: 1 for `for_class`, -1 for `against_class`, and otherwise 0."""
    reference: Floats
    """Samples x the selected genes: the profile from which each gene's effect is measured."""


class Member(Protocol):
    """A fitted classifier in the ensemble: a frozen dataclass of arrays and plain values."""

    @property
    def genes(self) -> Ints:
        """The columns that it reads."""

    def predict(self, values: Floats) -> MemberScores:
        """Score samples x the selected genes. A sample's scores must not depend on the other samples."""

    def explain(self, values: Floats, scores: MemberScores, contrast: Contrast) -> tuple[Ints | slice, Floats]:
        """Return the columns that it reads, and samples x those columns: each gene's share in the contrast.

        A sample's shares add up to the difference between its two classes' scores, less that of the reference.
        """


class Method(Settings):
    """A method's table in a recipe."""

    @abstractmethod
    def fit(self, training: TrainingSet, rng: np.random.Generator) -> Sequence[Member]:
        """Fit the method's members. Most methods have one."""

    @staticmethod
    @abstractmethod
    def member_schema() -> Any:
        """The keys under which a bundle stores one of its members, as a `record`."""


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """Each chosen gene becomes (value - centre) / spread, held within -limit to limit."""

    genes: Ints
    centre: Floats
    spread: Floats
    limit: float

    @classmethod
    def standard(cls, values: Floats, genes: Ints) -> Self:
        """To standard deviations from the mean, clipped at three."""
        chosen = values[:, genes].astype(np.float64)
        return cls(genes=genes, centre=chosen.mean(axis=0), spread=_usable(chosen.std(axis=0)), limit=_STANDARD_LIMIT)

    @classmethod
    def by_range(cls, values: Floats, genes: Ints) -> Self:
        """To -1..1 over each gene's range."""
        chosen = values[:, genes].astype(np.float64)
        low, high = chosen.min(axis=0), chosen.max(axis=0)
        return cls(genes=genes, centre=(low + high) / 2, spread=_usable((high - low) / 2), limit=1.0)

    def apply(self, values: Floats) -> Floats:
        """Samples x the chosen genes, in float64, from samples x all genes."""
        scaled: Floats = (values.take(self.genes, axis=1) - self.centre) / self.spread
        return scaled.clip(-self.limit, self.limit, out=scaled)

    def take(self, kept: Ints) -> Self:
        """The scaling of these of its genes alone."""
        return type(self)(genes=self.genes[kept], centre=self.centre[kept], spread=self.spread[kept], limit=self.limit)


SCALING = record(Scaling, genes=ARRAY, centre=ARRAY, spread=ARRAY, limit=float)


def _usable(spread: Floats) -> Floats:
    return np.where(spread > 1e-12, spread, 1.0)
