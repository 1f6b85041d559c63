"""A committee of small neural networks, each on its own group of genes, that vote.

From "Gene Expression Based Leukemia Sub-Classification Using Committee Neural Networks".
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from genejury.data.arrays import Floats, Ints
from genejury.data.folds import inner_folds
from genejury.data.labels import emphasis, indicators
from genejury.data.records import many, record
from genejury.methods.base import (
    NO_CALL,
    SCALING,
    Contrast,
    MemberScores,
    Method,
    Scaling,
    Settings,
    TrainingSet,
    Width,
)
from genejury.methods.levenberg_marquardt import LMSettings, train_networks
from genejury.methods.networks import NETWORKS, Networks
from genejury.methods.ranking import Ranking, rank_genes

_Depth = Annotated[int, Field(ge=1, le=5)]


class Recruiting(Settings):
    """Hold samples out of training, and keep the networks that do best on them."""

    one_in: int = Field(6, ge=2, description="One training sample in this many is held out.")
    members: PositiveInt = Field(11, description="The most networks that are kept.")
    min_accuracy: float = Field(0.875, ge=0, le=1, description="The bar, which is waived if no network reaches it.")


class CommitteeSettings(Method):
    """The defaults are the jury's form. The `committee` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    groups: PositiveInt = Field(10, description="The top genes form this many groups. A network reads one.")
    group_size: PositiveInt = Field(25, le=1000)
    genes_per_class: NonNegativeInt = Field(4, description="With many classes, a group grows to this many for each.")
    grouping: Literal["dealt", "consecutive"] = Field("dealt", description="`dealt` gives every group some top genes.")
    scaling: Literal["standard", "range"] = Field("standard", description="`range` is -1..1.")
    networks: PositiveInt = Field(10, le=1000, description="How many are trained.")
    layers: tuple[_Depth, _Depth] = Field((1, 1), description="The fewest and the most hidden layers.")
    units: tuple[Width, Width] = Field((12, 16), description="The fewest and the most units in one.")
    target: float = Field(
        0.95, gt=0.5, le=1, description="The own class's output is trained to this, others to 1 - it."
    )
    balanced: bool = Field(default=True, description="Give every class the same weight in training.")
    training: LMSettings = LMSettings()
    recruiting: Recruiting | None = None
    threshold: float = Field(0.7, gt=0, lt=1, description="An output above this names its class.")
    pooling: Literal["outputs", "votes"] = Field("outputs", description="What is averaged into the scores.")

    @field_validator("layers", "units")
    @classmethod
    def _ascending(cls, bounds: tuple[int, int]) -> tuple[int, int]:
        if bounds[0] > bounds[1]:
            raise ValueError("give the smaller number first")
        return bounds

    def fit(self, training: TrainingSet, rng: np.random.Generator) -> "list[Committee]":
        values, labels = training.values, training.labels
        return [fit_committee(values, labels, self, rng=rng, ranking=training.ranking, patients=training.patients)]

    @staticmethod
    def member_schema() -> Any:
        return record(
            Committee, scaling=SCALING, stacks=many(NETWORKS), threshold=float, pooling=Literal["outputs", "votes"]
        )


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
        """Members x samples: the class that each member names, or NO_CALL unless it names exactly one."""
        return np.where((outputs > self.threshold).sum(axis=2) == 1, outputs.argmax(axis=2), NO_CALL)

    def pool(self, outputs: Floats) -> Floats:
        """Samples x classes, from 0 to 1. Pooled by votes, the mean output counts as one more vote, to break ties."""
        mean: Floats = outputs.sum(axis=0) / len(outputs)
        if self.pooling == "outputs":
            return mean
        return (count_votes(self.votes(outputs), outputs.shape[2]) + mean) / (len(outputs) + 1)

    def predict(self, values: Floats) -> MemberScores:
        outputs = self.outputs(values)
        return MemberScores(self.pool(outputs), decide(count_votes(self.votes(outputs), outputs.shape[2])), outputs)

    def explain(self, values: Floats, scores: MemberScores, contrast: Contrast) -> tuple[Ints, Floats]:
        """Explains the mean output, also where votes are pooled: a vote is a step, which no gene has a share in."""
        scaled, reference = self.scaling.apply(values), self.scaling.apply(contrast.reference)
        direction = contrast.direction / len(scores.outputs)
        return self.genes, np.sum([stack.attribute(scaled, reference, direction) for stack in self.stacks], axis=0)


def count_votes(votes: Ints, classes: int) -> Ints:
    """Samples x classes, from members x samples."""
    counts: Ints = (votes[:, :, None] == np.arange(classes)).sum(axis=0)
    return counts


def decide(counts: Ints) -> Ints:
    """Each sample's class by most votes. A tie, or a committee that abstains whole, gives NO_CALL."""
    leaders = counts == np.maximum(counts.max(axis=1, keepdims=True), 1)
    return np.where(leaders.sum(axis=1) == 1, counts.argmax(axis=1), NO_CALL)


def fit_committee(
    values: Floats,
    labels: Ints,
    settings: CommitteeSettings,
    *,
    rng: np.random.Generator,
    ranking: Ints | None = None,
    patients: Ints | None = None,
) -> Committee:
    """Train a committee. `ranking` is the genes' order, best first, where the caller has it already."""
    if settings.recruiting is None:
        return _train_candidates(values, labels, settings, rng, ranking)
    training, held_out = inner_folds(labels, patients, settings.recruiting.one_in, rng)[0]
    candidates = _train_candidates(values[training], labels[training], settings, rng, ranking)
    return recruit(candidates, values[held_out], labels[held_out], settings.recruiting)


def recruit(candidates: Committee, values: Floats, labels: Ints, recruiting: Recruiting) -> Committee:
    """Keep the members that vote right most often on these samples.

    On so few samples many tie. Members that read the same genes err together, but a low group may tie by luck, so
    the groups then share the places in proportion to 1 / their rank.
    """
    outputs = candidates.outputs(values)
    accuracy = (candidates.votes(outputs) == labels).mean(axis=1)
    _, group = np.unique(np.concatenate([stack.inputs[:, 0] for stack in candidates.stacks]), return_inverse=True)
    turn = np.tril((group[:, None] == group) & (accuracy[:, None] == accuracy)).sum(axis=1)
    best = np.lexsort((group, turn * (group + 1), -accuracy))[: recruiting.members]
    qualified = best[accuracy[best] >= recruiting.min_accuracy]
    kept = np.isin(np.arange(len(outputs)), qualified if len(qualified) else best)
    by_stack = np.split(kept, np.cumsum([len(stack) for stack in candidates.stacks])[:-1])
    stacks = [stack.take(rows) for stack, rows in zip(candidates.stacks, by_stack, strict=True) if rows.any()]
    read = np.unique(np.concatenate([stack.inputs for stack in stacks]))
    rewired = tuple(replace(stack, inputs=read.searchsorted(stack.inputs)) for stack in stacks)
    return replace(candidates, scaling=candidates.scaling.take(read), stacks=rewired)


def gene_groups(genes: int, classes: int, settings: CommitteeSettings) -> Ints:
    """Groups x places in the ranking. With too few genes there are fewer groups."""
    size = min(max(settings.group_size, settings.genes_per_class * classes), genes)
    count = min(settings.groups, settings.networks, genes // size)
    places = np.arange(count * size)
    if settings.grouping == "dealt":
        # Dealt a gene at a time, an interleaved ranking could give a group the genes of one class only.
        places = np.argsort(places // classes % count, kind="stable")
    return places.reshape(count, size)


def untrained_stacks(
    groups: Ints, classes: int, settings: CommitteeSettings, rng: np.random.Generator
) -> list[Networks]:
    """Networks of random depths, widths and weights, which take the groups in turn."""
    inputs = groups[np.arange(settings.networks) % len(groups)]
    depths = rng.integers(*settings.layers, size=settings.networks, endpoint=True)
    stacks = []
    for depth in np.unique(depths):
        read = inputs[depths == depth]
        hidden = rng.integers(*settings.units, size=(depth, len(read)), endpoint=True)
        widths = [np.full(len(read), read.shape[1]), *hidden, np.full(len(read), classes)]
        layers = tuple(_random_layer(below, units, rng) for below, units in pairwise(widths))
        layers[-1][:, :, -1] = -np.log(max(classes - 1, 1))  # so that each output starts near 1 / classes
        stacks.append(Networks(inputs=read, layers=layers, output="logistic"))
    return stacks


def _random_layer(below: Ints, units: Ints, rng: np.random.Generator) -> Floats:
    """Uniform within 1 / sqrt(inputs), and zero beyond each network's own width."""
    weights = rng.uniform(-1, 1, (len(units), units.max(), below.max() + 1)) / np.sqrt(below)[:, None, None]
    weights *= (np.arange(units.max()) < units[:, None])[:, :, None]
    weights[:, :, :-1] *= (np.arange(below.max()) < below[:, None])[:, None]
    return weights.astype(np.float32)


def _train_candidates(
    values: Floats, labels: Ints, settings: CommitteeSettings, rng: np.random.Generator, ranking: Ints | None
) -> Committee:
    ranking = rank_genes(values, labels, settings.ranking) if ranking is None else ranking
    targets = indicators(labels) * (2 * settings.target - 1) + (1 - settings.target)
    groups = gene_groups(len(ranking), len(targets), settings)
    learn_scaling = Scaling.standard if settings.scaling == "standard" else Scaling.by_range
    scaling = learn_scaling(values, ranking[: groups.size])
    scaled, factors = scaling.apply(values), emphasis(labels, balanced=settings.balanced)
    stacks = tuple(
        train_networks(stack, scaled, targets, factors, settings.training).for_prediction()
        for stack in untrained_stacks(groups, len(targets), settings, rng)
    )
    return Committee(scaling=scaling, stacks=stacks, threshold=settings.threshold, pooling=settings.pooling)
