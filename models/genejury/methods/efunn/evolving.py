"""Learning one sample at a time: rules are made, moved and merged."""

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.efunn.model import Nodes, distances
from genejury.methods.efunn.settings import EFuNNSettings


def evolve(
    memberships: Floats, labels: Ints, settings: EFuNNSettings, rng: np.random.Generator, start: Nodes | None = None
) -> Nodes:
    """Show the samples in random order, `passes` times over, to the rules `start` or to an empty network."""
    layer = _GrowingLayer(memberships[:0], settings)
    if start is not None:
        layer.centres = start.centres.astype(memberships.dtype)
        layer.classes, layer.support = start.classes.tolist(), start.support.tolist()
    order = np.concatenate([rng.permutation(len(labels)) for _ in range(settings.passes)])
    for shown, (row, label) in enumerate(zip(order.tolist(), labels[order].tolist(), strict=True), start=1):
        layer.learn(memberships[row], label)
        if settings.aggregate_every and (shown % settings.aggregate_every == 0 or shown == len(order)):
            layer.aggregate()
    return Nodes(
        centres=layer.centres,
        classes=np.array(layer.classes),
        support=np.array(layer.support),
        radii=np.full(len(layer.classes), settings.max_field),
    )


class _GrowingLayer:
    def __init__(self, centres: Floats, settings: EFuNNSettings) -> None:
        self.centres = centres
        self.classes: list[int] = []
        self.support: list[float] = []
        self._settings = settings
        self._showing = 1 / settings.passes  # so that a sample counts once over all passes

    def learn(self, sample: Floats, label: int) -> None:
        if self.classes:
            found = distances(sample[None], self.centres)[0]
            winner = int(found.argmin())
            if self._accepts(winner, float(found[winner]), label):
                self._absorb(winner, sample, self._showing)
                return
        self.centres = np.concatenate([self.centres, sample[None]])
        self.classes.append(label)
        self.support.append(self._showing)

    def aggregate(self) -> None:
        """Merge each rule into the nearest older rule of its class that lies within the largest field."""
        kept: dict[int, list[int]] = {}
        for rule, label in enumerate(self.classes):
            elders = kept.setdefault(label, [])
            found = distances(self.centres[rule : rule + 1], self.centres[elders])[0] if elders else None
            if found is not None and found.min() <= self._settings.max_field:
                self._absorb(elders[found.argmin()], self.centres[rule], self.support[rule])
            else:
                elders.append(rule)
        rules = [rule for elders in kept.values() for rule in elders]
        self.centres = self.centres[rules]
        self.classes = [self.classes[rule] for rule in rules]
        self.support = [self.support[rule] for rule in rules]

    def _accepts(self, rule: int, distance: float, label: int) -> bool:
        # The output is the rule's class at the rule's activation. This is its fuzzy distance from the true class.
        error = distance / (2 - distance) if self.classes[rule] == label else 1.0
        return distance <= self._settings.max_field and error <= self._settings.error_threshold

    def _absorb(self, rule: int, point: Floats, support: float) -> None:
        self.support[rule] += support
        self.centres[rule] += support / self.support[rule] * (point - self.centres[rule])
