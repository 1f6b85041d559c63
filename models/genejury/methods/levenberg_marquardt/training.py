"""The LM loop. Every network of a stack has its own damping and stops in its own time."""

from dataclasses import replace

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.levenberg_marquardt.jacobian import Jacobian, flatten, unflatten
from genejury.methods.levenberg_marquardt.settings import LMSettings
from genejury.methods.levenberg_marquardt.steps import matrix_free_step, residual_space_step, weight_space_step
from genejury.methods.networks import Networks

# The schedule and the stops of MATLAB's trainlm.
_MU_FACTOR = 10.0
_LEAST_MU = 1e-20
_MOST_MU = 1e10
_LEAST_GRADIENT = 1e-7

_BATCH_VALUES = 2**18
"""Networks train in batches whose largest array is about this size, so that it stays in the processor's cache."""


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
