"""The faults that rule training out."""

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.cohort import Cohort
from genejury.data.units import LARGEST_LOG, Unit, are_zscores, is_logged, pseudocount
from genejury.errors import InputError, listed

SMALLEST_CLASS = 4

_FEWEST_GENES_TO_SHOW_SCALE = 20  # in a smaller panel, every gene may be faint
_FAR_ABOVE_LOGS = 10 * LARGEST_LOG


def refuse_unusable_samples(cohort: Cohort) -> None:
    lowest, highest = np.fmin.reduce(cohort.values, axis=1), np.fmax.reduce(cohort.values, axis=1)
    faults = {
        "have no values": np.isnan(lowest),
        "have the same value for every gene": (lowest == highest) & (len(cohort.genes) > 1),
    }
    for fault, faulty in faults.items():
        if faulty.any():
            names = [cohort.samples[row] for row in np.flatnonzero(faulty)]
            raise InputError(f"These samples {fault}: {listed(names)}. Remove them from the training cohort.")


def refuse_mixed_scales(samples: tuple[str, ...], values: Floats) -> None:
    """A model that does not rank would take a log for a difference between the samples."""
    peaks = np.fmax.reduce(values, axis=1)
    small = peaks <= LARGEST_LOG
    if values.shape[1] < _FEWEST_GENES_TO_SHOW_SCALE or small.all() or not small.any():
        return
    if peaks[~small].min() > _FAR_ABOVE_LOGS:
        logged, unlogged = ([samples[row] for row in np.flatnonzero(rows)] for rows in (small, ~small))
        raise InputError(
            f"The samples are on different scales: {listed(logged)} look logged or nearly empty, and "
            f"{listed(unlogged)} do not. Put them all in one unit, or remove the odd ones."
        )


def refuse_misstated_unit(values: Floats, unit: Unit | None) -> None:
    """The model would record the wrong unit, and convert later samples by it."""
    if unit != "zscore" and are_zscores(values, exactly=unit is not None):
        raise InputError(
            "The values look like z-scores: each gene has mean 0 and standard deviation 1. A z-score depends on the "
            "other samples in its batch, so a batch that is mostly one class would get wrong calls. Give the "
            "values as measured, or state the unit zscore for a model that is for research use only."
            + ("" if are_zscores(values, exactly=True) else " If they are log ratios, state the unit log_ratio.")
        )
    if unit is None:
        return
    low, high = float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))
    stated = f"The values are stated as {unit} but"
    if is_logged(unit):
        if high > _FAR_ABOVE_LOGS:
            raise InputError(f"{stated} reach {high:g}, which is too large for a log. State their real unit.")
        return
    runs_high = unit == "counts" or (unit not in {"ratio", "linear"} and values.shape[1] >= _FEWEST_GENES_TO_SHOW_SCALE)
    if runs_high and high <= LARGEST_LOG and (values % 1 > 0).any():
        raise InputError(f"{stated} look logged, as none is above {high:g}. Send them unlogged, or state their unit.")
    if low < 0 and pseudocount(unit):
        raise InputError(f"{stated} some are negative, down to {low:g}. Send them as measured, or state no unit.")


def refuse_small_classes(cohort: Cohort) -> None:
    if len(cohort.classes) < 2:
        raise InputError(f"Training needs two classes or more, but every sample is labelled {listed(cohort.classes)}.")
    sizes = dict(zip(cohort.label_set.labels, np.bincount(cohort.labels), strict=True))
    if small := [name for name, size in sizes.items() if size < SMALLEST_CLASS]:
        which = f"class {small[0]!r} has {sizes[small[0]]}"
        if len(small) > 1:
            which += f", and there are also too few of {listed(small[1:])}"
        raise InputError(
            f"A class needs at least {SMALLEST_CLASS} samples, but {which}. "
            "Add samples, merge the class with another, or leave it out."
        )
    if lone := cohort.classes_of_one_patient:
        raise InputError(
            f"All samples of {listed(lone)} come from one patient, or are copies of one sample, so a model would "
            "learn the patient and not the class. Add other patients, or leave the class out."
        )
