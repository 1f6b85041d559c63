"""Learn a model from a cohort that has passed its checks."""

import numpy as np

from genejury.bundle.fingerprints import Fingerprints
from genejury.bundle.lineage import Lineage, digest_data
from genejury.data.arrays import Floats
from genejury.data.cohort import Cohort
from genejury.ensemble.out_of_fold import fit_classifier
from genejury.model import Model
from genejury.preprocessing.levels import Levels
from genejury.recipes import Recipe
from genejury.runtime.progress import Progress, of_stage
from genejury.training.checks.refusals import refuse_mixed_scales

_SAMPLES_IN_PROBE = 20


def fit_model(cohort: Cohort, recipe: Recipe, *, seed: int, progress: Progress | None = None) -> Model:
    """Everything that a model holds, but for its validation."""
    steps = recipe.preprocessing
    levels = Levels.of(cohort, steps)
    normaliser = levels.normaliser
    if normaliser.method != "ranks":
        refuse_mixed_scales(cohort.samples, cohort.values)
    notes = normaliser.skipped(steps)
    if not steps.genes and (scarce := len(cohort.genes) - len(levels.measured.genes)):
        notes.append(f"Genes left out because most samples have no value for them: {scarce:,}.")
    cohort = levels.measured
    if steps.drop_absent and cohort.present is None:
        notes.append("Did not drop absent genes, as the data has no present/absent calls.")
    rng = np.random.default_rng(seed)
    return Model(
        label_set=cohort.label_set,
        genes=cohort.genes,
        gene_names={gene: cohort.gene_names[gene] for gene in cohort.genes if gene in cohort.gene_names},
        recipe=recipe,
        seed=int(seed),
        lineage=Lineage(
            step="trained",
            data_digest=digest_data(cohort.genes, cohort.values, cohort.label_names),
            samples=len(cohort.samples),
            notes=notes,
        ),
        fingerprints=(Fingerprints.of("trained", cohort.genes, cohort.values),),
        scale=levels.scale,
        normaliser=normaliser,
        classifier=fit_classifier(levels.cohort, normaliser, recipe, rng, of_stage(progress, "Training")),
        probes=make_probes(cohort.values, rng),
    )


def make_probes(values: Floats, rng: np.random.Generator) -> Floats:
    """Profiles on the cohort's scale that are nobody's: a mean, the same with gaps, and the same out of order."""
    some = values[rng.permutation(len(values))[:_SAMPLES_IN_PROBE]]
    counts = np.isfinite(some).sum(axis=0)
    mean = np.nansum(some, axis=0) / np.where(counts, counts, np.nan)
    gappy = np.where(rng.random(len(mean)) < 0.01, np.nan, mean)
    return np.array([mean, gappy, rng.permutation(mean)], np.float32)
