"""A trained committee, and how it votes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.networks import Networks
from genejury.methods.scaling import Scaling

ABSTAINS = -1


@dataclass(frozen=True, kw_only=True)
class Committee:
    scaling: Scaling
    stacks: tuple[Networks, ...]
    """The members, in one stack for each depth. Their inputs count within `scaling.genes`."""
    threshold: float
    pooling: Literal["outputs", "votes"]

    @property
    def genes(self) -> Ints:
        return self.scaling.genes

    def outputs(self, values: Floats) -> Floats:
        """Members x samples x classes, each from 0 to 1."""
        scaled = self.scaling.apply(values)
        return np.concatenate([stack.outputs(scaled) for stack in self.stacks])

    def votes(self, outputs: Floats) -> Ints:
        """Members x samples: the class that each member names, or ABSTAINS unless it names exactly one."""
        return np.where((outputs > self.threshold).sum(axis=2) == 1, outputs.argmax(axis=2), ABSTAINS)

    def pool(self, outputs: Floats) -> Floats:
        """Samples x classes, from 0 to 1. Pooled by votes, the mean output counts as one more vote, to break ties."""
        mean: Floats = outputs.sum(axis=0) / len(outputs)
        if self.pooling == "outputs":
            return mean
        return (count_votes(self.votes(outputs), outputs.shape[2]) + mean) / (len(outputs) + 1)

    def scores(self, values: Floats) -> Floats:
        """Samples x classes."""
        return self.pool(self.outputs(values))


def count_votes(votes: Ints, classes: int) -> Ints:
    """Samples x classes, from members x samples."""
    counts: Ints = (votes[:, :, None] == np.arange(classes)).sum(axis=0)
    return counts


def decide(counts: Ints) -> Ints:
    """Each sample's class by most votes. A tie, or a committee that abstains whole, gives ABSTAINS."""
    leaders = counts == np.maximum(counts.max(axis=1, keepdims=True), 1)
    return np.where(leaders.sum(axis=1) == 1, counts.argmax(axis=1), ABSTAINS)
