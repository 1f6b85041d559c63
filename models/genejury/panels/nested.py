"""Judge the search itself: repeat it in each outer fold, and try what it finds on the samples left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genejury.bundle.validation import Rate
from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.panels.comparator import Comparator
from genejury.panels.report import Nested
from genejury.panels.search import PanelSearch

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
        best=[trial(standings.panels[0]) for standings in found.search.sizes],
        first=[trial(np.arange(count)) for count in range(1, min(len(unseen.genes), _LONGEST_CURVE) + 1)],
    )


def nested_figures(trials: Sequence[Trial]) -> Nested:
    labels = np.concatenate([trial.labels for trial in trials])
    right = np.concatenate([trial.by_melm for trial in trials]) == labels
    by_svm = [trial.by_svm for trial in trials if trial.by_svm is not None]
    return Nested(
        accuracy=Rate.of(int(right.sum()), len(labels)),
        balanced_accuracy=float(np.mean([right[labels == label].mean() for label in np.unique(labels)])),
        svm_accuracy=Rate.of(int((np.concatenate(by_svm) == labels).sum()), len(labels)) if by_svm else None,
    )


def recurrence(trials: Sequence[Trial]) -> dict[str, int]:
    return dict(Counter(gene for trial in trials for gene in trial.genes).most_common())
