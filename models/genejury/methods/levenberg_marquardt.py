"""Levenberg-Marquardt (LM) training of stacked networks, for the committee and for MELM.

Every network of a stack has its own damping, mu, and stops on its own. The step is (J'J + mu I)^-1 J'e, and there
are three ways to compute it, which suit different numbers of weights and residuals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from genejury.data.arrays import Floats, Ints
from genejury.methods.base import Settings
from genejury.methods.networks import Networks

# The schedule and the stops of MATLAB's trainlm.
_MU_FACTOR = 10.0
_LEAST_MU = 1e-20
_MOST_MU = 1e10
_LEAST_GRADIENT = 1e-7

_BATCH_VALUES = 2**18
"""Networks train in batches whose largest array is about this size, so that it stays in the processor's cache."""


class LMSettings(Settings):
    """The defaults take a few heavily damped steps, which fits the classes and not the noise."""

    epochs: NonNegativeInt = Field(4, le=10_000, description="The most steps of a network, not counting rejected ones.")
    goal: NonNegativeFloat = Field(0.0, description="A network stops at this mean squared error.")
    tolerance: float = Field(0.0, ge=0, lt=1, description="It also stops when a step lowers that by a smaller share.")
    mu: PositiveFloat = Field(1.0, description="The first step's damping.")
    exact_up_to: NonNegativeInt = Field(
        0, le=2000, description="A step is solved exactly when the weights or the residuals number at most this."
    )
    iterations: PositiveInt = Field(4, le=1000, description="Otherwise it takes this many of conjugate gradients.")


def flatten(layers: Sequence[Floats]) -> Floats:
    """Networks x weights."""
    return np.concatenate([layer.reshape(len(layer), -1) for layer in layers], axis=1)


def unflatten(weights: Floats, like: Sequence[Floats]) -> tuple[Floats, ...]:
    """Views of networks x weights, in the shapes of the layers `like`."""
    layers, start = [], 0
    for layer in like:
        layers.append(weights[:, start : start + layer[0].size].reshape(-1, *layer.shape[1:]))
        start += layer[0].size
    return tuple(layers)


class Jacobian:
    """One J for each network: a row per output and sample (samples vary fastest), and a column per weight.

    `signals` is from `Networks.signals`. `emphasis` (networks x 1 x samples) multiplies each sample's rows.
    """

    def __init__(self, networks: Networks, signals: Sequence[Floats], emphasis: Floats) -> None:
        *self._received, outputs = signals
        self._layers = networks.layers
        self._slopes = [1 - np.square(hidden[:, :-1]) for hidden in self._received[1:]]
        output_slope = outputs * (1 - outputs) if networks.output == "logistic" else np.ones_like(outputs)
        self._slopes.append(output_slope * emphasis)

    def times(self, step: Floats) -> Floats:
        """J step, as networks x residuals: how the outputs move with the weights."""
        changes = unflatten(step, self._layers)
        moved = changes[0] @ self._received[0]
        moved *= self._slopes[0]
        for depth in range(1, len(changes)):
            moved = self._layers[depth][:, :, :-1] @ moved
            moved += changes[depth] @ self._received[depth]
            moved *= self._slopes[depth]
        return moved.reshape(len(step), -1)

    def transposed_times(self, residuals: Floats) -> Floats:
        """J' residuals, as networks x weights: back-propagation."""
        blame = residuals.reshape(self._slopes[-1].shape) * self._slopes[-1]
        gradients = [blame @ self._received[-1].mT]
        for depth in range(len(self._layers) - 1, 0, -1):
            blame = self._layers[depth][:, :, :-1].mT @ blame
            blame *= self._slopes[depth - 1]
            gradients.append(blame @ self._received[depth - 1].mT)
        return flatten(gradients[::-1])

    def transposed(self) -> Floats:
        """J' written out, as networks x weights x residuals."""
        count, outputs, samples = self._slopes[-1].shape
        blocks = [
            (sensitivity[:, :, None] * received[:, None, :, None]).reshape(count, -1, outputs * samples)
            for sensitivity, received in self._sensitivities()
        ]
        return np.concatenate(blocks[::-1], axis=1)

    def gram(self) -> Floats:
        """JJ', as networks x residuals x residuals, without forming J.

        A weight's derivative is its unit's sensitivity D times its input A, so each layer adds (D'D) * (A'A).
        """
        count, outputs, samples = self._slopes[-1].shape
        gram = np.zeros((count, outputs, samples, outputs * samples), self._slopes[-1].dtype)
        for sensitivity, received in self._sensitivities():
            by_residual = sensitivity.reshape(count, -1, outputs * samples)
            term = (by_residual.mT.copy() @ by_residual).reshape(gram.shape)
            term *= (received.mT @ np.tile(received, outputs))[:, None]
            gram += term
        return gram.reshape(count, outputs * samples, -1)

    def _sensitivities(self) -> Iterator[tuple[Floats, Floats]]:
        """From the last layer down: d output / d unit's sum (networks x units x outputs x samples), and its inputs."""
        count, outputs, samples = self._slopes[-1].shape
        sensitivity = np.eye(outputs, dtype=self._slopes[-1].dtype)[:, :, None] * self._slopes[-1][:, None]
        yield sensitivity, self._received[-1]
        for depth in range(len(self._layers) - 1, 0, -1):
            below = self._layers[depth][:, :, :-1].mT @ sensitivity.reshape(count, -1, outputs * samples)
            sensitivity = below.reshape(count, -1, outputs, samples) * self._slopes[depth - 1][:, :, None]
            yield sensitivity, self._received[depth - 1]


def train_networks(
    networks: Networks, values: Floats, targets: Floats, emphasis: Floats, settings: LMSettings
) -> Networks:
    """Return the networks trained from their present weights, in the precision of those weights.

    `targets` is outputs x samples. `emphasis` multiplies each sample's residuals. It has one value per sample, or is
    networks x samples, where zeros hold samples out.
    """
    emphasis = np.broadcast_to(emphasis, (len(networks), len(values)))[:, None]
    size = _batch_size(networks, targets, settings)
    batches = (slice(start, start + size) for start in range(0, len(networks), size))
    weights = [_descend(networks.take(batch), values, targets, emphasis[batch], settings) for batch in batches]
    return replace(networks, layers=unflatten(np.concatenate(weights), networks.layers))


def _batch_size(networks: Networks, targets: Floats, settings: LMSettings) -> int:
    side = min(sum(layer[0].size for layer in networks.layers), targets.size)
    widest = max(max(layer.shape[1:]) for layer in networks.layers)
    largest: int = side * targets.size if side <= settings.exact_up_to else widest * targets.shape[1]
    return max(1, _BATCH_VALUES // largest)


def _descend(networks: Networks, values: Floats, targets: Floats, emphasis: Floats, settings: LMSettings) -> Floats:
    """Networks x weights, after training."""
    weights = flatten(networks.layers)
    mu = np.full(len(weights), settings.mu, weights.dtype)
    epochs = np.zeros(len(weights), int)
    fed = networks.feed(values)
    goal = settings.goal * targets.size

    def run(rows: Ints, tried: Floats) -> tuple[Networks, list[Floats], Floats]:
        stack = replace(networks, inputs=networks.inputs[rows], layers=unflatten(tried, networks.layers))
        signals = stack.signals(fed[rows])
        return stack, signals, ((targets - signals[-1]) * emphasis[rows]).reshape(len(tried), -1)

    active = np.flatnonzero(epochs < settings.epochs)
    while len(active):
        stack, signals, residuals = run(active, weights[active])
        jacobian = Jacobian(stack, signals, emphasis[active])
        gradient = jacobian.transposed_times(residuals)
        tried = weights[active] + _step(jacobian, residuals, gradient, mu[active], settings)
        *_, left = run(active, tried)
        before, error = np.vecdot(residuals, residuals), np.vecdot(left, left)
        better = error < before
        weights[active[better]] = tried[better]
        epochs[active] += better
        mu[active] = np.maximum(mu[active] * np.where(better, 1 / _MU_FACTOR, _MU_FACTOR), _LEAST_MU)
        settled = (error <= goal) | (error > (1 - settings.tolerance) * before)
        arrived = (better & settled) | (np.linalg.vector_norm(gradient, axis=1) < _LEAST_GRADIENT)
        active = active[~arrived & (epochs[active] < settings.epochs) & (mu[active] <= _MOST_MU)]
    return weights


def _step(jacobian: Jacobian, residuals: Floats, gradient: Floats, mu: Floats, settings: LMSettings) -> Floats:
    if min(residuals.shape[1], gradient.shape[1]) > settings.exact_up_to:
        return matrix_free_step(jacobian, gradient, mu, settings.iterations)
    if residuals.shape[1] < gradient.shape[1]:
        return residual_space_step(jacobian, residuals, mu)
    return weight_space_step(jacobian, gradient, mu)


def weight_space_step(jacobian: Jacobian, gradient: Floats, mu: Floats) -> Floats:
    """The textbook form, for networks with fewer weights than residuals."""
    transposed = jacobian.transposed()
    return _solve_damped(transposed @ transposed.mT, gradient, mu)


def residual_space_step(jacobian: Jacobian, residuals: Floats, mu: Floats) -> Floats:
    """J'(JJ' + mu I)^-1 e, for networks with fewer residuals than weights."""
    return jacobian.transposed_times(_solve_damped(jacobian.gram(), residuals, mu))


def matrix_free_step(jacobian: Jacobian, gradient: Floats, mu: Floats, iterations: int) -> Floats:
    """Conjugate gradients, in time linear in the samples. Stopping early damps the step further."""
    tiny = np.finfo(gradient.dtype).tiny
    step = np.zeros_like(gradient)
    direction = remainder = gradient
    size = np.vecdot(remainder, remainder)
    for _ in range(iterations):
        bent = jacobian.transposed_times(jacobian.times(direction)) + mu[:, None] * direction
        length = (size / (np.vecdot(direction, bent) + tiny))[:, None]
        step += length * direction
        remainder = remainder - length * bent
        size, previous = np.vecdot(remainder, remainder), size
        direction = remainder + (size / (previous + tiny))[:, None] * direction
    return step


def _solve_damped(matrices: Floats, sides: Floats, mu: Floats) -> Floats:
    """Solve each (matrix + mu I) x = side by Cholesky, overwriting the matrices.

    Where rounding has left a matrix indefinite, x is zero: the step fails, and so the damping rises.
    """
    from scipy.linalg import lapack  # numpy has no Cholesky solver, and would widen float32

    solve = lapack.sposv if matrices.dtype == np.float32 else lapack.dposv
    np.einsum("nii->ni", matrices)[...] += mu[:, None]
    solutions = np.zeros_like(sides)
    for network, (matrix, side) in enumerate(zip(matrices, sides, strict=True)):
        _, solution, failed = solve(matrix.T, side, lower=True, overwrite_a=True)
        if not failed:
            solutions[network] = solution
    return solutions
