"""Fit a bench: every step that looks at more than one sample, from imputation to the methods themselves."""

import numpy as np

from genejury.cohort import Cohort
from genejury.jury.bench import Bench
from genejury.jury.portraits import Portraits, principal_axes
from genejury.methods.committee import fit_committee
from genejury.methods.efunn import fit_efunn
from genejury.methods.melm import fit_melm
from genejury.methods.melm.wide import fit_wide
from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.moments import Moments
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.selection import filter_genes, screen_genes
from genejury.recipes import Recipe


def seat_bench(cohort: Cohort, normaliser: Normaliser, recipe: Recipe, rng: np.random.Generator) -> Bench:
    """`cohort` holds the levels that `normaliser` gave."""
    steps, labels, ranked = recipe.preprocessing, cohort.labels, normaliser.method == "ranks"
    imputer = Imputer.fit(cohort.values)
    levels = imputer.complete_training(cohort.values, steps.impute, ranked=ranked)
    moments, deviations = Moments.split(levels, labels)
    portraits = Portraits.draw(moments, principal_axes(deviations, rng))
    del deviations  # as large as the cohort

    chosen = filter_genes(levels, cohort.present, steps, logged=normaliser.logged or normaliser.takes_log)
    if steps.screen:
        chosen = screen_genes(moments, chosen, steps.screen)
    values = levels.take(chosen, axis=1)
    ranking = np.arange(len(chosen)) if steps.screen else None
    spreads = np.sqrt(moments.total_variances()[chosen]) + moments.cushion
    patients = cohort.patients
    return Bench(
        ranked=ranked,
        imputer=imputer,
        fills_from_nearest=steps.impute == "neighbours",
        chosen=chosen,
        committee=recipe.committee
        and fit_committee(values, labels, recipe.committee, rng=rng, ranking=ranking, patients=patients),
        efunn=recipe.efunn and fit_efunn(values, labels, recipe.efunn, rng=rng, ranking=ranking, patients=patients),
        melm=recipe.melm and fit_melm(values, labels, recipe.melm, rng=rng, ranking=ranking, patients=patients),
        wide=recipe.wide and fit_wide(values, labels, recipe.wide, spreads=spreads),
        portraits=portraits,
    )
