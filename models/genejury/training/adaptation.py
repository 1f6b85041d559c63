"""Adapt a model to another site or platform, from reference samples that were measured there."""

from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pandas as pd

from genejury.bundle.lineage import Lineage, digest_data
from genejury.data.annotations import Annotation, by_sample
from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import split_folds
from genejury.data.genes import Hgnc
from genejury.data.profiles import Reading
from genejury.data.units import Unit, infer_unit
from genejury.ensemble.calibration import SIGNAL_NEEDED, fit_temperature, signal_strength
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.members import class_scores
from genejury.ensemble.novelty import NoveltyDetector
from genejury.ensemble.out_of_fold import join_scores
from genejury.errors import InputError, listed
from genejury.io import as_reading, join_labels
from genejury.model import Model
from genejury.preprocessing.quality import QualityControl
from genejury.preprocessing.scale import Scale
from genejury.preprocessing.site_correction import SiteCorrection
from genejury.recipes import DecisionSettings
from genejury.runtime.parallel import one_blas_thread
from genejury.training.checks.refusals import refuse_misstated_unit, refuse_mixed_scales
from genejury.training.fitting import fit_model, make_probes

FEWEST_REFERENCES = 10

_FOLDS = 10


def adapt(
    model: Model,
    reference: pd.DataFrame | Reading,
    labels: Annotation,
    *,
    cohort: Cohort | None = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
) -> Model:
    """Return a new model for the site of `reference`. It is as frozen as any other, and has no validation yet.

    Args:
        model: The model to adapt.
        reference: At least ten of the site's samples, of two or more of the model's classes and of no other.
        labels: Their classes. Without these, a site's different mix of classes could not be told from its bias.
        cohort: The model's training cohort. Needed only where the site lacks many of the model's genes: the model
            is then trained again on those that the site has.
        unit: The site's unit, which may differ from the model's.
        hgnc: Translates the site's gene IDs.
    """
    reading = as_reading(reference, unit=unit)
    if len(reading.samples) < FEWEST_REFERENCES:
        raise InputError(f"Adapting needs at least {FEWEST_REFERENCES} reference samples, not {len(reading.samples)}.")
    truth = list(join_labels(reading, by_sample(reading, labels, "label")))
    codes = _class_codes(truth, model.classes)
    refuse_misstated_unit(reading.values, reading.unit)
    with one_blas_thread():
        values = model.align(reading, hgnc=hgnc).values
        base = _on_shared_genes(model, values, cohort)
        if base is not model:
            values = base.align(reading, hgnc=hgnc).values
        scale = Scale.of(values, reading.unit or infer_unit(reading.values), stated=reading.unit is not None)
        normaliser = base.normaliser.on_scale(scale, base.recipe.preprocessing)
        if normaliser.method != "ranks":
            refuse_mixed_scales(reading.samples, values)
        _require_sound(replace(base, scale=scale, normaliser=normaliser).quality, reading, values)
        rng = np.random.default_rng(model.seed)
        classifier = correct_for_site(base.classifier, normaliser.apply(values), codes, base.recipe.decision, rng)
    lineage = Lineage(
        step="adapted",
        parent=model.digest,
        data_digest=digest_data(base.genes, values, truth),
        samples=len(values),
        notes=[] if base is model else [f"Trained again on the {len(base.genes):,} genes that the site measures."],
    )
    probes = make_probes(values, rng)
    return replace(
        base, scale=scale, normaliser=normaliser, classifier=classifier, probes=probes, lineage=lineage, validation=None
    )


def _class_codes(truth: list[str], classes: tuple[str, ...]) -> Ints:
    if unknown := sorted(set(truth).difference(classes)):
        raise InputError(f"Reference samples must be of the model's classes, {listed(classes)}, not {listed(unknown)}.")
    if len(set(truth)) < 2:
        raise InputError("The reference samples are all of one class. Add some of another, to check the adaptation.")
    return np.array([classes.index(label) for label in truth])


def _on_shared_genes(model: Model, values: Floats, cohort: Cohort | None) -> Model:
    """The model itself if the site has nearly all of its genes, or else one that is trained on those that it has."""
    measured = np.isfinite(values).mean(axis=0) > 0.5
    # Half of the allowance is left for the gaps of single samples.
    if 1 - measured.mean() <= model.classifier.missing_limit / 2:
        return model
    problem = f"The site measures {measured.sum():,} of the model's {len(model.genes):,} genes."
    if not measured.any() or model.recipe.preprocessing.genes:
        raise InputError(f"{problem} Check its gene IDs, which should be like {listed(model.genes, most=3)}.")
    if cohort is None:
        raise InputError(f"{problem} Give the training cohort too, so that the model can be trained again on those.")
    if cohort.classes != model.classes:
        raise InputError(f"The cohort's classes, {listed(cohort.classes)}, are not the model's.")
    shared = cohort.with_genes([model.genes[column] for column in np.flatnonzero(measured)])
    return fit_model(shared, model.recipe, seed=model.seed)


def _require_sound(quality: QualityControl, reading: Reading, values: Floats) -> None:
    for sample, profile in zip(reading.samples, values, strict=True):
        quality.require_sound(sample, profile, reading.unit)


def correct_for_site(
    classifier: Classifier, normalised: Floats, labels: Ints, settings: DecisionSettings, rng: np.random.Generator
) -> Classifier:
    """Each reference sample is judged through a map that was learned from the others."""
    folds = split_folds(labels, np.arange(len(labels)), _FOLDS, rng)
    scored = [
        _at_site(classifier, normalised[kept], labels[kept]).score(normalised[held_out]) for kept, held_out in folds
    ]
    scores = join_scores([class_scores(fold.members) for fold in scored])
    truth = labels[np.concatenate([held_out for _, held_out in folds])]
    if signal_strength(scores, truth) < SIGNAL_NEEDED:
        raise InputError(
            "Even when adapted, the model does not tell the reference samples' classes apart better than chance. "
            "Check their labels, or give more of them."
        )
    # A few references measure the temperature poorly, so it moves only half of the way from the cohort's.
    inverse_temperature = geometric_mean(
        [classifier.pooling.inverse_temperature, fit_temperature(classifier.pooling, scores, truth).inverse_temperature]
    )
    return replace(
        _at_site(classifier, normalised, labels),
        pooling=replace(classifier.pooling, inverse_temperature=inverse_temperature),
        novelty=NoveltyDetector.fit(np.vstack([fold.distances for fold in scored]), settings),
    )


def _at_site(classifier: Classifier, normalised: Floats, labels: Ints) -> Classifier:
    """Match the samples to a training cohort with their mix of classes, or a difference in mix would be erased too."""
    trained = classifier.ensemble.profiles.statistics
    expected = replace(trained, sizes=np.bincount(labels, minlength=len(trained.sizes)))
    return replace(
        classifier,
        ensemble=replace(
            classifier.ensemble,
            site_correction=SiteCorrection.match(classifier.ensemble.restored(normalised), expected),
        ),
    )
