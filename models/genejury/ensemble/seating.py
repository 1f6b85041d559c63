"""Fit a bench: every step that looks at more than one sample, from imputation to the methods themselves."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from genejury.data.cohort import Cohort
from genejury.ensemble.bench import Bench
from genejury.ensemble.portraits import Portraits, principal_axes
from genejury.methods.committee import fit_committee
from genejury.methods.efunn import fit_efunn
from genejury.methods.melm import fit_melm
from genejury.methods.melm.wide import fit_wide
from genejury.methods.settings import Settings
from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.moments import Moments
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.selection import filter_genes, screen_genes
from genejury.recipes import Recipe

_Fitted = TypeVar("_Fitted")


def seat_bench(cohort: Cohort, normaliser: Normaliser, recipe: Recipe, rng: np.random.Generator) -> Bench:
    """`cohort` holds the levels that `normaliser` gave."""
    steps, labels, ranked = recipe.preprocessing, cohort.labels, normaliser.method == "ranks"
    imputer = Imputer.fit(cohort.values)
    levels = imputer.complete_training(cohort.values, steps.impute, ranked=ranked)
    moments = Moments.of(levels, labels)
    chosen = filter_genes(levels, cohort.present, steps, logged=normaliser.logged or normaliser.takes_log)
    if steps.screen:
        chosen = screen_genes(moments, chosen, steps.screen)
    values = levels.take(chosen, axis=1)
    ranking = np.arange(len(chosen)) if steps.screen else None
    spreads = np.sqrt(moments.total_variances()[chosen]) + moments.cushion

    def fitted(fit: Callable[..., _Fitted], settings: Settings | None) -> _Fitted | None:
        return fit(values, labels, settings, rng=rng, ranking=ranking, patients=cohort.patients) if settings else None

    return Bench(
        ranked=ranked,
        imputer=imputer,
        fills_from_nearest=steps.impute == "neighbours",
        chosen=chosen,
        committee=fitted(fit_committee, recipe.committee),
        efunn=fitted(fit_efunn, recipe.efunn),
        melm=fitted(fit_melm, recipe.melm),
        wide=fit_wide(values, labels, recipe.wide, spreads=spreads) if recipe.wide else (),
        portraits=Portraits.draw(moments, principal_axes(levels, labels, rng)),
    )
