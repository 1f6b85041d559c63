"""Fit a classifier. Its weights and limits come from out-of-fold scores, never from the samples that a member saw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds, site_folds
from genejury.ensemble.background import draw_blends
from genejury.ensemble.calibration import (
    SIGNAL_NEEDED,
    Pooling,
    by_patient,
    equal_pooling,
    fit_pooling,
    signal_strength,
)
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.differential import DifferentialLimits
from genejury.ensemble.members import Ensemble, class_scores
from genejury.ensemble.novelty import UNFAMILIAR, NoveltyDetector
from genejury.ensemble.platforms import PlatformCheck
from genejury.ensemble.specimen import HeldOutSpecimens, SpecimenLimits
from genejury.preprocessing.normaliser import Normaliser
from genejury.recipes import Recipe
from genejury.runtime.parallel import run_parts

_MASKED_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.3])
_MASKED_SAMPLES_PER_FOLD = 8
_TOLERATED_SHIFT = 0.05
_MOST_OWN_GAPS = 0.9  # so that a sample with no value at all always fails


@dataclass(frozen=True, kw_only=True)
class OutOfFold:
    """What one fold's ensemble computed for the samples that were held out of it."""

    labels: Ints
    patients: Ints
    scores: dict[str, Floats]
    """By member: samples x classes."""
    masked_scores: dict[str, Floats]
    """By member: a few samples x (whole, and then with each share of their genes hidden) x classes."""
    distances: Floats
    specimens: HeldOutSpecimens | None = None
    blends: tuple[dict[str, Floats], Ints] | None = None
    """The scores and labels of held-out tumours that were diluted with held-out background."""


def fit_classifier(
    cohort: Cohort,
    normaliser: Normaliser,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Classifier:
    """Fit an ensemble to the whole cohort, and one to each fold. `cohort` holds the levels that `normaliser` gave."""
    folds = calibration_folds(cohort, recipe, rng)
    within_sites = len(folds)
    if cohort.sites is not None:
        by_site = site_folds(cohort.labels, cohort.patients, cohort.sites, recipe.decision.folds, rng)
        folds += [fold for fold in by_site if cohort.labels[fold[1]].min() < len(cohort.classes)]
    own_rng, *fold_rngs = rng.spawn(1 + len(folds))
    jobs = [
        partial(score_fold, cohort, fold, normaliser, recipe, rng) for fold, rng in zip(folds, fold_rngs, strict=True)
    ]
    fit_whole = partial(Ensemble.fit, cohort, normaliser, recipe, own_rng)
    ensemble, *scored = run_parts([fit_whole, *jobs], cohort_bytes=cohort.values.nbytes, progress=progress)
    classifier = calibrate(ensemble, scored[:within_sites], cohort, recipe)
    if across_sites := scored[within_sites:]:
        return _for_new_sites(classifier, calibrate(ensemble, across_sites, cohort, recipe))
    return classifier


def calibration_folds(cohort: Cohort, recipe: Recipe, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """The pairs of (training rows, held-out rows) from which every weight and limit is learned."""
    folds = inner_folds(cohort.labels, cohort.patients, recipe.decision.folds, rng)
    return [fold for fold in folds if cohort.labels[fold[1]].min() < len(cohort.classes)]  # not background alone


def score_fold(
    cohort: Cohort, fold: tuple[Ints, Ints], normaliser: Normaliser, recipe: Recipe, rng: np.random.Generator
) -> OutOfFold:
    training, held_out = fold
    ensemble = Ensemble.fit(cohort.take(training), normaliser, recipe, rng)
    everything = cohort.take(held_out)
    classes = everything.of_classes()
    levels, missing = ensemble.complete(classes.values)
    members = ensemble.predict(levels)
    scores = class_scores(members)
    likeliest = equal_pooling(scores).pooled(scores).argmax(axis=1)
    specimens = ensemble.examine(levels, missing, likeliest)
    everything = replace(everything, values=ensemble.complete(everything.values)[0])
    blends = None
    if normaliser.linear and 0 < everything.in_background.sum() < len(held_out):
        blends = draw_blends(everything, normaliser.linear, rng, count=len(levels))
    return OutOfFold(
        labels=classes.labels,
        patients=classes.patients,
        scores=scores,
        masked_scores=_masked_scores(ensemble, levels, rng),
        distances=ensemble.distances(specimens.tumour_levels, missing, members, likeliest),
        specimens=HeldOutSpecimens.of(ensemble.specimen, specimens, everything, blends) if ensemble.specimen else None,
        blends=blends and (class_scores(ensemble.predict(blends.levels)), everything.labels[blends.tumours]),
    )


def calibrate(ensemble: Ensemble, folds: Sequence[OutOfFold], cohort: Cohort, recipe: Recipe) -> Classifier:
    """Give the whole cohort's ensemble the weights and limits that the folds showed."""
    labels = np.concatenate([fold.labels for fold in folds])
    patients = np.concatenate([fold.patients for fold in folds])
    scores = join_scores([fold.scores for fold in folds])
    all_scores, all_labels = zip((scores, labels), *(fold.blends for fold in folds if fold.blends), strict=True)
    pooling = fit_pooling(join_scores(all_scores), np.concatenate(all_labels))
    # The cohort's own gaps were in every held-out score already, so the masks measure what can be lost on top.
    own_gaps = min(float(np.quantile([np.isnan(profile).mean() for profile in cohort.values], 0.9)), _MOST_OWN_GAPS)
    further_gaps = _tolerated_share(join_scores([fold.masked_scores for fold in folds]), pooling)
    distances, probabilities = np.vstack([fold.distances for fold in folds]), pooling.probabilities(scores)
    detector = NoveltyDetector.fit(distances, recipe.decision)
    novelty = detector.score(distances)
    called, familiar = (
        (probabilities.max(axis=1) >= recipe.sureness) & (novelty <= detector.atypical),
        novelty <= UNFAMILIAR,
    )
    return Classifier(
        ensemble=ensemble,
        pooling=pooling,
        novelty=detector,
        differential=DifferentialLimits.fit(
            probabilities[familiar], labels[familiar], called[familiar], coverage=recipe.decision.coverage
        ),
        signal=signal_strength(*by_patient(scores, labels, patients)),
        signal_needed=SIGNAL_NEEDED,
        missing_limit=own_gaps + (1 - own_gaps) * further_gaps,
        platform_check=PlatformCheck(),
        specimen_limits=SpecimenLimits.fit([fold.specimens for fold in folds if fold.specimens]),
    )


def _for_new_sites(within: Classifier, across: Classifier) -> Classifier:
    """Take the weights, and a second set of novelty limits, from the folds that held out whole sites.

    Those limits cannot replace the usual ones: where the sites differ much, they are wide enough to admit any tissue.
    """
    inverse_temperature = min(within.pooling.inverse_temperature, across.pooling.inverse_temperature)
    pooling = replace(across.pooling, inverse_temperature=inverse_temperature)
    return replace(within, pooling=pooling, new_site_novelty=across.novelty)


def join_scores(parts: Sequence[Mapping[str, Floats]]) -> dict[str, Floats]:
    """The members' scores for several sets of samples, as those of one set."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _masked_scores(ensemble: Ensemble, levels: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    levels = levels[rng.permutation(len(levels))[:_MASKED_SAMPLES_PER_FOLD]]
    hidden = rng.random(levels.shape, np.float32)[:, None] < np.array([0, *_MASKED_SHARES], np.float32)[:, None]
    masked = ensemble.fill(levels.repeat(hidden.shape[1], axis=0), hidden.reshape(-1, levels.shape[1]))
    return {name: member.scores.reshape(*hidden.shape[:2], -1) for name, member in ensemble.predict(masked).items()}


def _tolerated_share(masked_scores: Mapping[str, Floats], pooling: Pooling) -> float:
    """The largest share of missing genes up to which the probabilities move by at most 0.05 on average."""
    probabilities = [
        pooling.probabilities({name: scores[:, step] for name, scores in masked_scores.items()})
        for step in range(1 + len(_MASKED_SHARES))
    ]
    shifts = np.abs(np.array(probabilities[1:]) - probabilities[0]).sum(axis=2).mean(axis=1) / 2
    return float(_MASKED_SHARES[np.logical_and.accumulate(shifts <= _TOLERATED_SHIFT)].max(initial=0))
