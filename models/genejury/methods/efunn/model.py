"""A trained EFuNN: fuzzy memberships, rule nodes, and which of them fires."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.methods.labels import indicators
from genejury.methods.scaling import Scaling

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")
UNCLASSIFIED = -1

_PEAKS = np.array([[-1.0], [0.0], [1.0]])
_BLOCK_VALUES = 2**17


def fuzzify(scaled: Floats) -> Floats:
    """Samples x levels x genes, from values in -1..1: three triangles that sum to 1."""
    memberships: Floats = np.maximum(1 - np.abs(scaled[:, None] - _PEAKS), 0)
    return memberships


def distances(memberships: Floats, centres: Floats) -> Floats:
    """Samples x rules: sum|a - b| / sum(a + b), from 0 to 1. The denominator is always twice the gene count."""
    found = np.empty((len(memberships), len(centres)), memberships.dtype)
    for rows in row_blocks(len(memberships), centres.size, values=_BLOCK_VALUES):
        gaps = memberships[rows, None] - centres
        np.abs(gaps, out=gaps).sum(axis=(2, 3), out=found[rows])
    found /= 2 * centres.shape[2]
    return found


@dataclass(frozen=True, kw_only=True)
class Nodes:
    """The rule layer."""

    centres: Floats
    """Rules x levels x genes: the mean memberships of each rule's samples."""
    classes: Ints
    support: Floats
    """How many samples each rule stands for."""
    radii: Floats

    def take(self, kept: Ints) -> Self:
        return type(self)(
            centres=self.centres[kept], classes=self.classes[kept], support=self.support[kept], radii=self.radii[kept]
        )

    def class_centres(self) -> Floats:
        """Classes x levels x genes: the mean of each class's rules, weighted by their samples."""
        weights = indicators(self.classes) * self.support
        return np.tensordot(weights / weights.sum(axis=1, keepdims=True), self.centres, axes=1)

    def nearest_class(self, memberships: Floats) -> Ints:
        classes: Ints = self.classes[distances(memberships, self.centres).argmin(axis=1)]
        return classes


@dataclass(frozen=True, kw_only=True)
class EFuNN:
    scaling: Scaling
    nodes: Nodes
    """In order of class. Every class has at least one."""

    @property
    def genes(self) -> Ints:
        return self.scaling.genes

    def memberships(self, values: Floats) -> Floats:
        """Samples x LEVELS x this network's genes."""
        return fuzzify(self.scaling.apply(values))

    def activate(self, memberships: Floats) -> Floats:
        """Samples x rules: 1 - distance."""
        return 1 - distances(memberships, self.nodes.centres)

    def activations(self, values: Floats) -> Floats:
        """Samples x rules. The distance to the nearest rule is 1 - the largest."""
        return self.activate(self.memberships(values))

    def fired(self, activations: Floats) -> Ints:
        """Each sample's most active rule, or UNCLASSIFIED where it lies outside that rule's field."""
        winners = activations.argmax(axis=1)
        return np.where(1 - activations.max(axis=1) <= self.nodes.radii[winners], winners, UNCLASSIFIED)

    def decide(self, activations: Floats) -> Ints:
        """The class of each sample's fired rule, or UNCLASSIFIED."""
        fired = self.fired(activations)
        return np.where(fired == UNCLASSIFIED, UNCLASSIFIED, self.nodes.classes[fired])

    def pool(self, activations: Floats) -> Floats:
        """Samples x classes: the activation of each class's most active rule."""
        classes = self.nodes.classes
        return np.maximum.reduceat(activations, classes.searchsorted(np.arange(classes[-1] + 1)), axis=1)

    def scores(self, values: Floats) -> Floats:
        """Samples x classes."""
        return self.pool(self.activations(values))
