"""Compute every view of a cohort once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genejury.data.annotations import Annotation
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.genes import Hgnc
from genejury.data.units import Unit
from genejury.exploration.clustering import cluster_samples
from genejury.exploration.gene_choice import gene_stability, top_genes
from genejury.exploration.heat_maps import class_heat_map, heat_map
from genejury.exploration.projection import project
from genejury.exploration.report import Exploration
from genejury.exploration.steps import accuracy_by_step
from genejury.io import Expression
from genejury.panels.finding import plan_search, search_cohort
from genejury.preprocessing.levels import Levels
from genejury.recipes import Recipe, load_recipe
from genejury.runtime.parallel import one_blas_thread
from genejury.runtime.progress import Progress
from genejury.training.checks.findings import HeldOut
from genejury.training.train import assemble_cohort, run_training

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
    """Explore a cohort as the recipe preprocesses and ranks it.

    `held_out` is from the findings of a validated training, and tells which samples were misclassified. Without it,
    that training is run here.
    """
    chosen = load_recipe(recipe)
    if held_out is None:
        held_out = run_training(
            expression, labels, patients=patients, unit=unit, hgnc=hgnc, recipe=chosen, seed=seed, progress=progress
        ).findings.held_out
    cohort = assemble_cohort(expression, labels, patients=patients, unit=unit, hgnc=hgnc)
    return explore_cohort(cohort, chosen, seed=seed, held_out=held_out, progress=progress)


def explore_cohort(
    cohort: Cohort, recipe: Recipe, *, seed: int, held_out: Sequence[HeldOut], progress: Progress | None = None
) -> Exploration:
    """The same, of a cohort that has passed its checks. With an empty `held_out`, no sample is marked."""
    rng = np.random.default_rng(seed)
    if len(cohort.samples) > _MOST_SAMPLES_EXPLORED:
        cohort = cohort.take(_samples_by_turns(cohort.labels, _MOST_SAMPLES_EXPLORED, rng))
    search = plan_search(seed=seed)
    panels = search_cohort(cohort, search, keep=_PANELS_OF_EACH_SIZE, nested=True, svm=False, progress=progress)
    with one_blas_thread():
        steps = accuracy_by_step(cohort, recipe, rng, progress=progress)
        levels = Levels.of(cohort, recipe.preprocessing)
        prepared = levels.prepared(np.arange(len(cohort.samples)))
        ranking = top_genes(prepared.values, prepared.labels, recipe)
        drawn = _samples_by_turns(cohort.labels, _MOST_SAMPLES_DRAWN, rng)
        return Exploration(
            top_genes=heat_map(prepared, ranking[:_HEAT_MAP_GENES], drawn),
            class_genes=class_heat_map(prepared, drawn),
            clustering=cluster_samples(prepared.take(drawn)),
            projection=project(prepared, ranking[:_TOP_GENES], held_out),
            stability=gene_stability(prepared, ranking, recipe, rng, count=_TOP_GENES, logged=levels.logged),
            steps=steps,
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
