"""The report's statistics, against SciPy and scikit-learn."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from genejury.bundle.validation import Rate, Validation
from genejury.data.labels import LabelSet
from genejury.results import CommitteeVerdict, InputSummary, MELMVerdict, Reason, Result
from genejury.validation.scoring import score

CLASSES = ["A", "B", "C"]
REASONS = {"indeterminate": "not_sure", "unfamiliar": "unlike_cohort", "qc_failed": "flat"}


def result(outcome, probabilities=None, *, members=None, melm=None, novelty=0.5):
    by_class = None if probabilities is None else dict(zip(CLASSES, map(float, probabilities), strict=True))
    return Result(
        sample="S",
        outcome=outcome,
        call=max(by_class, key=by_class.get) if outcome == "called" else None,
        probabilities=by_class,
        reasons=[Reason(code=REASONS[outcome], message="")] if outcome in REASONS else [],
        novelty=novelty if by_class else None,
        committee=members and CommitteeVerdict(call=members[0], weight=0.5, votes={}, abstained=0, members=members),
        efunn=None,
        melm=melm and MELMVerdict(call=melm[0], weight=0.5, panel=[], panel_call=melm[1]),
        input=InputSummary(genes_matched=1, genes_missing=0, missing=[], notes=[]),
    )


@pytest.fixture(scope="module")
def drawn():
    """Labels drawn from the probabilities themselves; samples under 0.6 get no call."""
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.5, 0.4, 0.2], 400)
    labels = np.array([rng.choice(CLASSES, p=row) for row in probabilities])
    called = probabilities.max(axis=1) >= 0.6
    results = [
        result("called" if sure else "indeterminate", row) for sure, row in zip(called, probabilities, strict=True)
    ]
    best = np.array(CLASSES)[probabilities.argmax(axis=1)]
    return score(results, labels.tolist(), LabelSet(classes=tuple(CLASSES))), labels, probabilities, best, called


@given(st.integers(1, 5000).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total))))
def test_intervals_are_wilsons(fraction):
    rate = Rate.of(*fraction)
    expected = stats.binomtest(*fraction).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx((expected.low, expected.high), abs=1e-12)
    assert 0 <= rate.low <= rate.value <= rate.high <= 1


def test_confusion_and_accuracies(drawn):
    report, labels, _, best, called = drawn
    calls = [list(row.calls.values()) for row in report.confusion.values()]
    forced = [list(row.most_probable.values()) for row in report.confusion.values()]
    assert calls == metrics.confusion_matrix(labels[called], best[called]).tolist()
    assert forced == metrics.confusion_matrix(labels, best).tolist()
    assert report.call_accuracy.value == metrics.accuracy_score(labels[called], best[called])
    assert report.forced_accuracy.value == metrics.accuracy_score(labels, best)
    assert report.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(labels, best))
    assert report.wrong_calls.value == (called & (best != labels)).mean()
    assert report.outcomes["indeterminate"].value == (~called).mean()
    assert report.baselines.majority.count == np.unique(labels, return_counts=True)[1].max()


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_against_the_rest(drawn, name):
    report, labels, _, best, called = drawn
    precision, recall, _, _ = metrics.precision_recall_fscore_support(labels[called] == name, best[called] == name)
    figures = report.per_class[name]
    assert [figures.specificity.value, figures.sensitivity.value] == pytest.approx(recall)
    assert [figures.negative_predictive_value.value, figures.positive_predictive_value.value] == pytest.approx(
        precision
    )
    assert figures.called.value == called[labels == name].mean()


def test_calibration(drawn):
    report, labels, probabilities, best, _ = drawn
    accuracy, confidence = calibration_curve(best == labels, probabilities.max(axis=1), n_bins=10)
    bins = report.calibration.bins
    assert [group.accuracy.value for group in bins] == pytest.approx(accuracy)
    assert [group.probability for group in bins] == pytest.approx(confidence)
    gap = np.average(abs(accuracy - confidence), weights=[group.accuracy.total for group in bins])
    assert report.calibration.expected_error == pytest.approx(gap)
    assert report.calibration.brier_score == pytest.approx(metrics.brier_score_loss(labels, probabilities))


def test_the_coverage_curve_passes_through_the_calls_that_were_made(drawn):
    report = drawn[0]
    (point,) = (point for point in report.coverage if point.sureness == 0.6)
    assert (point.coverage, point.error.count) == (report.outcomes["called"].value, report.wrong_calls.count)
    assert report.coverage[-1].coverage == 1


def test_distributions_are_percentiles(drawn):
    report, _, probabilities, _, _ = drawn
    top = probabilities.max(axis=1)
    assert report.top_probability.percentiles[::10] == pytest.approx([top.min(), np.median(top), top.max()])
    assert report.novelty.percentiles == [0.5] * 21


def test_voters_are_scored_on_what_they_answered():
    results = [
        result("called", [1, 0, 0], members=["A", None, "B"], melm=("A", "B")),
        result("called", [0, 1, 0], members=["B", "B", "B"], melm=("A", None)),
        result("qc_failed"),
    ]
    report = score(results, ["A", "B", "C"], LabelSet(classes=tuple(CLASSES)))
    assert [(seat.answered.value, seat.accuracy.value) for seat in report.members] == [(1, 1), (0.5, 1), (1, 0.5)]
    accuracies = {name: method.accuracy.value for name, method in report.methods.items()}
    assert accuracies == {"committee": 1, "melm": 0.5, "melm_panel": 0}
    assert (report.forced_accuracy.count, report.forced_accuracy.total) == (2, 3)


def test_a_call_on_a_stranger_is_a_wrong_call():
    results = [result("called", [1, 0, 0]), result("called", [1, 0, 0]), result("unfamiliar", [1, 0, 0])]
    report = score(results, ["A", "glioma", "glioma"], LabelSet(classes=tuple(CLASSES)))
    assert (report.wrong_calls.count, report.strangers_called.value, report.forced_accuracy.value) == (1, 0.5, 1)
    assert report.per_class["A"].positive_predictive_value.value == 0.5
    assert report.confusion["glioma"].refusals["unfamiliar"] == 1
    assert report.coverage[-1].coverage == 2 / 3


@pytest.mark.parametrize("label", ["A", "glioma"])
def test_nothing_out_of_nothing_is_null(label):
    report = score([result("qc_failed")], [label], LabelSet(classes=tuple(CLASSES)))
    stored = json.loads(report.model_dump_json())
    assert stored["call_accuracy"] == {"count": 0, "total": 0, "value": None, "low": None, "high": None}
    assert stored["calibration"]["brier_score"] is None
    assert Validation.model_validate(stored) == report
