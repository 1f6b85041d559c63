"""Many small feed-forward networks of one shape, held and run as one array."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.records import ARRAY, many, record


@dataclass(frozen=True, kw_only=True)
class Networks:
    """A stack of networks with tanh hidden layers.

    A network narrower than the stack has spare units whose weights, in and out, are zero. No gradient reaches them.
    """

    inputs: Ints
    """Networks x inputs: the columns that each network reads."""
    layers: tuple[Floats, ...]
    """Each is networks x units x (units below + 1). The last column holds the biases."""
    output: Literal["logistic", "linear"]

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, kept: Ints | Bools | slice) -> Self:
        """The stack of these networks alone."""
        return replace(self, inputs=self.inputs[kept], layers=tuple(layer[kept] for layer in self.layers))

    def for_prediction(self) -> Self:
        """The same networks in float64."""
        return replace(self, layers=tuple(layer.astype(np.float64) for layer in self.layers))

    def outputs(self, values: Floats) -> Floats:
        """Networks x samples x outputs, from samples x columns."""
        return self.signals(self.feed(values))[-1].mT

    def feed(self, values: Floats) -> Floats:
        """Networks x (inputs + 1) x samples: what the first layer receives, with a row of ones for its biases."""
        fed = np.empty((len(self.inputs), self.inputs.shape[1] + 1, len(values)), self.layers[0].dtype)
        fed[:, :-1] = values.T[self.inputs]
        fed[:, -1] = 1
        return fed

    def signals(self, fed: Floats) -> list[Floats]:
        """What each layer receives, shaped like `fed`, and last the outputs as networks x outputs x samples."""
        signals = [fed]
        for layer in self.layers[:-1]:
            signals.append(activate(layer, signals[-1]))
        return [*signals, self._output(self.layers[-1] @ signals[-1])]

    def attribute(self, values: Floats, reference: Floats, direction: Floats) -> Floats:
        """Samples x columns: each column's share in how far the outputs move from `reference` to `values`.

        The outputs are weighted by `direction` (samples x outputs) and summed over the networks. This is DeepLIFT's
        rescale rule: back-propagation with each unit's secant in place of its slope, so the shares add up exactly.
        """
        count, slopes = len(values), []
        received = fed = self.feed(np.concatenate([values, reference]))
        for layer in self.layers:
            sums = layer @ received
            received = self._output(sums) if layer is self.layers[-1] else activate(layer, received)
            rise, run = (
                each[:, : sums.shape[1], :count] - each[:, : sums.shape[1], count:] for each in (received, sums)
            )
            slopes.append(rise / np.where(run == 0, 1, run))
        passed = direction.T
        for layer, slope in zip(self.layers[::-1], slopes[::-1], strict=True):
            passed = layer[:, :, :-1].mT @ (passed * slope)
        shares = passed * (fed[:, :-1, :count] - fed[:, :-1, count:])
        cells = self.inputs[:, :, None] + values.shape[1] * np.arange(count)
        return np.bincount(cells.ravel(), shares.ravel(), values.size).reshape(values.shape)  # type: ignore[return-value]

    def _output(self, sums: Floats) -> Floats:
        # The logistic function, written so that it cannot overflow.
        return 0.5 + 0.5 * np.tanh(0.5 * sums) if self.output == "logistic" else sums


NETWORKS = record(Networks, inputs=ARRAY, layers=many(ARRAY), output=Literal["logistic", "linear"])


def activate(layer: Floats, received: Floats) -> Floats:
    """A hidden layer's activations, with a row of ones for the next layer's biases."""
    passed = np.empty((len(received), layer.shape[-2] + 1, received.shape[-1]), received.dtype)
    np.tanh(layer @ received, out=passed[:, :-1])
    passed[:, -1] = 1
    return passed
