"""Views of the samples and genes as they are: heat maps, clustering, and how stable the choice of genes is."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.folds import inner_folds
from genejury.exploration.report import Clustering, HeatMap, Stability
from genejury.methods.base import Scaling
from genejury.methods.ranking import class_correlations, rank_genes
from genejury.preprocessing.selection import ClassStatistics, filter_genes, screen_genes
from genejury.recipes import Recipe

_CLUSTERED_GENES = 500
_HEAT_MAP_ROWS = 60
_GENES_OF_A_CLASS = (2, 20)
# Together these keep the time for the genes' stability linear in the cohort's size.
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


def heat_map(cohort: Cohort, genes: Ints, rows: Ints) -> HeatMap:
    """Of these columns, best first, in these samples."""
    marks = class_correlations(cohort.values[:, genes], cohort.labels).argmax(axis=0)
    order = marks.argsort(kind="stable")
    scaled = Scaling.standard(cohort.values, genes[order]).apply(cohort.values[rows])
    return HeatMap(
        classes=cohort.label_set.labels,
        samples=[cohort.samples[row] for row in rows],
        labels=cohort.labels[rows].tolist(),
        genes=[cohort.genes[column] for column in genes[order]],
        marks=marks[order].tolist(),
        values=scaled.T.round(2).tolist(),
    )


def class_heat_map(cohort: Cohort, rows: Ints) -> HeatMap:
    """Of the genes that each class raises most clearly above the rest, equally many for each."""
    correlations = class_correlations(cohort.values, cohort.labels)
    marks, order = correlations.argmax(axis=0), np.argsort(-correlations.max(axis=0), kind="stable")
    count = np.clip(_HEAT_MAP_ROWS // len(cohort.label_set.labels), *_GENES_OF_A_CLASS)
    genes = [order[marks[order] == label][:count] for label in range(len(cohort.label_set.labels))]
    return heat_map(cohort, np.concatenate(genes), rows)


def cluster_samples(cohort: Cohort) -> Clustering:
    """Hierarchical clustering, in which the labels take no part."""
    values = cohort.values[:, np.argsort(-cohort.values.var(axis=0))[:_CLUSTERED_GENES]]
    return Clustering(
        classes=cohort.label_set.labels,
        samples=cohort.samples,
        labels=cohort.labels.tolist(),
        genes=values.shape[1],
        merges=linkage(values, "ward").tolist(),
    )
