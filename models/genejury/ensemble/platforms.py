"""Tell a sample from another platform from a sample of another tissue, without adaptation.

Both are unlike the training cohort. Another tissue differs greatly in some genes and leaves most as they were, while
another platform or protocol moves nearly all of them. That shift differs from gene to gene, so it averages out over a
class's markers. Among many classes, markers are specific enough to carry a call. Among two or three they are not: any
tissue resembles one of them more than the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Bools, Floats
from genejury.ensemble.members import Ensemble

SHIFTED = (
    "Most genes are shifted from the training cohort's levels, which looks technical: another platform, protocol or "
    "laboratory. Adapt the model to that site, with about 30 of its samples. They need no labels."
)
CALLED_ON_MARKERS = (
    "The profile differs from the training cohort as another site's do, so the call rests on the class's markers. "
    "The model's validation does not cover it: adapt and validate the model at this site."
)

_MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745
_BEYOND_CHANCE = 4.0  # standard errors of a correlation
_SLOPE_WITH_USUAL_LEVELS = 0.5  # it is about 0.8 on another single-channel platform, and about 0 for ratios
_FEWEST_CLASSES = 5
_FEWEST_GENES = 200


class PlatformFinding(NamedTuple):
    shifted: bool
    markers_suffice: bool
    has_usual_levels: bool
    """False where the platform has removed each gene's usual level, as ratios to a reference do."""


@dataclass(frozen=True, kw_only=True)
class PlatformCheck:
    """The limits. They are the same for every model, and are stored so that a bundle's results never change."""

    least_shift: float = 1.75
    """How far the typical gene is from its class's level, as a multiple of how far it was in training."""
    least_probability: float = 0.9
    least_correlation: float = 0.3
    """Between what sets the sample apart from the mean of the classes, and what sets its class apart.

    A call needs this much. Half of it shows that the shift is technical, and not that of a wholly different tissue.
    """
    least_marker_level: float = 1.0
    """Of the class's markers, in standard deviations of the sample's own differences from the mean of the classes."""
    least_marker_lead: float = 0.5
    """Over every other class's markers, in the same unit."""

    def examine(
        self, ensemble: Ensemble, levels: Floats, missing: Bools | None, probabilities: Floats, *, usual_elsewhere: bool
    ) -> PlatformFinding | None:
        """Examine one sample. Returns None unless it seems to be of its likeliest class, but from another site.

        That is where its class shows through a shift of most genes, or where it is `usual_elsewhere`: no more novel
        than the samples of sites that were held out of training.
        """
        statistics, likeliest = ensemble.profiles.statistics, int(probabilities.argmax())
        measured = slice(None) if missing is None else ~missing
        deviations = np.abs(levels - statistics.centroids[likeliest]) / np.sqrt(statistics.variances + 1e-4)
        shifted = bool(np.median(deviations[measured]) > self.least_shift * _MEDIAN_OF_ABSOLUTE_NORMAL)
        if not (shifted or usual_elsewhere):
            return None
        usual = statistics.centroids.mean(axis=0, dtype=np.float64)
        differences = np.zeros(len(levels))
        slope, differences[measured] = _regress(levels[measured], usual[measured])
        contrast = (statistics.centroids[likeliest] - usual)[measured]
        correlation = differences[measured] @ contrast / (np.linalg.norm(contrast) * np.sqrt(len(contrast)) + 1e-12)
        if correlation < max(self.least_correlation / 2, _BEYOND_CHANCE / np.sqrt(len(contrast))):
            return None
        markers = differences[ensemble.profiles.markers].mean(axis=1)
        needed = max(self.least_marker_level, np.delete(markers, likeliest).max() + self.least_marker_lead)
        clear = correlation >= self.least_correlation and markers[likeliest] >= needed
        sure = probabilities[likeliest] >= self.least_probability
        return PlatformFinding(
            shifted=shifted,
            markers_suffice=bool(clear and sure and can_call_on_markers(ensemble)),
            has_usual_levels=slope >= _SLOPE_WITH_USUAL_LEVELS,
        )


def can_call_on_markers(ensemble: Ensemble) -> bool:
    """An adapted model cannot: its correction is one more shift, which is wrong for any other platform."""
    classes, genes = ensemble.profiles.statistics.centroids.shape
    return ensemble.ranked and not ensemble.site_correction and classes >= _FEWEST_CLASSES and genes >= _FEWEST_GENES


def _regress(levels: Floats, usual: Floats) -> tuple[float, Floats]:
    """The slope on the genes' usual levels, which not every platform keeps, and the standardised residuals."""
    levels, usual = levels - levels.mean(), usual - usual.mean()
    slope = float(levels @ usual / (usual @ usual + 1e-12))
    residuals: Floats = levels - slope * usual
    return slope, residuals / (float(residuals.std()) + 1e-12)
