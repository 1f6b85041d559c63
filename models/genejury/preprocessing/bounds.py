"""What a profile of a model's can look like at all. The bounds are settled in training, and stored."""

from dataclasses import dataclass
from math import log2
from typing import Self

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.units import LARGEST_LOG, Unit, is_logged
from genejury.results import Reason

_SHARE_OF_DETECTED_NEEDED = 2 / 3
_FEWEST_GENES_TO_COUNT_ZEROS = 50  # in a small panel, zeros may be what marks a class


@dataclass(frozen=True, kw_only=True)
class Bounds:
    """A profile's peak is its highest value. A bound is None where the cohort's own peaks lie too near it."""

    least_detected: float
    """The share of genes that must be other than zero."""
    double_log_peak: float | None
    """Up to this peak, values are too small even for logs."""
    log_peak: float | None
    """Up to this peak, values are logs."""
    signed_log_peak: float | None
    """Up to this peak, values are logs if some are below zero."""
    largest_log: float

    @classmethod
    def of(cls, values: Floats, *, logged: bool) -> Self:
        peaks = np.fmax.reduce(values, axis=1)
        span = np.array([np.fmin.reduce(peaks), np.fmax.reduce(peaks)], float)
        logs = span if logged else np.log2(1 + np.maximum(span, 0))
        linear = np.exp2(np.minimum(span, 2 * LARGEST_LOG)) if logged else span
        unsigned = not logged and np.fmin.reduce(values, axis=None) >= 0 and span[0] > LARGEST_LOG
        counts_zeros = values.shape[1] >= _FEWEST_GENES_TO_COUNT_ZEROS
        return cls(
            least_detected=_SHARE_OF_DETECTED_NEEDED * min(map(_detected, values)) if counts_zeros else 0.0,
            double_log_peak=_peak_once_logged(*logs.tolist()),
            log_peak=_peak_once_logged(*linear.tolist()),
            signed_log_peak=LARGEST_LOG if unsigned else None,
            largest_log=max(LARGEST_LOG, 1.5 * float(logs[1])),
        )

    def emptiness(self, profile: Floats, low: float, high: float) -> Reason | None:
        if low == high and len(profile) > 1:
            return Reason(code="flat_profile", message=f"Every gene has the same value, {low:g}.", value=low)
        if (detected := _detected(profile)) < self.least_detected:
            message = "Too few genes are other than zero. If zero stands for no measurement, leave those values empty."
            return Reason(code="too_many_zeros", message=message, value=detected, threshold=self.least_detected)
        if self.double_log_peak is not None and high <= self.double_log_peak:
            message = "The values are too small: logged twice, standardised, or nearly empty. Send them as measured."
            return Reason(code="double_log", message=message, value=high, threshold=self.double_log_peak)
        return None

    def contradiction(self, low: float, high: float, unit: Unit) -> Reason | None:
        """Find values that are on the other side of the log from `unit`."""
        if is_logged(unit):
            if high <= self.largest_log:
                return None
            message = f"The values are stated as {unit} but are too large to be logs. State their real unit."
            return Reason(code="not_logged", message=message, value=high, threshold=self.largest_log)
        for bound in (self.log_peak, self.signed_log_peak if low < 0 else None):
            if bound is not None and high <= bound:
                message = (
                    f"The values are stated as {unit} but look logged. Send them unlogged, or state their real unit."
                )
                return Reason(code="looks_logged", message=message, value=high, threshold=bound)
        return None


def _detected(profile: Floats) -> float:
    """The share of genes that are not zero. Missing genes have a limit of their own."""
    return 1 - int(np.count_nonzero(profile == 0)) / len(profile)


def _peak_once_logged(least: float, greatest: float) -> float | None:
    """A generous bound on the logs of peaks in this range, if it is well under the peaks themselves."""
    bound = 1.3 * log2(1 + max(greatest, 0))
    return bound if bound < 0.75 * least else None
