"""A sample on another scale gets the same result where converting is exact, and otherwise fails QC."""

from functools import cache

import numpy as np
import pytest

import genejury
from genejury.units import infer_unit
from tests.synthetic import synthetic_cohort


def per_million(values):
    return values.div(values.sum(axis=1), axis=0) * 1e6


def counts(raw):
    return (raw - 40).clip(0).round()


FORMS = {
    "counts": counts,
    "fractional counts": lambda raw: counts(raw) * 1.013,
    "negative counts": lambda raw: counts(raw) - 5,
    "cpm": lambda raw: per_million(counts(raw)),
    "tpm": lambda raw: per_million(counts(raw) / np.linspace(1, 4, raw.shape[1])),
    "log2 counts": lambda raw: np.log2(counts(raw) + 1),
    "log2 tpm": lambda raw: np.log2(FORMS["tpm"](raw) + 1),
    "log2 log2 counts": lambda raw: np.log2(np.log2(counts(raw) + 1) + 1),
    "intensity": lambda raw: raw - 100.5,
    "log2 of floored intensity": lambda raw: np.log2((raw - 100.5).clip(20)),
    "ratio": lambda raw: raw / 8000,
    "log ratio": lambda raw: np.log2(raw / 256),
}


@cache
def model_of(form, recipe="jury"):
    raw, labels = synthetic_cohort()
    return genejury.train(FORMS[form](raw), labels, recipe=recipe, validate=False)


def results(model, form, unit=None):
    return model.predict(FORMS[form](synthetic_cohort(seed=1, per_class=3)[0]), unit=unit)


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("counts", "counts"),
        ("fractional counts", "linear"),
        ("tpm", "tpm"),
        ("log2 counts", "log2_counts"),
        ("log2 tpm", "log2_tpm"),
        ("intensity", "intensity"),
        ("log2 of floored intensity", "log2"),
        ("ratio", "ratio"),
        ("log ratio", "log_ratio"),
    ],
)
def test_each_unit_is_recognised_and_learned_from(form, unit):
    raw, labels = synthetic_cohort(seed=1, per_class=3)
    assert infer_unit(FORMS[form](raw).to_numpy()) == model_of(form).unit == unit
    assert [result.most_probable for result in results(model_of(form), form)] == list(labels)


@pytest.mark.parametrize(
    ("recipe", "trained_on", "given", "unit"),
    [
        ("jury", "counts", "log2 counts", None),
        ("jury", "counts", "log2 counts", "log2_counts"),
        ("jury", "counts", "cpm", "cpm"),
        ("jury", "counts", "fractional counts", None),
        ("jury", "counts", "fractional counts", "counts"),
        ("jury", "log2 counts", "counts", None),
        ("jury", "tpm", "log2 tpm", None),
        ("jury", "log2 tpm", "tpm", "tpm"),
        ("efunn", "counts", "log2 counts", "log2_counts"),
        ("efunn", "log2 counts", "counts", None),
    ],
)
def test_an_exact_conversion_gives_the_same_result(recipe, trained_on, given, unit):
    model = model_of(trained_on, recipe)
    for converted, plain in zip(results(model, given, unit), results(model, trained_on), strict=True):
        assert converted.outcome == plain.outcome
        assert converted.probabilities == pytest.approx(plain.probabilities, abs=1e-5)
        assert bool(converted.input.notes) != given.startswith("fractional")


@pytest.mark.parametrize(
    ("recipe", "trained_on", "given", "unit", "code"),
    [
        ("jury", "counts", "tpm", None, "wrong_unit"),
        ("jury", "counts", "tpm", "tpm", "wrong_unit"),
        ("jury", "counts", "log2 tpm", None, "wrong_unit"),
        ("jury", "counts", "log2 counts", "counts", "looks_logged"),
        ("jury", "counts", "counts", "log2_counts", "not_logged"),
        ("jury", "counts", "negative counts", None, "negative_values"),
        ("jury", "counts", "log2 log2 counts", None, "double_log"),
        ("jury", "tpm", "counts", None, "wrong_unit"),
        ("jury", "log2 counts", "log2 log2 counts", None, "double_log"),
        ("jury", "log2 counts", "log2 counts", "counts", "looks_logged"),
        ("jury", "log2 counts", "log2 tpm", None, "wrong_unit"),
        ("jury", "log2 tpm", "counts", None, "wrong_unit"),
        ("jury", "intensity", "log2 of floored intensity", None, "wrong_unit"),
        ("jury", "intensity", "log2 of floored intensity", "log2_intensity", "wrong_unit"),
        ("jury", "log ratio", "intensity", None, "wrong_unit"),
        ("efunn", "counts", "cpm", "cpm", "wrong_unit"),
    ],
)
def test_any_other_scale_fails_quality_control(recipe, trained_on, given, unit, code):
    for result in results(model_of(trained_on, recipe), given, unit):
        assert (result.outcome, [reason.code for reason in result.reasons]) == ("qc_failed", [code])
