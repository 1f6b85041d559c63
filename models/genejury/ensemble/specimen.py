"""What is in a specimen besides its likeliest class: normal tissue, a second class, or a fault of its hybridisation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.cohort import Cohort
from genejury.ensemble.background import Background, Blends, Compositions, without_admixture
from genejury.ensemble.mixtures import FEWEST_GENES, MixtureDetector, Mixtures
from genejury.ensemble.novelty import ClassProfiles
from genejury.ensemble.proliferation import Proliferation, cell_cycle_columns
from genejury.preprocessing.linear import LinearScale

MARKER_LIMIT = 2.0
"""A second class is present if its markers are this many standard deviations high on average, or more in a cohort
whose own samples reach that."""

_REFUSED_SHARE = 0.02  # of the cohort's own held-out samples, by each limit
_ERROR_COVERAGE = 0.9
_HIGHEST_SHARE_NEEDED = 0.5  # or one background sample that is mislabelled, or holds tumour, would stop every call


@dataclass(frozen=True, kw_only=True)
class Specimens:
    """The measures of a block of samples. One that the model cannot take is None."""

    tumour_levels: Floats
    """The levels, without what the background tissue adds."""
    compositions: Compositions | None = None
    mixtures: Mixtures | None = None
    proliferation_shortfall: Floats | None = None
    swap_advantage: Floats | None = None
    """The log of how many times nearer to a class the profile's negative is than the profile."""


@dataclass(frozen=True, kw_only=True)
class SpecimenModel:
    """What is learned from the training samples to take these measures."""

    linear: LinearScale
    background: Background | None
    mixtures: MixtureDetector | None
    proliferation: Proliferation | None

    @classmethod
    def fit(
        cls, cohort: Cohort, classes: Cohort, blends: Blends | None, profiles: ClassProfiles, linear: LinearScale
    ) -> Self:
        """`cohort` has complete levels. `classes` is the part of it, without background, that `profiles` describes."""
        levels, labels = classes.values, classes.labels
        # A lone tumour class is mixed with nothing but background.
        can_mix = levels.shape[1] >= FEWEST_GENES and not classes.in_background.any()
        cell_cycle = cell_cycle_columns(cohort.genes)
        return cls(
            linear=linear,
            background=Background.fit(cohort, blends) if blends else None,
            mixtures=MixtureDetector.fit(levels, labels, profiles.statistics, linear) if can_mix else None,
            proliferation=None if cell_cycle is None else Proliferation.fit(levels, labels, profiles, cell_cycle),
        )

    def measure(
        self,
        levels: Floats,
        missing: Bools | None,
        likeliest: Ints,
        profiles: ClassProfiles,
        marker_limit: float,
    ) -> Specimens:
        centroids, compositions, tumour = profiles.statistics.centroids, None, levels
        if self.background:
            compositions = self.background.estimate(levels, missing)
            tissues = self.background.centroids[compositions.tissue]
            tumour = without_admixture(levels, centroids[likeliest], tissues, compositions.tumour_share, self.linear)
        # The cohort's means, which fill the gaps, would look like a little of every other class.
        own = tumour if missing is None else np.where(missing, centroids[likeliest], tumour)
        mixtures = self.mixtures.measure(own, likeliest, self.linear, marker_limit) if self.mixtures else None
        shortfall = self.proliferation.shortfall(own, likeliest, profiles) if self.proliferation else None
        return Specimens(
            tumour_levels=tumour,
            compositions=compositions,
            mixtures=mixtures,
            proliferation_shortfall=shortfall,
            swap_advantage=self._swap_advantage(levels, missing, centroids),
        )

    def without_second_class(self, specimens: Specimens, likeliest: Ints, centroids: Floats, limit: float) -> Floats:
        """The tumour's levels, without what a second class adds where one is plainly present.

        Novelty is measured on these, so that a mixture of two known classes is not taken for an unknown tissue.
        """
        levels, found = specimens.tumour_levels, specimens.mixtures
        if found is None or not (rows := found.evident(limit)).any():
            return levels
        first, second = found.first_share[rows].clip(0.05), found.second_share[rows].clip(0.05)
        levels = levels.copy()
        levels[rows] = without_admixture(
            levels[rows],
            centroids[likeliest[rows]],
            centroids[found.second[rows]],
            first / (first + second),
            self.linear,
        )
        return levels

    def _swap_advantage(self, levels: Floats, missing: Bools | None, centroids: Floats) -> Floats | None:
        if not (self.linear.ratios and (self.linear.logged or self.linear.quantiles is not None)):
            return None
        measured = (levels if missing is None else np.where(missing, 0, levels)).astype(np.float64)
        products = measured @ centroids.T
        squares = np.square(measured).sum(axis=1, keepdims=True) + np.square(centroids, dtype=float).sum(axis=1) + 1e-9
        advantage: Floats = np.log((squares - 2 * products).min(axis=1) / (squares + 2 * products).min(axis=1)) / 2
        return advantage


@dataclass(frozen=True, kw_only=True)
class HeldOutSpecimens:
    """One fold's measures, of the samples that were held out of it. Each is empty if the model cannot take it."""

    markers: Floats
    proliferation_shortfall: Floats
    swap_advantage: Floats
    normal_shares: Floats
    """The tumour shares that were estimated for background samples."""
    share_errors: Floats
    """The errors of those that were estimated for blends."""

    @classmethod
    def of(cls, model: SpecimenModel, found: Specimens, held_out: Cohort, blends: Blends | None) -> Self:
        """`found` is of the held-out samples of the classes. `held_out` has all of them, with complete levels."""
        nothing: Floats = np.empty(0)
        normal_shares = share_errors = nothing
        if model.background and (normal := held_out.in_background).any():
            normal_shares = model.background.estimate(held_out.values[normal], None).tumour_share
            if blends:
                share_errors = np.abs(model.background.estimate(blends.levels, None).tumour_share - blends.shares)
        return cls(
            markers=found.mixtures.markers if found.mixtures else nothing,
            proliferation_shortfall=nothing if found.proliferation_shortfall is None else found.proliferation_shortfall,
            swap_advantage=nothing if found.swap_advantage is None else found.swap_advantage,
            normal_shares=normal_shares,
            share_errors=share_errors,
        )


@dataclass(frozen=True, kw_only=True)
class SpecimenLimits:
    """Each is what a small share of the held-out samples exceeded, and at least its default."""

    markers: float = MARKER_LIMIT
    proliferation_shortfall: float = 3.0
    swap_advantage: float = 0.0
    tumour_share: float = 0.15
    """The least share at which a tumour is told from normal tissue."""
    tumour_share_error: float | None = None
    """Nine in ten estimates for held-out blends were within this of the true share."""

    def impure(self, specimens: Specimens) -> Bools:
        """The samples that hold a second class, or too little tumour. Neither is ever called."""
        impure = np.zeros(len(specimens.tumour_levels), bool)
        if specimens.mixtures:
            impure |= specimens.mixtures.evident(self.markers)
        if specimens.compositions:
            impure |= specimens.compositions.tumour_share <= self.tumour_share
        return impure

    @classmethod
    def fit(cls, folds: Sequence[HeldOutSpecimens]) -> Self:
        def limit(parts: list[Floats], least: float, share: float = 1 - _REFUSED_SHARE) -> float:
            measures = np.concatenate([[], *parts])
            return max(float(np.quantile(measures, share, method="median_unbiased")), least) if len(measures) else least

        # With background, proliferation is only a second guard, for the tissues that the cohort lacks.
        has_background = any(len(fold.normal_shares) for fold in folds)
        passing = 1 - _REFUSED_SHARE / (2 if has_background else 1)
        shortfalls = [fold.proliferation_shortfall for fold in folds]
        return cls(
            markers=limit([fold.markers for fold in folds], cls.markers),
            proliferation_shortfall=limit(shortfalls, cls.proliferation_shortfall, passing),
            swap_advantage=limit([fold.swap_advantage for fold in folds], cls.swap_advantage),
            tumour_share=min(limit([fold.normal_shares for fold in folds], cls.tumour_share), _HIGHEST_SHARE_NEEDED),
            tumour_share_error=limit([fold.share_errors for fold in folds], 0.0, _ERROR_COVERAGE) or None,
        )
