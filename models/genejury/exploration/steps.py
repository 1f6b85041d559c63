"""What each step of preprocessing is worth, as judged by one classifier: the published EFuNN."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from genejury.bundle.validation import Rate
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds
from genejury.data.units import infer_unit, is_logged
from genejury.exploration.report import StepAccuracy
from genejury.methods.efunn import EFuNNSettings, fit_efunn
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.progress import Progress


def accuracy_by_step(
    cohort: Cohort, recipe: Recipe, rng: np.random.Generator, *, folds: int = 10, progress: Progress | None = None
) -> list[StepAccuracy]:
    """Every step is tried on the same folds."""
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
