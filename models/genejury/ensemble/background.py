"""See through the normal tissue that surrounds a tumour in a biopsy.

Training blends each tumour with background samples on the linear scale. The members learn from these blends what a
diluted tumour looks like, and a regression learns from them how much of a sample is tumour, and what the rest is.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.cohort import Cohort
from genejury.data.labels import indicators
from genejury.methods.ridge import Ridge, solve_ridge
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.normaliser import normal_scores
from genejury.preprocessing.selection import ClassStatistics

_BLENDED_SHARES = 0.15, 0.9
_BLENDS_OF_A_TUMOUR = 2
_FEWEST_BLENDS, _MOST_BLENDS = 200, 1500
_IN_OWN_ORGAN = 0.25
_GENES = 4000
_RIDGE = 0.1
_LARGEST_SHARE = 0.8  # an estimate near 1 must not hide a little of a very different tissue


class Blends(NamedTuple):
    levels: Floats
    tumours: Ints
    """The row of the cohort that each blend's tumour is from."""
    tissues: Ints
    """Likewise, its background."""
    shares: Floats
    """The tumour's share of the RNA."""


class Compositions(NamedTuple):
    """The estimates for a block of samples."""

    tumour_share: Floats
    tissue: Ints
    """The index of the background tissue that best explains the rest."""


def blend(first: Floats, second: Floats, shares: Floats, linear: LinearScale) -> Floats:
    """The levels of samples that have `shares` of their RNA from the amounts `first`, and the rest from `second`."""
    shares = shares.astype(np.float32)[:, None]
    amounts = shares * first + (1 - shares) * second
    if linear.quantiles is not None:
        return normal_scores(amounts)
    return np.log2(amounts) if linear.logged else amounts


def draw_blends(cohort: Cohort, linear: LinearScale, rng: np.random.Generator, count: int | None = None) -> Blends:
    """Dilute the tumours of a cohort of complete levels, each in turn.

    Some are diluted with the tissue that is most like their class, which is their own organ if the cohort has it. The
    others get any tissue, as a metastasis would.
    """
    tumours, normals = np.flatnonzero(~cohort.in_background), np.flatnonzero(cohort.in_background)
    count = count or int(np.clip(_BLENDS_OF_A_TUMOUR * len(tumours), _FEWEST_BLENDS, _MOST_BLENDS))
    tumours = np.resize(rng.permutation(tumours), count)
    present, labels = np.unique(cohort.labels, return_inverse=True)
    centroids, tissues = ClassStatistics.of(cohort.values, labels).centroids, np.unique(labels[normals])
    nearest = np.array([np.square(centroids[tissues] - centroids[label]).sum(axis=1) for label in range(len(present))])
    wanted = np.where(
        rng.random(count) < _IN_OWN_ORGAN, tissues[nearest.argmin(axis=1)][labels[tumours]], rng.choice(tissues, count)
    )
    partners = np.empty(count, np.intp)
    for tissue in tissues:
        partners[wanted == tissue] = rng.choice(np.flatnonzero(labels == tissue), np.count_nonzero(wanted == tissue))
    shares = rng.uniform(*_BLENDED_SHARES, count)
    amounts = linear.amounts(cohort.values, cohort.labels)
    return Blends(blend(amounts[tumours], amounts[partners], shares, linear), tumours, partners, shares)


def with_blends(classes: Cohort, cohort: Cohort, blends: Blends) -> Cohort:
    """What the members learn from: `classes`, and the blends of `cohort`, each labelled as its tumour."""
    diluted = cohort.take(blends.tumours)
    return replace(
        classes,
        samples=classes.samples + diluted.samples,
        values=np.vstack([classes.values, blends.levels]),
        labels=np.concatenate([classes.labels, diluted.labels]),
        patients=np.concatenate([classes.patients, diluted.patients]),
        sites=None
        if classes.sites is None or diluted.sites is None
        else np.concatenate([classes.sites, diluted.sites]),
        present=None,
    )


@dataclass(frozen=True, kw_only=True)
class Background:
    centroids: Floats
    """Background tissues x genes."""
    genes: Ints
    regression: Ridge
    """From the levels of `genes` to the square root of the tumour's share, and then each tissue's share.

    The root spends the fit on small shares, where a tumour has to be told from none.
    """

    @classmethod
    def fit(cls, cohort: Cohort, blends: Blends) -> Self:
        """Learn from a cohort of complete levels, and blends of its samples."""
        normal = cohort.in_background
        codes = [cohort.label_set.labels.index(name) for name in cohort.label_set.background]
        statistics = ClassStatistics.of(cohort.values, cohort.labels)
        between = statistics.total_variances() / (statistics.variances + statistics.spread_floor**2)
        genes = np.sort(np.argsort(-between)[:_GENES])

        tissues = indicators(cohort.labels)[codes].T
        shares = np.concatenate([np.where(normal, 0.0, 1.0), blends.shares])
        targets = np.column_stack(
            [np.sqrt(shares), np.vstack([tissues, tissues[blends.tissues]]) * (1 - shares[:, None])]
        )
        # A gene counts for more the steadier it is in normal tissue, where a tumour then shows soonest.
        steady = ClassStatistics.of(cohort.values[normal][:, genes], tissues[normal].argmax(axis=1))
        spreads = np.sqrt(steady.variances) + steady.spread_floor
        inputs = np.vstack([cohort.values[:, genes], blends.levels[:, genes]])
        centre, means = inputs.mean(axis=0), targets.mean(axis=0)
        weights = solve_ridge((inputs - centre) / spreads, (targets - means).astype(np.float32), _RIDGE)
        weights = weights.astype(np.float64) / spreads[:, None]
        regression = Ridge(weights=weights, biases=means - centre @ weights)
        return cls(centroids=statistics.centroids[codes], genes=genes, regression=regression)

    def estimate(self, levels: Floats, missing: Bools | None) -> Compositions:
        outputs = self.regression.predict(levels.take(self.genes, axis=1)).scores
        tissue = outputs[:, 1:].argmax(axis=1)
        if missing is not None:
            # The cohort's means, which fill the gaps, are partly tumour. Only a measured gene may speak for a tumour.
            levels = np.where(missing, self.centroids[tissue], levels)
            outputs = self.regression.predict(levels.take(self.genes, axis=1)).scores
        return Compositions(np.square(outputs[:, 0].clip(0, 1)), tissue)


def without_admixture(levels: Floats, first: Floats, second: Floats, shares: Floats, linear: LinearScale) -> Floats:
    """The levels without what `second` adds, for samples that are about `shares` of `first`.

    `first` and `second` are centroids, one for each sample. The change from the one to their blend is taken out as
    far as the sample shows it, since a share that is a little wrong would otherwise leave a large residual.
    """
    own, other = linear.amounts(first), linear.amounts(second)
    change = blend(own, other, shares.clip(max=_LARGEST_SHARE), linear) - blend(own, other, np.ones(len(own)), linear)
    shown = ((levels - first) * change).sum(axis=1) / (np.square(change).sum(axis=1) + np.float32(1e-9))
    cleaned: Floats = levels - shown.clip(0, 1.25)[:, None] * change
    return cleaned
