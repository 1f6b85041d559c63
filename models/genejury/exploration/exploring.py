"""Compute every view of a cohort once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genejury.data.annotations import Annotation
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.genes import Hgnc
from genejury.data.units import Unit
from genejury.exploration.cross_validation import FOLDS, HeldOutCalls, accuracy_by_step, cross_validate
from genejury.exploration.projection import project
from genejury.exploration.report import Exploration
from genejury.exploration.views import class_heat_map, cluster_samples, gene_stability, heat_map, top_genes
from genejury.io import Expression
from genejury.panels.finding import plan_search, search_cohort
from genejury.preprocessing.levels import Levels
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import one_blas_thread
from genejury.runtime.progress import Progress
from genejury.training.checks.findings import HeldOut
from genejury.training.train import assemble_cohort

_TOP_GENES = 100
_HEAT_MAP_GENES = 50
_MOST_SAMPLES_EXPLORED = 1000
_MOST_SAMPLES_DRAWN = 300
_PANELS_OF_EACH_SIZE = 5


def explore(
    expression: Expression,
    labels: Annotation,
    *,
    patients: "Annotation | None" = None,
    unit: Unit | None = None,
    hgnc: Hgnc | None = None,
    recipe: str | Path | Recipe = "jury",
    seed: int = 0,
    held_out: Sequence[HeldOut] | None = None,
    progress: Progress | None = None,
) -> Exploration:
    """Compute the views of a cohort, as the recipe preprocesses and ranks it.

    Parameters
    ----------
    expression, labels, patients, unit, hgnc, recipe, seed, progress
        As for `train`.
    held_out
        The `findings.held_out` of a validated training, which tell the samples that were misclassified.
        Left out, the recipe's members are cross-validated here.

    Returns
    -------
    Exploration
        Plain data, which `genejury.figures.exploration_figures` draws.

    Examples
    --------
    >>> exploration = genejury.explore(expression, labels)
    >>> len(exploration.top_genes.genes)
    50
    """
    cohort = assemble_cohort(expression, labels, patients=patients, unit=unit, hgnc=hgnc)
    return explore_cohort(cohort, load_recipe(recipe), seed=seed, held_out=held_out, progress=progress)


def explore_cohort(
    cohort: Cohort, recipe: Recipe, *, seed: int, held_out: Sequence[HeldOut] | None, progress: Progress | None = None
) -> Exploration:
    """The same, of a cohort that has passed its checks. With an empty `held_out`, no sample is marked."""
    rng = np.random.default_rng(seed)
    if len(cohort.samples) > _MOST_SAMPLES_EXPLORED:
        cohort = cohort.take(_samples_by_turns(cohort.labels, _MOST_SAMPLES_EXPLORED, rng))
    search = plan_search(seed=seed)
    panels = search_cohort(
        cohort, search, keep=_PANELS_OF_EACH_SIZE, nested=True, svm=False, progress=progress, folds=FOLDS
    )
    with one_blas_thread():
        steps = accuracy_by_step(cohort, recipe, rng, progress=progress)
        levels = Levels.of(cohort, recipe.preprocessing)
        if held_out is None:
            calls = cross_validate(levels, recipe, rng, progress)
        else:
            calls = HeldOutCalls({each.sample for each in held_out if each.misclassified}, members=[])
        prepared = levels.prepared(np.arange(len(cohort.samples)))
        ranking = top_genes(prepared.values, prepared.labels, recipe)
        drawn = _samples_by_turns(cohort.labels, _MOST_SAMPLES_DRAWN, rng)
        return Exploration(
            top_genes=heat_map(prepared, ranking[:_HEAT_MAP_GENES], drawn),
            class_genes=class_heat_map(prepared, drawn),
            clustering=cluster_samples(prepared.take(drawn)),
            projection=project(prepared, ranking[:_TOP_GENES], calls.misclassified),
            stability=gene_stability(prepared, ranking, recipe, rng, count=_TOP_GENES, logged=levels.logged),
            steps=steps,
            members=calls.members,
            panels=panels.report,
            panel_scatter=panels.scatter(),
        )


def _samples_by_turns(labels: Ints, most: int, rng: np.random.Generator) -> Ints:
    """Rows in order of class. From a large cohort the classes take turns, so that a rare one is shown whole."""
    turn = np.empty(len(labels), int)
    for label, size in enumerate(np.bincount(labels)):
        turn[labels == label] = rng.permutation(size)
    rows = np.sort(turn.argsort(kind="stable")[:most])
    return rows[labels[rows].argsort(kind="stable")]
