"""The scale that a model expects, and the check of each sample against it."""

from dataclasses import dataclass
from functools import cached_property
from math import log2
from typing import NamedTuple, Self

import numpy as np

from genejury.arrays import Floats
from genejury.results import Reason
from genejury.units import (
    LARGEST_LOG,
    LOG_UNITS,
    Unit,
    infer_unit,
    is_logged,
    pseudocount,
    quantity_of,
    sequencing_unit,
)

_SHARE_OF_DETECTED_NEEDED = 2 / 3
_FEWEST_GENES_TO_COUNT_ZEROS = 50  # in a small panel, zeros may be what marks a class


class Admitted(NamedTuple):
    """A profile on the model's scale, and how it got there."""

    values: Floats
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scale:
    unit: Unit
    stated: bool
    """False where the unit was inferred from the training values."""
    lowest: float
    peaks: tuple[float, float]
    """The least and the greatest of the training samples' highest values."""
    detected: float
    """The least share of a training sample's values that were not zero."""

    @classmethod
    def of(cls, values: Floats, unit: Unit, *, stated: bool) -> Self:
        peaks = np.fmax.reduce(values, axis=1)
        return cls(
            unit=unit,
            stated=stated,
            lowest=float(np.fmin.reduce(values, axis=None)),
            peaks=(float(np.fmin.reduce(peaks)), float(np.fmax.reduce(peaks))),
            detected=min(map(_detected, values)),
        )

    @property
    def logged(self) -> bool:
        return is_logged(self.unit)

    def admit(self, profile: Floats, unit: Unit | None, *, ranked: bool) -> Admitted | Reason:
        """Convert a profile where that is exact, or say why it cannot be judged.

        `unit` is what the caller stated. A `ranked` model reads only the order of the values.
        """
        low, high = float(np.fmin.reduce(profile)), float(np.fmax.reduce(profile))
        if fault := self._emptiness(profile, low, high) or self._contradiction(low, high, unit):
            return fault
        if unit := unit or self._recognise(profile, low, high):
            return self._convert(profile, unit, low, ranked=ranked)
        seen = "are too large to be logs" if self.logged else "look logged, or are nearly empty"
        return self._wrong_unit(f"The values {seen}, and their unit is not stated.")

    def _emptiness(self, profile: Floats, low: float, high: float) -> Reason | None:
        if low == high and len(profile) > 1:
            return Reason(code="flat_profile", message=f"Every gene has the same value, {low:g}.", value=low)
        least = _SHARE_OF_DETECTED_NEEDED * self.detected
        if len(profile) >= _FEWEST_GENES_TO_COUNT_ZEROS and (detected := _detected(profile)) < least:
            message = "Too few genes are other than zero. If zero stands for no measurement, leave those values empty."
            return Reason(code="too_many_zeros", message=message, value=detected, threshold=least)
        return None

    def _contradiction(self, low: float, high: float, unit: Unit | None) -> Reason | None:
        """Find values that cannot be in the stated unit or, if none was stated, on any scale of this model's."""
        if bound := _log_bound(high, self._log_peaks):
            message = "The values are too small: logged twice, standardised, or nearly empty. Send them as measured."
            return Reason(code="double_log", message=message, value=high, threshold=bound)
        if unit and not is_logged(unit) and self._too_small_for_linear(low, high):
            message = f"The values are stated as {unit} but look logged. Send them unlogged, or state their real unit."
            return Reason(code="looks_logged", message=message, value=high, threshold=self._linear_peaks[0])
        if unit and is_logged(unit) and self._too_large_for_logs(high):
            message = f"The values are stated as {unit} but are too large to be logs. State their real unit."
            return Reason(code="not_logged", message=message, value=high, threshold=LARGEST_LOG)
        return None

    @cached_property
    def _log_peaks(self) -> tuple[float, float]:
        return self.peaks if self.logged else (_log(self.peaks[0]), _log(self.peaks[1]))

    @cached_property
    def _linear_peaks(self) -> tuple[float, float]:
        least, greatest = (2 ** min(peak, 2 * LARGEST_LOG) for peak in self.peaks) if self.logged else self.peaks
        return least, greatest

    def _too_small_for_linear(self, low: float, high: float) -> bool:
        if _log_bound(high, self._linear_peaks):
            return True
        return not self.logged and low < 0 <= self.lowest and high <= LARGEST_LOG < self.peaks[0]

    def _too_large_for_logs(self, high: float) -> bool:
        return high > max(LARGEST_LOG, 1.5 * self._log_peaks[1])

    def _recognise(self, profile: Floats, low: float, high: float) -> Unit | None:
        """The unit of a profile that came without one: the model's, unless the values show otherwise."""
        if self._too_large_for_logs(high) if self.logged else self._too_small_for_linear(low, high):
            inferred = infer_unit(profile[None])
            return inferred if quantity_of(inferred) and is_logged(inferred) != self.logged else None
        # Counts and TPM look alike to the methods, so those are told apart here. CPM would pass for TPM.
        if pseudocount(self.unit) and not self.unit.endswith("cpm") and low >= 0:
            found = sequencing_unit(profile, logged=self.logged)
            return found if found and quantity_of(found) != quantity_of(self.unit) else self.unit
        return self.unit

    def _convert(self, profile: Floats, unit: Unit, low: float, *, ranked: bool) -> Admitted | Reason:
        if low < 0 and not is_logged(unit) and (pseudocount(unit) or unit == "ratio") and self.lowest >= 0:
            return Reason(code="negative_values", message=f"{unit} cannot be negative.", value=low, threshold=0)
        if unit == self.unit or (is_logged(unit) == self.logged and self._may_be(unit)):
            return Admitted(profile)
        note = f"Converted from {unit} to the model's unit, {self.unit}."
        # A log of values below zero must have cut them off, so it cannot be undone or repeated.
        lossless = is_logged(unit) == self.logged or (low if self.logged else self.lowest) >= 0
        if lossless and ranked and quantity_of(unit) in {None, quantity_of(self.unit)}:
            return Admitted(profile, note)
        if lossless and LOG_UNITS.get(self.unit) == unit:
            return Admitted(np.exp2(profile) - pseudocount(unit), note)
        if LOG_UNITS.get(unit) == self.unit and low + pseudocount(unit) > 0:
            return Admitted(np.log2(profile + pseudocount(unit)), note)
        return self._wrong_unit(f"The values are {unit}, which cannot be converted exactly.")

    def _may_be(self, unit: Unit) -> bool:
        """Whether `unit` may be another name for the model's, on the same side of the log."""
        if None in {quantity_of(unit), quantity_of(self.unit)}:
            return True
        # Rounded intensities pass for counts, and the logs of any quantity can centre on zero.
        return not self.stated and (self.unit == "log_ratio" or (self.unit, unit) == ("counts", "intensity"))

    def _wrong_unit(self, problem: str) -> Reason:
        origin = "as stated" if self.stated else "as inferred"
        cure = "Send values like the training cohort's, or state their unit."
        return Reason(
            code="wrong_unit", message=f"{problem} The model expects {self.unit}, {origin} in training. {cure}"
        )


def _detected(profile: Floats) -> float:
    """The share of genes that are not zero. Missing genes have a limit of their own."""
    return 1 - np.count_nonzero(profile == 0) / len(profile)


def _log(value: float) -> float:
    return log2(1 + max(value, 0))


def _log_bound(high: float, peaks: tuple[float, float]) -> float | None:
    """The bound under which `high` is a log of such peaks rather than one of them, if it is under it."""
    bound = 1.3 * _log(peaks[1])
    return bound if high <= bound < 0.75 * peaks[0] else None
