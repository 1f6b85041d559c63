"""Fit a classifier to another site, from reference samples whose classes are partly or wholly unknown.

The site's bias and its mix of classes hide each other: a site with more of one class looks shifted towards it. So the
two are estimated in turn, as in expectation maximisation, from several starting mixes. Labels, or else the
references' own structure, must then show that the estimate is right.
"""

from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.folds import split_folds
from genejury.ensemble.calibration import SIGNAL_NEEDED, fit_temperature, signal_strength
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.members import Ensemble, class_scores
from genejury.ensemble.out_of_fold import join_scores
from genejury.errors import InputError
from genejury.preprocessing.site_correction import SiteCorrection
from genejury.training.class_structure import measure_structure, require_class_structure

UNLABELLED = -1
FEWEST_REFERENCES = 10

_FOLDS = 10
_ITERATIONS = 15
_SETTLED = 0.003  # the largest change in a class's share
_TYPICAL_SHARE_OF_A_FITTING_SITE = 0.75  # of the training site's own samples, about 0.9 are typical
_FAR_BEYOND_UNFAMILIAR = 1.5  # a lower limit would leave out a rare class, which a first estimate fits poorly


@dataclass(frozen=True, kw_only=True)
class SiteFit:
    classifier: Classifier
    mix: Floats
    """Each class's share of the references, as labelled or estimated."""
    left_out: int
    """How many unlabelled references were unlike every class, and so were not used."""


class _HeldOut(NamedTuple):
    """Each reference, scored through a correction that was learned from the others."""

    scores: dict[str, Floats]
    distances: Floats


def fits_already(classifier: Classifier, normalised: Floats, labels: Ints) -> bool:
    """Whether the references look like the training site's samples. A correction would then only add its own error."""
    scores = classifier.score(normalised)
    typical = scores.novelty <= classifier.novelty.atypical
    return typical.mean() >= _TYPICAL_SHARE_OF_A_FITTING_SITE and not _contradicted(labels, scores.likeliest)


def fit_to_site(classifier: Classifier, normalised: Floats, labels: Ints, rng: np.random.Generator) -> SiteFit:
    """Learn the site's correction and novelty limits.

    Parameters
    ----------
    classifier : Classifier
        Any site correction that it has is replaced.
    normalised : array of shape (references, genes)
        The levels that the model's normaliser gave.
    labels : array of shape (references,)
        Each reference's class, or `UNLABELLED`.
    rng : Generator
        Draws the folds.

    Raises
    ------
    InputError
        If neither the labels nor the references' own structure show that the correction is right.
    """
    classifier = replace(classifier, ensemble=replace(classifier.ensemble, site_correction=None))
    memberships = _estimate_memberships(classifier, normalised, labels)
    held_out = _score_held_out(classifier, normalised, memberships, rng)
    # A few samples of another tissue would otherwise move the correction, and the limits, towards themselves.
    novelty = classifier.novelty.at_site(held_out.distances).score(held_out.distances)
    kept = (labels != UNLABELLED) | (novelty <= _FAR_BEYOND_UNFAMILIAR)
    if left_out := int((~kept).sum()):
        normalised, labels = normalised[kept], labels[kept]
        if len(labels) < FEWEST_REFERENCES:
            raise InputError(
                f"Only {len(labels)} of the reference samples resemble any of the model's classes, and adapting needs "
                f"{FEWEST_REFERENCES}. Give more samples of those classes."
            )
        memberships = _estimate_memberships(classifier, normalised, labels)
        held_out = _score_held_out(classifier, normalised, memberships, rng)

    ensemble, pooling = _corrected(classifier.ensemble, normalised, memberships), classifier.pooling
    known = labels != UNLABELLED
    scores, truth = {name: each[known] for name, each in held_out.scores.items()}, labels[known]
    if len(truth) >= FEWEST_REFERENCES and signal_strength(scores, truth) >= SIGNAL_NEEDED:
        # A few references measure the temperature poorly, so it moves only half of the way from the cohort's.
        estimates = [pooling.inverse_temperature, fit_temperature(pooling, scores, truth).inverse_temperature]
        pooling = replace(pooling, inverse_temperature=geometric_mean(estimates))
    elif known.all() or _contradicted(truth, pooling.pooled(scores).argmax(axis=1)):
        raise InputError(
            "Even when adapted, the model does not give the labelled references their classes better than chance. "
            "Check their labels, or give more of them."
        )
    else:
        require_class_structure(ensemble, normalised, memberships.argmax(axis=1))
    fitted = replace(
        classifier, ensemble=ensemble, pooling=pooling, novelty=classifier.novelty.at_site(held_out.distances)
    )
    return SiteFit(classifier=fitted, mix=memberships.mean(axis=0), left_out=left_out)


def _contradicted(labels: Ints, likeliest: Ints) -> bool:
    """Whether most of the labels that were given are not the most probable class."""
    known = labels != UNLABELLED
    return bool(2 * (labels != likeliest)[known].sum() > known.sum())


def _estimate_memberships(classifier: Classifier, normalised: Floats, labels: Ints) -> Floats:
    """References x classes: how far each reference belongs to each class."""
    shares = classifier.ensemble.profiles.statistics.shares
    unadapted = _probabilities(classifier, classifier.ensemble, normalised)
    starts = [unadapted, np.full_like(unadapted, 1 / len(shares)), np.broadcast_to(shares, unadapted.shape)]
    estimates = [_refine(classifier, normalised, labels, start) for start in starts]

    def explained(memberships: Floats) -> float:
        ensemble = _corrected(classifier.ensemble, normalised, memberships)
        return measure_structure(ensemble, normalised, memberships.argmax(axis=1)).explained

    return max(estimates, key=explained)


def _refine(classifier: Classifier, normalised: Floats, labels: Ints, start: Floats) -> Floats:
    known = labels[:, None] != UNLABELLED
    given = labels[:, None] == np.arange(start.shape[1])
    memberships: Floats = np.where(known, given, start)
    for _ in range(_ITERATIONS):
        # Unsquared, the small probabilities of absent classes add up to a share of the mix that is not there.
        odds = np.square(
            _probabilities(classifier, _corrected(classifier.ensemble, normalised, memberships), normalised)
        )
        earlier, memberships = memberships, np.where(known, given, odds / odds.sum(axis=1, keepdims=True))
        if np.abs((memberships - earlier).mean(axis=0)).max() < _SETTLED:
            break
    return memberships


def _probabilities(classifier: Classifier, ensemble: Ensemble, normalised: Floats) -> Floats:
    return classifier.pooling.probabilities(class_scores(ensemble.predict(ensemble.complete(normalised)[0])))


def _corrected(ensemble: Ensemble, normalised: Floats, memberships: Floats) -> Ensemble:
    correction = SiteCorrection.fit(
        ensemble.restored(normalised), ensemble.profiles.statistics, memberships.mean(axis=0)
    )
    return replace(ensemble, site_correction=correction)


def _score_held_out(
    classifier: Classifier, normalised: Floats, memberships: Floats, rng: np.random.Generator
) -> _HeldOut:
    folds = split_folds(memberships.argmax(axis=1), np.arange(len(normalised)), _FOLDS, rng)
    scored = []
    for kept, held_out in folds:
        ensemble = _corrected(classifier.ensemble, normalised[kept], memberships[kept])
        scored.append(replace(classifier, ensemble=ensemble).score(normalised[held_out]))
    order = np.concatenate([held_out for _, held_out in folds]).argsort()
    scores = join_scores([class_scores(fold.members) for fold in scored])
    return _HeldOut(
        scores={name: each[order] for name, each in scores.items()},
        distances=np.vstack([fold.distances for fold in scored])[order],
    )
