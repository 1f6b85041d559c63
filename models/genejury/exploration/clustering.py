"""Hierarchical clustering of samples. The labels take no part in it."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from genejury.data.cohort import Cohort
from genejury.exploration.report import Clustering

_GENES = 500


def cluster_samples(cohort: Cohort) -> Clustering:
    values = cohort.values[:, np.argsort(-cohort.values.var(axis=0))[:_GENES]]
    return Clustering(
        classes=cohort.label_set.labels,
        samples=cohort.samples,
        labels=cohort.labels.tolist(),
        genes=values.shape[1],
        merges=linkage(values, "ward").tolist(),
    )
