"""Hierarchical clustering of samples. The labels take no part in it."""

import numpy as np
from pydantic import BaseModel, Field
from scipy.cluster.hierarchy import linkage

from genejury.cohort import Cohort

_GENES = 500


class Clustering(BaseModel):
    """Ward's method, on the genes that vary most."""

    classes: tuple[str, ...]
    samples: tuple[str, ...]
    labels: list[int] = Field(description="Each sample's index in `classes`.")
    genes: int = Field(description="How many were used.")
    merges: list[tuple[int, int, float, int]] = Field(
        description="SciPy's linkage matrix: the two clusters, their distance, and the samples in their union."
    )


def cluster_samples(cohort: Cohort) -> Clustering:
    values = cohort.values[:, np.argsort(-cohort.values.var(axis=0))[:_GENES]]
    return Clustering(
        classes=cohort.classes,
        samples=cohort.samples,
        labels=cohort.labels.tolist(),
        genes=values.shape[1],
        merges=linkage(values, "ward").tolist(),
    )
