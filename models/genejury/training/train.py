"""From labelled profiles to a checked and validated model."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from genejury.data.annotations import Annotation, by_sample
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.genes import Hgnc, tidy_genes
from genejury.data.labels import LabelSet, collect_families
from genejury.data.profiles import Reading
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.io import Expression, as_reading, join_column, join_labels, join_patients, label_notes
from genejury.io.headings import as_text
from genejury.io.joining import missing_labels
from genejury.model import Model
from genejury.preprocessing.quality import refuse_unassigned_reads
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import one_blas_thread
from genejury.runtime.progress import Progress
from genejury.training.checks.background import find_possible_background
from genejury.training.checks.batches import Batches, check_batches
from genejury.training.checks.copies import merge_copies
from genejury.training.checks.findings import Findings, find_doubtful, summarise
from genejury.training.checks.refusals import refuse_misstated_unit, refuse_small_classes, refuse_unusable_samples
from genejury.training.fitting import fit_model

Families: TypeAlias = "Mapping[str, str] | pd.Series[str]"
GeneNames: TypeAlias = "Mapping[str, str] | pd.Series[str]"

_LONGEST_GENE_NAME = 60
_log = logging.getLogger("genejury")


class CohortOptions(TypedDict, total=False):
    patients: "Annotation | None"
    """Samples of one patient are never split between training and testing."""
    batches: "Batches | None"
    families: "Families | None"
    background: Iterable[str] | None
    sites: "Annotation | None"
    gene_names: "GeneNames | None"
    unit: Unit | None
    hgnc: Hgnc | None


class TrainingOptions(CohortOptions, total=False):
    recipe: str | Path | Recipe
    seed: int
    validate: bool
    sureness: float | None
    shuffled_control: bool
    studies: bool
    progress: Progress | None


@dataclass(frozen=True)
class Training:
    model: Model
    findings: Findings


def train(expression: Expression, labels: Annotation, **options: Unpack[TrainingOptions]) -> Model:
    """Check a cohort, train a model on it, and validate the whole procedure by nested cross-validation.

    What the checks find, such as copied or mislabelled samples, is logged. `run_training` returns it instead.

    Parameters
    ----------
    expression : DataFrame of shape (samples, genes), or Reading
        The values as measured, from `read_expression` or `read`. NaN is a missing value.
    labels : Series or list
        Each sample's class. A Series is joined by sample ID, and a list is in the samples' order.
    patients : Series or list, optional
        Each sample's patient. One patient's samples are never split between training and testing.
    families : mapping, optional
        The family of each class or family, such as ``{"LUAD": "lung", "LUSC": "lung", "lung": "carcinoma"}``.
    background : list of str, optional
        The labels that are surrounding tissue, and not tumour classes.
    sites : Series or list, optional
        Where each sample was measured.
    batches : Series or DataFrame, optional
        Each sample's batch, or a table whose columns may be batches. They are checked against the labels, as the
        sites are if this is left out.
    gene_names : mapping, optional
        Display names by gene ID, in place of those in the file.
    unit : str, optional
        The unit of the values. Left out, it is inferred.
    hgnc : Hgnc, optional
        From `read_hgnc`. Joins the genes that are one gene under several names.
    recipe : str, path or Recipe, default "jury"
        A built-in recipe's name, a TOML file, or a `Recipe`.
    seed : int, default 0
        The same seed and data give the same model.
    sureness : float, optional
        The probability that a call or a family needs, in place of the recipe's.
    validate : bool, default True
        False skips the validation and the search for mislabelled samples. The model is the same.
    shuffled_control : bool, default False
        Validate once more with the labels shuffled, which should leave nothing to learn.
    studies : bool, default False
        Add the analytical studies to the validation: dilution, read depth, missing genes and replicates.
    progress : callable, optional
        Called with a stage and the share of it that is done. Raising from it cancels the training.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If no sound model can be trained on this cohort. The message names the cause.

    Examples
    --------
    >>> model = genejury.train(expression, labels, families={"A": "A or B", "B": "A or B"})
    >>> model.validation.wrong_calls.count
    0
    >>> model.predict(expression[:1])[0].family
    'A or B'
    """
    training = run_training(expression, labels, **options)
    for message in training.findings.messages:
        _log.warning(message)
    for group in training.findings.suggested_families:
        _log.info("These classes are often confused, and could be given a family: %s.", listed(group, most=20))
    return training.model


def run_training(
    expression: Expression,
    labels: Annotation,
    *,
    recipe: str | Path | Recipe = "jury",
    seed: int = 0,
    validate: bool = True,
    sureness: float | None = None,
    shuffled_control: bool = False,
    studies: bool = False,
    progress: Progress | None = None,
    **cohort_options: Unpack[CohortOptions],
) -> Training:
    """Train as `train` does, with the same options, and return the checks' findings beside the model.

    Returns
    -------
    Training
        With `model` and `findings`. The findings name samples, so they are not part of the bundle.

    Examples
    --------
    >>> training = genejury.run_training(expression, labels)
    >>> training.findings.doubtful
    []
    """
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if shuffled_control and not validate:
        raise InputError("The shuffled-label control is part of validation. Switch validation on, or the control off.")
    if studies and not validate:
        raise InputError("The analytical studies are part of validation. Switch validation on, or the studies off.")
    chosen = _choose_recipe(recipe, sureness)
    with one_blas_thread():
        cohort, findings = _checked_cohort(expression, labels, **cohort_options)
        if validate:
            from genejury.validation.nested import fit_and_validate  # scikit-learn is slow to import

            model, validation, results = fit_and_validate(
                cohort,
                chosen,
                seed=seed,
                shuffled_control=shuffled_control,
                studies=studies,
                fit=fit_model,
                progress=progress,
            )
            findings.held_out = list(map(summarise, results, cohort.label_names))
            findings.doubtful = find_doubtful(results, cohort.label_names, validation)
            findings.suggested_families = validation.suggested_families
            model = model.with_validation(validation.model_copy(update={"cautions": findings.cautions}))
        else:
            model = fit_model(cohort, chosen, seed=seed, progress=progress)
    findings.notes += model.lineage.notes
    return Training(model, findings)


def check_cohort(expression: Expression, labels: Annotation, **options: Unpack[CohortOptions]) -> Findings:
    """Run the checks that need no model: for small classes, copied samples and confounded batches.

    It takes those options of `train` that describe the cohort, and raises `InputError` where training would.

    Returns
    -------
    Findings

    Examples
    --------
    >>> genejury.check_cohort(expression, labels).messages
    []
    """
    with one_blas_thread():
        return _checked_cohort(expression, labels, **options)[1]


def assemble_cohort(expression: Expression, labels: Annotation, **options: Unpack[CohortOptions]) -> Cohort:
    """Join profiles, labels and patients as training does, with copies of a sample counted as one patient."""
    return _checked_cohort(expression, labels, **options)[0]


def _checked_cohort(
    expression: Expression,
    labels: Annotation,
    *,
    patients: "Annotation | None" = None,
    batches: "Batches | None" = None,
    families: "Families | None" = None,
    background: Iterable[str] | None = None,
    sites: "Annotation | None" = None,
    gene_names: "GeneNames | None" = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
) -> tuple[Cohort, Findings]:
    reading = tidy_genes(_with_gene_names(as_reading(expression, unit=unit), gene_names), hgnc)
    given = by_sample(reading, labels, "label")
    truth = join_labels(reading, given)
    owners = by_sample(reading, [""] * len(truth) if patients is None else patients, "patient")
    patient_numbers, patient_count = join_patients(reading, owners)
    site_numbers, site_names = (None, ()) if sites is None else _numbered(reading, sites, "site")
    label_set = LabelSet.of(sorted(set(truth)), families=_by_class(families, truth), background=_as_labels(background))
    cohort = Cohort(
        samples=reading.samples,
        genes=reading.genes,
        values=np.ascontiguousarray(reading.values, dtype=np.float32),
        label_set=label_set,
        labels=pd.Index(label_set.labels).get_indexer(pd.Index(truth)),
        patients=patient_numbers,
        patient_count=patient_count,
        sites=site_numbers,
        site_names=site_names,
        gene_names=_display_names(reading),
        unit=reading.unit,
        present=reading.present,
    )
    refuse_unassigned_reads(reading)
    refuse_unusable_samples(cohort)
    refuse_misstated_unit(cohort.values, cohort.unit)
    if label_set.background and cohort.unit == "zscore":
        raise InputError("Tumours cannot be blended with background tissue as z-scores. Give the values as measured.")
    cohort, copies = merge_copies(cohort)
    refuse_small_classes(cohort)
    if batches is None and sites is not None:
        batches = by_sample(reading, sites, "site").rename("site")
    confounded, notes = ([], []) if batches is None else check_batches(reading, batches, truth)
    return cohort, Findings(
        copies=copies,
        confounded=confounded,
        possible_background=find_possible_background(cohort),
        families=dict(cohort.label_set.families),
        notes=[*reading.notes, *label_notes(reading, given), *notes],
    )


def _numbered(reading: Reading, annotation: Annotation, what: str) -> tuple[Ints, tuple[str, ...]]:
    numbers, names = pd.factorize(join_column(reading, by_sample(reading, annotation, what), what=what))
    return numbers, tuple(names)


def _by_class(families: "Families | None", truth: "pd.Series[str]") -> dict[str, str]:
    """A Series may be a column of the labels table, with a family for each sample."""
    if families is None:
        return {}
    if not isinstance(families, Mapping | pd.Series):
        raise InputError("Give the families as a mapping from each class to its family, such as {'LUAD': 'lung'}.")
    names, parents = zip(*families.items(), strict=True) if len(families) else ((), ())
    if several := [name for name, parent in zip(names, parents, strict=True) if pd.api.types.is_list_like(parent)]:
        raise InputError(
            f"{str(several[0])!r} must have one family, not several. "
            "Map each class to its family, as in {'LUAD': 'lung', 'LUSC': 'lung'}."
        )
    missing = missing_labels(parents := as_text(parents))
    pairs = [(name, "" if parent in missing else parent) for name, parent in zip(as_text(names), parents, strict=True)]
    given = {name for name, _ in pairs}
    of_samples = given.issuperset(truth.index) or (given.isdisjoint(truth) and not given.isdisjoint(truth.index))
    if isinstance(families, pd.Series) and of_samples:
        pairs = [(truth[sample], family) for sample, family in pairs if sample in truth]
    return collect_families(pairs)


def _as_labels(given: Iterable[str] | None) -> tuple[str, ...]:
    """One label or several, spelt as the samples' labels are."""
    if given is None:
        return ()
    return as_text(given if pd.api.types.is_list_like(given) else [given])


def _with_gene_names(reading: Reading, given: "GeneNames | None") -> Reading:
    """The given names take the place of the file's own."""
    if given is None or not len(given):
        return reading
    names = {str(gene): name for gene, name in given.items() if isinstance(name, str)}
    if names.keys().isdisjoint(reading.genes):
        raise InputError(
            f"The gene names are for IDs like {listed(names, most=3)}, "
            f"but the cohort's are like {listed(reading.genes, most=3)}."
        )
    own = reading.gene_names or [""] * len(reading.genes)
    return replace(reading, gene_names=tuple(map(names.get, reading.genes, own)))


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_GENE_NAME else f"{name[: _LONGEST_GENE_NAME - 3].rsplit(' ', 1)[0]}..."


def _display_names(reading: Reading) -> dict[str, str]:
    named = zip(reading.genes, reading.gene_names or (), strict=False)
    return {gene: _shortened(name) for gene, name in named if name.strip() not in {"", gene}}


def _choose_recipe(recipe: str | Path | Recipe, sureness: float | None) -> Recipe:
    chosen = load_recipe(recipe)
    if sureness is None:
        return chosen
    if not 0 <= sureness < 1:
        raise InputError(f"Sureness is a probability, from 0 to below 1, such as 0.9. It cannot be {sureness}.")
    return chosen.model_copy(update={"sureness": float(sureness)})
