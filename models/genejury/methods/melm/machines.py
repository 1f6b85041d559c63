"""Start, screen, train and validate the machines of many panels at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.labels import emphasis, indicators
from genejury.methods.levenberg_marquardt import train_networks
from genejury.methods.melm.settings import MELMSettings
from genejury.methods.networks import Networks, activate
from genejury.methods.ranking import f_statistics

_SAATY_SCALE = 9.0
_POWER_ITERATIONS = 12
_BATCH_VALUES = 2**18


class Merit(NamedTuple):
    """How each panel did on samples that it was not trained on."""

    accuracy: Floats
    error: Floats
    """The mean squared error of the outputs."""


def ahp_priorities(strengths: Floats) -> Floats:
    """Panels x genes, summing to 1: the principal eigenvector of the genes' pairwise ratios, held to 1/9..9."""
    strengths = np.maximum(strengths, 1e-12)
    comparisons = np.clip(strengths[:, :, None] / strengths[:, None], 1 / _SAATY_SCALE, _SAATY_SCALE)
    priorities: Floats = np.ones_like(strengths)
    for _ in range(_POWER_ITERATIONS):
        priorities = np.einsum("pij,pj->pi", comparisons, priorities)
        priorities /= priorities.sum(axis=1, keepdims=True)
    return priorities


@dataclass(frozen=True, kw_only=True)
class Machines:
    """All that a panel's machine depends on besides its genes. `panels` is always panels x columns of `values`."""

    values: Floats
    """Samples x the candidate genes, standardised."""
    labels: Ints
    strengths: Floats
    """Each candidate's ANOVA F."""
    draws: Floats
    """Units x (genes + 1), uniform in -1..1. All panels start from the same draws, so that luck favours none."""
    hidden: int
    ridge: float
    settings: MELMSettings

    @classmethod
    def prepare(cls, values: Floats, labels: Ints, settings: MELMSettings, rng: np.random.Generator) -> Self:
        return cls(
            values=values.astype(np.float32),
            labels=labels,
            strengths=f_statistics(values, labels),
            draws=rng.uniform(-1, 1, (max(settings.hidden), values.shape[1] + 1)),
            hidden=settings.hidden[0],
            ridge=settings.ridge[0],
            settings=settings,
        )

    def screen(self, panels: Ints) -> Merit:
        """Leave-one-out merit before LM, in closed form: a left-out residual is the residual / (1 - leverage)."""
        targets, factors = indicators(self.labels), self._emphasis()
        merits = []
        for batch in self._batches(panels, 1):
            hidden, solver = self._pseudo_inverse(self._started(batch), factors)
            leverage = np.einsum("pus,pus->ps", hidden, solver)[:, None]
            residuals = targets - (targets @ solver.mT) @ hidden
            residuals /= np.maximum(1 - leverage, 1e-3)
            merits.append(self._merit(residuals, np.arange(len(self.labels))))
        return Merit(*np.concatenate(merits, axis=1))

    def validate(self, panels: Ints, folds: Sequence[tuple[Ints, Ints]]) -> Merit:
        """The merit of the full MELM over the folds. Every panel and fold is one network of a stack."""
        in_training = np.array([np.bincount(training, minlength=len(self.labels)) for training, _ in folds], np.float32)
        rows = np.concatenate([held_out for _, held_out in folds])
        fold_of = np.repeat(np.arange(len(folds)), [len(held_out) for _, held_out in folds])
        merits = []
        for batch in self._batches(panels, len(folds)):
            factors = np.tile(in_training * self._emphasis(), (len(batch), 1))
            outputs = self._trained(batch.repeat(len(folds), axis=0), factors).outputs(self.values)
            unseen = outputs.reshape(len(batch), len(folds), *outputs.shape[1:])[:, fold_of, rows]
            merits.append(self._merit(indicators(self.labels)[:, rows] - unseen.mT, rows))
        return Merit(*np.concatenate(merits, axis=1))

    def train(self, panels: Ints) -> Networks:
        """The panels' machines, trained on all samples."""
        return self._trained(panels, self._emphasis())

    def tuning_panels(self) -> Ints:
        """Runs of neighbours in the ranking, so that the settings are tuned before any panel is favoured."""
        genes = self.values.shape[1]
        size = min(self.settings.size, genes)
        return np.arange(genes // size * size).reshape(-1, size)

    def tuned(self, folds: Sequence[tuple[Ints, Ints]]) -> Self:
        """With the hidden size and the ridge that give the least error over the folds."""
        panels = self.tuning_panels()
        grid = [
            replace(self, hidden=units, ridge=ridge) for units in self.settings.hidden for ridge in self.settings.ridge
        ]
        return min(grid, key=lambda machines: machines.validate(panels, folds).error.mean()) if grid[1:] else self

    def _trained(self, panels: Ints, factors: Floats) -> Networks:
        targets, started = indicators(self.labels), self._started(panels)
        _, solver = self._pseudo_inverse(started, factors)
        solved = replace(started, layers=(*started.layers, targets @ solver.mT))
        return train_networks(solved, self.values, targets, factors, self.settings.training)

    def _started(self, panels: Ints) -> Networks:
        """The hidden layers alone. With the AHP start, a gene's weights grow with its priority."""
        count, size = panels.shape
        gains = np.ones((count, 1, size + 1))
        if self.settings.start == "ahp":
            gains[:, 0, :-1] = size * ahp_priorities(self.strengths[panels])
        layer = gains * self.draws[: self.hidden, -size - 1 :]
        return Networks(inputs=panels, layers=(layer.astype(np.float32),), output="linear")

    def _pseudo_inverse(self, started: Networks, factors: Floats) -> tuple[Floats, Floats]:
        """The hidden activations H, and (H W H' + ridge I)^-1 H W, with W the samples' weights."""
        hidden = activate(started.layers[0], started.feed(self.values))
        weighted = hidden * np.square(factors)[..., None, :]
        gram = weighted @ hidden.mT
        # Below this floor, float32's rounding in the Gram matrix could outweigh the ridge.
        ridge = max(self.ridge, 1e-5 * len(self.labels))
        return hidden, np.linalg.inv(gram + ridge * np.eye(gram.shape[1], dtype=np.float32)) @ weighted

    def _merit(self, residuals: Floats, rows: Ints) -> Merit:
        """From the residuals of the samples `rows`, as panels x classes x samples."""
        labels, weights = self.labels[rows], np.square(self._emphasis()[rows])
        outputs = indicators(self.labels)[:, rows] - residuals
        own = outputs[:, labels, np.arange(len(rows))]
        right = (outputs >= own[:, None]).sum(axis=1) == 1
        error = np.einsum("pcs,pcs->ps", residuals, residuals) @ weights / weights.sum()
        return Merit(right.mean(axis=1), error)

    def _emphasis(self) -> Floats:
        return emphasis(self.labels, balanced=self.settings.balanced)

    def _batches(self, panels: Ints, copies: int) -> Iterator[Ints]:
        rows = max(self.hidden, int(self.labels.max())) + 1
        step = max(1, _BATCH_VALUES // (copies * rows * len(self.labels)))
        return (panels[start : start + step] for start in range(0, len(panels), step))
