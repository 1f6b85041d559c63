"""Check that a site's references, as grouped into classes, differ from each other as those classes did in training.

Any samples can be shifted onto the training cohort, foreign tissue included. But a shift moves all of them alike, so it
cannot fake the differences between them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.ensemble.members import Ensemble
from genejury.errors import InputError
from genejury.preprocessing.selection import ClassStatistics

_GENES_COMPARED, _FEWEST_GENES_COMPARED = 100, 10
_USUAL_REFERENCES = 30
_FEWEST_OUTSIDE_COMMONEST_CLASS = 3
_LEAST_SIMILARITY = 0.7
_LEAST_SEPARATION, _FULL_SEPARATION = 0.6, 0.85
_MOST_UNEXPLAINED = 4.0
_LEAST_GAIN_IF_INVERTED = 0.1  # in correlation. Between unrelated platforms it is about 0.
_GAIN_BY_CHANCE = 2.0  # one standard error, times the root of the genes' number. A needless refusal costs little.


class Structure(NamedTuple):
    """How the references' groups compare with the classes, on the genes that tell those classes apart."""

    explained: float
    """The cosine between the references' deviations from their mean and the deviations that their classes predict."""
    similarity: float
    """The same for the groups' means: 1 where the groups differ in the very genes in which the classes do."""
    separation: float
    """The distance between the groups, as a share of the distance between the classes."""


def refuse_inverted(normalised: Floats, centroids: Floats) -> None:
    """Raise `InputError` if the references fit the classes better upside down.

    Inverted classes differ in the very genes in which the true ones do, so each would pass for its opposite.
    """
    gains = []
    for levels in normalised:
        measured = np.isfinite(levels)
        both = np.vstack([levels[measured], centroids[:, measured]]).astype(np.float64)
        both -= both.mean(axis=1, keepdims=True)
        both /= np.linalg.norm(both, axis=1, keepdims=True) + 1e-12
        correlations = both[1:] @ both[0]
        gains.append(-correlations.min() - correlations.max())
    if np.median(gains) > max(_LEAST_GAIN_IF_INVERTED, _GAIN_BY_CHANCE / np.sqrt(centroids.shape[1])):
        raise InputError(
            "The reference samples fit the model better with their values inverted, as ratios with swapped dyes and "
            "Ct values do. Invert them, so that a higher value means more RNA in the sample. If they are the right way "
            "up, label at least ten of them."
        )


def require_class_structure(ensemble: Ensemble, centroids: Floats, normalised: Floats, groups: Ints) -> None:
    """Raise `InputError`, with the reason, unless the groups differ as their `centroids` do.

    `groups` has each reference's row of `centroids`, and `ensemble` the correction that they gave.
    """
    cure = "Give references of two or more of the model's classes and of no other, or label at least ten of them."
    if len(groups) - np.bincount(groups).max() < _FEWEST_OUTSIDE_COMMONEST_CLASS:
        raise InputError(
            "The reference samples look like one class, or like none of the model's, so the site's bias cannot be "
            f"told from their biology. {cure}"
        )
    structure = measure_structure(ensemble, centroids, normalised, groups)
    if structure.similarity < _LEAST_SIMILARITY or structure.separation < _LEAST_SEPARATION:
        raise InputError(
            "The reference samples do not differ from each other as the model's classes do (similarity "
            f"{structure.similarity:.2f} and separation {structure.separation:.2f}, where {_LEAST_SIMILARITY} and "
            f"{_LEAST_SEPARATION} are needed). They may be of one class, or of another tissue. {cure}"
        )
    # A tissue that the model does not know can pass for a class, but only in part, and has markers of its own.
    if (
        structure.separation < _FULL_SEPARATION
        and _unexplained_difference(ensemble, centroids, normalised, groups) > _MOST_UNEXPLAINED
    ):
        raise InputError(
            "A group of the reference samples has markers that none of the model's classes has. It may be normal "
            f"tissue, or a class that the model was not taught. {cure}"
        )


def measure_structure(ensemble: Ensemble, centroids: Floats, normalised: Floats, groups: Ints) -> Structure:
    if np.ptp(groups) == 0:
        return Structure(0.0, 0.0, 0.0)
    expected, genes = _expected_deviations(ensemble, centroids[groups])
    levels = ensemble.complete(normalised)[0][:, genes]
    found = (levels - levels.mean(axis=0)) / _spreads(ensemble)[genes]
    expected = expected[:, genes]
    projection = np.vdot(found, expected) / (np.linalg.norm(expected) + 1e-12)
    lengths = np.linalg.norm([found, _group_means(found, groups), expected], axis=(1, 2))
    return Structure(*(projection / (lengths + 1e-12)).tolist())


def _unexplained_difference(ensemble: Ensemble, centroids: Floats, normalised: Floats, groups: Ints) -> float:
    """How far the groups differ where their classes do not, as the t statistic of the genes where they do so most.

    It reads uncorrected levels, because the correction shrinks just these genes.
    """
    expected, genes = _expected_deviations(ensemble, centroids[groups])
    levels, _ = replace(ensemble, site_correction=None).complete(normalised)
    means = _group_means(levels, groups)
    within = (levels - means).std(axis=0)
    found = (means - levels.mean(axis=0)) / (within + within.mean() / 2 + 1e-12)
    slope = np.vdot(found[:, genes], expected[:, genes]) / np.square(expected[:, genes]).sum()
    worst = np.sort(np.square(found - slope * expected).mean(axis=0))[-_GENES_COMPARED // 4 :]
    # With many references even a harmless difference is beyond chance.
    return float(np.sqrt(worst.mean() * min(len(groups), _USUAL_REFERENCES) / (len(set(groups)) - 1)))


def _expected_deviations(ensemble: Ensemble, centroids: Floats) -> tuple[Floats, Ints]:
    """How the references' `centroids`, one each, would set them apart from their mean, and in which genes most."""
    expected = (centroids - centroids.mean(axis=0)) / _spreads(ensemble)
    count = np.clip(expected.shape[1] // 4, _FEWEST_GENES_COMPARED, _GENES_COMPARED)
    return expected, np.argsort(-np.square(expected).sum(axis=0))[:count]


def _spreads(ensemble: Ensemble) -> Floats:
    statistics = ensemble.profiles.statistics
    spreads: Floats = np.sqrt(statistics.variances) + statistics.spread_floor
    return spreads


def _group_means(levels: Floats, groups: Ints) -> Floats:
    """Each row, replaced by the mean of its group."""
    _, numbers = np.unique(groups, return_inverse=True)
    return ClassStatistics.of(levels, numbers).centroids[numbers]
