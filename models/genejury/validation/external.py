"""External validation: a finished model is scored on another cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

import numpy as np

from genejury.bundle.lineage import digest_data
from genejury.bundle.validation import Validation
from genejury.data.annotations import Annotation, by_sample
from genejury.data.genes import GeneIndex, Hgnc
from genejury.data.profiles import GeneLengths, Reading
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io import Expression, as_reading, join_labels, join_patients
from genejury.model import Model
from genejury.validation.analytical import MOST_SAMPLES, run_trials, summarise_studies
from genejury.validation.scoring import Discordant, find_discordant, score

_UNCHECKED = "It could not be checked that these samples are new to the model"
_TOO_GOOD = "If it learned from any of them, these figures are too good."


class ValidationOptions(TypedDict, total=False):
    studies: bool
    patients: "Annotation | None"
    unit: Unit | None
    hgnc: Hgnc | None
    gene_lengths: GeneLengths | None


@dataclass(frozen=True)
class ExternalValidation:
    validation: Validation
    discordant: list[Discordant]
    """The wrong calls first. They name samples, so they are not part of the bundle."""


def validate(
    model: Model,
    expression: Expression,
    labels: Annotation,
    **options: Unpack[ValidationOptions],
) -> Validation:
    """Score a model on samples that it did not learn from.

    Parameters
    ----------
    model : Model
    expression : DataFrame of shape (samples, genes), or Reading
        The values as measured.
    labels : Series or list
        Each sample's class. A Series is joined by sample ID. A sample whose label is none of the model's classes should
        get no class, and counts as a wrong call if it does.
    studies : bool, default False
        Add the analytical studies: dilution, read depth, missing genes and replicates.
    patients : Series or list, optional
        Each sample's patient. To the studies, samples with one patient and one label are replicates.
    unit : str, optional
        The unit of the values, if it is not the model's.
    hgnc : Hgnc, optional
        Translates the gene IDs.
    gene_lengths : GeneLengths, optional
        As for `Model.predict`.

    Returns
    -------
    Validation
        `model.with_validation` adds it to the model's reports.

    Raises
    ------
    InputError
        If the model learned from any of the samples, whatever they are named.

    Examples
    --------
    >>> model = genejury.train(expression[::2], labels, validate=False)
    >>> genejury.validate(model, expression[1::2], labels).wrong_calls.count
    0
    """
    return run_validation(model, expression, labels, **options).validation


def run_validation(
    model: Model,
    expression: Expression,
    labels: Annotation,
    *,
    studies: bool = False,
    patients: "Annotation | None" = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
    gene_lengths: GeneLengths | None = None,
) -> ExternalValidation:
    """Validate as `validate` does, with the same options, and list the discordant samples beside the report.

    Returns
    -------
    ExternalValidation
        With `validation` and `discordant`.

    Examples
    --------
    >>> model = genejury.train(expression[::2], labels, validate=False)
    >>> genejury.run_validation(model, expression[1::2], labels).discordant
    []
    """
    reading = as_reading(expression, unit=unit)
    truth = list(join_labels(reading, by_sample(reading, labels, "label")))
    refuse_misspelt_classes(set(truth), model.label_set.labels)
    profiles = model.align(reading, hgnc=hgnc, gene_lengths=gene_lengths)
    if digest_data(model.genes, profiles.values, truth) == model.lineage.data_digest:
        raise _overlap(reading.samples)
    obstacle = _refuse_overlap(model, reading, hgnc)
    results = model.judge(profiles)
    cautions = [f"{_UNCHECKED}: {obstacle}. {_TOO_GOOD}"] if obstacle else []
    if untested := [name for name in model.classes if name not in truth]:
        cautions.append(
            f"The external validation had no sample of {listed(untested, most=50)}, so it does not show how they fare."
        )
    added: dict[str, object] = {"overlap_checked": not obstacle, "cautions": cautions}
    if studies:
        owners = None
        if patients is not None:
            owners = join_patients(reading, by_sample(reading, patients, "patient"))[0].tolist()
        trials = run_trials(model, profiles, truth, most=MOST_SAMPLES, seed=model.seed)
        added["studies"] = summarise_studies([trials], results, truth, owners)
    validation = score(results, truth, model.label_set).model_copy(update=added)
    return ExternalValidation(validation, find_discordant(results, truth, model.label_set))


def with_overlap_checked(validation: Validation) -> Validation:
    """The report, for a caller that has compared its samples with all that the model learned from."""
    cautions = [caution for caution in validation.cautions if not caution.startswith(_UNCHECKED)]
    return validation.model_copy(update={"overlap_checked": True, "cautions": cautions})


def _refuse_overlap(model: Model, reading: Reading, hgnc: Hgnc | None) -> str | None:
    """Raise if a sample is recognised. Otherwise return why one might have been missed, if it might."""
    learned, checkable = np.zeros(len(reading.samples), bool), True
    for fingerprints in model.fingerprints:
        values = GeneIndex(fingerprints.genes, hgnc).align(reading).values
        learned |= fingerprints.recognise(values)
        checkable &= fingerprints.can_check(values)
    if learned.any():
        raise _overlap([reading.samples[row] for row in np.flatnonzero(learned)])
    if not any(fingerprints.step == "trained" for fingerprints in model.fingerprints):
        return "it was trained before bundles kept fingerprints of their samples"
    return None if checkable else "they have too few of its genes to be told from its training samples"


def _overlap(samples: Sequence[str]) -> InputError:
    return InputError(
        f"The model has learned from these samples, or from copies of them: {listed(samples, most=50)}. "
        "Figures on them would say nothing of new ones. Leave them out."
    )


def refuse_misspelt_classes(labels: set[str], classes: tuple[str, ...]) -> None:
    """Scored as unknown classes, they would turn every right call into a wrong one."""
    class_spelt = {_letters(name): name for name in classes}
    for label in sorted(labels.difference(classes)):
        if name := class_spelt.get(_letters(label)):
            raise InputError(f"The label {label!r} looks like the model's class {name!r}. Spell it as the model does.")


def _letters(label: str) -> str:
    return "".join(label.casefold().replace("_", " ").split())
