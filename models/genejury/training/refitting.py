"""Train a model again on fewer genes, from its training cohort or from its bundle alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.units import COUNT_UNITS, Unit
from genejury.errors import InputError, listed
from genejury.model import Model
from genejury.preprocessing.normaliser import FEWEST_GENES_TO_RANK
from genejury.recipes import Recipe
from genejury.training.fitting import fit_model

_MOST_SAMPLES_DRAWN_PER_CLASS = 500
_SAMPLES_DRAWN_PER_TISSUE = 20
_MOST_VARIANCE_ON_AXES = 0.95
_TYPICAL_AMOUNT = 1000  # so that the pseudocount is small beside it


def refit(model: Model, genes: Sequence[str], cohort: Cohort | None, site_unit: Unit) -> Model:
    """Train with the model's recipe and seed on `genes`. Without a cohort, simulated samples stand in for it."""
    recipe = _recipe_for(model, len(genes), site_unit)
    if cohort is not None:
        if set(cohort.label_set.labels) != set(model.label_set.labels):
            raise InputError(f"The cohort's classes, {listed(cohort.label_set.labels)}, are not the model's.")
        labels = np.array([model.label_set.labels.index(name) for name in cohort.label_names])
        cohort = replace(cohort, label_set=model.label_set, labels=labels)
        refitted = fit_model(cohort.with_genes(genes), recipe, seed=model.seed)
        return replace(refitted, fingerprints=(*model.fingerprints, *refitted.fingerprints))
    refitted = fit_model(simulate_cohort(model, genes), recipe, seed=model.seed)
    # Simulated classes are cleaner than real ones, and fewer genes cannot make a model surer than it was.
    old, new = model.classifier, refitted.classifier
    inverse_temperature = min(new.pooling.inverse_temperature, old.pooling.inverse_temperature)
    least_tumour = max(new.specimen_limits.tumour_share, old.specimen_limits.tumour_share)
    # Real samples also stray further than simulated ones, so novelty limits move halfway to the cohort's.
    spreads = np.sqrt(new.novelty.spreads * np.maximum(new.novelty.spreads, old.novelty.spreads))
    classifier = replace(
        new,
        novelty=replace(new.novelty, spreads=spreads),
        pooling=replace(new.pooling, inverse_temperature=inverse_temperature),
        specimen_limits=replace(new.specimen_limits, tumour_share=least_tumour, tumour_share_error=None),
        signal=min(new.signal, old.signal),
    )
    return replace(refitted, classifier=classifier, fingerprints=model.fingerprints)


def simulate_cohort(model: Model, genes: Sequence[str]) -> Cohort:
    """Samples that the model's preprocessing, among `genes` alone, turns into levels like the training cohort's."""
    normaliser, wanted = model.normaliser, set(genes)
    columns = np.flatnonzero([gene in wanted for gene in model.level_genes])
    values, labels = draw_levels(model, columns)
    logged = normaliser.method == "ranks" or normaliser.logged or normaliser.takes_log
    if normaliser.method == "ranks" and normaliser.linear:
        values = np.log2(1 + _TYPICAL_AMOUNT * normaliser.linear.amounts(values))
    # Levels are relative to the reference genes, if there are any.
    references = [model.genes[column] for column in normaliser.references if model.genes[column] in wanted]
    return Cohort(
        samples=tuple(f"simulated {row}" for row in range(len(labels))),
        genes=(*(model.level_genes[column] for column in columns), *references),
        values=np.pad(values, [(0, 0), (0, len(references))]),
        label_set=model.label_set,
        labels=labels,
        patients=np.arange(len(labels)),
        gene_names=model.gene_names,
        unit="log2" if logged else "linear",
    )


def draw_levels(model: Model, columns: Ints) -> tuple[Floats, Ints]:
    """Draw levels, and their labels, with the cohort's class sizes, means, variances and main within-class axes.

    A background tissue has a mean of its own, and varies as the classes do.
    """
    ensemble, rng = model.classifier.ensemble, np.random.default_rng(model.seed)
    profiles, statistics = ensemble.profiles, ensemble.profiles.statistics
    if profiles.axis_variances is None:
        raise InputError("This bundle is from an earlier release, so give its training cohort too, or train it anew.")
    means = label_centroids(model)
    sizes = np.full(len(means), _SAMPLES_DRAWN_PER_TISSUE)
    sizes[: len(model.classes)] = np.minimum(statistics.sizes, _MOST_SAMPLES_DRAWN_PER_CLASS)
    labels = np.repeat(np.arange(len(sizes)), sizes)

    variances = statistics.variances[columns]
    loadings = profiles.axes[:, columns] * np.sqrt(profiles.axis_variances)[:, None]
    loadings *= np.sqrt(np.minimum(_MOST_VARIANCE_ON_AXES * variances / (np.square(loadings).sum(axis=0) + 1e-12), 1))
    levels = rng.standard_normal((len(labels), len(columns)), np.float32)
    levels *= np.sqrt(variances - np.square(loadings).sum(axis=0))
    levels += rng.standard_normal((len(labels), len(loadings)), np.float32) @ loadings
    # With exactly the cohort's class means, a gene that differed by chance fails on held-out samples as it did there.
    for label, mean in enumerate(means):
        levels[labels == label] += mean[columns] - levels[labels == label].mean(axis=0)
    return levels, labels


def label_centroids(model: Model) -> Floats:
    """Labels x genes: the mean training levels of the classes, and then of the background tissues."""
    ensemble = model.classifier.ensemble
    means = dict(zip(model.classes, ensemble.profiles.statistics.centroids, strict=True))
    if ensemble.specimen and ensemble.specimen.background:
        means |= zip(model.label_set.background, ensemble.specimen.background.centroids, strict=True)
    return np.array([means[name] for name in model.label_set.labels])


def ignores_depth(model: Model, site_unit: Unit) -> bool:
    """Whether a panel of another unit must be trained again to be normalised for the depth of the site's counts."""
    if model.normaliser.method != "none" or model.unit in COUNT_UNITS:
        return False
    return _needs_centring(model, len(model.level_genes), site_unit)


def _needs_centring(model: Model, genes: int, site_unit: Unit) -> bool:
    """A panel that is too small to rank must still be normalised for depth if the site counts reads."""
    steps = model.recipe.preprocessing
    automatic = steps.normalise == "auto" and not steps.reference_genes
    return automatic and 1 < genes < FEWEST_GENES_TO_RANK and site_unit in COUNT_UNITS


def _recipe_for(model: Model, genes: int, site_unit: Unit) -> Recipe:
    steps = model.recipe.preprocessing
    if not _needs_centring(model, genes, site_unit):
        return model.recipe
    return model.recipe.model_copy(update={"preprocessing": steps.model_copy(update={"normalise": "centred"})})
