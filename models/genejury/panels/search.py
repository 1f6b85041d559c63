"""One search for panels, from measured values: every step of it learns from the training rows alone."""

from dataclasses import dataclass, replace

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.units import infer_unit
from genejury.methods.melm import MELMSettings, Search, run_search
from genejury.panels.references import choose_references
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings

_INTENSITY_FLOOR = 20.0


@dataclass(frozen=True, kw_only=True)
class Found:
    steps: PreprocessingSettings
    """With the reference genes that were chosen."""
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
    seed: int

    def run(self, cohort: Cohort, training: Ints) -> Found:
        steps = self._assay_steps(cohort, training)
        prepared = Levels.of(cohort, steps).prepared(training)
        seen = prepared.take(training)
        rng = np.random.default_rng(self.seed)
        search = run_search(seen.values, seen.labels, self.settings, rng=rng, patients=seen.patients)
        candidates = prepared.with_genes([prepared.genes[column] for column in search.scaling.genes])
        within = replace(search.scaling, genes=np.arange(len(candidates.genes)))
        return Found(steps=steps, candidates=candidates, search=replace(search, scaling=within))

    def _assay_steps(self, cohort: Cohort, training: Ints) -> PreprocessingSettings:
        """An assay has no whole profile to normalise by, so the search may not use one either."""
        unit = cohort.unit or infer_unit(cohort.values)
        floor = self.steps.floor or (_INTENSITY_FLOOR if unit == "intensity" else None)
        logs = self.steps.model_copy(update={"normalise": "none", "log": True, "floor": floor, "reference_genes": ()})
        references = self.references
        if isinstance(references, int):
            references = choose_references(replace(cohort, unit=unit), training, logs, references)
        return logs.model_copy(update={"reference_genes": references})
