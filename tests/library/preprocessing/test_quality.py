import numpy as np
import pytest

import genejury
from genejury.preprocessing.settings import PreprocessingSettings
from tests.synthetic import synthetic_cohort


def failure(result):
    assert result.outcome == "qc_failed"
    assert (result.call, result.probabilities, result.committee, result.efunn, result.melm) == (None,) * 5
    [reason] = result.reasons
    return reason


@pytest.mark.parametrize(("value", "code"), [(0, "flat_profile"), (500, "flat_profile"), (np.nan, "too_few_genes")])
def test_an_empty_or_flat_profile_fails_alone(jury_model, new_samples, value, code):
    expression = new_samples[0]
    expected = jury_model.predict(expression)
    expression.iloc[0] = value
    first, *others = jury_model.predict(expression)
    assert failure(first).code == code
    assert [result.call for result in others] == [result.call for result in expected[1:]]


def test_zeros_in_place_of_missing_values_fail(jury_model, new_samples):
    sample = new_samples[0][:1].copy()
    sample.iloc[0, ::2] = 0
    assert failure(jury_model.predict(sample)[0]).code == "too_many_zeros"


def test_a_few_missing_genes_are_filled_in_and_named(jury_model, new_samples):
    expression, labels = new_samples
    dropped = list(expression.columns[5::40])
    results = jury_model.predict(expression.drop(columns=dropped))
    assert [result.most_probable for result in results] == list(labels)
    assert sum(result.outcome == "called" for result in results) >= 0.75 * len(labels)
    assert (results[0].input.genes_matched, results[0].input.missing) == (300 - len(dropped), dropped)


def test_an_absent_gene_is_a_missing_value_and_not_a_zero(jury_model, new_samples):
    sample = new_samples[0][:1]
    [absent], [empty], [zero] = map(
        jury_model.predict, (sample.drop(columns="G0000"), sample.assign(G0000=np.nan), sample.assign(G0000=0))
    )
    assert absent.probabilities == empty.probabilities
    assert absent.probabilities["A"] > zero.probabilities["A"]


def test_too_many_missing_genes_fail_with_the_share_and_the_limit(jury_model, new_samples):
    reason = failure(jury_model.predict(new_samples[0].iloc[:1, :150])[0])
    assert (reason.code, reason.value, reason.threshold) == ("too_few_genes", 0.5, jury_model.classifier.missing_limit)


def test_the_limit_is_lower_where_few_genes_carry_the_difference(jury_model):
    expression, labels = synthetic_cohort(per_class=20)
    one_marker_each = expression.iloc[:, [0, 10, 20, *range(30, 300)]]
    assert (
        genejury.train(one_marker_each, labels, validate=False).classifier.missing_limit
        < jury_model.classifier.missing_limit
    )


def test_losing_the_genes_that_matter_fails_though_they_are_few():
    expression, labels = synthetic_cohort(genes=5000)
    model = genejury.train(expression, labels, validate=False)
    reason = failure(model.predict(expression[:1].drop(columns=model.method_genes[:100]))[0])
    assert reason.code == "key_genes_missing"


def test_a_panel_model_needs_its_reference_genes(new_samples):
    steps = PreprocessingSettings(genes=("G0000", "G0010", "G0020"), reference_genes=("G0100", "G0101"))
    recipe = genejury.load_recipe("jury").model_copy(update={"preprocessing": steps})
    model = genejury.train(*synthetic_cohort(), recipe=recipe, validate=False)
    assert model.genes == (*steps.genes, *steps.reference_genes)
    reason = failure(model.predict(new_samples[0][:1].drop(columns="G0101"))[0])
    assert (reason.code, "G0101" in reason.message) == ("reference_genes_missing", True)


def test_no_class_is_called_without_the_only_gene_that_marks_one():
    """Filled with the cohort's mean, the gene would put every sample of the rare class in the common one."""

    def one_marker(seed):
        expression, labels = synthetic_cohort(classes="AB", per_class=48, seed=seed)
        return expression.iloc[:60, 19:], labels[:60]

    model = genejury.train(*one_marker(0), validate=False)
    expression, _ = one_marker(1)
    results = model.predict(expression.drop(columns="G0019"))
    assert {result.call for result in results} == {None}
    assert "hangs_on_missing_genes" in {reason.code for reason in results[-1].reasons}
    assert {result.call for result in model.predict(expression.drop(columns="G0200"))} >= {"A", "B"}


@pytest.mark.parametrize("measured_in", [0, 1, 10])
def test_genes_that_most_of_the_cohort_lacks_are_left_out(measured_in, new_samples):
    expression, labels = synthetic_cohort()
    expression.iloc[measured_in:, 100:] = np.nan
    training = genejury.run_training(expression, labels, validate=False)
    assert training.model.genes == tuple(expression.columns[:100])
    assert "200" in training.findings.notes[-1]
    assert sum(result.outcome == "called" for result in training.model.predict(new_samples[0])) >= 0.75 * 36


def test_a_sample_without_values_fails_though_training_had_such_gaps(new_samples):
    expression, labels = synthetic_cohort(classes="AB")
    expression.iloc[::4, 0] = np.nan
    steps = PreprocessingSettings(genes=("G0000",))
    recipe = genejury.load_recipe("melm").model_copy(update={"preprocessing": steps})
    model = genejury.train(expression, labels, recipe=recipe, validate=False)
    assert failure(model.predict(new_samples[0][:1].assign(G0000=np.nan))[0]).code == "too_few_genes"
