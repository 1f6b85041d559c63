"""EFuNN, the evolving fuzzy neural network, whose nodes can be read as rules (see `rules.py`).

From Futschik's chapter on classifying cancer tissue with Kasabov's EFuNN.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.folds import inner_folds
from genejury.data.labels import indicators
from genejury.data.records import ARRAY, record
from genejury.methods.base import NO_CALL, SCALING, Contrast, MemberScores, Method, Scaling, TrainingSet
from genejury.methods.ranking import Ranking, rank_genes

Level = Literal["low", "medium", "high"]
LEVELS: tuple[Level, ...] = ("low", "medium", "high")

_PEAKS = np.array([[-1.0], [0.0], [1.0]])
_BLOCK_VALUES = 2**17

_INNER_FOLDS = 5

Learner = Callable[[Floats, Ints], "Nodes"]


class EFuNNSettings(Method):
    """The defaults are the jury's form. The `efunn` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    genes: PositiveInt = 100
    genes_per_class: NonNegativeInt = Field(15, description="With many classes, `genes` grows to this many for each.")
    max_field: float = Field(0.5, gt=0, le=1, description="The largest radius of a rule's receptive field.")
    error_threshold: float = Field(0.9, gt=0, lt=1, description="A larger output error makes a new rule.")
    aggregate_every: NonNegativeInt = Field(20, description="Samples between mergers of close rules. 0 is never.")
    passes: PositiveInt = Field(1, le=100)
    orders: PositiveInt = Field(1, le=100, description="Model generation: the best of this many random orders is kept.")
    shaving: bool = Field(default=False, description="Drop genes for as long as accuracy holds.")
    tuning: bool = Field(default=True, description="Recentre the rules and set their radii on all training samples.")

    def fit(self, training: TrainingSet, rng: np.random.Generator) -> "list[EFuNN]":
        values, labels = training.values, training.labels
        return [fit_efunn(values, labels, self, rng=rng, ranking=training.ranking, patients=training.patients)]

    @staticmethod
    def member_schema() -> Any:
        return record(
            EFuNN, scaling=SCALING, nodes=record(Nodes, centres=ARRAY, classes=ARRAY, support=ARRAY, radii=ARRAY)
        )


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
        """Each sample's most active rule, or NO_CALL where it lies outside that rule's field."""
        winners = activations.argmax(axis=1)
        return np.where(1 - activations.max(axis=1) <= self.nodes.radii[winners], winners, NO_CALL)

    def decide(self, activations: Floats) -> Ints:
        """The class of each sample's fired rule, or NO_CALL."""
        fired = self.fired(activations)
        return np.where(fired == NO_CALL, NO_CALL, self.nodes.classes[fired])

    def pool(self, activations: Floats) -> Floats:
        """Samples x classes: the activation of each class's most active rule."""
        classes = self.nodes.classes
        return np.maximum.reduceat(activations, classes.searchsorted(np.arange(classes[-1] + 1)), axis=1)

    def predict(self, values: Floats) -> MemberScores:
        activations = self.activations(values)
        return MemberScores(self.pool(activations), self.decide(activations), activations, 1 - activations.max(axis=1))

    def explain(self, values: Floats, scores: MemberScores, contrast: Contrast) -> tuple[Ints, Floats]:
        """A distance is a sum over genes, so each has its exact share in those to the two classes' nearest rules."""
        own, rival = (
            self.nodes.centres[np.where(self.nodes.classes == label[:, None], scores.outputs, -1).argmax(axis=1)]
            for label in (contrast.for_class, contrast.against_class)
        )
        sample, reference = (
            (np.abs(memberships - rival) - np.abs(memberships - own)).sum(axis=1)
            for memberships in (self.memberships(values), self.memberships(contrast.reference))
        )
        return self.genes, (sample - reference) / (2 * len(self.genes))


def fit_efunn(
    values: Floats,
    labels: Ints,
    settings: EFuNNSettings,
    *,
    rng: np.random.Generator,
    ranking: Ints | None = None,
    patients: Ints | None = None,
) -> EFuNN:
    """Train a network. `ranking` is the genes' order, best first, where the caller has it already."""
    ranking = rank_genes(values, labels, settings.ranking) if ranking is None else ranking
    count = max(settings.genes, settings.genes_per_class * (int(labels.max()) + 1))
    scaling = Scaling.by_range(values, ranking[:count])
    memberships = fuzzify(scaling.apply(values)).astype(np.float32)
    if settings.shaving:
        learn = partial(evolve, settings=settings, rng=rng)
        kept = shave(memberships, labels, learn, inner_folds(labels, patients, _INNER_FOLDS, rng))
        scaling, memberships = scaling.take(kept), memberships[:, :, kept]
    if settings.orders > 1:
        nodes = _best_of_orders(memberships, labels, settings, rng, patients)
    else:
        nodes = evolve(memberships, labels, settings, rng)
    return _assemble(scaling, tune(nodes, memberships, labels, settings.max_field) if settings.tuning else nodes)


def update_efunn(
    network: EFuNN,
    values: Floats,
    labels: Ints,
    settings: EFuNNSettings,
    *,
    rng: np.random.Generator,
    recoded: Ints | None = None,
) -> EFuNN:
    """Learn new samples, of known or new classes, without the old ones. The genes and their levels stay as they are.

    `labels` need not hold every class. Where new classes shift the codes, `recoded` has each old class's new code.
    Tuning needs the whole training set, so every field returns to `max_field`.
    """
    start = network.nodes if recoded is None else replace(network.nodes, classes=recoded[network.nodes.classes])
    return _assemble(network.scaling, evolve(network.memberships(values), labels, settings, rng, start))


def _best_of_orders(
    memberships: Floats, labels: Ints, settings: EFuNNSettings, rng: np.random.Generator, patients: Ints | None
) -> Nodes:
    """Model generation. The network with the fewest errors on held-out samples, then rules, learns those too."""
    training, held_out = inner_folds(labels, patients, _INNER_FOLDS, rng)[0]

    def faults(nodes: Nodes) -> tuple[int, int]:
        return (nodes.nearest_class(memberships[held_out]) != labels[held_out]).sum(), len(nodes.classes)

    candidates = (evolve(memberships[training], labels[training], settings, rng) for _ in range(settings.orders))
    return evolve(memberships[held_out], labels[held_out], settings, rng, min(candidates, key=faults))


def _assemble(scaling: Scaling, nodes: Nodes) -> EFuNN:
    ordered = nodes.take(np.lexsort((-nodes.support, nodes.classes)))
    return EFuNN(scaling=scaling, nodes=replace(ordered, centres=ordered.centres.astype(np.float64).clip(0, 1)))


def evolve(
    memberships: Floats, labels: Ints, settings: EFuNNSettings, rng: np.random.Generator, start: Nodes | None = None
) -> Nodes:
    """Show the samples in random order, `passes` times over, to the rules `start` or to an empty network."""
    layer = _GrowingLayer(memberships[:0], settings)
    if start is not None:
        layer.centres = start.centres.astype(memberships.dtype)
        layer.classes, layer.support = start.classes.tolist(), start.support.tolist()
    order = np.concatenate([rng.permutation(len(labels)) for _ in range(settings.passes)])
    for shown, (row, label) in enumerate(zip(order.tolist(), labels[order].tolist(), strict=True), start=1):
        layer.learn(memberships[row], label)
        if settings.aggregate_every and (shown % settings.aggregate_every == 0 or shown == len(order)):
            layer.aggregate()
    return Nodes(
        centres=layer.centres,
        classes=np.array(layer.classes),
        support=np.array(layer.support),
        radii=np.full(len(layer.classes), settings.max_field),
    )


class _GrowingLayer:
    def __init__(self, centres: Floats, settings: EFuNNSettings) -> None:
        self.centres = centres
        self.classes: list[int] = []
        self.support: list[float] = []
        self._settings = settings
        self._showing = 1 / settings.passes  # so that a sample counts once over all passes

    def learn(self, sample: Floats, label: int) -> None:
        if self.classes:
            found = distances(sample[None], self.centres)[0]
            winner = int(found.argmin())
            if self._accepts(winner, float(found[winner]), label):
                self._absorb(winner, sample, self._showing)
                return
        self.centres = np.concatenate([self.centres, sample[None]])
        self.classes.append(label)
        self.support.append(self._showing)

    def aggregate(self) -> None:
        """Merge each rule into the nearest older rule of its class that lies within the largest field."""
        kept: dict[int, list[int]] = {}
        for rule, label in enumerate(self.classes):
            elders = kept.setdefault(label, [])
            found = distances(self.centres[rule : rule + 1], self.centres[elders])[0] if elders else None
            if found is not None and found.min() <= self._settings.max_field:
                self._absorb(elders[found.argmin()], self.centres[rule], self.support[rule])
            else:
                elders.append(rule)
        rules = [rule for elders in kept.values() for rule in elders]
        self.centres = self.centres[rules]
        self.classes = [self.classes[rule] for rule in rules]
        self.support = [self.support[rule] for rule in rules]

    def _accepts(self, rule: int, distance: float, label: int) -> bool:
        # The output is the rule's class at the rule's activation. This is its fuzzy distance from the true class.
        error = distance / (2 - distance) if self.classes[rule] == label else 1.0
        return distance <= self._settings.max_field and error <= self._settings.error_threshold

    def _absorb(self, rule: int, point: Floats, support: float) -> None:
        self.support[rule] += support
        self.centres[rule] += support / self.support[rule] * (point - self.centres[rule])


def tune(nodes: Nodes, memberships: Floats, labels: Ints, max_field: float) -> Nodes:
    """Give each sample to the nearest rule of its class, recentre the rules, and drop those left without samples.

    A field then ends halfway between its own farthest sample and the nearest sample of another class.
    """
    found = distances(memberships, nodes.centres)
    kept, owners = np.unique(np.where(labels[:, None] == nodes.classes, found, np.inf).argmin(1), return_inverse=True)
    owned = indicators(owners)
    support = owned.sum(axis=1)
    centres = np.tensordot(owned / support[:, None], memberships, axes=1)
    found = distances(memberships, centres).T
    farthest_own = found.max(axis=1, where=owned > 0, initial=0)
    nearest_other = found.min(axis=1, where=nodes.classes[kept, None] != labels, initial=1)
    radii = np.minimum((farthest_own + nearest_other) / 2, max_field)
    return Nodes(centres=centres, classes=nodes.classes[kept], support=support, radii=radii)


def shave(memberships: Floats, labels: Ints, learn: Learner, folds: Sequence[tuple[Ints, Ints]]) -> Ints:
    """The places of the fewest genes whose accuracy over the folds is within one standard error of the best.

    Each fold shaves on its own training samples, so it is the number of genes that is validated.
    """
    right = [
        [
            (nodes.nearest_class(memberships[held_out][:, :, kept]) == labels[held_out]).sum()
            for kept, nodes in _ever_fewer_genes(memberships[training], labels[training], learn)
        ]
        for training, held_out in folds
    ]
    judged = sum(len(held_out) for _, held_out in folds)
    accuracy = np.sum(right, axis=0) / judged
    best = accuracy.max()
    last_good = np.flatnonzero(accuracy >= best - np.sqrt(best * (1 - best) / judged))[-1]
    return next(
        kept for step, (kept, _) in enumerate(_ever_fewer_genes(memberships, labels, learn)) if step == last_good
    )


def _ever_fewer_genes(memberships: Floats, labels: Ints, learn: Learner) -> Iterator[tuple[Ints, Nodes]]:
    """Learn, drop the tenth of the genes whose memberships differ least between the classes' rules, and repeat."""
    kept = np.arange(memberships.shape[2])
    while len(kept):
        nodes = learn(memberships[:, :, kept], labels)
        yield kept, nodes
        difference = np.ptp(nodes.class_centres(), axis=0).sum(axis=0)
        kept = np.delete(kept, difference.argsort(kind="stable")[: max(1, len(kept) // 10)])
