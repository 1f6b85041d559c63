"""MELM's wide form: the closed-form output solve, on hundreds of genes in place of a hidden layer.

A panel of three genes cannot separate many classes, nor average out the noise of any.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from genejury.arrays import Floats, Ints
from genejury.methods.labels import emphasis, indicators
from genejury.methods.settings import Settings


class WideSettings(Settings):
    sizes: tuple[PositiveInt, ...] = Field((100, 500, 2500), min_length=1, description="A solve for each top set.")
    ridge: PositiveFloat = Field(0.5, description="As a share of a gene's mean variance, summed over the genes.")


@dataclass(frozen=True, kw_only=True)
class Wide:
    """The mean of the solves, which is one linear map."""

    weights: Floats
    """The first genes x classes."""
    biases: Floats

    def scores(self, values: Floats) -> Floats:
        """Samples x classes, near 1 for the sample's class and near 0 for the others."""
        return values[:, : len(self.weights)] @ self.weights + self.biases


def fit_wide(values: Floats, labels: Ints, settings: WideSettings, *, spreads: Floats) -> Wide:
    """Solve on the first columns of `values`, which are the best genes, each divided by its entry in `spreads`."""
    factors = emphasis(labels, balanced=True)[:, None]
    width = min(max(settings.sizes), values.shape[1])
    centre = np.square(factors[:, 0]) @ values[:, :width] / len(labels)
    inputs = (values[:, :width] - centre) / spreads[:width] * factors
    classes = indicators(labels).T
    targets = (classes - 1 / classes.shape[1]) * factors
    weights = np.zeros((width, classes.shape[1]))
    sizes = sorted({min(size, width) for size in settings.sizes})
    for size in sizes:
        weights[:size] += _ridge_solve(inputs[:, :size], targets, settings.ridge) / len(sizes)
    weights /= spreads[:width, None]
    return Wide(weights=weights, biases=1 / classes.shape[1] - centre @ weights)


def _ridge_solve(inputs: Floats, targets: Floats, ridge: float) -> Floats:
    """Through the smaller of the two Gram matrices."""
    dual = len(inputs) < inputs.shape[1]
    gram = inputs @ inputs.T if dual else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += ridge * gram.trace() / len(inputs) + 1e-12
    return inputs.T @ np.linalg.solve(gram, targets) if dual else np.linalg.solve(gram, inputs.T @ targets)
