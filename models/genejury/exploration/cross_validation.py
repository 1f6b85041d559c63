"""Views that need held-out samples: which ones the recipe gets wrong, and what each preprocessing step is worth."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from genejury.bundle.validation import Rate
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds
from genejury.data.units import infer_unit, is_logged
from genejury.ensemble.calibration import equal_pooling
from genejury.ensemble.members import Ensemble, class_scores
from genejury.exploration.report import StepAccuracy
from genejury.methods.committee import Committee
from genejury.methods.efunn import EFuNNSettings, fit_efunn
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import run_fits
from genejury.runtime.progress import Progress, of_stage

FOLDS = 5


class HeldOutCalls(NamedTuple):
    misclassified: set[str]
    """The samples whose most probable class was wrong."""
    members: list[Rate]
    """The accuracy of each member of the committee, and last of their vote. Empty if there is no committee."""


def cross_validate(levels: Levels, recipe: Recipe, rng: np.random.Generator, progress: Progress | None) -> HeldOutCalls:
    """Fit the recipe's members once in each fold, and pool them equally.

    A training's validation also calibrates each fold's model, on folds of its own, and so takes six times as long.
    """
    cohort = levels.cohort
    folds = inner_folds(cohort.labels, cohort.patients, FOLDS, rng)

    def predict(training: Ints, held_out: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The most probable classes, and the committee's votes as voters x samples."""
        ensemble = Ensemble.fit(cohort.take(training), levels.normaliser, recipe, rng)
        members = ensemble.predict(ensemble.complete(cohort.values[held_out])[0])
        scores, votes = class_scores(members), np.empty((0, len(held_out)), np.intp)
        for name, committee in ensemble.of_kind(Committee).items():
            votes = np.vstack([committee.votes(members[name].outputs), members[name].calls])
        return equal_pooling(scores).pooled(scores).argmax(axis=1), votes

    jobs = [partial(predict, *fold, own_rng) for fold, own_rng in zip(folds, rng.spawn(len(folds)), strict=True)]
    found = run_fits(jobs, cohort_bytes=cohort.values.nbytes, progress=of_stage(progress, "Cross-validating"))
    classes, votes = (np.hstack(parts) for parts in zip(*found, strict=True))
    rows = np.concatenate([held_out for _, held_out in folds])
    return HeldOutCalls(
        misclassified={cohort.samples[row] for row in rows[classes != cohort.labels[rows]]},
        members=[Rate.of(int(right.sum()), len(rows)) for right in votes == cohort.labels[rows]],
    )


def accuracy_by_step(
    cohort: Cohort, recipe: Recipe, rng: np.random.Generator, *, folds: int = FOLDS, progress: Progress | None = None
) -> list[StepAccuracy]:
    """The published EFuNN's accuracy after each step. Every step is tried on the same folds."""
    published = load_recipe("efunn")
    judge = published.efunn or EFuNNSettings()
    ladder = dict(_ladder(published.preprocessing, logged=is_logged(cohort.unit or infer_unit(cohort.values))))
    if recipe.preprocessing != published.preprocessing:
        ladder["recipe"] = recipe.preprocessing
    splits = inner_folds(cohort.labels, cohort.patients, folds, rng)
    found: list[StepAccuracy] = []
    for name, steps in ladder.items():
        if progress:
            progress("Trying each preprocessing step", len(found) / len(ladder))
        found.append(_try_step(name, Levels.of(cohort, steps), splits, judge, rng))
    return found


def _try_step(
    name: str, levels: Levels, splits: Sequence[tuple[Ints, Ints]], judge: EFuNNSettings, rng: np.random.Generator
) -> StepAccuracy:
    labels = levels.cohort.labels

    def try_split(training: Ints, held_out: Ints) -> tuple[int, int, int, int]:
        values = levels.prepared(training).values
        network = fit_efunn(values[training], labels[training], judge, rng=rng)
        right = network.predict(values[held_out]).scores.argmax(axis=1) == labels[held_out]
        return int(right.sum()), len(right), values.shape[1], len(network.nodes.classes)

    right, judged, genes, rules = zip(*(try_split(*split) for split in splits), strict=True)
    return StepAccuracy(step=name, accuracy=Rate.of(sum(right), sum(judged)), genes=fmean(genes), rules=fmean(rules))


def _ladder(published: PreprocessingSettings, *, logged: bool) -> Iterator[tuple[str, PreprocessingSettings]]:
    yield "raw", PreprocessingSettings(normalise="none", log=False)
    yield "scaled", published.model_copy(update={"log": False, "min_fold_change": None})
    if not logged:
        yield "logged", published.model_copy(update={"min_fold_change": None})
    yield "filtered", published
