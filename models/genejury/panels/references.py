"""Choose the genes by which an assay of a few genes can normalise a sample."""

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.data.units import quantity_of
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings

_FEWEST_GENES = 50
_MOST_SAMPLES = 200
# Faint genes are mostly noise, and the very brightest saturate.
_BRIGHTNESS = (0.6, 0.98)
_MOST_WOBBLE = 1.0
"""In log2 units. A table cut down to its variable genes may have no gene steady enough to normalise by."""


def choose_references(cohort: Cohort, training: Ints, logs: PreprocessingSettings, count: int) -> tuple[str, ...]:
    """The bright genes that follow the overall level of the samples `training` most closely.

    Ratios are normalised already, and a cohort of a few genes has no overall level, so these get none.
    `logs` are steps that take logs and do not normalise.
    """
    if not count or len(cohort.genes) < _FEWEST_GENES or (cohort.unit and quantity_of(cohort.unit) == "ratio"):
        return ()
    levels = Levels.of(cohort.take(training[:: 1 + len(training) // _MOST_SAMPLES]), logs)
    # A sample without a reference gene cannot be normalised, so only genes that every sample has will do.
    whole = np.isfinite(cohort.values.sum(axis=0))
    gappy = {cohort.genes[column] for column in np.flatnonzero(~whole)}
    usable = np.flatnonzero([gene not in gappy for gene in levels.cohort.genes])
    usable = usable[np.ptp(levels.cohort.values[:, usable], axis=0) > 0]
    if len(usable) < _FEWEST_GENES:
        return ()
    by_brightness = usable[levels.cohort.values.mean(axis=0)[usable].argsort()]
    bright = by_brightness[slice(*(int(share * len(usable)) for share in _BRIGHTNESS))]
    values = levels.cohort.values[:, bright]
    wobble = (values - values.mean(axis=1, keepdims=True)).std(axis=0)
    steadiest = wobble.argsort()[:count]
    return tuple(levels.cohort.genes[column] for column in bright[steadiest[wobble[steadiest] <= _MOST_WOBBLE]])
