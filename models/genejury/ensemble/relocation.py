"""Move a jury to another site: map the site's levels to the training cohort's, and measure its limits there."""

from dataclasses import replace
from statistics import geometric_mean

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.folds import split_folds
from genejury.ensemble.bench import join_scores
from genejury.ensemble.calibration import SIGNAL_NEEDED, sharpen, signal_strength
from genejury.ensemble.familiarity import Familiarity
from genejury.ensemble.jury import Jury
from genejury.errors import InputError
from genejury.preprocessing.site import SiteMap
from genejury.recipes import DecisionSettings

_FOLDS = 10


def relocate(
    jury: Jury, normalised: Floats, labels: Ints, settings: DecisionSettings, rng: np.random.Generator
) -> Jury:
    """Each reference sample is judged through a map that was learned from the others."""
    folds = split_folds(labels, np.arange(len(labels)), _FOLDS, rng)
    hearings = [_at_site(jury, normalised[kept], labels[kept]).hear(normalised[held_out]) for kept, held_out in folds]
    scores = join_scores([hearing.testimony.scores for hearing in hearings])
    truth = labels[np.concatenate([held_out for _, held_out in folds])]
    if signal_strength(scores, truth) < SIGNAL_NEEDED:
        raise InputError(
            "Even when adapted, the model does not tell the reference samples' classes apart better than chance. "
            "Check their labels, or give more of them."
        )
    # A few references measure the sharpness poorly, so it moves only half of the way from the cohort's.
    sharpness = geometric_mean([jury.pooling.sharpness, sharpen(jury.pooling, scores, truth).sharpness])
    return replace(
        _at_site(jury, normalised, labels),
        pooling=replace(jury.pooling, sharpness=sharpness),
        familiarity=Familiarity.measure(np.vstack([hearing.strangeness for hearing in hearings]), settings),
    )


def _at_site(jury: Jury, normalised: Floats, labels: Ints) -> Jury:
    """Match the samples to a training cohort with their mix of classes, or a difference in mix would be erased too."""
    trained = jury.bench.portraits.moments
    expected = replace(trained, sizes=np.bincount(labels, minlength=len(trained.sizes)))
    return replace(jury, bench=replace(jury.bench, site=SiteMap.match(jury.bench.restored(normalised), expected)))
