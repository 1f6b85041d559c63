"""Nested cross-validation: each fold is classified by a model that went through all of training without it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from genejury.bundle.validation import Baselines, Rate, ShuffledControl, SiteFigures, SiteValidation, Validation
from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.cohort import Cohort
from genejury.data.folds import can_leave_with_site, split_folds
from genejury.data.profiles import Profiles
from genejury.data.units import infer_unit, is_logged
from genejury.errors import InputError
from genejury.methods.ranking import rank_genes
from genejury.model import Model
from genejury.recipes import Recipe
from genejury.results import Result
from genejury.runtime.parallel import run_fits, run_parts
from genejury.runtime.progress import Progress, of_stage
from genejury.validation.analytical import MOST_SAMPLES, Trials, run_trials, summarise_studies
from genejury.validation.scoring import score

_FOLDS = 5
_MOST_SITE_FOLDS = 10
_BASELINE_GENES = 250
_SAMPLES_FOR_FLOOR = 50
_SHUFFLES_TO_TRY = 1000


@dataclass(frozen=True)
class _Fold:
    rows: Ints
    results: list[Result]
    linear_right: int
    trials: Trials | None


def fit_and_validate(
    cohort: Cohort,
    recipe: Recipe,
    *,
    seed: int,
    shuffled_control: bool,
    fit: Callable[..., Model],
    progress: Progress | None,
    studies: bool = False,
) -> tuple[Model, Validation, list[Result]]:
    """Return the model of the whole cohort, its validation, and each sample's held-out result.

    The model is fitted as one more job beside the folds, which keeps two cores evenly busy. `fit` learns a model
    from a cohort, a recipe and a seed.
    """
    rng = np.random.default_rng(seed)
    learn = partial(fit, recipe=recipe, seed=seed)
    jobs = _fold_jobs(cohort, learn, rng, studies=studies)
    shuffled = _shuffled(cohort, rng) if shuffled_control else cohort
    control_jobs = _fold_jobs(shuffled, learn, rng) if shuffled_control else []
    site_jobs = _site_jobs(cohort, learn, rng)
    model, *judged = run_fits(
        [partial(learn, cohort), *jobs, *control_jobs, *site_jobs],
        cohort_bytes=cohort.values.nbytes,
        progress=of_stage(progress, "Training and validating"),
    )
    done = iter(judged)
    folds, control_folds, by_site = (list(islice(done, len(each))) for each in (jobs, control_jobs, site_jobs))
    results = _in_cohort_order(folds)
    scored = score(results, cohort.label_names, cohort.label_set)
    linear = Rate.of(sum(fold.linear_right for fold in folds), scored.forced_accuracy.total)
    trials = [fold.trials for fold in folds if fold.trials]
    validation = scored.model_copy(
        update={
            "design": "nested",
            "folds": len(folds),
            "groups": len(np.unique(cohort.patients)),
            "patients": cohort.patient_count,
            "baselines": Baselines(majority=scored.baselines.majority, linear=linear),
            "shuffled": _score_control(shuffled, control_folds) if shuffled_control else None,
            "by_site": _score_sites(cohort, by_site) if by_site else None,
            "studies": summarise_studies(trials, results, cohort.label_names, cohort.patients.tolist())
            if studies
            else None,
        }
    )
    return model, validation, results


def _fold_jobs(
    cohort: Cohort, learn: Callable[[Cohort], Model], rng: np.random.Generator, *, studies: bool = False
) -> list[Callable[[], _Fold]]:
    """Where patients have samples of several classes, it may take more folds to train each on every class."""
    splits = (
        split_folds(cohort.labels, cohort.patients, folds, rng) for folds in range(_FOLDS, _FOLDS + len(cohort.samples))
    )
    labels = len(cohort.label_set.labels)
    complete = (folds for folds in splits if all(len(set(cohort.labels[rows])) == labels for rows, _ in folds))
    return [partial(_judge_fold, cohort, learn, *fold, studies=studies) for fold in next(complete)]


def _site_jobs(cohort: Cohort, learn: Callable[[Cohort], Model], rng: np.random.Generator) -> list[Callable[[], _Fold]]:
    """Each job holds out whole sites, but for the classes that the other sites have too few of."""
    if cohort.sites is None:
        return []
    spare = np.flatnonzero(can_leave_with_site(cohort.labels, cohort.sites))
    jobs: list[Callable[[], _Fold]] = []
    for _, rows in split_folds(cohort.labels[spare], cohort.sites[spare], _MOST_SITE_FOLDS, rng) if len(spare) else []:
        training = np.flatnonzero(~np.isin(cohort.patients, cohort.patients[spare[rows]]))
        if set(cohort.labels[training]) == set(cohort.labels):
            jobs.append(partial(_judge_fold, cohort, learn, training, spare[rows]))
    return jobs


def _shuffled(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    for _ in range(_SHUFFLES_TO_TRY):
        shuffled = replace(cohort, labels=rng.permutation(cohort.labels))
        if not shuffled.classes_of_one_patient:
            return shuffled
    raise InputError("Nearly all samples come from one patient, so the shuffled-label control cannot be run.")


def _judge_fold(
    cohort: Cohort, learn: Callable[[Cohort], Model], training_rows: Ints, rows: Ints, *, studies: bool = False
) -> _Fold:
    model = learn(cohort.take(training_rows))
    held_out = cohort.take(rows)
    judged = held_out if model.genes == cohort.genes else held_out.with_genes(model.genes)
    profiles = Profiles(samples=judged.samples, values=judged.values, unit=cohort.unit)
    baseline = partial(linear_baseline, cohort.take(training_rows).of_classes(), held_out.values)
    results, linear = run_parts([partial(model.judge, profiles), baseline], cohort_bytes=cohort.values.nbytes)
    most, seed = MOST_SAMPLES // _FOLDS, model.seed
    trials = run_trials(model, profiles, held_out.label_names, most=most, seed=seed) if studies else None
    return _Fold(rows, results, int((linear == held_out.labels).sum()), trials)


def _in_cohort_order(folds: list[_Fold]) -> list[Result]:
    by_row = {row: result for fold in folds for row, result in zip(fold.rows, fold.results, strict=True)}
    return [by_row[row] for row in sorted(by_row)]


def _score_control(shuffled: Cohort, folds: list[_Fold]) -> ShuffledControl:
    scored = score(_in_cohort_order(folds), shuffled.label_names, shuffled.label_set)
    return ShuffledControl(called=scored.outcomes["called"], forced_accuracy=scored.forced_accuracy)


def _score_sites(cohort: Cohort, folds: list[_Fold]) -> SiteValidation:
    tested, results = cohort.take(np.sort(np.concatenate([fold.rows for fold in folds]))), _in_cohort_order(folds)
    truth = tested.label_names

    def figures(rows: Iterable[int]) -> SiteFigures:
        scored = score([results[row] for row in rows], [truth[row] for row in rows], cohort.label_set)
        called = scored.outcomes["called"]
        return SiteFigures(called=called, wrong_calls=scored.wrong_calls, forced_accuracy=scored.forced_accuracy)

    by_name = {name: np.flatnonzero(tested.sites == site) for site, name in enumerate(cohort.site_names)}
    sites = {name: figures(rows) for name, rows in sorted(by_name.items()) if len(rows)}
    return SiteValidation(folds=len(folds), overall=figures(range(len(results))), sites=sites)


def linear_baseline(training: Cohort, held_out: Floats) -> Ints:
    """Classify by logistic regression on the standardised logs of the genes that differ most between classes.

    It is what an analyst would try first. It shares no preprocessing with the model, so it also checks that.
    """
    unit = training.unit or infer_unit(training.values)
    floor = None if is_logged(unit) else _floor(training.values)
    inputs = _standardised(training.values, floor)
    genes = rank_genes(inputs, training.labels, "anova")[:_BASELINE_GENES]
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    classifier.fit(inputs[:, genes].astype(float), training.labels)
    predicted: Ints = classifier.predict(_standardised(held_out, floor)[:, genes])
    return predicted


def _floor(values: Floats) -> float:
    """Below this a value is mostly noise, which a logarithm would blow up."""
    some = values[:: max(1, len(values) // _SAMPLES_FOR_FLOOR)]
    return float(np.quantile(some[some > 0], 0.1)) if (some > 0).any() else 1.0


def _standardised(values: Floats, floor: float | None) -> Floats:
    """Each sample at mean 0 and variance 1, with its missing values at 0."""
    standardised = np.empty_like(values)
    for rows in row_blocks(*values.shape):
        block = values[rows]
        logs = block if floor is None else np.log2(np.maximum(block, floor))
        centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True), copy=False)
        standardised[rows] = centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-6)
    return standardised
