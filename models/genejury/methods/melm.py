"""MELM, the modified extreme learning machine, on searched panels of a few genes.

From Bharathi and Natarajan, American Journal of Applied Sciences 8(12), 2011.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import comb
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from genejury.data.arrays import Floats, Ints
from genejury.data.folds import inner_folds
from genejury.data.labels import emphasis, indicators
from genejury.data.records import record
from genejury.errors import LimitError
from genejury.methods.base import SCALING, Contrast, MemberScores, Method, Scaling, TrainingSet, Width
from genejury.methods.levenberg_marquardt import LMSettings, train_networks
from genejury.methods.networks import NETWORKS, Networks, activate
from genejury.methods.ranking import Ranking, f_statistics, rank_genes

_SAATY_SCALE = 9.0
_POWER_ITERATIONS = 12
_BATCH_VALUES = 2**18

MOST_PANELS = 200_000


class MELMSettings(Method):
    """The defaults are the jury's form. The `melm` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    top: PositiveInt = Field(20, description="Panels are drawn from this many of the best genes.")
    size: PositiveInt = Field(3, description="The most genes in a panel.")
    beam: PositiveInt | Literal["all"] = Field(8, description="How many of a size's best panels grow by one gene.")
    shortlist: NonNegativeInt | Literal["all"] = Field(
        0, description="How many of a size's best panels in the screen are then validated with the full MELM."
    )
    folds: int = Field(5, ge=2, le=20, description="Of that validation.")
    good_enough: float | None = Field(None, gt=0, le=1, description="No larger panels are tried after this accuracy.")
    panels: PositiveInt = Field(15, le=1000, description="The scores are the mean over this many of the best panels.")
    start: Literal["ahp", "random"] = "ahp"
    hidden: tuple[Width, ...] = Field((8,), min_length=1, description="Units. Several values are tuned among.")
    ridge: tuple[PositiveFloat, ...] = Field(
        (1.0,), min_length=1, description="Steadies the pseudo-inverse. Several values are tuned among."
    )
    balanced: bool = Field(default=True, description="Give every class the same weight in training.")
    training: LMSettings = LMSettings(epochs=2)

    @field_validator("hidden", "ridge", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return (given,) if isinstance(given, Real) else given

    def fit(self, training: TrainingSet, rng: np.random.Generator) -> "list[MELM]":
        values, labels = training.values, training.labels
        return [fit_melm(values, labels, self, rng=rng, ranking=training.ranking, patients=training.patients)]

    @staticmethod
    def member_schema() -> Any:
        return record(MELM, scaling=SCALING, networks=NETWORKS)


@dataclass(frozen=True, kw_only=True)
class MELM:
    scaling: Scaling
    networks: Networks
    """One for each panel, the best first. Their inputs count within `scaling.genes`."""

    @property
    def genes(self) -> Ints:
        return self.scaling.genes

    @property
    def panel(self) -> Ints:
        """The columns of the best panel."""
        panel: Ints = self.genes[self.networks.inputs[0]]
        return panel

    def outputs(self, values: Floats) -> Floats:
        """Panels x samples x classes, near 1 for the sample's class and near 0 for the others. The best is first."""
        return self.networks.outputs(self.scaling.apply(values))

    def predict(self, values: Floats) -> MemberScores:
        """The scores are the mean over the panels."""
        outputs = self.outputs(values)
        scores = outputs.sum(axis=0) / len(outputs)
        return MemberScores(scores, scores.argmax(axis=1), outputs)

    def explain(self, values: Floats, scores: MemberScores, contrast: Contrast) -> tuple[Ints, Floats]:
        scaled, reference = self.scaling.apply(values), self.scaling.apply(contrast.reference)
        direction = contrast.direction / len(self.networks)
        return self.genes, self.networks.attribute(scaled, reference, direction)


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


class RankedPanels(NamedTuple):
    """The panels of one size, the best first."""

    panels: Ints
    accuracy: Floats
    error: Floats
    tried: int


def search_panels(machines: Machines, folds: Sequence[tuple[Ints, Ints]]) -> Iterator[RankedPanels]:
    """Yield each size's ranked, until one is good enough. `folds` is used only where there is a shortlist."""
    settings, genes = machines.settings, machines.values.shape[1]
    largest = min(settings.size, genes)
    _check_size(genes, largest, None if settings.beam == "all" else settings.beam)
    parents: Ints = np.empty((1, 0), np.intp)
    for _ in range(largest):
        panels = _grown(parents, genes)
        merit = machines.screen(panels)
        ranked = screened = _in_order(panels, merit, merit.error.argsort(kind="stable"), len(panels))
        if settings.shortlist:
            shortlist = screened.panels if settings.shortlist == "all" else screened.panels[: settings.shortlist]
            merit = machines.validate(shortlist, folds)
            ranked = _in_order(shortlist, merit, np.lexsort((merit.error, -merit.accuracy)), len(panels))
        yield ranked
        if settings.good_enough is not None and ranked.accuracy[0] >= settings.good_enough:
            return
        parents = screened.panels if settings.beam == "all" else screened.panels[: settings.beam]


def _in_order(panels: Ints, merit: Merit, order: Ints, tried: int) -> RankedPanels:
    return RankedPanels(panels[order], merit.accuracy[order], merit.error[order], tried)


def _grown(parents: Ints, genes: int) -> Ints:
    """Every distinct panel that is a parent and one more gene, with its genes in ascending order."""
    panels = np.column_stack([parents.repeat(genes, axis=0), np.tile(np.arange(genes), len(parents))])
    panels = np.sort(panels[(panels[:, :-1] != panels[:, -1:]).all(axis=1)], axis=1)
    panels = panels[np.lexsort(panels.T[::-1])]
    distinct: Ints = panels[np.diff(panels, axis=0, prepend=-1).any(axis=1)]
    return distinct


def _check_size(genes: int, largest: int, beam: int | None) -> None:
    counts = (comb(genes, size) for size in range(1, largest + 1))
    panels = sum(count if beam is None else min(count, beam * genes) for count in counts)
    if panels > MOST_PANELS:
        raise LimitError(
            f"Panels of up to {largest} of {genes:,} genes are more than the {MOST_PANELS:,} that a search may try. "
            "Lower `top` or `size`, or set `beam` so that only the best panels of each size grow."
        )


@dataclass(frozen=True, kw_only=True)
class Search:
    """A finished search. Panels count their genes within `scaling.genes`, which is in rank order."""

    scaling: Scaling
    machines: Machines
    folds: list[tuple[Ints, Ints]]
    sizes: list[RankedPanels]

    def train(self, panels: Ints) -> MELM:
        networks = self.machines.train(panels).for_prediction()
        read = np.unique(panels)
        return MELM(scaling=self.scaling.take(read), networks=replace(networks, inputs=read.searchsorted(panels)))


def fit_melm(
    values: Floats,
    labels: Ints,
    settings: MELMSettings,
    *,
    rng: np.random.Generator,
    ranking: Ints | None = None,
    patients: Ints | None = None,
) -> MELM:
    """Train on the best panels of the best size. `ranking` is the genes' order, where the caller has it already."""
    search = run_search(values, labels, settings, rng=rng, ranking=ranking, patients=patients)
    if settings.shortlist or settings.good_enough is not None:
        best = max(search.sizes, key=lambda ranked: ranked.accuracy[0])
    else:
        best = min(search.sizes, key=lambda ranked: ranked.error[0])
    return search.train(best.panels[: settings.panels])


def run_search(
    values: Floats,
    labels: Ints,
    settings: MELMSettings,
    *,
    rng: np.random.Generator,
    ranking: Ints | None = None,
    patients: Ints | None = None,
) -> Search:
    ranking = rank_genes(values, labels, settings.ranking) if ranking is None else ranking
    scaling = Scaling.standard(values, ranking[: settings.top])
    machines = Machines.prepare(scaling.apply(values), labels, settings, rng)
    validates = settings.shortlist or settings.hidden[1:] or settings.ridge[1:]
    folds = inner_folds(labels, patients, settings.folds, rng) if validates else []
    machines = machines.tuned(folds)
    return Search(scaling=scaling, machines=machines, folds=folds, sizes=list(search_panels(machines, folds)))
