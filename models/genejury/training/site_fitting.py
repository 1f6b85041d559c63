"""Fit a classifier to another site, from reference samples whose labels are partly or wholly unknown.

The site's bias and its mix of classes hide each other: a site with more of one class looks shifted towards it. So the
two are estimated in turn, as in expectation maximisation, from several starting mixes. Labels, or else the
references' own structure, must then show that the estimate is right. A background tissue is part of the mix too.
"""

from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import NamedTuple, Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.folds import split_folds
from genejury.ensemble.calibration import SIGNAL_NEEDED, fit_temperature, signal_strength
from genejury.ensemble.classifier import Classifier
from genejury.ensemble.members import Ensemble, class_scores
from genejury.ensemble.novelty import UNFAMILIAR
from genejury.ensemble.out_of_fold import join_scores
from genejury.errors import InputError
from genejury.preprocessing.site_correction import SiteCorrection
from genejury.training.class_structure import measure_structure, refuse_inverted, require_class_structure

UNLABELLED = -1
FEWEST_REFERENCES = 10

_FOLDS = 10
_ITERATIONS = 15
_SETTLED = 0.003  # the largest change in a label's share
_TYPICAL_SHARE_OF_A_FITTING_SITE = 0.75  # of the training site's own samples, about 0.9 are typical
_LEAST_TUMOUR_SHARE = 0.25  # its root, which is what the regression fits, is halfway from background to tumour
_FAR_BEYOND_UNFAMILIAR = 1.5  # a lower limit would leave out a rare class, which a first estimate fits poorly


@dataclass(frozen=True, kw_only=True)
class SiteFit:
    classifier: Classifier
    mix: Floats
    """Each label's share of the references, as given or estimated."""
    left_out: int
    """How many unlabelled references were unlike every class, and so were not used."""


@dataclass(frozen=True, kw_only=True)
class References:
    """A site's reference samples, beside the classifier that is to be fitted to them."""

    classifier: Classifier
    centroids: Floats
    """Labels x genes: the training means of the classes, and then of the background tissues."""
    normalised: Floats
    """References x genes: the levels that the model's normaliser gave."""
    labels: Ints
    """Each reference's row of `centroids`, or `UNLABELLED`."""

    @property
    def class_count(self) -> int:
        return len(self.classifier.ensemble.profiles.statistics.centroids)

    @property
    def labelled(self) -> Bools:
        labelled: Bools = self.labels != UNLABELLED
        return labelled

    def take(self, rows: Bools | Ints) -> Self:
        return replace(self, normalised=self.normalised[rows], labels=self.labels[rows])

    def corrected(self, memberships: Floats) -> Ensemble:
        """The ensemble, with the correction that follows from these memberships (references x labels)."""
        ensemble = self.classifier.ensemble
        levels, variances = ensemble.restored(self.normalised), ensemble.profiles.statistics.variances
        correction = SiteCorrection.fit(levels, self.centroids, variances, memberships.mean(axis=0))
        return replace(ensemble, site_correction=correction)

    def probabilities(self, ensemble: Ensemble) -> Floats:
        """References x labels. A sample with little tumour belongs wholly to its background tissue."""
        levels, missing = ensemble.complete(self.normalised)
        probabilities = self.classifier.pooling.probabilities(class_scores(ensemble.predict(levels)))
        tissues = len(self.centroids) - self.class_count
        if not (tissues and ensemble.specimen and ensemble.specimen.background):
            return probabilities
        shares, tissue = ensemble.specimen.background.estimate(levels, missing)
        has_tumour = shares[:, None] > _LEAST_TUMOUR_SHARE
        return np.hstack([probabilities * has_tumour, np.eye(tissues)[tissue] * ~has_tumour])

    def contradict(self, likeliest: Ints) -> bool:
        """Whether most of the labels that were given are not the most probable one."""
        return bool(2 * (self.labels != likeliest)[self.labelled].sum() > self.labelled.sum())


class _HeldOut(NamedTuple):
    """Each reference, scored through a correction that was learned from the others."""

    scores: dict[str, Floats]
    distances: Floats
    likeliest: Ints


def fit_to_site(references: References, rng: np.random.Generator) -> SiteFit | None:
    """Learn the site's correction and novelty limits, in place of any correction that the classifier has.

    Returns None if the references look like the classifier's own samples. A correction would then only add its own
    error. Raises `InputError` if neither the labels nor the references' structure show that the correction is right.
    """
    if references.labelled.sum() < FEWEST_REFERENCES:
        refuse_inverted(references.normalised, references.centroids)
    if not references.labelled.all() and _fit_already(references):
        return None
    classifier = references.classifier
    classifier = replace(classifier, ensemble=replace(classifier.ensemble, site_correction=None))
    references = replace(references, classifier=classifier)
    memberships = _estimate_memberships(references)
    held_out = _score_held_out(references, memberships, rng)
    # A few samples of another tissue would otherwise move the correction, and the limits, towards themselves.
    if (outliers := _find_outliers(references, memberships, held_out, rng)).any():
        references = references.take(~outliers)
        _require_enough(len(references.labels))
        memberships = _estimate_memberships(references)
        held_out = _score_held_out(references, memberships, rng)
    groups = memberships.argmax(axis=1)
    in_class = groups < references.class_count
    _require_enough(int(in_class.sum()))

    ensemble, pooling = references.corrected(memberships), classifier.pooling
    known = references.labelled & in_class
    scores, truth = {name: each[known] for name, each in held_out.scores.items()}, references.labels[known]
    if len(truth) >= FEWEST_REFERENCES and signal_strength(scores, truth) >= SIGNAL_NEEDED:
        # A few references measure the temperature poorly, so it moves only half of the way from the cohort's.
        estimates = [pooling.inverse_temperature, fit_temperature(pooling, scores, truth).inverse_temperature]
        pooling = replace(pooling, inverse_temperature=geometric_mean(estimates))
    elif known.all() or references.contradict(held_out.likeliest):
        raise InputError(
            "Even when adapted, the model does not give the labelled references their classes better than chance. "
            "Check their labels, and that higher values mean more RNA, or give more of them."
        )
    else:
        require_class_structure(ensemble, references.centroids, references.normalised, groups)
    novelty = classifier.novelty.at_site(held_out.distances[in_class])
    fitted = replace(classifier, ensemble=ensemble, pooling=pooling, novelty=novelty)
    return SiteFit(classifier=fitted, mix=memberships.mean(axis=0), left_out=int(outliers.sum()))


def _fit_already(references: References) -> bool:
    """Background does not count as typical, as a site's bias can make its tumours look like background."""
    classifier = references.classifier
    likeliest = references.probabilities(classifier.ensemble).argmax(axis=1)
    typical = classifier.score(references.normalised).novelty <= classifier.novelty.atypical
    typical &= likeliest < references.class_count
    return typical.mean() >= _TYPICAL_SHARE_OF_A_FITTING_SITE and not references.contradict(likeliest)


def _require_enough(count: int) -> None:
    if count < FEWEST_REFERENCES:
        raise InputError(
            f"Only {count} of the reference samples resemble any of the model's classes, and adapting needs "
            f"{FEWEST_REFERENCES}. Give more samples of those classes."
        )


def _find_outliers(references: References, memberships: Floats, held_out: _HeldOut, rng: np.random.Generator) -> Bools:
    """The unlabelled references that are unlike every class.

    Enough labelled ones judge the rest by themselves, so that a large foreign group cannot set its own limits.
    """
    classifier, labelled = references.classifier, references.labelled
    if labelled.all() or labelled.sum() < FEWEST_REFERENCES:
        novelty = classifier.novelty.at_site(held_out.distances).score(held_out.distances)
        return ~labelled & (novelty > _FAR_BEYOND_UNFAMILIAR)
    known, given = references.take(labelled), memberships[labelled]
    limits = classifier.novelty.at_site(_score_held_out(known, given, rng).distances)
    judge = replace(classifier, ensemble=known.corrected(given), novelty=limits)
    return ~labelled & (judge.score(references.normalised).novelty > UNFAMILIAR)


def _estimate_memberships(references: References) -> Floats:
    """References x labels: how far each reference belongs to each label."""
    ensemble, count = references.classifier.ensemble, len(references.centroids)
    tissues = count - references.class_count
    mixes = [np.full(count, 1 / count), np.pad(ensemble.profiles.statistics.shares, (0, tissues))]
    if tissues:  # or normal organs could pass for their tumours
        mixes.append(np.pad(np.full(tissues, 1 / tissues), (references.class_count, 0)))
    unadapted = references.probabilities(ensemble)
    starts = [unadapted, *(np.broadcast_to(mix, unadapted.shape) for mix in mixes)]

    def explained(memberships: Floats) -> float:
        corrected, groups = references.corrected(memberships), memberships.argmax(axis=1)
        return measure_structure(corrected, references.centroids, references.normalised, groups).explained

    return max((_refine(references, start) for start in starts), key=explained)


def _refine(references: References, start: Floats) -> Floats:
    known, given = references.labelled[:, None], references.labels[:, None] == np.arange(start.shape[1])
    memberships: Floats = np.where(known, given, start)
    for _ in range(_ITERATIONS):
        # Unsquared, the small probabilities of absent classes add up to a share of the mix that is not there.
        odds = np.square(references.probabilities(references.corrected(memberships)))
        earlier, memberships = memberships, np.where(known, given, odds / odds.sum(axis=1, keepdims=True))
        if np.abs((memberships - earlier).mean(axis=0)).max() < _SETTLED:
            break
    return memberships


def _score_held_out(references: References, memberships: Floats, rng: np.random.Generator) -> _HeldOut:
    folds = split_folds(memberships.argmax(axis=1), np.arange(len(memberships)), _FOLDS, rng)
    scored, likeliest = [], []
    for kept, held_out in folds:
        ensemble, tested = references.take(kept).corrected(memberships[kept]), references.take(held_out)
        scored.append(replace(references.classifier, ensemble=ensemble).score(tested.normalised))
        likeliest.append(tested.probabilities(ensemble).argmax(axis=1))
    order = np.concatenate([held_out for _, held_out in folds]).argsort()
    scores = join_scores([class_scores(fold.members) for fold in scored])
    return _HeldOut(
        scores={name: each[order] for name, each in scores.items()},
        distances=np.vstack([fold.distances for fold in scored])[order],
        likeliest=np.concatenate(likeliest)[order],
    )
