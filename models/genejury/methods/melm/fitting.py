"""Rank, tune, search, and train the best panels' machines."""

from dataclasses import dataclass, replace

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.methods.labels import inner_folds
from genejury.methods.melm.machines import Machines
from genejury.methods.melm.model import MELM
from genejury.methods.melm.search import Standings, search_panels
from genejury.methods.melm.settings import MELMSettings
from genejury.methods.ranking import rank_genes
from genejury.methods.scaling import Scaling


@dataclass(frozen=True, kw_only=True)
class Search:
    """A finished search. Panels count their genes within `scaling.genes`, which is in rank order."""

    scaling: Scaling
    machines: Machines
    folds: list[tuple[Ints, Ints]]
    sizes: list[Standings]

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
        best = max(search.sizes, key=lambda standings: standings.accuracy[0])
    else:
        best = min(search.sizes, key=lambda standings: standings.error[0])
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
