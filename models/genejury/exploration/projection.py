"""The samples in the plane of the top genes' first two principal components."""

from collections.abc import Collection

import numpy as np
from pydantic import BaseModel, Field

from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.profiles import Profiles
from genejury.errors import InputError
from genejury.model import Model

Point = tuple[float, float]


class Projection(BaseModel):
    """The labels chose the genes, so the classes look further apart here than new samples will be."""

    classes: tuple[str, ...]
    samples: tuple[str, ...]
    labels: list[int] = Field(description="Each sample's index in `classes`.")
    points: list[Point]
    misclassified: list[int] = Field(description="The samples whose most probable class was wrong when held out.")
    explained: Point = Field(description="Each component's share of these genes' variance.")
    genes: list[str]
    centre: list[float]
    loadings: list[Point]

    def place(self, model: Model, profiles: Profiles) -> list[Point | None]:
        """Where new samples lie; None for one that fails QC. `model` must have the recipe and cohort explored."""
        column_of = {model.genes[gene]: column for column, gene in enumerate(model.normaliser.columns.tolist())}
        if not column_of.keys() >= set(self.genes):
            raise InputError("The model lacks genes of this projection, so it was not trained on the cohort explored.")
        columns = [column_of[gene] for gene in self.genes]
        points: list[Point | None] = []
        for profile in profiles.values:
            values, faults, _ = model.quality.examine(profile, profiles.unit)
            if faults:
                points.append(None)
                continue
            levels, _ = model.classifier.ensemble.complete(model.normaliser.apply([values]))
            points.append(tuple(((levels[0, columns] - self.centre) @ self.loadings).tolist()))
        return points


def project(cohort: Cohort, genes: Ints, misclassified: Collection[str]) -> Projection:
    values = cohort.values[:, genes].astype(np.float64)
    centre = values.mean(axis=0)
    _, singular, axes = np.linalg.svd(values - centre, full_matrices=False)
    # A single gene has no second component.
    variances, loadings = np.pad(np.square(singular), (0, 1)), np.pad(axes, ((0, 1), (0, 0)))[:2].T
    return Projection(
        classes=cohort.label_set.labels,
        samples=cohort.samples,
        labels=cohort.labels.tolist(),
        points=((values - centre) @ loadings).round(4).tolist(),
        misclassified=[row for row, sample in enumerate(cohort.samples) if sample in misclassified],
        explained=(variances[:2] / (variances.sum() or 1)).tolist(),
        genes=[cohort.genes[column] for column in genes],
        centre=centre.tolist(),
        loadings=loadings.tolist(),
    )
