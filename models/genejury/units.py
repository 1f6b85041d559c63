"""The units that expression values come in, and how to recognise one from a profile."""

from collections import Counter
from typing import Literal

import numpy as np

from genejury.arrays import Floats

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
]
"""`linear` and `log2` leave open what was measured. Logs of sequencing units are log2(value + 1)."""

Quantity = Literal["reads", "transcripts", "intensity", "ratio"]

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
}

LOG_UNITS: dict[Unit, Unit] = {
    "counts": "log2_counts",
    "cpm": "log2_cpm",
    "tpm": "log2_tpm",
    "fpkm": "log2_fpkm",
    "intensity": "log2_intensity",
    "ratio": "log_ratio",
}

LARGEST_LOG = 26.0
"""No logged expression value is larger."""

_SAMPLES_TO_POLL = 5
_LOG_ROUNDING = 0.004  # what a log2 written to two decimals can be off by, once undone


def quantity_of(unit: Unit) -> Quantity | None:
    """What a unit measures, or None where it does not say."""
    return _QUANTITIES.get(unit)


def is_logged(unit: Unit) -> bool:
    return unit.startswith("log")


def pseudocount(unit: Unit) -> float:
    """What is added to a value of this unit before its log is taken."""
    return float(quantity_of(unit) in {"reads", "transcripts"})


def infer_unit(values: Floats) -> Unit:
    """Name the unit that most of the profiles (samples x genes) appear to be in."""
    polled = values[:: max(1, len(values) // _SAMPLES_TO_POLL)]
    measured = (profile[np.isfinite(profile)] for profile in polled)
    votes = Counter(_apparent_unit(profile) for profile in measured if profile.any())
    return votes.most_common(1)[0][0] if votes else "linear"


def sequencing_unit(profile: Floats, *, logged: bool) -> Unit | None:
    """Recognise TPM by their sum and counts by being whole, or the logs of either."""
    values, rounding = (np.exp2(profile) - 1, _LOG_ROUNDING) if logged else (profile, 0)
    unit: Unit
    if abs(np.nansum(values, dtype=np.float64) / 1e6 - 1) < 1e-4 + rounding:
        unit = "tpm"
    elif (np.abs(values - values.round()) > rounding * (values + 1)).any():
        return None
    else:
        unit = "counts"
    return LOG_UNITS[unit] if logged else unit


def _apparent_unit(profile: Floats) -> Unit:
    low, lower, middle, upper, high = np.quantile(profile, [0, 0.1, 0.5, 0.9, 1])
    if low >= 0 and (unit := sequencing_unit(profile, logged=False)):
        return unit
    if high > LARGEST_LOG:
        return "intensity" if low < 0 else "linear"
    if low == 0 and (unit := sequencing_unit(profile, logged=True)):
        return unit
    if low > 0 and middle < 2 and upper - middle > 1.5 * (middle - lower):  # near 1, and skewed as logs are not
        return "ratio"
    return "log_ratio" if low < 0 and abs(middle) < (high - low) / 20 else "log2"
