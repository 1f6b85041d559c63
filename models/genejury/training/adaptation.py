"""Adapt a model to another site or platform, from reference samples that were measured there."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from genejury.bundle.fingerprints import Fingerprints
from genejury.bundle.lineage import Lineage, digest_data
from genejury.data.annotations import Annotation, by_sample
from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.genes import Hgnc
from genejury.data.profiles import Profiles, Reading
from genejury.data.units import Unit, infer_unit, spans_cycles
from genejury.errors import InputError, listed
from genejury.io import Expression, as_reading, join_some_labels
from genejury.model import Model
from genejury.preprocessing.scale import Scale
from genejury.runtime.parallel import one_blas_thread
from genejury.training.checks.refusals import refuse_misstated_unit, refuse_mixed_scales
from genejury.training.fitting import make_probes
from genejury.training.refitting import ignores_depth, label_centroids, refit
from genejury.training.site_fitting import FEWEST_REFERENCES, UNLABELLED, References, fit_to_site
from genejury.training.train import CohortOptions, assemble_cohort

_SURENESS_WITHOUT_LABELS = 0.9  # the probabilities were calibrated at the training site, and run high at another
_FEWEST_SHARED_GENES = 10


def adapt(
    model: Model,
    reference: Expression,
    labels: "Annotation | None" = None,
    *,
    cohort: pd.DataFrame | Reading | Cohort | None = None,
    cohort_labels: "Annotation | None" = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
) -> Model:
    """Make a model for another site or platform, from samples that were measured there.

    Parameters
    ----------
    model : Model
        The model to adapt. It is not changed.
    reference : DataFrame of shape (samples, genes), or Reading
        At least 10 of the site's samples, and better 30, of two or more of the model's classes.
    labels : Series, mapping or list, optional
        The class or background tissue of all or some of the references. Without labels, their mix is estimated.
    cohort : DataFrame, Reading or Cohort, optional
        The model's training samples. If the site lacks many of the model's genes, the model is trained again on the
        others: on this cohort or, without it, on samples that are simulated from the bundle's class statistics.
    cohort_labels : Series, mapping or list, optional
        The classes of the samples of `cohort`, unless that is a `Cohort`.
    unit : str, optional
        The unit of the references, which may differ from the model's.
    hgnc : Hgnc, optional
        Translates the site's gene IDs.

    Returns
    -------
    Model
        It has no validation, so it is for research use until it is validated on other samples of the site.
        Its `lineage` has the mix of classes that was assumed, and notes on what was done.

    Raises
    ------
    InputError
        If the references do not show that the correction is right, as when they are all of one class or of another
        tissue. The message gives the reason.

    Examples
    --------
    >>> bias = np.random.default_rng(0).normal(0, 1.5, expression.shape[1])
    >>> adapted = genejury.adapt(genejury.train(expression, labels), np.log2(expression) + bias)
    >>> adapted.lineage.class_mix
    {'A': 0.33, 'B': 0.33, 'C': 0.33}
    """
    # The new model takes the site's own unit, so the references are not converted to the old one's.
    reading = replace(as_reading(reference, unit=unit, model=model), gene_lengths=None)
    if (count := len({profile.tobytes() for profile in reading.values})) < FEWEST_REFERENCES:
        raise InputError(f"Adapting needs at least {FEWEST_REFERENCES} reference samples that differ, not {count}.")
    truth = [""] * len(reading.samples)
    if labels is not None:
        truth = list(join_some_labels(reading, by_sample(reading, labels, "label")))
    codes = _label_codes(truth, model.label_set.labels)
    refuse_misstated_unit(reading.values, reading.unit)
    unit, rng = reading.unit or infer_unit(reading.values), np.random.default_rng(model.seed)
    if not all(truth):
        _refuse_cycles(reading.values, model.scale)
    with one_blas_thread():
        training = _given_cohort(model, cohort, cohort_labels, hgnc)
        adapted, notes = _on_shared_genes(model, model.align(reading, hgnc=hgnc).values, training, unit)
        values = adapted.align(reading, hgnc=hgnc).values
        adapted = _on_site_scale(adapted, reading, values, unit)
        adapted, mix, more_notes = _corrected(adapted, adapted.normaliser.apply(values), codes, rng)
    lineage = Lineage(
        step="adapted",
        parent=model.digest,
        data_digest=digest_data(adapted.genes, values, truth),
        samples=len(values),
        class_mix=mix,
        notes=[*notes, *more_notes],
    )
    fingerprints = (*adapted.fingerprints, Fingerprints.of("adapted", adapted.genes, values))
    return replace(
        adapted,
        probes=make_probes(values, rng),
        lineage=lineage,
        fingerprints=fingerprints,
        validation=None,
        earlier_validations=(),
    )


def training_cohort(
    model: Model, expression: Expression, labels: Annotation, **options: Unpack[CohortOptions]
) -> Cohort:
    """The model's training samples, in the unit that was stated in training unless they state their own."""
    reading = as_reading(expression, model=model)
    if reading.unit is None and model.scale.stated and model.lineage.step == "trained":
        options["unit"] = model.unit
    return assemble_cohort(reading, labels, **options)


def _label_codes(truth: list[str], known: tuple[str, ...]) -> Ints:
    if unknown := sorted(set(truth).difference(known, [""])):
        raise InputError(f"Reference samples must have the model's labels, {listed(known)}, not {listed(unknown)}.")
    if all(truth) and len(set(truth)) < 2:
        raise InputError("The reference samples are all of one class. Add some of another, to check the adaptation.")
    return np.array([known.index(label) if label else UNLABELLED for label in truth])


def _refuse_cycles(values: Floats, trained: Scale) -> None:
    """Ct values fall as the RNA rises, so without labels each class would pass for its opposite."""
    lowest, highest = float(np.nanmin(values)), float(np.nanmax(values))
    if spans_cycles(lowest, highest) != spans_cycles(trained.lowest, trained.highest):
        raise InputError(
            "Only one of the references and the training cohort seems to be in Ct values, which fall as the RNA rises. "
            "Turn Ct values into logs, such as 40 - Ct. If both are the same way up, label every reference."
        )


def _given_cohort(
    model: Model, cohort: pd.DataFrame | Reading | Cohort | None, labels: "Annotation | None", hgnc: Hgnc | None
) -> Cohort | None:
    if labels is None and (cohort is None or isinstance(cohort, Cohort)):
        return cohort
    if labels is None or cohort is None or isinstance(cohort, Cohort):
        raise InputError("Give the training samples as `cohort` and their classes as `cohort_labels`, or neither.")
    return training_cohort(model, cohort, labels, hgnc=hgnc)


def _on_shared_genes(model: Model, values: Floats, cohort: Cohort | None, unit: Unit) -> tuple[Model, list[str]]:
    """The model itself if it can read the site's samples as it is, or else one that is trained on the site's genes."""
    measured = np.isfinite(values).mean(axis=0) > 0.5
    columns = model.normaliser.columns
    # Half of the allowance is left for the gaps of single samples.
    read = (columns, columns[model.classifier.ensemble.key_genes])
    has_enough = all(1 - measured[genes].mean() <= model.classifier.missing_limit / 2 for genes in read)
    if has_enough and not ignores_depth(model, unit):
        return model, []
    problem = f"The site measures {measured.sum():,} of the model's {len(model.genes):,} genes."
    if has_enough:
        problem = f"The site's counts of the model's {len(model.genes):,} genes must be normalised for depth."
    elif measured[columns].sum() < _FEWEST_SHARED_GENES or model.recipe.preprocessing.genes:
        raise InputError(f"{problem} Check its gene IDs, which should be like {listed(model.genes, most=3)}.")
    try:
        refitted = refit(model, [model.genes[column] for column in np.flatnonzero(measured | has_enough)], cohort, unit)
    except InputError as error:
        raise InputError(f"{problem} The model could not be trained again on those. {error}") from error
    if refitted.classifier.signal < refitted.classifier.signal_needed:
        raise InputError(f"{problem} Those do not tell its classes apart better than chance.")
    source = "the training cohort" if cohort else "samples simulated from the bundle's class statistics"
    return refitted, [f"Trained again on the {len(refitted.genes):,} genes that the site measures, with {source}."]


def _on_site_scale(model: Model, reading: Reading, values: Floats, unit: Unit) -> Model:
    """The model, expecting the references' unit and range of values."""
    scale = Scale.of(values, unit, stated=reading.unit is not None)
    model = replace(model, scale=scale, normaliser=model.normaliser.on_scale(scale, model.recipe.preprocessing))
    if model.normaliser.method != "ranks":
        refuse_mixed_scales(reading.samples, values)
    model.quality.require_sound(
        Profiles(samples=reading.samples, values=values, unit=reading.unit, details=reading.details)
    )
    return model


def _corrected(
    model: Model, normalised: Floats, codes: Ints, rng: np.random.Generator
) -> tuple[Model, dict[str, float] | None, list[str]]:
    """The model with the site's correction, the mix of classes that this assumes, and notes for the lineage."""
    references = References(
        classifier=model.classifier, centroids=label_centroids(model), normalised=normalised, labels=codes
    )
    if (fit := fit_to_site(references, rng)) is None:
        if model.classifier.ensemble.site_correction:
            return model, model.lineage.class_mix, ["The references fit the earlier correction, so it was kept."]
        return model, None, ["The references already look like the training samples, so no gene was corrected."]
    shares = zip(model.label_set.labels, fit.mix.round(2).tolist(), strict=True)
    mix = {name: share for name, share in sorted(shares, key=lambda pair: -pair[1]) if share}
    model, notes = replace(model, classifier=fit.classifier), []
    if unlabelled := int((codes == UNLABELLED).sum()):
        sureness = max(model.recipe.sureness, _SURENESS_WITHOUT_LABELS)
        model = replace(model, recipe=model.recipe.model_copy(update={"sureness": sureness}))
        notes = [
            f"Assumed that the references are {', '.join(f'{share:.0%} {name}' for name, share in mix.items())}, as "
            f"{unlabelled:,} of them have no label. If that is far from the site's real mix, do not use this model.",
            f"A call needs a probability of {sureness:g}.",
        ]
    if fit.left_out:
        notes.append(f"References left out because they are unlike every class: {fit.left_out:,}.")
    return model, mix, notes
