"""Train a jury. Its probabilities and limits come from samples that the bench judging them had not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.cohort import Cohort
from genejury.ensemble.bench import Bench, Juror, join_scores
from genejury.ensemble.calibration import SIGNAL_NEEDED, by_patient, calibrate, equal_pooling, signal_strength
from genejury.ensemble.familiarity import Familiarity
from genejury.ensemble.jury import Jury
from genejury.ensemble.masking import masked_scores, tolerated_share
from genejury.ensemble.seating import seat_bench
from genejury.methods.labels import inner_folds
from genejury.parallel import run_parts
from genejury.preprocessing.normaliser import Normaliser
from genejury.recipes import Recipe

_MOST_OWN_GAPS = 0.9  # so that a sample with no value at all always fails


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """What one fold's bench said about the samples that were held out of it."""

    labels: Ints
    patients: Ints
    scores: dict[Juror, Floats]
    masked: dict[Juror, Floats]
    strangeness: Floats


def train_jury(
    cohort: Cohort,
    normaliser: Normaliser,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Jury:
    """`cohort` holds the levels that `normaliser` gave."""
    folds = inner_folds(cohort.labels, cohort.patients, recipe.decision.folds, rng)
    own_rng, *fold_rngs = rng.spawn(1 + len(folds))
    jobs = [
        partial(rehearse, cohort, fold, normaliser, recipe, rng) for fold, rng in zip(folds, fold_rngs, strict=True)
    ]
    seat = partial(seat_bench, cohort, normaliser, recipe, own_rng)
    bench, *rehearsals = run_parts([seat, *jobs], cohort_bytes=cohort.values.nbytes, progress=progress)
    return swear_in(bench, rehearsals, cohort, recipe)


def swear_in(bench: Bench, rehearsals: list[Rehearsal], cohort: Cohort, recipe: Recipe) -> Jury:
    """Give the whole cohort's bench the probabilities and limits that the rehearsals showed."""
    labels = np.concatenate([rehearsal.labels for rehearsal in rehearsals])
    patients = np.concatenate([rehearsal.patients for rehearsal in rehearsals])
    scores = join_scores([rehearsal.scores for rehearsal in rehearsals])
    pooling = calibrate(scores, labels)
    # The cohort's own gaps were in every held-out score already, so the masks measure what can be lost on top.
    own_gaps = min(float(np.quantile([np.isnan(profile).mean() for profile in cohort.values], 0.9)), _MOST_OWN_GAPS)
    return Jury(
        bench=bench,
        pooling=pooling,
        familiarity=Familiarity.measure(np.vstack([each.strangeness for each in rehearsals]), recipe.decision),
        signal=signal_strength(*by_patient(scores, labels, patients)),
        signal_needed=SIGNAL_NEEDED,
        missing_limit=own_gaps + (1 - own_gaps) * tolerated_share(join_scores([r.masked for r in rehearsals]), pooling),
    )


def rehearse(
    cohort: Cohort, fold: tuple[Ints, Ints], normaliser: Normaliser, recipe: Recipe, rng: np.random.Generator
) -> Rehearsal:
    training, held_out = fold
    bench = seat_bench(cohort.take(training), normaliser, recipe, rng)
    levels, missing = bench.complete(cohort.values[held_out])
    testimony = bench.hear(levels)
    likeliest = equal_pooling(testimony.scores).pooled(testimony.scores).argmax(axis=1)
    return Rehearsal(
        labels=cohort.labels[held_out],
        patients=cohort.patients[held_out],
        scores=testimony.scores,
        masked=masked_scores(bench, levels, rng),
        strangeness=bench.strangeness(levels, missing, testimony, likeliest),
    )
