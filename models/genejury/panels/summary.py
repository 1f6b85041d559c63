"""Put the search of the whole cohort and those of the outer folds into one report."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from genejury.bundle.validation import Rate
from genejury.methods.melm import RankedPanels
from genejury.panels.comparator import Comparator
from genejury.panels.nested import OuterFold, Trial, nested_figures, recurrence
from genejury.panels.report import CurvePoint, Panel, PanelReport, PanelSize
from genejury.panels.search import Found


def summarise(found: Found, outer: Sequence[OuterFold], *, keep: int, svm: bool) -> PanelReport:
    comparator = Comparator.tuned(found.search) if svm else None
    panels = [
        Panel(
            genes=found.names(panel),
            accuracy=accuracy,
            error=error,
            svm_accuracy=comparator.validate(panel) if comparator else None,
        )
        for standings in found.search.sizes
        for panel, accuracy, error in zip(standings.panels[:keep], standings.accuracy, standings.error, strict=False)
    ]
    panels.sort(key=lambda panel: (-panel.accuracy, len(panel.genes), panel.error))
    sizes = [_size(standings, outer) for standings in found.search.sizes]
    enough = _smallest_good_size(sizes) or len(panels[0].genes)
    # A fold's filters may leave it fewer genes than the others have.
    curve = zip(found.candidates.genes, zip(*(fold.first for fold in outer), strict=False), strict=False)
    labels = found.candidates.labels
    return PanelReport(
        panels=panels,
        recommended=next(panel for panel in panels if len(panel.genes) == enough),
        reference_genes=found.steps.reference_genes,
        sizes=sizes,
        outer_folds=len(outer),
        curve=[
            CurvePoint(genes=count, added=gene, nested=nested_figures(trials))
            for count, (gene, trials) in enumerate(curve, start=1)
        ],
        majority=Rate.of(int(np.bincount(labels).max()), len(labels)),
    )


def _size(standings: RankedPanels, outer: Sequence[OuterFold]) -> PanelSize:
    size = standings.panels.shape[1]
    trials: list[Trial] = [fold.best[:size][-1] for fold in outer]
    return PanelSize(
        size=size,
        tried=standings.tried,
        validated=len(standings.panels),
        best_accuracy=standings.accuracy[0],
        tied=int((standings.accuracy == standings.accuracy[0]).sum()),
        nested=nested_figures(trials) if trials else None,
        recurrence=recurrence(trials),
    )


def _smallest_good_size(sizes: Sequence[PanelSize]) -> int | None:
    rates = {each.size: each.nested.accuracy for each in sizes if each.nested}
    if not rates:
        return None
    best = max(rates.values(), key=lambda rate: rate.count)
    standard_error = sqrt(best.count * (best.total - best.count) / best.total)
    return min(size for size, rate in rates.items() if rate.count >= best.count - standard_error)
