import io
import zipfile
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.training.train import assemble_cohort
from genejury.validation.nested import linear_baseline
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def cohort():
    return synthetic_cohort()


@pytest.fixture(scope="module")
def training(cohort):
    return genejury.run_training(*cohort, patients=[f"patient-{row // 2}" for row in range(36)], shuffled_control=True)


def test_validation_covers_every_sample_once(training, cohort):
    report = training.model.validation
    assert (report.design, report.folds, report.samples, report.patients) == ("nested", 5, 36, 18)
    assert sum(rate.count for rate in report.outcomes.values()) == 36
    assert report.forced_accuracy.value == report.baselines.linear.value == 1
    assert report.baselines.majority.count == 12
    assert {"committee", "efunn", "melm"} <= set(report.methods)
    assert report.members
    assert [(held.sample, held.most_probable) for held in training.findings.held_out] == list(cohort[1].items())
    assert training.findings.messages == []


def test_shuffled_labels_leave_nothing_to_learn(training):
    control = training.model.validation.shuffled
    assert control.forced_accuracy.low < 1 / 3
    assert control.called.value <= 0.1


def test_the_bundle_keeps_the_report_and_no_identifier(training):
    stored = training.model.to_bytes()
    assert genejury.load(stored).validation == training.model.validation
    with zipfile.ZipFile(io.BytesIO(stored)) as bundle:
        contents = b"".join(map(bundle.read, bundle.namelist()))
    assert b"S0-0" not in contents
    assert b"patient-" not in contents


def test_validation_and_the_labels_order_leave_the_model_as_it_is(cohort):
    expression, labels = cohort
    expression = expression.copy()
    expression.iloc[1] = expression.iloc[0]
    unvalidated = genejury.train(expression, labels[::-1], validate=False)
    unseen = synthetic_cohort(seed=1)[0]
    assert unvalidated.validation is None
    assert unvalidated.predict(unseen) == genejury.train(expression, labels).predict(unseen)


@pytest.mark.parametrize("backend", ["sequential", "loky"])
def test_any_backend_gives_the_same_training(cohort, backend):
    expected = genejury.run_training(*cohort)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        found = genejury.run_training(*cohort)
    assert found.findings == expected.findings
    assert found.model.validation == expected.model.validation


@pytest.mark.parametrize("twins_are", ["stated patients", "near copies"])
def test_twins_do_not_flatter_a_cohort_with_no_signal(twins_are):
    expression, labels = synthetic_cohort(classes=["A", "B"], per_class=20, effect=0)
    spread = 0.2 if twins_are == "stated patients" else 0.01
    twins = expression * np.random.default_rng(0).lognormal(0, spread, expression.shape)
    both = pd.concat([expression, twins.add_suffix("-twin", axis=0)])
    patients = [*labels.index] * 2 if twins_are == "stated patients" else None
    report = genejury.train(both, [*labels] * 2, patients=patients).validation
    assert (report.groups, report.patients) == (40, patients and 40)
    assert max(report.forced_accuracy.value, report.baselines.linear.value) < 0.75


@pytest.mark.parametrize("recipe", ["jury", "committee", "efunn", "melm"])
def test_four_samples_of_two_patients_are_enough_to_validate(recipe):
    expression, labels = synthetic_cohort(classes=["A", "B"], per_class=4, genes=40, effect=5)
    report = genejury.train(expression, labels, patients=np.arange(8) // 2, recipe=recipe).validation
    assert (report.samples, report.folds) == (8, 4)


def test_a_swapped_label_is_found_and_logged(caplog):
    expression, labels = synthetic_cohort(per_class=20)
    labels.iloc[3] = "C"
    model = genejury.train(expression, labels)
    (message,) = caplog.messages
    assert "'S0-003' may be mislabelled: it is labelled 'C', but looks like 'A'" in message
    assert model.validation.cautions == ["Training samples whose label was in doubt, and was kept: 1."]


def test_a_class_that_cannot_be_learned_is_not_called_mislabelled():
    expression, _ = synthetic_cohort(per_class=20, effect=0)
    assert genejury.run_training(expression, ["common"] * 53 + ["rare"] * 7).findings.doubtful == []


def test_alons_disputed_samples_are_doubted(public_cohort):
    expression, sheet = public_cohort("alon")
    findings = genejury.run_training(expression, sheet["label"], patients=sheet["patient"]).findings
    doubted = {held.sample for held in findings.doubtful}
    disputed = {"T2", "T30", "T33", "T36", "T37", "N8", "N12", "N34", "N36"}
    assert len(doubted & disputed) >= 3
    assert len(doubted - disputed) <= 1


def test_the_coverage_curve_foretells_another_sureness():
    weak = synthetic_cohort(effect=0.6, per_class=20)
    lenient, strict = (genejury.train(*weak, sureness=sureness).validation for sureness in (0.5, 0.9))
    (foretold,) = (point for point in lenient.coverage if point.sureness == 0.9)
    assert foretold.coverage == strict.outcomes["called"].value < lenient.outcomes["called"].value
    assert foretold.error.count == strict.wrong_calls.count


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sureness": 95}, "Sureness is a probability"),
        ({"sureness": float("nan")}, "Sureness is a probability"),
        ({"seed": -1}, "seed"),
        ({"validate": False, "shuffled_control": True}, "part of validation"),
    ],
)
def test_bad_options_are_refused(cohort, options, cause):
    with pytest.raises(genejury.InputError, match=cause):
        genejury.train(*cohort, **options)


def test_progress_runs_to_the_end(cohort):
    shares = []
    genejury.train(*cohort, progress=lambda _stage, share: shares.append(share))
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


def test_raising_from_progress_cancels(cohort):
    def cancel(_stage, share):
        if share > 0:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        genejury.train(*cohort, progress=cancel)


@pytest.mark.parametrize("scale", [np.asarray, np.log2])
def test_the_linear_baseline_finds_a_few_genes_among_many_with_gaps(scale):
    cohort = assemble_cohort(*synthetic_cohort(per_class=100, genes=2000, effect=1.5))
    gaps = np.random.default_rng(0).random(cohort.values.shape) < 0.02
    values = np.where(gaps, np.nan, scale(cohort.values))
    training = replace(cohort, values=values).take(np.arange(0, 300, 2))
    assert (linear_baseline(training, values[1::2]) == cohort.labels[1::2]).all()


def test_an_outside_cohort_with_foreign_tissue(training):
    (expression, labels), (foreign, _) = synthetic_cohort(seed=1), synthetic_cohort(tissue=1, seed=2, per_class=3)
    truth = pd.concat([labels, pd.Series("glioma", foreign.index)])
    report = genejury.validate(training.model, pd.concat([foreign, expression]), truth)
    assert (report.design, report.samples, report.forced_accuracy.count) == ("outside", 45, 36)
    assert (report.strangers_called.count, report.strangers_called.total) == (0, 9)
    assert (report.baselines.linear, report.cautions) == (None, [])


def test_a_panel_model_is_validated_on_its_own_genes(cohort):
    panel = '[preprocessing]\ngenes = ["G0020", "G0001", "G0010"]\nreference_genes = ["G0100", "G0200"]\n[melm]'
    model = genejury.train(*cohort, recipe=genejury.Recipe.from_toml(panel))
    assert len(model.genes) == 5
    assert model.validation.forced_accuracy.value > 0.9


def test_an_outside_label_spelt_another_way_is_refused(training):
    expression, labels = synthetic_cohort(seed=1)
    with pytest.raises(genejury.InputError, match="'a' looks like the model's class 'A'"):
        genejury.validate(training.model, expression, labels.str.lower())


def test_a_large_cohorts_parts_run_side_by_side_to_the_same_bundle(monkeypatch):
    small = genejury.train(*synthetic_cohort())
    monkeypatch.setattr("genejury.runtime.parallel._LARGE_COHORT_BYTES", 1)
    with joblib.parallel_config(n_jobs=3):
        assert genejury.train(*synthetic_cohort()).digest == small.digest
