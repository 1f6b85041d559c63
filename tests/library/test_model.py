import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genejury
from genejury.data.folds import split_folds
from tests.synthetic import synthetic_cohort


def numbers(result):
    return [*result.probabilities.values(), result.novelty, result.efunn.fired_rules[0].activation]


@given(st.integers(0, 2**32))
def test_a_result_is_the_same_alone_in_any_batch_and_in_any_gene_order(jury_model, seed):
    rng = np.random.default_rng(seed)
    batch = synthetic_cohort(seed=seed, per_class=3, effect=rng.uniform(0, 3))[0]
    batch = batch.mask(rng.random(batch.shape) < rng.choice([0, 0.01]))
    together = jury_model.predict(batch.iloc[:, rng.permutation(batch.shape[1])])
    for row, expected in enumerate(together):
        [alone] = jury_model.predict(batch.iloc[[row]])
        assert (alone.sample, alone.outcome, alone.committee) == (expected.sample, expected.outcome, expected.committee)
        if alone.outcome != "qc_failed":
            assert numbers(alone) == pytest.approx(numbers(expected), abs=1e-9)


def test_a_batch_of_several_blocks_gives_the_same_results_in_order(jury_model, monkeypatch):
    batch = synthetic_cohort(seed=1)[0]
    expected = jury_model.predict(batch)
    monkeypatch.setattr("genejury.model._BLOCK_VALUES", 5 * 2**10)
    for result, whole in zip(jury_model.predict(batch), expected, strict=True):
        assert (result.sample, result.outcome, result.evidence) == (whole.sample, whole.outcome, whole.evidence)
        assert numbers(result) == pytest.approx(numbers(whole), abs=1e-9)


def test_the_seed_and_the_data_settle_the_bundle():
    first, again, other = (genejury.train(*synthetic_cohort(), seed=seed, validate=False) for seed in (1, 1, 2))
    assert first.to_bytes() == again.to_bytes()
    assert first.digest != other.digest


def test_a_model_without_efunn_says_that_it_has_no_rules():
    with pytest.raises(genejury.InputError, match="no rules"):
        genejury.train(*synthetic_cohort(), recipe="melm", validate=False).rules()


def test_loading_and_judging_import_no_training_library(jury_model, tmp_path):
    jury_model.save(tmp_path / "model.gjb")
    script = "import sys, genejury; genejury.load(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.gjb"], text=True).split()
    assert "genejury.model" in modules
    assert not {"sklearn", "scipy", "pandas", "matplotlib"}.intersection(modules)


@given(st.lists(st.integers(2, 9), min_size=2, max_size=5), st.integers(1, 3), st.integers(2, 6), st.integers(0, 99))
def test_folds_hold_each_patient_out_once_and_train_on_every_class(patients_per_class, samples_each, count, seed):
    labels = np.repeat(np.arange(len(patients_per_class)), patients_per_class).repeat(samples_each)
    patients = np.arange(len(labels)) // samples_each
    folds = split_folds(labels, patients, count, np.random.default_rng(seed))
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(len(labels)))
    for training, held_out in folds:
        assert set(patients[training]).isdisjoint(patients[held_out])
        assert set(labels[training]) == set(labels)
