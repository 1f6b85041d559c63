"""Form gene groups, train a network of its own shape on each, and recruit the best."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.committee.model import Committee
from genejury.methods.committee.settings import CommitteeSettings, Recruiting
from genejury.methods.labels import emphasis, indicators, inner_folds
from genejury.methods.levenberg_marquardt import train_networks
from genejury.methods.networks import Networks
from genejury.methods.ranking import rank_genes
from genejury.methods.scaling import Scaling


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
    the groups then share the seats in proportion to 1 / their rank.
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
