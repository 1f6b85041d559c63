"""Validate the search by repeating it in each outer fold, and put all that it found into one report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from genejury.bundle.validation import Rate
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.methods.melm import RankedPanels
from genejury.panels.comparator import Comparator
from genejury.panels.report import CurvePoint, Nested, Panel, PanelReport, PanelSize
from genejury.panels.search import Found, PanelSearch

_LONGEST_CURVE = 30


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One panel on one fold's held-out samples."""

    genes: tuple[str, ...]
    labels: Ints
    by_melm: Ints
    by_svm: Ints | None


@dataclass(frozen=True, kw_only=True)
class OuterFold:
    best: list[Trial]
    """Of the best panel of each size."""
    first: list[Trial]
    """Of the first gene of the ranking, the first two, and so on."""


def run_outer_fold(search: PanelSearch, cohort: Cohort, fold: tuple[Ints, Ints], *, svm: bool) -> OuterFold:
    """Search on the fold's training rows, and try what was found on its held-out rows."""
    training, held_out = fold
    found = search.run(cohort, training)
    unseen = found.candidates.take(held_out)
    comparator = Comparator.tuned(found.search) if svm else None

    def trial(panel: Ints) -> Trial:
        return Trial(
            genes=found.names(panel),
            labels=unseen.labels,
            by_melm=found.search.train(panel[None]).predict(unseen.values).scores.argmax(axis=1),
            by_svm=comparator.classify(panel, unseen.values) if comparator else None,
        )

    return OuterFold(
        best=[trial(ranked.panels[0]) for ranked in found.search.sizes],
        first=[trial(np.arange(count)) for count in range(1, min(len(unseen.genes), _LONGEST_CURVE) + 1)],
    )


def _nested_figures(trials: Sequence[Trial]) -> Nested:
    labels = np.concatenate([trial.labels for trial in trials])
    right = np.concatenate([trial.by_melm for trial in trials]) == labels
    by_svm = [trial.by_svm for trial in trials if trial.by_svm is not None]
    return Nested(
        accuracy=Rate.of(int(right.sum()), len(labels)),
        balanced_accuracy=float(np.mean([right[labels == label].mean() for label in np.unique(labels)])),
        svm_accuracy=Rate.of(int((np.concatenate(by_svm) == labels).sum()), len(labels)) if by_svm else None,
    )


def _recurrence(trials: Sequence[Trial]) -> dict[str, int]:
    return dict(Counter(gene for trial in trials for gene in trial.genes).most_common())


def summarise(found: Found, outer: Sequence[OuterFold], *, keep: int, svm: bool) -> PanelReport:
    """The report on the whole cohort's search, with `keep` panels of each size and the outer folds' figures."""
    comparator = Comparator.tuned(found.search) if svm else None
    panels = [
        Panel(
            genes=found.names(panel),
            accuracy=accuracy,
            error=error,
            svm_accuracy=comparator.validate(panel) if comparator else None,
        )
        for ranked in found.search.sizes
        for panel, accuracy, error in zip(ranked.panels[:keep], ranked.accuracy, ranked.error, strict=False)
    ]
    panels.sort(key=lambda panel: (-panel.accuracy, len(panel.genes), panel.error))
    sizes = [_size(ranked, outer) for ranked in found.search.sizes]
    enough = _smallest_good_size(sizes) or len(panels[0].genes)
    # A fold's filters may leave it fewer genes than the others have.
    curve = zip(found.candidates.genes, zip(*(fold.first for fold in outer), strict=False), strict=False)
    labels = found.candidates.labels
    return PanelReport(
        panels=panels,
        recommended=next(panel for panel in panels if len(panel.genes) == enough),
        reference_genes=found.steps.reference_genes,
        tissue_genes=found.tissue_genes,
        sizes=sizes,
        outer_folds=len(outer),
        curve=[
            CurvePoint(genes=count, added=gene, nested=_nested_figures(trials))
            for count, (gene, trials) in enumerate(curve, start=1)
        ],
        majority=Rate.of(int(np.bincount(labels).max()), len(labels)),
    )


def _size(ranked: RankedPanels, outer: Sequence[OuterFold]) -> PanelSize:
    size = ranked.panels.shape[1]
    trials: list[Trial] = [fold.best[:size][-1] for fold in outer]
    return PanelSize(
        size=size,
        tried=ranked.tried,
        validated=len(ranked.panels),
        best_accuracy=ranked.accuracy[0],
        tied=int((ranked.accuracy == ranked.accuracy[0]).sum()),
        nested=_nested_figures(trials) if trials else None,
        recurrence=_recurrence(trials),
    )


def _smallest_good_size(sizes: Sequence[PanelSize]) -> int | None:
    rates = {each.size: each.nested.accuracy for each in sizes if each.nested}
    if not rates:
        return None
    best = max(rates.values(), key=lambda rate: rate.count)
    standard_error = sqrt(best.count * (best.total - best.count) / best.total)
    return min(size for size, rate in rates.items() if rate.count >= best.count - standard_error)
