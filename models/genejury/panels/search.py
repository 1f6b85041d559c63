"""One search for panels, from measured values: every step of it learns from the training rows alone."""

from dataclasses import dataclass, replace

import numpy as np

from genejury.data.arrays import Bools, Ints
from genejury.data.cohort import Cohort
from genejury.data.units import infer_unit, quantity_of
from genejury.methods.melm import MELMSettings, Search, run_search
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings

_INTENSITY_FLOOR = 20.0
_FEWEST_GENES = 50
_MOST_SAMPLES = 200
# Faint genes are mostly noise, and the very brightest saturate.
_BRIGHTNESS = (0.6, 0.98)
_LARGEST_DEVIATION = 1.0
"""In log2 units. A table cut down to its variable genes may have no gene steady enough to normalise by."""
_EXPRESSED_BY = 4  # standard deviations


@dataclass(frozen=True, kw_only=True)
class Found:
    steps: PreprocessingSettings
    """With the reference genes that were chosen."""
    tissue_genes: tuple[str, ...]
    candidates: Cohort
    """Every sample's levels of the top genes, in rank order."""
    search: Search
    """Its panels count their genes within `candidates`."""

    def names(self, panel: Ints) -> tuple[str, ...]:
        return tuple(self.candidates.genes[gene] for gene in panel)


@dataclass(frozen=True, kw_only=True)
class PanelSearch:
    steps: PreprocessingSettings
    settings: MELMSettings
    references: int | tuple[str, ...]
    """The reference genes, or how many to choose."""
    tissue_genes: int
    """How many to choose."""
    seed: int

    def run(self, cohort: Cohort, training: Ints) -> Found:
        steps = self._assay_steps(cohort, training)
        levels = Levels.of(cohort, steps)
        prepared = levels.prepared(training)
        seen = prepared.take(training)
        rng = np.random.default_rng(self.seed)
        search = run_search(seen.values, seen.labels, self.settings, rng=rng, patients=seen.patients)
        candidates = prepared.with_genes([prepared.genes[column] for column in search.scaling.genes])
        within = replace(search.scaling, genes=np.arange(len(candidates.genes)))
        complete = np.isin(seen.genes, np.array(levels.cohort.genes)[np.isfinite(levels.cohort.values.sum(axis=0))])
        tissue_genes = choose_tissue_genes(seen, complete, self.tissue_genes)
        return Found(
            steps=steps, tissue_genes=tissue_genes, candidates=candidates, search=replace(search, scaling=within)
        )

    def _assay_steps(self, cohort: Cohort, training: Ints) -> PreprocessingSettings:
        """An assay has no whole profile to normalise by, so the search may not use one either."""
        unit = cohort.unit or infer_unit(cohort.values)
        floor = self.steps.floor or (_INTENSITY_FLOOR if unit == "intensity" else None)
        logs = self.steps.model_copy(update={"normalise": "none", "log": True, "floor": floor, "reference_genes": ()})
        references = self.references
        if isinstance(references, int):
            references = choose_references(replace(cohort, unit=unit), training, logs, references)
        return logs.model_copy(update={"reference_genes": references})


def choose_references(cohort: Cohort, training: Ints, logs: PreprocessingSettings, count: int) -> tuple[str, ...]:
    """The bright genes that follow the overall level of the samples `training` most closely.

    Ratios are normalised already, and a cohort of a few genes has no overall level, so these get none.
    `logs` are steps that take logs and do not normalise.
    """
    if not count or len(cohort.genes) < _FEWEST_GENES or (cohort.unit and quantity_of(cohort.unit) == "ratio"):
        return ()
    levels = Levels.of(cohort.take(training[:: 1 + len(training) // _MOST_SAMPLES]), logs)
    # A sample without a reference gene cannot be normalised, so only genes that every sample has will do.
    whole = np.isfinite(cohort.values.sum(axis=0))
    incomplete = {cohort.genes[column] for column in np.flatnonzero(~whole)}
    usable = np.flatnonzero([gene not in incomplete for gene in levels.cohort.genes])
    usable = usable[np.ptp(levels.cohort.values[:, usable], axis=0) > 0]
    if len(usable) < _FEWEST_GENES:
        return ()
    by_brightness = usable[levels.cohort.values.mean(axis=0)[usable].argsort()]
    bright = by_brightness[slice(*(int(share * len(usable)) for share in _BRIGHTNESS))]
    values = levels.cohort.values[:, bright]
    deviation = (values - values.mean(axis=1, keepdims=True)).std(axis=0)
    steadiest = deviation.argsort()[:count]
    return tuple(
        levels.cohort.genes[column] for column in bright[steadiest[deviation[steadiest] <= _LARGEST_DEVIATION]]
    )


def choose_tissue_genes(levels: Cohort, complete: Bools, count: int) -> tuple[str, ...]:
    """The genes whose absence would show that a sample is of another tissue, the best first.

    They are well expressed in every sample of `levels`. Of such genes, the steadiest are housekeeping genes, which any
    tissue has, so those that vary most are taken. `complete` marks the genes that no sample lacks.
    """
    if len(levels.genes) < _FEWEST_GENES:
        return ()
    means, spreads = levels.values.mean(axis=0), levels.values.std(axis=0)
    expressed = np.flatnonzero(complete & (means - _EXPRESSED_BY * spreads > np.quantile(means, 0.25)))
    return tuple(levels.genes[column] for column in expressed[np.argsort(-spreads[expressed])[:count]])
