"""Move a jury to another site: map the site's levels to the training cohort's, and measure its limits there."""

from dataclasses import replace

import numpy as np

from genejury.arrays import Floats, Ints
from genejury.errors import InputError
from genejury.folds import split_folds
from genejury.jury.bench import join_scores
from genejury.jury.calibration import sharpen, signal_strength
from genejury.jury.familiarity import Familiarity
from genejury.jury.jury import Jury
from genejury.jury.outcomes import SIGNAL_NEEDED
from genejury.preprocessing.site import SiteMap
from genejury.recipes import DecisionSettings

_FOLDS = 10
_ROUNDS_TO_FIND_MIX = 5
_CONTRAST_NEEDED = 0.5


def relocate(
    jury: Jury, normalised: Floats, labels: Ints | None, settings: DecisionSettings, rng: np.random.Generator
) -> Jury:
    """Each reference sample is judged through a map that was learned from the others."""
    rows = np.arange(len(normalised))
    classes = _likeliest_classes(jury, normalised) if labels is None else labels
    folds = split_folds(classes, rows, _FOLDS, rng)
    hearings = [_at_site(jury, normalised[kept], classes[kept]).hear(normalised[held_out]) for kept, held_out in folds]
    moved = _at_site(jury, normalised, classes)
    familiarity = Familiarity.measure(np.vstack([hearing.strangeness for hearing in hearings]), settings)
    if labels is None:
        _require_contrast(moved, normalised, classes)
        return replace(moved, familiarity=familiarity)

    scores = join_scores([hearing.testimony.scores for hearing in hearings])
    truth = labels[np.concatenate([held_out for _, held_out in folds])]
    if signal_strength(scores, truth) < SIGNAL_NEEDED:
        raise InputError(
            "Even when adapted, the model does not tell the reference samples' classes apart better than chance. "
            "Check their labels, or give more of them."
        )
    pooling = sharpen(jury.pooling, scores, truth, most=jury.pooling.sharpness)
    return replace(moved, familiarity=familiarity, pooling=pooling)


def _at_site(jury: Jury, normalised: Floats, classes: Ints | None) -> Jury:
    """Match the samples to a training cohort with their mix of classes, or a difference in mix would be erased too."""
    expected = jury.bench.portraits.moments
    if classes is not None:
        expected = replace(expected, sizes=np.bincount(classes, minlength=len(expected.sizes)))
    site = SiteMap.match(jury.bench.restored(normalised), expected)
    return replace(jury, bench=replace(jury.bench, site=site))


def _likeliest_classes(jury: Jury, normalised: Floats) -> Ints:
    classes = None
    for _ in range(_ROUNDS_TO_FIND_MIX):
        classes = _at_site(jury, normalised, classes).hear(normalised).probabilities.argmax(axis=1)
    return np.asarray(classes)


def _require_contrast(jury: Jury, normalised: Floats, classes: Ints) -> None:
    """Samples of one class, or of none, would be matched to the wrong levels. Their scores hardly differ."""
    found = jury.pooling.pooled(jury.hear(normalised).testimony.scores)
    centroids = jury.bench.portraits.moments.centroids
    expected = jury.pooling.pooled(jury.bench.hear(centroids).scores)[classes]
    if len(np.unique(classes)) < 2 or _contrast(found) < _CONTRAST_NEEDED * _contrast(expected):
        raise InputError(
            "The reference samples do not fall into the model's classes clearly enough to adapt without labels. "
            "Give their labels, and include at least two classes."
        )


def _contrast(pooled: Floats) -> float:
    return float(np.sqrt((pooled - pooled.mean(axis=1, keepdims=True)).var(axis=0).sum()))
