"""The faults that rule training out."""

import numpy as np

from genejury.cohort import Cohort
from genejury.errors import InputError, listed

SMALLEST_CLASS = 4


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


def refuse_small_classes(cohort: Cohort) -> None:
    if len(cohort.classes) < 2:
        raise InputError(f"Training needs two classes or more, but every sample is labelled {listed(cohort.classes)}.")
    sizes = dict(zip(cohort.classes, np.bincount(cohort.labels), strict=True))
    if small := [name for name, size in sizes.items() if size < SMALLEST_CLASS]:
        which = f"class {small[0]!r} has {sizes[small[0]]}"
        if len(small) > 1:
            which += f", and there are also too few of {listed(small[1:])}"
        raise InputError(
            f"A class needs at least {SMALLEST_CLASS} samples, but {which}. "
            "Add samples, merge the class with another, or leave it out."
        )
    lone = [name for label, name in enumerate(cohort.classes) if np.ptp(cohort.patients[cohort.labels == label]) == 0]
    if lone:
        raise InputError(
            f"All samples of {listed(lone)} come from one patient, or are copies of one sample, so a model would "
            "learn the patient and not the class. Add other patients, or leave the class out."
        )
