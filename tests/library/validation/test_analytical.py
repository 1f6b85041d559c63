"""The analytical studies, background samples in a validation, and discordant samples."""

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.figures import render, validation_figures
from tests.synthetic import synthetic_cohort


def counts(seed):
    expression, labels = synthetic_cohort(classes=("A", "B", "liver"), per_class=15, effect=4.0, seed=seed)
    return (10 * expression).round(), labels


@pytest.fixture(scope="module")
def model():
    return genejury.load(genejury.train(*counts(0), background=["liver"], studies=True).to_bytes())


def test_background_samples_are_scored_apart_from_the_tumours(model):
    validation = model.validation
    assert (validation.background_called.count, validation.background_called.total) == (0, 15)
    assert validation.outcomes["called"].total == validation.baselines.linear.total == 30
    assert validation.strangers_called.total == 0
    assert sum(validation.confusion["liver"].refusals.values()) == 15


def test_a_call_on_background_is_counted_as_such_and_does_not_dilute_the_tumours_errors(model):
    expression, labels = counts(1)
    tumours = [result.sample for result in model.predict(expression[:15]) if result.call == "A"]
    labels[tumours[:2]] = ["liver", "B"]
    validation = genejury.validate(model, expression, labels)
    assert (validation.background_called.count, validation.background_called.total) == (1, 16)
    assert (validation.wrong_calls.count, validation.wrong_calls.total) == (1, 29)
    assert validation.call_accuracy.total == validation.outcomes["called"].count
    assert "Background given a class  6.2%" in str(validation)


def test_each_study_starts_from_the_validation_and_ends_with_few_calls(model):
    validation = model.validation
    assert list(validation.studies.tables()) == ["Tumour share", "Reads kept", "Genes missing"]
    for study in validation.studies.tables().values():
        first, *_, last = study.steps
        assert (first.right.count, first.right.total) == (validation.call_accuracy.count, 30)
        assert last.right.count < first.right.count / 2
        held = study.steps[: [step.setting for step in study.steps].index(study.limit) + 1]
        assert all(step.right.count >= 0.9 * first.right.count for step in held)
    assert 0.1 < validation.studies.dilution.limit <= 0.5
    assert validation.studies.median_reads == np.median(counts(0)[0][:30].sum(axis=1))
    assert max(step.share_error for step in validation.studies.dilution.steps) < 0.2


def test_dilution_with_another_tumour_does_not_judge_the_estimated_share(model):
    expression, labels = counts(1)
    steps = genejury.validate(model, expression[:30], labels, studies=True).studies.dilution.steps
    assert {step.share_error for step in steps} == {None}


def test_an_external_validation_names_the_classes_that_it_did_not_test(jury_model, new_samples):
    expression, labels = new_samples
    [caution] = genejury.validate(jury_model, expression[:12], labels).cautions
    assert "no sample of 'B', 'C'" in caution


def test_every_figure_is_drawn(model):
    gallery = validation_figures(model.validation)
    assert list(gallery) == ["confusion", "calibration", "coverage", "studies"]
    assert all(b"<svg" in render(draw(), "svg") for draw in gallery.values())


def test_a_study_that_the_samples_do_not_allow_is_left_out_with_the_reason(jury_model, new_samples):
    expression, labels = new_samples
    studies = genejury.validate(jury_model, expression[:12], labels, studies=True).studies
    assert (studies.dilution, studies.depth, studies.replicates) == (None, None, None)
    assert [note.split(":")[0] for note in studies.notes] == [
        "No dilution study",
        "No study of read depth",
        "No study of replicates",
    ]


def test_replicates_are_compared_but_exact_copies_are_not(jury_model, new_samples):
    expression, labels = new_samples
    called = expression[[result.call is not None for result in jury_model.predict(expression)]]
    a, b = called[labels[called.index] == "A"], called[labels[called.index] == "B"]
    samples = pd.concat([a[:2], a[2:3], b[:1], a[3:4], a[3:4]]).set_axis(list("stuvwx"))
    run = genejury.run_validation(jury_model, samples, ["A"] * 6, patients=[1, 1, 2, 2, 3, 3], studies=True)
    same = run.validation.studies.replicates.same_call
    assert (same.count, same.total) == (1, 2)
    assert [(each.sample, each.label, each.call) for each in run.discordant] == [("v", "A", "B")]
    assert '"v"' not in run.validation.model_dump_json()


def test_the_studies_need_validation():
    with pytest.raises(genejury.InputError, match="part of validation"):
        genejury.train(*counts(0), studies=True, validate=False)
