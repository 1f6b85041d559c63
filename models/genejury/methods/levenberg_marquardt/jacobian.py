"""The derivatives of stacked networks' outputs by their weights, kept as the factors that back-propagation gives."""

from collections.abc import Iterator, Sequence

import numpy as np

from genejury.data.arrays import Floats
from genejury.methods.networks import Networks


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
