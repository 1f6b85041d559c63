"""The genes that tell the classes apart, sample by sample."""

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.exploration.report import HeatMap
from genejury.methods.base import Scaling
from genejury.methods.ranking import class_correlations

_ROWS = 60
_GENES_OF_A_CLASS = (2, 20)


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
    count = np.clip(_ROWS // len(cohort.label_set.labels), *_GENES_OF_A_CLASS)
    genes = [order[marks[order] == label][:count] for label in range(len(cohort.label_set.labels))]
    return heat_map(cohort, np.concatenate(genes), rows)
