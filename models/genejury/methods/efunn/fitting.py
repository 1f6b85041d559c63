"""Train an EFuNN, or teach a trained one more."""

from dataclasses import replace
from functools import partial

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.efunn.evolving import evolve
from genejury.methods.efunn.model import EFuNN, Nodes, fuzzify
from genejury.methods.efunn.settings import EFuNNSettings
from genejury.methods.efunn.shaving import shave
from genejury.methods.efunn.tuning import tune
from genejury.methods.labels import inner_folds
from genejury.methods.ranking import rank_genes
from genejury.methods.scaling import Scaling

_INNER_FOLDS = 5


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
