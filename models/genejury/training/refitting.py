"""Train a model again on fewer genes, from its training cohort or from its bundle alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.ensemble.novelty import ClassProfiles
from genejury.errors import InputError, listed
from genejury.model import Model
from genejury.training.fitting import fit_model

_MOST_SAMPLES_DRAWN_PER_CLASS = 500
_MOST_VARIANCE_ON_AXES = 0.95


def refit(model: Model, genes: Sequence[str], cohort: Cohort | None) -> Model:
    """Train with the model's recipe and seed on `genes`. Without a cohort, simulated samples stand in for it."""
    if cohort is not None:
        if set(cohort.label_set.labels) != set(model.label_set.labels):
            raise InputError(f"The cohort's classes, {listed(cohort.label_set.labels)}, are not the model's.")
        labels = np.array([model.label_set.labels.index(name) for name in cohort.label_names])
        cohort = replace(cohort, label_set=model.label_set, labels=labels)
        return fit_model(cohort.with_genes(genes), model.recipe, seed=model.seed)
    if model.label_set.background:
        raise InputError("Its blends with background tissue cannot be simulated, so give its training cohort too.")
    refitted = fit_model(simulate_cohort(model, genes), model.recipe, seed=model.seed)
    # Simulated classes are cleaner than real ones, and fewer genes cannot make a model surer than it was.
    old, new = model.classifier, refitted.classifier
    pooling = replace(
        new.pooling, inverse_temperature=min(new.pooling.inverse_temperature, old.pooling.inverse_temperature)
    )
    return replace(refitted, classifier=replace(new, pooling=pooling, signal=min(new.signal, old.signal)))


def simulate_cohort(model: Model, genes: Sequence[str]) -> Cohort:
    """Draw samples with the training cohort's class sizes, class means, variances and main within-class axes.

    The values are normalised levels. Normalising them again, among fewer genes, gives what it would on the cohort.
    """
    profiles, normaliser = model.classifier.ensemble.profiles, model.normaliser
    sizes = np.minimum(profiles.statistics.sizes, _MOST_SAMPLES_DRAWN_PER_CLASS)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    wanted = set(genes)
    columns = np.flatnonzero([gene in wanted for gene in model.level_genes])
    levels = _draw_levels(profiles, labels, columns, np.random.default_rng(model.seed))
    # Levels are relative to the reference genes, if there are any.
    references = [model.genes[column] for column in normaliser.references if model.genes[column] in wanted]
    logged = normaliser.method == "ranks" or normaliser.logged or normaliser.takes_log
    return Cohort(
        samples=tuple(f"simulated {row}" for row in range(len(labels))),
        genes=(*(model.level_genes[column] for column in columns), *references),
        values=np.pad(levels, [(0, 0), (0, len(references))]),
        label_set=model.label_set,
        labels=labels,
        patients=np.arange(len(labels)),
        unit="log2" if logged else "linear",
    )


def _draw_levels(profiles: ClassProfiles, labels: Ints, columns: Ints, rng: np.random.Generator) -> Floats:
    if profiles.axis_variances is None:
        raise InputError("This bundle is from an earlier release, so give its training cohort too, or train it anew.")
    variances = profiles.statistics.variances[columns]
    loadings = profiles.axes[:, columns] * np.sqrt(profiles.axis_variances)[:, None]
    loadings *= np.sqrt(np.minimum(_MOST_VARIANCE_ON_AXES * variances / (np.square(loadings).sum(axis=0) + 1e-12), 1))
    deviations = rng.standard_normal((len(labels), len(columns)), np.float32)
    deviations *= np.sqrt(variances - np.square(loadings).sum(axis=0))
    deviations += rng.standard_normal((len(labels), len(loadings)), np.float32) @ loadings
    # With exactly the cohort's class means, a gene that differed by chance fails on held-out samples as it did there.
    for label, centroid in enumerate(profiles.statistics.centroids[:, columns]):
        deviations[labels == label] += centroid - deviations[labels == label].mean(axis=0)
    return deviations
