"""Libraries of another depth than the training cohort's."""

import numpy as np
import pytest

import genejury
from genejury.preprocessing.linear import LinearScale
from genejury.preprocessing.normaliser import normal_scores
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort


def counts(genes, seed):
    expression, labels = synthetic_cohort(genes=genes, per_class=16, seed=seed)
    return (20 * expression).round(), labels


@pytest.mark.parametrize("genes", [49, 50])
def test_the_depth_of_a_count_panel_changes_no_result(genes):
    model, (samples, labels) = genejury.train(*counts(genes, 0), validate=False), counts(genes, 1)
    calls = [result.call for result in model.predict(samples)]
    assert (np.array(calls) == labels).mean() > 0.75
    assert [result.call for result in model.predict(5 * samples)] == calls


def test_a_refused_library_that_is_shallow_says_so_first():
    model, (samples, _) = genejury.train(*counts(300, 0), validate=False), counts(300, 1)
    thinned = 0 * samples + np.random.default_rng(0).binomial(samples.astype(int), 1e-4)
    for result, reads in zip(model.predict(thinned), thinned.sum(axis=1), strict=True):
        assert (result.call, result.reasons[0].code) == (None, "shallow_library")
        assert result.reasons[0].value == pytest.approx(reads)
    logged = model.predict(np.log2(np.log2(samples + 1)))
    assert "shallow_library" not in {reason.code for result in logged for reason in result.reasons}


def test_a_small_panel_with_a_few_reads_for_each_gene_fails_quality_control():
    model, (samples, _) = genejury.train(*counts(30, 0), validate=False, recipe="efunn"), counts(30, 1)
    thinned = 0 * samples + np.random.default_rng(0).binomial(samples.astype(int), 2e-4)
    found = {(each.outcome, *(reason.code for reason in each.reasons)) for each in model.predict(thinned)}
    assert found == {("qc_failed", "shallow_library")}
    assert "qc_failed" not in {result.outcome for result in model.predict((samples / 30).round())}


def test_ranks_lead_back_to_the_shares_of_the_rna():
    expression, labels = synthetic_cohort(genes=2000)
    linear = LinearScale.of(assemble_cohort(np.log2(expression), labels), "log2", ranked=True, logged=False)
    amounts = linear.amounts(normal_scores(expression.to_numpy(np.float32)))
    shares = expression.div(expression.mean(axis=1), axis=0).to_numpy()
    assert np.median(np.abs(amounts / shares - 1)) < 0.05
