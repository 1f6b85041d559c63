"""The calibrated ensemble, which gives probabilities and novelty for normalised samples."""

from dataclasses import dataclass, field

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.ensemble.calibration import Pooling
from genejury.ensemble.differential import DifferentialLimits
from genejury.ensemble.members import Ensemble, class_scores
from genejury.ensemble.novelty import UNFAMILIAR, NoveltyDetector
from genejury.ensemble.platforms import PlatformCheck, PlatformFinding
from genejury.ensemble.specimen import SpecimenLimits, Specimens
from genejury.methods.base import MemberScores


@dataclass(frozen=True, kw_only=True)
class Scores:
    """All that the classifier computed for a block of samples. Every array has one row for each sample."""

    levels: Floats
    """Corrected for the site, and with the gaps filled."""
    missing: Bools | None
    """Where the gaps were, if there were any."""
    members: dict[str, MemberScores]
    probabilities: Floats
    likeliest: Ints
    distances: Floats
    novelty: Floats
    specimens: Specimens


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """An ensemble, with the weights and limits that its out-of-fold scores gave."""

    ensemble: Ensemble
    pooling: Pooling
    novelty: NoveltyDetector
    differential: DifferentialLimits = field(default_factory=DifferentialLimits)
    signal: float
    """How far the out-of-fold scores were above chance, as a t statistic."""
    signal_needed: float
    missing_limit: float
    """The largest share of its genes that a sample may lack."""
    platform_check: PlatformCheck | None = None
    new_site_novelty: NoveltyDetector | None = None
    """The limits that held-out sites gave, if it was trained with sites. Within them, markers can carry a call."""
    specimen_limits: SpecimenLimits = field(default_factory=SpecimenLimits)

    def score(self, normalised: Floats) -> Scores:
        levels, missing = self.ensemble.complete(normalised)
        members = self.ensemble.predict(levels)
        probabilities = self.pooling.probabilities(class_scores(members))
        likeliest = probabilities.argmax(axis=1)
        specimens = self.ensemble.examine(levels, missing, likeliest, self.specimen_limits.markers)
        alone, impure = self._first_class_alone(specimens, likeliest), self.specimen_limits.impure(specimens)
        distances = self.ensemble.distances(alone, missing, members, likeliest, impure=impure)
        return Scores(
            levels=levels,
            missing=missing,
            members=members,
            probabilities=probabilities,
            likeliest=likeliest,
            distances=distances,
            novelty=self.novelty.score(distances),
            specimens=specimens,
        )

    def from_other_platform(self, scores: Scores, suspect: Bools) -> dict[int, PlatformFinding]:
        """By row, the samples that seem to be from another site. Only unusual and `suspect` ones are examined."""
        if not (check := self.platform_check):
            return {}
        usual_elsewhere = np.zeros(len(suspect), bool)
        if elsewhere := self.new_site_novelty:
            usual_elsewhere = elsewhere.score(scores.distances) <= elsewhere.atypical
        limits = np.where(usual_elsewhere, self.novelty.atypical, UNFAMILIAR)
        findings = {}
        for row in np.flatnonzero(suspect | (scores.novelty > limits)).tolist():
            missing = None if scores.missing is None else scores.missing[row]
            sample = scores.levels[row], missing, scores.probabilities[row]
            if finding := check.examine(self.ensemble, *sample, usual_elsewhere=usual_elsewhere[row]):
                findings[row] = finding
        return findings

    def rivals_through_missing_genes(self, scores: Scores) -> Bools:
        """Samples x classes: the other classes that a sample's missing genes could have made the most probable.

        A gap is filled with the cohort's mean, which favours the commonest class. So each class in turn fills the
        gaps with its own levels, to see whether it then wins.
        """
        rivals, missing = np.zeros(scores.probabilities.shape, bool), scores.missing
        if missing is None:
            return rivals
        matters = missing.take(self.ensemble.selected, axis=1).any(axis=1)
        for rival, centroid in enumerate(self.ensemble.profiles.statistics.centroids):
            if (rows := matters & (scores.likeliest != rival)).any():
                members = self.ensemble.predict(np.where(missing[rows], centroid, scores.levels[rows]))
                rivals[rows, rival] = self.pooling.pooled(class_scores(members)).argmax(axis=1) == rival
        return rivals

    def _first_class_alone(self, specimens: Specimens, likeliest: Ints) -> Floats:
        if (model := self.ensemble.specimen) is None:
            return specimens.tumour_levels
        centroids = self.ensemble.profiles.statistics.centroids
        return model.without_second_class(specimens, likeliest, centroids, self.specimen_limits.markers)
