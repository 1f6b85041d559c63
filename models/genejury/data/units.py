"""The units that expression values come in, and how to recognise one from a profile."""

from collections import Counter
from typing import Literal

import numpy as np

from genejury.data.arrays import Floats

Unit = Literal[
    "counts",
    "cpm",
    "tpm",
    "fpkm",
    "intensity",
    "ratio",
    "linear",
    "log2_counts",
    "log2_cpm",
    "log2_tpm",
    "log2_fpkm",
    "log2_intensity",
    "log_ratio",
    "log2",
    "zscore",
]
"""`linear` and `log2` leave open what was measured. Logs of sequencing units are log2(value + 1).

`zscore` is never inferred. It states that each gene was standardised across a batch of samples.
"""

Quantity = Literal["reads", "transcripts", "intensity", "ratio", "zscore"]

# Units of one quantity differ by a factor per sample or by a logarithm. Reads and transcripts differ by gene length.
_QUANTITIES: dict[Unit, Quantity] = {
    "counts": "reads",
    "cpm": "reads",
    "log2_counts": "reads",
    "log2_cpm": "reads",
    "tpm": "transcripts",
    "fpkm": "transcripts",
    "log2_tpm": "transcripts",
    "log2_fpkm": "transcripts",
    "intensity": "intensity",
    "log2_intensity": "intensity",
    "ratio": "ratio",
    "log_ratio": "ratio",
    "zscore": "zscore",
}

LOG_UNITS: dict[Unit, Unit] = {
    "counts": "log2_counts",
    "cpm": "log2_cpm",
    "tpm": "log2_tpm",
    "fpkm": "log2_fpkm",
    "intensity": "log2_intensity",
    "ratio": "log_ratio",
}

COUNT_UNITS: frozenset[Unit] = frozenset({"counts", "log2_counts"})

LARGEST_LOG = 26.0
"""No logged expression value is larger."""

_WHOLE_AMONG_ESTIMATES = 0.15
_SAMPLES_TO_POLL = 5
_GENES_TO_POLL = 500
_FEWEST_GENES_TO_TELL = 6
_FEWEST_CYCLES, _MOST_CYCLES = 8, 50
_CENTRED = 0.002
_LOG_ROUNDING = 0.004  # what a log2 written to two decimals can be off by, once undone


def quantity_of(unit: Unit) -> Quantity | None:
    """What a unit measures, or None where it does not say."""
    return _QUANTITIES.get(unit)


def is_logged(unit: Unit) -> bool:
    """Z-scores count as logs: they are small, have either sign, and must not be logged again."""
    return unit.startswith("log") or unit == "zscore"


def pseudocount(unit: Unit) -> float:
    """What is added to a value of this unit before its log is taken."""
    return float(quantity_of(unit) in {"reads", "transcripts"})


def infer_unit(values: Floats) -> Unit:
    """Name the unit that most of the profiles (samples x genes) appear to be in."""
    polled = values[:: max(1, len(values) // _SAMPLES_TO_POLL)]
    measured = (profile[np.isfinite(profile)] for profile in polled)
    votes = Counter(_apparent_unit(profile) for profile in measured if profile.any())
    return votes.most_common(1)[0][0] if votes else "linear"


def are_zscores(values: Floats, *, exactly: bool) -> bool:
    """Whether each gene (column) has mean 0 and standard deviation 1 across the samples.

    The median and the median absolute deviation count too. Unless `exactly`, so do values that could be some of the
    samples of a standardised cohort. Log ratios differ from those in that some genes vary much more than others.
    """
    polled = values[:, :: max(1, values.shape[1] // _GENES_TO_POLL)].astype(np.float64)
    polled = polled[:, np.fmax.reduce(polled) > np.fmin.reduce(polled)]
    samples, genes = polled.shape
    if genes < _FEWEST_GENES_TO_TELL or (np.fmin.reduce(polled) >= 0).mean() > 0.9:
        return False
    offset = np.median(np.abs(np.nanmean(polled, axis=0)))
    median_offset = np.median(np.abs(np.nanmedian(polled, axis=0)))
    low, middle, high = np.log(np.quantile(np.nanstd(polled, axis=0), [0.25, 0.5, 0.75]))
    if offset < 0.02 and high - low < 0.02 and abs(middle) < 0.02 + 1 / samples:
        return True
    # Genes that were centred on these very samples would have been scaled on them too.
    if min(offset, median_offset) < _CENTRED:
        least, most = np.quantile(np.nanmedian(np.abs(polled), axis=0), [0.25, 0.75])
        return bool(least > 0.98 * most > 0.5)
    chance = 1.2 / np.sqrt(samples)
    return not exactly and bool(offset < 0.3 + chance and abs(middle) < 0.16 and high - low < 0.15 + chance)


def spans_cycles(lowest: float, highest: float) -> bool:
    """Whether this is the range of qPCR's Ct values: too high for logs, and too narrow for amounts."""
    return lowest >= _FEWEST_CYCLES and LARGEST_LOG < highest <= _MOST_CYCLES


def rival_unit(profile: Floats, expected: Unit) -> Unit | None:
    """The profile's unit, if it looks like TPM where reads are expected, or like counts where transcripts are."""
    logged, quantity = is_logged(expected), quantity_of(expected)
    found = _sequencing_unit(profile, logged=logged, counts_first=quantity == "reads")
    return found if found and quantity_of(found) != quantity else None


def _sequencing_unit(profile: Floats, *, logged: bool, counts_first: bool) -> Unit | None:
    """Recognise counts by being whole and TPM by their sum, or the logs of either. A profile may pass for both."""
    values, rounding = (np.exp2(profile) - 1, _LOG_ROUNDING) if logged else (profile, 0.0)
    unit: Unit
    for unit in ("counts", "tpm") if counts_first else ("tpm", "counts"):
        if (_are_whole if unit == "counts" else _sum_to_a_million)(values, rounding):
            return LOG_UNITS[unit] if logged else unit
    return "counts" if not logged and _are_estimated_counts(values) else None


def _are_estimated_counts(values: Floats) -> bool:
    """Salmon, kallisto and RSEM share out the reads that fit several genes, but leave many low counts whole.

    Other values with two or more decimals are whole once in a hundred, apart from those at a floor.
    """
    polled = values[:: max(1, len(values) // (4 * _GENES_TO_POLL))]
    positive = polled[polled > 0]
    if not len(positive) or positive.max() <= LARGEST_LOG:
        return False
    low = positive[(positive > positive.min()) & (positive <= np.median(positive))]
    whole = np.count_nonzero(low % 1 == 0)
    finer_than_tenths = (np.abs(10 * low - (10 * low).round()) > 0.05).any()
    return bool(finer_than_tenths and whole >= max(3, _WHOLE_AMONG_ESTIMATES * len(low)))


def _are_whole(values: Floats, rounding: float) -> bool:
    return not (np.abs(values - values.round()) > rounding * (values + 1)).any()


def _sum_to_a_million(values: Floats, rounding: float) -> bool:
    return bool(abs(np.nansum(values, dtype=np.float64) / 1e6 - 1) < 1e-4 + rounding)


def _apparent_unit(profile: Floats) -> Unit:
    low, lower, middle, upper, high = np.quantile(profile, [0, 0.1, 0.5, 0.9, 1])
    if low >= 0 and (unit := _sequencing_unit(profile, logged=False, counts_first=True)):
        return unit
    if high > LARGEST_LOG:
        return "intensity" if low < 0 else "linear"
    # Once logged and rounded, any large value passes for a whole one.
    if low == 0 and (unit := _sequencing_unit(profile, logged=True, counts_first=False)):
        return unit
    if low > 0 and middle < 2 and upper - middle > 1.5 * (middle - lower):  # near 1, and skewed as logs are not
        return "ratio"
    return "log_ratio" if low < 0 and abs(middle) < (high - low) / 20 else "log2"
