"""Turn a panel into a model that reads only its genes, the reference genes and the tissue genes.

The cohort chose the panel, so on that cohort the panel looks better than it is, even on shuffled labels. Whatever
states confidence is therefore measured in folds that each search for a panel of the same size anew.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.cohort import Cohort
from genejury.ensemble.out_of_fold import calibrate, calibration_folds, score_fold
from genejury.methods.committee import CommitteeSettings
from genejury.methods.efunn import EFuNNSettings
from genejury.methods.melm import MELMSettings
from genejury.model import Model
from genejury.panels.search import Found, PanelSearch
from genejury.preprocessing.levels import Levels
from genejury.recipes import Recipe
from genejury.runtime.parallel import one_blas_thread
from genejury.runtime.progress import Progress
from genejury.training.fitting import fit_model
from genejury.validation.nested import fit_and_validate

_SEARCHED = "Each fold searched for its own panel of this size, so these figures judge the search, not one panel."
_FEW_GENES = (
    "A few genes cannot show that a sample is of none of the model's classes. Send only samples known to be of one."
)
_TISSUE_GENES = "The tissue genes catch most samples of a distant tissue, but often miss one of a related tissue."


def assay_recipe(genes: tuple[str, ...], found: Found) -> Recipe:
    """All three methods on these genes, after the steps of the search that found them."""
    read = {"genes": genes, "tissue_genes": tuple(gene for gene in found.tissue_genes if gene not in genes)}
    return Recipe(
        name="panel",
        preprocessing=found.steps.model_copy(update={**read, "drop_absent": False, "min_fold_change": None}),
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
    cautions = [_SEARCHED, _TISSUE_GENES if recipe.preprocessing.tissue_genes else _FEW_GENES]
    return model.with_validation(validation.model_copy(update={"cautions": cautions}))


def _search_and_fit(search: PanelSearch, cohort: Cohort, recipe: Recipe, *, seed: int) -> Model:
    search = replace(search, seed=seed)
    return _fit_assay(search, cohort, _recipe_found_by(recipe, search, cohort, np.arange(len(cohort.samples))))


def _fit_assay(search: PanelSearch, cohort: Cohort, recipe: Recipe) -> Model:
    model = fit_model(cohort, recipe, seed=search.seed)
    rng = np.random.default_rng(search.seed)
    folds = []
    for fold in calibration_folds(cohort, recipe, rng):
        own = _recipe_found_by(recipe, search, cohort, fold[0])
        levels = Levels.of(cohort, own.preprocessing)
        folds.append(score_fold(levels.cohort, fold, levels.normaliser, own, rng))
    return replace(
        model, classifier=calibrate(model.classifier.ensemble, folds, cohort.with_genes(model.genes), recipe)
    )


def _recipe_found_by(recipe: Recipe, search: PanelSearch, cohort: Cohort, training: Ints) -> Recipe:
    """The recipe of the best panel, of the same size, that the rows `training` find."""
    settings = search.settings.model_copy(update={"size": len(recipe.preprocessing.genes)})
    found = replace(search, settings=settings).run(cohort, training)
    return assay_recipe(found.names(found.search.sizes[-1].panels[0]), found)
