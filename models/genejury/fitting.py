"""Learn a model from a cohort that has passed its checks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from genejury.arrays import Floats
from genejury.cohort import Cohort
from genejury.errors import InputError, listed
from genejury.jury.rehearsal import train_jury
from genejury.lineage import Lineage, digest_data
from genejury.model import Model
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Scale
from genejury.recipes import Recipe
from genejury.units import infer_unit

_SAMPLES_IN_PROBE = 20


def fit_model(
    cohort: Cohort, recipe: Recipe, *, seed: int, progress: Callable[[str, float], None] | None = None
) -> Model:
    """Everything that a model holds, but for its validation."""
    steps = recipe.preprocessing
    # The unit shows best in the whole profile, before it is cut down to a panel.
    unit = cohort.unit or infer_unit(cohort.values)
    if steps.genes:
        cohort = cohort.with_genes(list(dict.fromkeys([*steps.genes, *steps.reference_genes])))
    _require_references(cohort, steps.reference_genes)
    scale = Scale.of(cohort.values, unit, stated=cohort.unit is not None)
    normaliser = Normaliser.choose(cohort.genes, scale, steps)
    levels = replace(
        cohort,
        genes=tuple(cohort.genes[column] for column in normaliser.columns.tolist()),
        values=normaliser.apply(cohort.values),
        present=cohort.present[:, normaliser.columns] if steps.drop_absent and cohort.present is not None else None,
    )
    notes = normaliser.skipped(steps)
    if steps.drop_absent and cohort.present is None:
        notes.append("Did not drop absent genes, as the data has no present/absent calls.")
    rng = np.random.default_rng(seed)
    report = partial(progress, "Training") if progress else lambda _share: None
    return Model(
        classes=cohort.classes,
        genes=cohort.genes,
        recipe=recipe,
        seed=seed,
        lineage=Lineage(
            step="trained",
            data_digest=digest_data(cohort.genes, cohort.values, cohort.label_names),
            samples=len(cohort.samples),
            notes=notes,
        ),
        scale=scale,
        normaliser=normaliser,
        jury=train_jury(levels, normaliser, recipe, rng, report),
        probes=make_probes(cohort.values, rng),
    )


def make_probes(values: Floats, rng: np.random.Generator) -> Floats:
    """Profiles on the cohort's scale that are nobody's: a mean, the same with gaps, and the same out of order."""
    some = values[rng.permutation(len(values))[:_SAMPLES_IN_PROBE]]
    counts = np.isfinite(some).sum(axis=0)
    mean = np.nansum(some, axis=0) / np.where(counts, counts, np.nan)
    gappy = np.where(rng.random(len(mean)) < 0.01, np.nan, mean)
    return np.array([mean, gappy, rng.permutation(mean)], np.float32)


def _require_references(cohort: Cohort, references: tuple[str, ...]) -> None:
    if not references:
        return
    lacking = np.isnan(cohort.with_genes(references).values).any(axis=1)
    if samples := [cohort.samples[row] for row in np.flatnonzero(lacking)]:
        raise InputError(f"Every sample needs a value for each reference gene. These lack one: {listed(samples)}.")
