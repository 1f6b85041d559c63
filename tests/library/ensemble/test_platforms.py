"""One sample from another platform, with no adaptation."""

import numpy as np
import pytest

import genejury
from genejury.ensemble.platforms import CALLED_ON_MARKERS
from tests.synthetic import synthetic_cohort

CLASSES = tuple("ABCDEF")


def cohort(seed, classes=CLASSES, per_class=10):
    """Logs in which each class raises 30 genes of its own."""
    expression, labels = synthetic_cohort(classes=classes, per_class=per_class, genes=600, effect=0, seed=seed)
    markers = np.arange(600) // 30 == labels.map(classes.index).to_numpy()[:, None]
    return np.log2(expression) + 3 * markers, labels


def shifted(expression):
    return expression + np.random.default_rng(3).normal(0, 1.3, expression.shape[1])


@pytest.fixture(scope="module")
def model():
    return genejury.load(genejury.train(*cohort(0), validate=False).to_bytes())


def codes(result):
    return {reason.code for reason in result.reasons}


def test_among_many_classes_the_markers_carry_a_call_and_the_result_says_so(model):
    expression, labels = cohort(1, per_class=4)
    results = model.predict(shifted(expression))
    called = [result for result in results if result.call]
    assert len(called) >= 0.7 * len(results)
    assert all(each.call == labels[each.sample] and CALLED_ON_MARKERS in each.input.notes for each in called)
    assert not any(CALLED_ON_MARKERS in result.input.notes for result in model.predict(expression))


def test_ratios_to_a_reference_are_called_on_their_markers(model):
    expression, labels = cohort(1, per_class=4)
    calls = [result.call for result in model.predict(expression - cohort(2)[0].mean() + 8)]
    assert all(call in {label, None} for call, label in zip(calls, labels, strict=True))
    assert calls.count(None) <= 0.3 * len(calls)


def test_z_scores_are_never_called_on_their_markers(model):
    """Elsewhere in this file, these very values are called."""
    results = model.predict(shifted(cohort(1, per_class=4)[0]), unit="zscore")
    assert {(result.outcome, *codes(result)) for result in results} == {("qc_failed", "wrong_unit")}


def test_a_shifted_sample_without_a_classs_markers_is_refused(model):
    expression, labels = cohort(1, classes=(*CLASSES, "unknown"), per_class=6)
    for result in model.predict(shifted(expression[labels == "unknown"])):
        assert result.outcome == "unfamiliar"


def test_the_markers_of_two_classes_carry_no_call(model):
    expression, _ = cohort(1, per_class=4)
    expression.iloc[:, :30] += 3
    assert {result.call for result in model.predict(shifted(expression[4:]))} == {None}


def test_a_few_odd_genes_are_no_technical_shift_however_clear_the_markers(model):
    expression, _ = cohort(1, per_class=2)
    expression.iloc[:, 500:530] += 8
    for result in model.predict(expression):
        assert (result.outcome, codes(result)) == ("unfamiliar", {"unlike_cohort"})
        assert "technical" not in result.reasons[0].message


def test_among_few_classes_the_refusal_names_the_platform_and_points_to_adaptation():
    model = genejury.train(*cohort(0, classes=CLASSES[:3]), validate=False)
    results = model.predict(shifted(cohort(1, classes=CLASSES[:3], per_class=2)[0]))
    for result in results:
        assert (result.outcome, codes(result)) == ("unfamiliar", {"unlike_cohort"})
        assert "Adapt the model" in result.reasons[0].message


def test_a_sample_in_another_unit_fails_quality_control_unless_its_markers_carry_a_call(model):
    expression, labels = cohort(1, classes=(*CLASSES, "unknown"), per_class=2)
    counts = np.round(2 ** shifted(expression))
    results = model.predict(counts)
    assert {result.call for result in results} > {None}
    for result in results:
        assert result.call in {labels[result.sample], None}
        assert result.call or (result.outcome, codes(result)) == ("qc_failed", {"wrong_unit"})
    assert [model.predict(counts[row : row + 1])[0].call for row in range(14)] == [each.call for each in results]
