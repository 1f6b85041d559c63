"""The unit and range of values that a model expects, and the check of each sample against them."""

from dataclasses import dataclass
from math import log2
from typing import NamedTuple, Self

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.units import (
    COUNT_UNITS,
    LARGEST_LOG,
    LOG_UNITS,
    Unit,
    infer_unit,
    is_logged,
    pseudocount,
    quantity_of,
    rival_unit,
)
from genejury.preprocessing.linear import as_amounts
from genejury.results import Reason

_SHARE_OF_DETECTED_NEEDED = 2 / 3
_FEWEST_GENES_TO_COUNT_ZEROS = 50  # in a small panel, zeros may be what marks a class

_SAMPLES_TO_POLL = 10
_SHALLOW = 10
_FEWEST_READS = 10
_ADAPT = "If they come from another platform, adapt the model to it."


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
            return Reason(code="double_log", message=f"{message} {_ADAPT}", value=high, threshold=self.double_log_peak)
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


def _reads(profile: Floats, unit: Unit) -> float:
    """The reads of the measured genes, scaled up to all genes."""
    return float(np.nanmean(as_amounts(profile, unit), dtype=np.float64)) * len(profile)


def _are_counts(profile: Floats, unit: Unit) -> bool:
    """Estimated counts are fractional in some genes, but CPM, TPM and logs that are sent for counts are in most."""
    amounts = as_amounts(profile[np.isfinite(profile) & (profile != 0)], unit)
    return bool(len(amounts)) and bool(np.isclose(amounts, amounts.round(), rtol=0, atol=0.02).mean() > 0.5)


def _span(profile: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(profile)), float(np.fmax.reduce(profile))


def _detected(profile: Floats) -> float:
    """The share of genes that are not zero. Missing genes have a limit of their own."""
    return 1 - int(np.count_nonzero(profile == 0)) / len(profile)


def _peak_once_logged(least: float, greatest: float) -> float | None:
    """A generous bound on the logs of peaks in this range, if it is well under the peaks themselves."""
    bound = 1.3 * log2(1 + max(greatest, 0))
    return bound if bound < 0.75 * least else None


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
    highest: float
    bounds: Bounds
    screens_rival: bool
    """Whether TPM sent for counts, or counts for TPM, can be told from the cohort's own samples."""
    least_reads: float | None = None
    """A tenth of the reads of the shallowest training library, if the values are counts."""

    @classmethod
    def of(cls, values: Floats, unit: Unit, *, stated: bool) -> Self:
        # CPM would pass for TPM. Rounded TPM pass for counts, and so do the logs of a panel's strong genes.
        polled = values[:: max(1, len(values) // _SAMPLES_TO_POLL)]
        screens = bool(pseudocount(unit)) and not unit.endswith("cpm")
        return cls(
            unit=unit,
            stated=stated,
            lowest=float(np.fmin.reduce(values, axis=None)),
            highest=float(np.fmax.reduce(values, axis=None)),
            bounds=Bounds.of(values, logged=is_logged(unit)),
            screens_rival=screens and not any(rival_unit(profile, unit) for profile in polled),
            least_reads=min(_reads(profile, unit) for profile in values) / _SHALLOW if unit in COUNT_UNITS else None,
        )

    @property
    def logged(self) -> bool:
        return is_logged(self.unit)

    def admit(self, profile: Floats, unit: Unit | None, *, ranked: bool) -> Admitted | Reason:
        """Convert a profile where that is exact, or say why it cannot be judged.

        `unit` is what the caller stated. A `ranked` model reads only the order of the values.
        """
        low, high = _span(profile)
        if fault := self.bounds.emptiness(profile, low, high):
            return fault
        if unit and (fault := self.bounds.contradiction(low, high, unit)):
            return fault
        unit = unit or self.recognise(profile, (low, high))
        if unit == self.unit == "zscore":
            return Admitted(profile, "For research use only: z-scores depend on the batch that they were scaled in.")
        if unit and "zscore" in {unit, self.unit}:
            return self._wrong_unit(f"The values are {unit}, which cannot be converted.")
        if unit:
            return self._convert(profile, unit, low, ranked=ranked)
        seen = "are too large to be logs" if self.logged else "look logged, or are nearly empty"
        return self._wrong_unit(f"The values {seen}, and their unit is not stated.", known=False)

    def recognise(self, profile: Floats, span: tuple[float, float] | None = None) -> Unit | None:
        """The unit of a profile that came without one: the model's, unless the values show otherwise."""
        low, high = span or _span(profile)
        if self.bounds.contradiction(low, high, self.unit):
            inferred = infer_unit(profile[None])
            return inferred if quantity_of(inferred) and is_logged(inferred) != self.logged else None
        if self.screens_rival and low >= 0:
            return rival_unit(profile, self.unit) or self.unit
        return self.unit

    def shallowness(self, profile: Floats, unit: Unit | None) -> Reason | None:
        """Find a library with far fewer reads than those of training, which may explain why it is refused."""
        unit = unit or self.unit
        if self.least_reads is None or unit not in COUNT_UNITS or not _are_counts(profile, unit):
            return None
        if (reads := _reads(profile, unit)) >= self.least_reads:
            return None
        message = (
            f"The library is shallow: {reads:,.0f} reads of the model's genes, where every training sample had at "
            f"least {_SHALLOW * self.least_reads:,.0f}. Sequence it more deeply."
        )
        return Reason(code="shallow_library", message=message, value=reads, threshold=self.least_reads)

    def too_noisy_to_read(self, profile: Floats, unit: Unit | None) -> Reason | None:
        """Find a shallow library whose typical gene has so few reads that the log of its count is mostly noise."""
        shallow = self.shallowness(profile, unit)
        return shallow if shallow and np.nanmedian(as_amounts(profile, unit or self.unit)) < _FEWEST_READS else None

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
        by_length = ranked and {quantity_of(unit), quantity_of(self.unit)} == {"reads", "transcripts"}
        how = "without a table of gene lengths" if by_length else "exactly"
        return self._wrong_unit(f"The values are {unit}, which cannot be converted {how}.")

    def _may_be(self, unit: Unit) -> bool:
        """Whether `unit` may be another name for the model's, on the same side of the log."""
        if None in {quantity_of(unit), quantity_of(self.unit)}:
            return True
        # Rounded intensities pass for counts, and the logs of any quantity can centre on zero.
        return not self.stated and (self.unit == "log_ratio" or (self.unit, unit) == ("counts", "intensity"))

    def _wrong_unit(self, problem: str, *, known: bool = True) -> Reason:
        state = "" if known else ", or state their unit"
        origin = "as stated" if self.stated else "as inferred"
        cure = f"Send values like the training cohort's{state}. {_ADAPT}"
        return Reason(
            code="wrong_unit", message=f"{problem} The model expects {self.unit}, {origin} in training. {cure}"
        )
