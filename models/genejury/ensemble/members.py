"""The ensemble: the members that were fitted to one set of samples, with the steps that feed them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.cohort import Cohort
from genejury.ensemble.background import draw_blends, with_blends
from genejury.ensemble.novelty import ClassProfiles, principal_axes
from genejury.ensemble.specimen import MARKER_LIMIT, SpecimenModel, Specimens
from genejury.methods.base import Member, MemberScores, TrainingSet
from genejury.methods.ridge import Ridge
from genejury.preprocessing.imputer import Imputer, fill_from_nearest
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.selection import ClassStatistics, filter_genes, screen_genes
from genejury.preprocessing.site_correction import SiteCorrection
from genejury.recipes import Recipe

_M = TypeVar("_M")


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """Everything that is learned from the training samples themselves, and so is learned again in each fold."""

    ranked: bool
    """Whether the levels are normal scores."""
    imputer: Imputer
    fills_from_nearest: bool
    site_correction: SiteCorrection | None = None
    selected: Ints
    """The columns of the levels that the members are given."""
    members: dict[str, Member]
    """By the name of their table in the recipe. Where one table fits several, they are `name:1`, `name:2` and so on."""
    profiles: ClassProfiles
    specimen: SpecimenModel | None = None
    tissue_genes: Ints | None = None
    """The columns of the levels that a panel reads only to notice another tissue."""

    @classmethod
    def fit(cls, cohort: Cohort, normaliser: Normaliser, recipe: Recipe, rng: np.random.Generator) -> Self:
        """Impute, select genes and fit each method of the recipe. `cohort` holds the levels that `normaliser` gave."""
        steps, linear, ranked = recipe.preprocessing, normaliser.linear, normaliser.method == "ranks"
        imputer = Imputer.fit(cohort.values)
        cohort = replace(cohort, values=imputer.complete_training(cohort.values, steps.impute, ranked=ranked))
        classes = cohort.of_classes()
        blends = draw_blends(cohort, linear, rng) if linear and cohort.label_set.background else None
        learned = with_blends(classes, cohort, blends) if blends else classes
        levels, labels = learned.values, learned.labels
        statistics = ClassStatistics.of(levels, labels)
        selected = filter_genes(levels, cohort.present, steps, logged=normaliser.logged or normaliser.takes_log)
        tissue_genes = np.flatnonzero(np.isin(cohort.genes, steps.tissue_genes)) if steps.tissue_genes else None
        if tissue_genes is not None:
            selected = np.setdiff1d(selected, tissue_genes)
        if steps.screen:
            widened = statistics if learned.sites is None else statistics.across_sites(levels, labels, learned.sites)
            selected = screen_genes(widened, selected, steps.screen)
        training = TrainingSet(
            values=levels.take(selected, axis=1),
            labels=labels,
            patients=learned.patients,
            ranking=np.arange(len(selected)) if steps.screen else None,
            spreads=np.sqrt(statistics.total_variances()[selected]) + statistics.spread_floor,
        )
        members: dict[str, Member] = {}
        for name, method in recipe.methods.items():
            fitted = method.fit(training, rng)
            members |= {f"{name}:{n}" if len(fitted) > 1 else name: each for n, each in enumerate(fitted, start=1)}
        if blends:  # the class profiles are those of undiluted samples
            levels, labels = classes.values, classes.labels
            statistics = ClassStatistics.of(levels, labels)
        axes = principal_axes(levels, labels, rng)
        along_axes = levels @ axes.T - (statistics.centroids @ axes.T)[labels]
        profiles = ClassProfiles.of(statistics, axes, along_axes.var(axis=0))
        return cls(
            ranked=ranked,
            imputer=imputer,
            fills_from_nearest=steps.impute == "neighbours",
            selected=selected,
            members=members,
            profiles=profiles,
            tissue_genes=tissue_genes,
            specimen=SpecimenModel.fit(cohort, classes, blends, profiles, linear) if linear else None,
        )

    def of_kind(self, kind: type[_M]) -> dict[str, _M]:
        """The members of one class, by name."""
        return {name: member for name, member in self.members.items() if isinstance(member, kind)}

    def find(self, kind: type[_M]) -> _M | None:
        """The first member of one class, if the recipe has its method."""
        return next(iter(self.of_kind(kind).values()), None)

    @cached_property
    def key_genes(self) -> Ints:
        """The columns of the levels that the members rely on most. A ridge reads too many to count."""
        read = [member.genes for member in self.members.values() if not isinstance(member, Ridge)]
        return self.selected.take(np.unique(np.concatenate(read)))

    @cached_property
    def selected_centroids(self) -> Floats:
        """Classes x the selected genes."""
        return self.profiles.statistics.centroids.take(self.selected, axis=1)

    def complete(self, levels: Floats) -> tuple[Floats, Bools | None]:
        """Bring normalised samples to the training site's levels, without gaps. Also returns the gaps, if any."""
        missing = np.isnan(levels)
        if not missing.any():
            return self._corrected(levels), None
        return self.fill(self._corrected(self.restored(levels)), missing), missing

    def restored(self, levels: Floats) -> Floats:
        """Normalised samples as they would be had they lacked no genes, with their gaps still open."""
        return self.imputer.restore_ranks(levels) if self.ranked else levels

    def fill(self, levels: Floats, missing: Bools) -> Floats:
        filled = np.where(missing, self.imputer.means, levels)
        if self.fills_from_nearest:
            fill_from_nearest(filled, missing, self.profiles.statistics.centroids)
        return filled

    def predict(self, levels: Floats) -> dict[str, MemberScores]:
        """Run every member on complete levels."""
        values = levels.take(self.selected, axis=1)
        return {name: member.predict(values) for name, member in self.members.items()}

    def examine(
        self, levels: Floats, missing: Bools | None, classes: Ints, marker_limit: float = MARKER_LIMIT
    ) -> Specimens:
        """Measure what each sample holds besides its class in `classes`."""
        if self.specimen is None:
            return Specimens(tumour_levels=levels)
        return self.specimen.measure(levels, missing, classes, self.profiles, marker_limit)

    def distances(
        self,
        levels: Floats,
        missing: Bools | None,
        members: Mapping[str, MemberScores],
        classes: Ints,
        *,
        impure: Bools | None = None,
    ) -> Floats:
        """Samples x measures of how unlike its class in `classes` each sample is. Novelty is made from these.

        The members saw an `impure` sample with its admixture, which is known, so their distances do not count for it.
        """
        counts = 1 if impure is None else ~impure
        own = [member.distances * counts for member in members.values() if member.distances is not None]
        if self.tissue_genes is not None:
            own.append(self.profiles.absence(levels, missing, classes, self.tissue_genes))
        return np.array([*self.profiles.compare(levels, missing, classes), *own]).T

    def _corrected(self, levels: Floats) -> Floats:
        return self.site_correction.apply(levels) if self.site_correction else levels


def class_scores(members: Mapping[str, MemberScores]) -> dict[str, Floats]:
    """Each member's scores alone, as samples x classes."""
    return {name: member.scores for name, member in members.items()}
