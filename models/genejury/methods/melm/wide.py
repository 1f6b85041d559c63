"""MELM's wide form: the closed-form output solve, on hundreds of genes in place of a hidden layer.

A panel of three genes cannot separate many classes, nor average out the noise of any.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from genejury.data.arrays import Floats, Ints
from genejury.methods.labels import emphasis, indicators
from genejury.methods.settings import Settings


class WideSettings(Settings):
    sizes: tuple[PositiveInt, ...] = Field((100, 500, 2500), min_length=1, description="One solve on each top set.")
    ridge: PositiveFloat = Field(0.1, description="As a share of the samples' mean squared length.")


@dataclass(frozen=True, kw_only=True)
class Wide:
    weights: Floats
    """The best genes x classes."""
    biases: Floats

    def scores(self, values: Floats) -> Floats:
        """Samples x classes, near 1 for the sample's class and near 0 for the others."""
        return values[:, : len(self.weights)] @ self.weights + self.biases


def fit_wide(values: Floats, labels: Ints, settings: WideSettings, *, spreads: Floats) -> tuple[Wide, ...]:
    """Solve on the first columns of `values`, which are the best genes, each divided by its entry in `spreads`.

    Every class has the same weight, whatever its size.
    """
    sizes = sorted({min(size, values.shape[1]) for size in settings.sizes})
    factors = emphasis(labels, balanced=True)[:, None]
    centre = np.square(factors[:, 0]) @ values[:, : sizes[-1]] / len(labels)
    inputs = values[:, : sizes[-1]] - centre
    inputs /= spreads[: sizes[-1]]
    inputs *= factors
    classes = indicators(labels).T
    even = 1 / classes.shape[1]
    solves = []
    for size in sizes:
        solved = _ridge_solve(inputs[:, :size], (classes - even) * factors, settings.ridge)
        weights = solved.astype(np.float64) / spreads[:size, None]
        solves.append(Wide(weights=weights, biases=even - centre[:size] @ weights))
    return tuple(solves)


def _ridge_solve(inputs: Floats, targets: Floats, ridge: float) -> Floats:
    """Through the smaller of the two Gram matrices."""
    dual = len(inputs) < inputs.shape[1]
    gram = inputs @ inputs.T if dual else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += ridge * gram.trace() / len(inputs) + 1e-12
    return inputs.T @ np.linalg.solve(gram, targets) if dual else np.linalg.solve(gram, inputs.T @ targets)
