"""What each step of preprocessing is worth, as judged by one classifier: the published EFuNN."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel, Field

from genejury.cohort import Cohort
from genejury.methods.efunn import EFuNNSettings, fit_efunn
from genejury.methods.labels import inner_folds
from genejury.preprocessing.levels import Levels
from genejury.preprocessing.settings import PreprocessingSettings
from genejury.recipes import Recipe, load_recipe
from genejury.training import Progress
from genejury.units import infer_unit, is_logged
from genejury.validation.report import Rate


class StepAccuracy(BaseModel):
    step: str = Field(description="raw, scaled, logged and filtered each add to the last. recipe is the recipe's own.")
    accuracy: Rate = Field(description="Cross-validated, with genes filtered and chosen inside each fold.")
    genes: float = Field(description="The mean number that were left to choose from.")
    rules: float = Field(description="The mean number of rules.")


def accuracy_by_step(
    cohort: Cohort, recipe: Recipe, rng: np.random.Generator, *, folds: int = 10, progress: Progress | None = None
) -> list[StepAccuracy]:
    """Every step is tried on the same folds."""
    published = load_recipe("efunn")
    judge = published.efunn or EFuNNSettings()
    ladder = dict(_ladder(published.preprocessing, logged=is_logged(cohort.unit or infer_unit(cohort.values))))
    if recipe.preprocessing != published.preprocessing:
        ladder["recipe"] = recipe.preprocessing
    splits = inner_folds(cohort.labels, cohort.patients, folds, rng)
    found: list[StepAccuracy] = []
    for name, steps in ladder.items():
        if progress:
            progress("Trying each preprocessing step", len(found) / len(ladder))
        levels = Levels.of(cohort, steps)
        right, genes, rules = [], [], []
        for training, held_out in splits:
            values = levels.prepared(training).values
            network = fit_efunn(values[training], cohort.labels[training], judge, rng=rng)
            right.extend(network.scores(values[held_out]).argmax(axis=1) == cohort.labels[held_out])
            genes.append(values.shape[1])
            rules.append(len(network.nodes.classes))
        accuracy = Rate.of(int(sum(right)), len(right))
        found.append(StepAccuracy(step=name, accuracy=accuracy, genes=np.mean(genes), rules=np.mean(rules)))
    return found


def _ladder(published: PreprocessingSettings, *, logged: bool) -> Iterator[tuple[str, PreprocessingSettings]]:
    yield "raw", PreprocessingSettings(normalise="none", log=False)
    yield "scaled", published.model_copy(update={"log": False, "min_fold_change": None})
    if not logged:
        yield "logged", published.model_copy(update={"min_fold_change": None})
    yield "filtered", published
