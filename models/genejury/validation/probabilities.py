"""How far the probabilities can be trusted."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from genejury.bundle.validation import Calibration, CalibrationBin, CoveragePoint, Distribution, Rate
from genejury.data.arrays import Bools, Floats
from genejury.results import Result

Cases = Sequence[tuple[Result, str]]
"""Results, each with its sample's true label."""

_SURENESS_LEVELS = (0.999, 0.995, 0.99, 0.98, 0.97, 0.95, 0.925, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5, 0.4, 0.3, 0.0)
_BIN_EDGES = np.linspace(0, 1, 11)[1:-1]


def coverage_curve(cases: Cases) -> list[CoveragePoint]:
    """Error against coverage, at settings of `sureness` that a laboratory might choose."""
    top, right = _top_probabilities([case for case in cases if _hangs_on_sureness(case[0])])
    return [
        CoveragePoint(sureness=level, coverage=called / len(cases), error=Rate.of(int((~right[sure]).sum()), called))
        for level in _SURENESS_LEVELS
        if (called := int((sure := top >= level).sum()))
    ]


def calibration(cases: Cases) -> Calibration:
    top, right = _top_probabilities(cases)
    if not len(top):
        return Calibration(bins=[], expected_error=None, brier_score=None)
    bin_of = np.searchsorted(_BIN_EDGES, top)
    members = [bin_of == number for number in np.unique(bin_of)]
    return Calibration(
        bins=[
            CalibrationBin(probability=top[rows].mean(), accuracy=Rate.of(int(right[rows].sum()), int(rows.sum())))
            for rows in members
        ],
        expected_error=sum(abs(top[rows].sum() - right[rows].sum()) for rows in members) / len(top),
        brier_score=fmean(
            sum(probability**2 for probability in found.values()) - 2 * found.get(label, 0) + 1
            for result, label in cases
            if (found := result.probabilities)
        ),
    )


def distribution(scores: Sequence[float]) -> Distribution:
    percentiles = np.percentile(scores, range(0, 101, 5)).tolist() if scores else []
    return Distribution(count=len(scores), percentiles=percentiles)


def _hangs_on_sureness(result: Result) -> bool:
    return all(reason.code == "not_sure" for reason in result.reasons)


def _top_probabilities(cases: Cases) -> tuple[Floats, Bools]:
    """For the samples that have probabilities: the highest, and whether it is the true label's."""
    top = [max(result.probabilities.values()) for result, _ in cases if result.probabilities]
    right = [result.most_probable == label for result, label in cases if result.probabilities]
    return np.array(top, dtype=float), np.array(right, dtype=bool)
