"""Cohorts in which a patient has several samples."""

import numpy as np
import pytest

import genejury
from tests.synthetic import synthetic_cohort


def test_repeats_of_a_sample_are_no_evidence_of_a_signal():
    """Twelve patients with arbitrary labels and six assays each. Chance passes the test once in a hundred."""
    passed = 0
    for seed in range(12):
        profiles = synthetic_cohort(classes="A", seed=seed)[0]
        repeats = profiles.iloc[np.arange(72) // 6]
        noisy = repeats.reset_index(drop=True) * 2 ** np.random.default_rng(seed).normal(0, 0.35, repeats.shape)
        labels = np.repeat(list("AB" * 6), 6)
        jury = genejury.train(noisy.rename(index=str), labels, patients=repeats.index, validate=False).classifier
        passed += jury.signal >= jury.signal_needed
    assert passed <= 1


@pytest.mark.parametrize("seed", range(8))
def test_every_fold_trains_on_a_class_whose_patients_have_other_classes_too(seed):
    patients = list("abcdeeee" + "fghhhhhh" + "aaaaffff")
    model = genejury.train(*synthetic_cohort(per_class=8, genes=60), patients=patients, recipe="efunn", seed=seed)
    assert model.validation.per_class["C"].forced_sensitivity.value > 0.5


def test_a_shuffled_control_that_would_leave_a_class_to_one_patient_is_refused():
    expression, labels = synthetic_cohort(classes="ABCDEFGHIJKL", per_class=4, genes=120)
    patients = [f"own {row}" if row % 4 == 0 else "shared" for row in range(48)]
    with pytest.raises(genejury.InputError, match="control cannot be run"):
        genejury.train(expression, labels, patients=patients, shuffled_control=True)
