"""The methods that were fitted to one set of samples, and all that they say about a new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.ensemble.portraits import Portraits
from genejury.methods.committee import Committee
from genejury.methods.efunn import EFuNN
from genejury.methods.melm import MELM
from genejury.methods.melm.wide import Wide
from genejury.preprocessing.imputer import Imputer, fill_from_nearest
from genejury.preprocessing.site import SiteMap

Juror = str
"""`committee`, `efunn`, `melm` for MELM's panels, or `melm_` and the gene count of one of its wide solves."""


@dataclass(frozen=True, kw_only=True)
class Testimony:
    """The methods' raw outputs on some samples. Those of a method that the recipe lacks are None."""

    scores: dict[Juror, Floats]
    """Each is samples x classes."""
    members: Floats | None
    memberships: Floats | None
    activations: Floats | None
    panels: Floats | None


@dataclass(frozen=True, kw_only=True)
class Bench:
    ranked: bool
    """Whether the levels are normal scores."""
    imputer: Imputer
    fills_from_nearest: bool
    site: SiteMap | None = None
    chosen: Ints
    """The columns of the levels that the methods are given."""
    committee: Committee | None
    efunn: EFuNN | None
    melm: MELM | None
    wide: tuple[Wide, ...]
    portraits: Portraits

    @cached_property
    def key_genes(self) -> Ints:
        """The columns of the levels that the networks, rules and panels read."""
        read = [method.genes for method in (self.committee, self.efunn, self.melm) if method]
        return self.chosen.take(np.unique(np.concatenate(read)))

    def complete(self, levels: Floats) -> tuple[Floats, Bools | None]:
        """Bring normalised samples to the training site's levels, without gaps. Also returns the gaps, if any."""
        missing = np.isnan(levels)
        if not missing.any():
            return self.site.apply(levels) if self.site else levels, None
        levels = self.restored(levels)
        return self.fill(self.site.apply(levels) if self.site else levels, missing), missing

    def restored(self, levels: Floats) -> Floats:
        """Normalised samples as they would be had they lacked no genes, with their gaps still open."""
        return self.imputer.restore_ranks(levels) if self.ranked else levels

    def fill(self, levels: Floats, missing: Bools) -> Floats:
        filled = np.where(missing, self.imputer.means, levels)
        if self.fills_from_nearest:
            fill_from_nearest(filled, missing, self.portraits.moments.centroids)
        return filled

    def hear(self, levels: Floats) -> Testimony:
        """Run every method on complete levels."""
        values = levels.take(self.chosen, axis=1)
        scores: dict[Juror, Floats] = {}
        members = memberships = activations = panels = None
        if self.committee:
            members = self.committee.outputs(values)
            scores["committee"] = self.committee.pool(members)
        if self.efunn:
            memberships = self.efunn.memberships(values)
            activations = self.efunn.activate(memberships)
            scores["efunn"] = self.efunn.pool(activations)
        if self.melm:
            panels = self.melm.outputs(values)
            scores["melm"] = self.melm.pool(panels)
        for solve in self.wide:
            scores[f"melm_{len(solve.weights)}"] = solve.scores(values)
        return Testimony(
            scores=scores, members=members, memberships=memberships, activations=activations, panels=panels
        )

    def strangeness(self, levels: Floats, missing: Bools | None, testimony: Testimony, classes: Ints) -> Floats:
        """Samples x measures of how unlike its class in `classes` each sample is."""
        measures = list(self.portraits.compare(levels, missing, classes))
        if testimony.activations is not None:
            measures.append(1 - testimony.activations.max(axis=1))
        return np.array(measures).T


def join_scores(parts: Sequence[dict[Juror, Floats]]) -> dict[Juror, Floats]:
    """The scores of several sets of samples, as those of one."""
    return {juror: np.concatenate([part[juror] for part in parts]) for juror in parts[0]}
