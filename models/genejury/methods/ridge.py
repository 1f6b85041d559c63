"""Ridge regression on hundreds of genes. It is MELM's wide form: the same output solve, with no hidden layer.

A panel of three genes cannot separate many classes, nor average out the noise of any.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from genejury.data.arrays import Floats, Ints
from genejury.data.labels import emphasis, indicators
from genejury.data.records import ARRAY, record
from genejury.methods.base import Contrast, MemberScores, Method, TrainingSet


class RidgeSettings(Method):
    """The recipe's `wide` table."""

    sizes: tuple[PositiveInt, ...] = Field((100, 500, 2500), min_length=1, description="One solve on each top set.")
    ridge: PositiveFloat = Field(0.1, description="As a share of the samples' mean squared length.")

    def fit(self, training: TrainingSet, rng: np.random.Generator) -> "tuple[Ridge, ...]":
        return fit_ridges(training.values, training.labels, self, spreads=training.spreads)

    @staticmethod
    def member_schema() -> Any:
        return record(Ridge, weights=ARRAY, biases=ARRAY)


@dataclass(frozen=True, kw_only=True)
class Ridge:
    weights: Floats
    """The best genes x classes."""
    biases: Floats

    @property
    def genes(self) -> Ints:
        return np.arange(len(self.weights))

    def predict(self, values: Floats) -> MemberScores:
        """The scores are near 1 for the sample's class and near 0 for the others."""
        scores = values[:, : len(self.weights)] @ self.weights + self.biases
        return MemberScores(scores, scores.argmax(axis=1))

    def explain(self, values: Floats, scores: MemberScores, contrast: Contrast) -> tuple[slice, Floats]:
        read = slice(len(self.weights))
        slopes = contrast.direction @ self.weights.T
        return read, slopes * (values[:, read] - contrast.reference[:, read])


def fit_ridges(values: Floats, labels: Ints, settings: RidgeSettings, *, spreads: Floats) -> tuple[Ridge, ...]:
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
        solved = solve_ridge(inputs[:, :size], (classes - even) * factors, settings.ridge)
        weights = solved.astype(np.float64) / spreads[:size, None]
        solves.append(Ridge(weights=weights, biases=even - centre[:size] @ weights))
    return tuple(solves)


def solve_ridge(inputs: Floats, targets: Floats, ridge: float) -> Floats:
    """Through the smaller of the two Gram matrices."""
    dual = len(inputs) < inputs.shape[1]
    gram = inputs @ inputs.T if dual else inputs.T @ inputs
    gram[np.diag_indices_from(gram)] += ridge * gram.trace() / len(inputs) + 1e-12
    return inputs.T @ np.linalg.solve(gram, targets) if dual else np.linalg.solve(gram, inputs.T @ targets)
