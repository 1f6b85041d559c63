"""A sample on another scale gets the same result where converting is exact, and otherwise fails QC."""

from functools import cache

import numpy as np
import pytest

import genejury
from genejury.data.units import infer_unit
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


def million_reads(raw):
    return np.random.default_rng(0).poisson(per_million(raw)) + 0 * raw


@pytest.mark.parametrize(
    ("form", "unit", "genes"),
    [
        pytest.param(million_reads, None, 300, id="counts that may sum to a million"),
        pytest.param(lambda raw: np.log2(million_reads(raw) + 1), "log2_counts", 300, id="their logs"),
        pytest.param(lambda raw: raw.round(), "tpm", 300, id="rounded TPM of some genes"),
        pytest.param(lambda raw: np.log2(raw * 20 + 1), "log2_fpkm", 30, id="logs of strong genes"),
        pytest.param(lambda raw: raw / 1e7, None, 30, id="shares of a total"),
        pytest.param(np.log10, None, 300, id="log10"),
        pytest.param(lambda raw: (raw / 1500).round(), None, 300, id="mostly zeros"),
    ],
)
def test_samples_like_the_cohorts_own_need_no_stated_unit(form, unit, genes):
    (raw, labels), (new, truth) = synthetic_cohort(), synthetic_cohort(seed=1)
    found = genejury.train(form(raw).iloc[:, :genes], labels, unit=unit, validate=False).predict(form(new))
    assert [result.most_probable for result in found] == list(truth)


@pytest.mark.parametrize(
    ("form", "unit", "cause"),
    [
        ("log2 counts", "counts", "look logged"),
        ("log2 tpm", "tpm", "look logged"),
        ("counts", "log2_counts", "too large for a log"),
        ("negative counts", "counts", "some are negative"),
    ],
)
def test_a_cohort_or_references_that_belie_their_stated_unit_are_refused(form, unit, cause):
    raw, labels = synthetic_cohort()
    with pytest.raises(genejury.InputError, match=cause):
        genejury.train(FORMS[form](raw), labels, unit=unit)
    with pytest.raises(genejury.InputError, match=cause):
        genejury.adapt(model_of("counts"), FORMS[form](raw), labels, unit=unit)


def test_a_partly_logged_cohort_is_refused_unless_it_is_ranked():
    (raw, labels), (new, _) = synthetic_cohort(), synthetic_cohort(seed=1)
    mixed = raw.mask(labels == "A", np.log2(raw), axis=0)
    with pytest.raises(genejury.InputError, match="different scales: 'S0-000'"):
        genejury.train(mixed, labels, recipe="melm")
    found, plain = (genejury.train(values, labels, validate=False).predict(new) for values in (mixed, raw))
    assert [result.call for result in found] == [result.call for result in plain]


def test_an_absurd_value_makes_a_sample_unfamiliar_and_nothing_overflows():
    sample = FORMS["log ratio"](synthetic_cohort(seed=1)[0][:1]).assign(G0000=-3e38, G0011=-3e38)
    [result] = model_of("log ratio", "melm").predict(sample)
    assert result.outcome == "unfamiliar"
    assert np.isfinite([result.novelty, *result.probabilities.values()]).all()
