"""A cohort after the steps that look at one sample alone. Training, panel searches and exploration all start here."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from genejury.data.arrays import Floats, Ints, row_blocks
from genejury.data.cohort import Cohort
from genejury.data.units import infer_unit
from genejury.errors import InputError, listed
from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Scale
from genejury.preprocessing.selection import filter_genes
from genejury.preprocessing.settings import PreprocessingSettings
from genejury.runtime.parallel import run_parts

_SAMPLES_IN_PART = 100


@dataclass(frozen=True, kw_only=True)
class Levels:
    steps: PreprocessingSettings
    measured: Cohort
    """The values as they were given, of the genes that the steps read."""
    scale: Scale
    normaliser: Normaliser
    cohort: Cohort
    """The levels that the normaliser gave."""

    @classmethod
    def of(cls, cohort: Cohort, steps: PreprocessingSettings) -> Self:
        # The unit shows best in the whole profile, before it is cut down to a panel.
        unit = cohort.unit or infer_unit(cohort.values)
        if steps.genes:
            cohort = cohort.with_genes(list(dict.fromkeys([*steps.genes, *steps.reference_genes, *steps.tissue_genes])))
        _require_references(cohort, steps.reference_genes)
        if not steps.genes:
            cohort = _without_scarce_genes(cohort)
        scale = Scale.of(cohort.values, unit, stated=cohort.unit is not None)
        normaliser = Normaliser.choose(cohort.genes, scale, steps)
        ranked, logged = normaliser.method == "ranks", normaliser.logged or normaliser.takes_log
        normaliser = replace(normaliser, linear=LinearScale.of(cohort, unit, ranked=ranked, logged=logged))
        levels = replace(
            cohort,
            genes=tuple(cohort.genes[column] for column in normaliser.columns.tolist()),
            values=_normalised(cohort.values, normaliser),
            present=cohort.present[:, normaliser.columns] if steps.drop_absent and cohort.present is not None else None,
        )
        return cls(steps=steps, measured=cohort, scale=scale, normaliser=normaliser, cohort=levels)

    @property
    def logged(self) -> bool:
        return self.normaliser.logged or self.normaliser.takes_log

    def prepared(self, training: Ints) -> Cohort:
        """Every sample's levels, with gaps filled and genes filtered as the rows `training` alone dictate."""
        cohort, ranked = self.cohort, self.normaliser.method == "ranks"
        values, seen = cohort.values, cohort.take(training)
        learned = seen.values
        if np.isnan(values.sum()):
            imputer = Imputer.fit(learned)
            values = imputer.complete_training(values, "mean", ranked=ranked)
            values[training] = learned = imputer.complete_training(learned, self.steps.impute, ranked=ranked)
        kept = filter_genes(learned, seen.present, self.steps, logged=self.logged)
        if len(kept) == len(cohort.genes):
            return replace(cohort, values=values)
        return replace(cohort, values=values).with_genes([cohort.genes[column] for column in kept])


def _normalised(values: Floats, normaliser: Normaliser) -> Floats:
    levels = np.empty((len(values), len(normaliser.columns)), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + _SAMPLES_IN_PART)
        levels[rows] = normaliser.apply(values[rows])

    run_parts([partial(fill, start) for start in range(0, len(values), _SAMPLES_IN_PART)], cohort_bytes=values.nbytes)
    return levels


def _without_scarce_genes(cohort: Cohort) -> Cohort:
    """Drop the genes that most samples lack. Their usual levels are unknown, so any value would look foreign."""
    counts = np.zeros(len(cohort.genes), np.intp)
    for rows in row_blocks(*cohort.values.shape):
        block = cohort.values[rows]
        counts += len(block) - (np.isnan(block).sum(axis=0) if np.isnan(block.min()) else 0)
    kept = np.flatnonzero(2 * counts >= counts.max())
    return cohort if len(kept) == len(counts) else cohort.with_genes([cohort.genes[column] for column in kept])


def _require_references(cohort: Cohort, references: tuple[str, ...]) -> None:
    if not references:
        return
    lacking = np.isnan(cohort.with_genes(references).values).any(axis=1)
    if samples := [cohort.samples[row] for row in np.flatnonzero(lacking)]:
        raise InputError(f"Every sample needs a value for each reference gene. These lack one: {listed(samples)}.")
