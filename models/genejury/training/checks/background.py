"""Find the classes that look like normal tissue, but were not declared as background."""

import numpy as np

from genejury.data.cohort import Cohort
from genejury.ensemble.composition import named_as_normal
from genejury.ensemble.proliferation import cell_cycle_columns
from genejury.preprocessing.normaliser import normal_scores

_FEWEST_PAIRS = 4
_LOWER_IN_PAIRS = 0.8


def find_possible_background(cohort: Cohort) -> list[str]:
    """The classes that are named like normal tissue, or that divide less than their patients' other samples."""
    suspects = {*named_as_normal(cohort.label_set), *_quiet_in_pairs(cohort)}.difference(cohort.label_set.background)
    return [name for name in cohort.classes if name in suspects]


def _quiet_in_pairs(cohort: Cohort) -> list[str]:
    has_pairs = len(np.unique(cohort.patients)) <= len(cohort.samples) - _FEWEST_PAIRS
    if not has_pairs or (genes := cell_cycle_columns(cohort.genes)) is None:
        return []
    proliferation = np.array([np.nan_to_num(normal_scores(row[None])[0, genes]).mean() for row in cohort.values])
    quiet = []
    for label, name in enumerate(cohort.classes):
        own = cohort.labels == label
        highest_other = np.full(cohort.patients.max() + 1, np.nan)
        np.fmax.at(highest_other, cohort.patients[~own], proliferation[~own])
        gaps = highest_other[cohort.patients[own]] - proliferation[own]
        gaps = gaps[np.isfinite(gaps)]
        if len(gaps) >= max(_FEWEST_PAIRS, own.sum() / 2) and (gaps > 0).mean() >= _LOWER_IN_PAIRS:
            quiet.append(name)
    return quiet
