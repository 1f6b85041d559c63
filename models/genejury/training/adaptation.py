"""Adapt a model to another site or platform, from reference samples that were measured there."""

from dataclasses import replace

import numpy as np
import pandas as pd

from genejury.data.annotations import Annotation, by_sample
from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.genes import Hgnc
from genejury.data.profiles import Reading
from genejury.data.units import Unit, infer_unit
from genejury.ensemble.relocation import relocate
from genejury.errors import InputError, listed
from genejury.io import as_reading, join_labels
from genejury.lineage import Lineage, digest_data
from genejury.model import Model
from genejury.parallel import one_blas_thread
from genejury.preprocessing.scale import Scale
from genejury.quality import QualityControl
from genejury.training.checks.refusals import refuse_misstated_unit, refuse_mixed_scales
from genejury.training.fitting import fit_model, make_probes

FEWEST_REFERENCES = 10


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
        _require_sound(QualityControl(base.genes, scale, normaliser, base.jury), reading, values)
        rng = np.random.default_rng(model.seed)
        jury = relocate(base.jury, normaliser.apply(values), codes, base.recipe.decision, rng)
    lineage = Lineage(
        step="adapted",
        parent=model.digest,
        data_digest=digest_data(base.genes, values, truth),
        samples=len(values),
        notes=[] if base is model else [f"Trained again on the {len(base.genes):,} genes that the site measures."],
    )
    probes = make_probes(values, rng)
    return replace(base, scale=scale, normaliser=normaliser, jury=jury, probes=probes, lineage=lineage, validation=None)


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
    if 1 - measured.mean() <= model.jury.missing_limit / 2:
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
