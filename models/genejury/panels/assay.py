"""Turn a panel into a model that reads only its genes and the reference genes.

The cohort chose the panel, so on that cohort the panel looks better than it is, even on shuffled labels. Whatever
states confidence is therefore measured in folds that each search for a panel of the same size anew.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from genejury.arrays import Floats, Ints
from genejury.cohort import Cohort
from genejury.fitting import fit_model
from genejury.jury.bench import Juror, join_scores
from genejury.jury.calibration import calibrate, signal_strength
from genejury.jury.seating import seat_bench
from genejury.methods.committee import CommitteeSettings
from genejury.methods.efunn import EFuNNSettings
from genejury.methods.labels import inner_folds
from genejury.methods.melm import MELMSettings
from genejury.model import Model
from genejury.panels.search import PanelSearch
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings
from genejury.recipes import Recipe
from genejury.training import Progress
from genejury.validation.nested import fit_and_validate
from genejury.validation.parallel import one_blas_thread

_CAUTION = "Each fold searched for its own panel of this size, so these figures judge the search, not one panel."


def assay_recipe(genes: tuple[str, ...], steps: PreprocessingSettings) -> Recipe:
    """All three methods on these genes, after the steps of the search that found them."""
    return Recipe(
        name="panel",
        preprocessing=steps.model_copy(update={"genes": genes, "drop_absent": False, "min_fold_change": None}),
        committee=CommitteeSettings(),
        efunn=EFuNNSettings(),
        melm=MELMSettings(size=len(genes)),
    )


def train_assay(
    search: PanelSearch,
    cohort: Cohort,
    recipe: Recipe,
    *,
    validate: bool,
    progress: Progress | None,
) -> Model:
    """`recipe` is an `assay_recipe`."""
    with one_blas_thread():
        model = _fit_assay(search, cohort, recipe)
    if not validate:
        return model
    fit = partial(_search_and_fit, search)
    _, validation, _ = fit_and_validate(
        cohort, recipe, seed=search.seed, shuffled_control=False, progress=progress, fit=fit
    )
    return model.with_validation(validation.model_copy(update={"cautions": [_CAUTION]}))


def _search_and_fit(search: PanelSearch, cohort: Cohort, recipe: Recipe, *, seed: int) -> Model:
    search = replace(search, seed=seed)
    return _fit_assay(search, cohort, _like(recipe, search, cohort, np.arange(len(cohort.samples))))


def _fit_assay(search: PanelSearch, cohort: Cohort, recipe: Recipe) -> Model:
    model = fit_model(cohort, recipe, seed=search.seed)
    rng = np.random.default_rng(search.seed)
    folds = inner_folds(cohort.labels, cohort.patients, recipe.decision.folds, rng)
    heard = [_held_out_scores(cohort, _like(recipe, search, cohort, fold[0]), fold, rng) for fold in folds]
    scores = join_scores(heard)
    labels = np.concatenate([cohort.labels[held_out] for _, held_out in folds])
    pooling = calibrate(scores, labels)
    signal = signal_strength(scores, labels)
    return replace(model, jury=replace(model.jury, pooling=pooling, signal=signal))


def _held_out_scores(
    cohort: Cohort, recipe: Recipe, fold: tuple[Ints, Ints], rng: np.random.Generator
) -> dict[Juror, Floats]:
    training, held_out = fold
    levels = Levels.of(cohort, recipe.preprocessing)
    bench = seat_bench(levels.cohort.take(training), levels.normaliser, recipe, rng)
    complete, _ = bench.complete(levels.cohort.values[held_out])
    return bench.hear(complete).scores


def _like(recipe: Recipe, search: PanelSearch, cohort: Cohort, training: Ints) -> Recipe:
    """The recipe of the best panel, of the same size, that the rows `training` find."""
    settings = search.settings.model_copy(update={"size": len(recipe.preprocessing.genes)})
    found = replace(search, settings=settings).run(cohort, training)
    return assay_recipe(found.names(found.search.sizes[-1].panels[0]), found.steps)
