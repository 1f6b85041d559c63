import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.recipes import BUILT_IN
from tests.synthetic import synthetic_cohort


def codes(result):
    return [reason.code for reason in result.reasons]


def test_new_samples_are_called_with_the_evidence_of_all_three_methods(jury_model, new_samples):
    expression, labels = new_samples
    called = [result for result in jury_model.predict(expression) if result.outcome == "called"]
    assert len(called) >= 0.75 * len(labels)
    for result in called:
        assert result.call == labels[result.sample] == result.committee.call == result.melm.call
        assert result.reasons == []
        assert sum(result.committee.votes.values()) + result.committee.abstained == len(result.committee.members)
        assert result.efunn.fired_rules[0].text.endswith(f"THEN {result.call}")
        assert set(result.melm.panel) <= set(expression.columns[:30])
        assert result.committee.weight + result.efunn.weight + result.melm.weight == pytest.approx(1)


def test_another_tissue_is_unfamiliar(jury_model):
    for result in jury_model.predict(synthetic_cohort(tissue=1)[0]):
        assert (result.outcome, result.call, codes(result)) == ("unfamiliar", None, ["unlike_cohort"])
        assert result.reasons[0].value == result.novelty > result.reasons[0].threshold
        assert sum(result.probabilities.values()) == pytest.approx(1)


def test_a_subtype_that_was_not_taught_gets_no_class(jury_model):
    expression, labels = synthetic_cohort(classes="ABCD", seed=1)
    assert {result.call for result in jury_model.predict(expression[labels == "D"])} == {None}


def test_a_mixture_of_two_classes_gets_no_class(jury_model, new_samples):
    expression, labels = new_samples
    mixed = np.sqrt(expression[labels == "A"] * expression[labels == "B"].to_numpy())
    assert {result.call for result in jury_model.predict(mixed)} == {None}


def test_raising_the_sureness_turns_calls_into_indeterminate_results():
    cohort, new = synthetic_cohort(effect=0.8), synthetic_cohort(effect=0.8, seed=1)[0]
    lenient, strict = (genejury.train(*cohort, sureness=s, validate=False).predict(new) for s in (0.5, 0.95))
    lost = [after for before, after in zip(lenient, strict, strict=True) if before.call != after.call]
    assert lost
    for result in lost:
        assert (result.outcome, codes(result)) == ("indeterminate", ["not_sure"])
        assert result.reasons[0].value == max(result.probabilities.values()) < result.reasons[0].threshold == 0.95


@pytest.mark.parametrize("seed", range(4))
def test_labels_without_signal_give_no_calls_even_of_a_class_that_is_nine_in_ten(seed):
    expression, _ = synthetic_cohort(per_class=20, effect=0, seed=seed)
    model = genejury.train(expression, ["rare"] * 6 + ["common"] * 54, validate=False)
    results = model.predict(synthetic_cohort(effect=0, seed=99)[0])
    assert {result.call for result in results} == {None}
    assert all("no_signal" in codes(result) for result in results if result.outcome == "indeterminate")


@pytest.mark.parametrize("recipe", BUILT_IN)
def test_four_samples_of_each_class_are_enough(recipe):
    model = genejury.train(*synthetic_cohort(classes="AB", per_class=4), recipe=recipe, validate=False)
    expression, labels = synthetic_cohort(classes="AB", seed=1)
    assert np.mean([result.most_probable for result in model.predict(expression)] == labels) >= 0.9


@pytest.mark.parametrize("genes", [1, 2, 3, 8])
def test_a_cohort_of_a_few_genes_trains(genes):
    def cohort(seed):
        expression, labels = synthetic_cohort(classes="AB", per_class=20, seed=seed)
        return expression.iloc[:, [0, 10, 1, 11, 50, 51, 52, 53][:genes]], labels

    model = genejury.load(genejury.train(*cohort(0), validate=False).to_bytes())
    expression, labels = cohort(1)
    calls = pd.Series([result.call for result in model.predict(expression)], labels.index).dropna()
    assert len(calls) > 25
    assert (calls == labels[calls.index]).all()
