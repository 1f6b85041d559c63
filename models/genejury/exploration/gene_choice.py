"""The genes that a recipe ranks highest, and how much that depends on single patients."""

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds
from genejury.exploration.report import Stability
from genejury.methods.ranking import rank_genes
from genejury.preprocessing.selection import ClassStatistics, filter_genes, screen_genes
from genejury.recipes import Recipe

# Together these keep the time linear in the cohort's size.
_MOST_ROUNDS = 100
_CONTENDERS = 2000


def top_genes(values: Floats, labels: Ints, recipe: Recipe) -> Ints:
    """All columns, in the order of the recipe's shared ranking or else of its first method's own."""
    method = recipe.committee or recipe.efunn or recipe.melm
    if method and not recipe.preprocessing.screen:
        return rank_genes(values, labels, method.ranking)
    return screen_genes(ClassStatistics.of(values, labels), np.arange(values.shape[1]), values.shape[1])


def gene_stability(
    cohort: Cohort, ranking: Ints, recipe: Recipe, rng: np.random.Generator, *, count: int, logged: bool
) -> Stability:
    """Filter and rank again without each patient in turn. `ranking` is that of the whole cohort."""
    contenders = cohort.with_genes([cohort.genes[column] for column in ranking[:_CONTENDERS]])
    folds = inner_folds(cohort.labels, cohort.patients, _MOST_ROUNDS, rng)
    tally = np.zeros(len(contenders.genes), int)
    for training, _ in folds:
        rest = contenders.take(training)
        kept = filter_genes(rest.values, rest.present, recipe.preprocessing, logged=logged)
        tally[kept[top_genes(rest.values[:, kept], rest.labels, recipe)[:count]]] += 1
    order = np.argsort(-tally, kind="stable")[: np.count_nonzero(tally)]
    return Stability(
        top=min(count, len(tally)),
        rounds=len(folds),
        chosen={contenders.genes[column]: int(tally[column]) for column in order},
    )
