import numpy as np
import pytest
from scipy import stats

from genejury.methods.ranking import class_correlations, f_statistics, rank_genes
from tests.library.methods.clusters import clusters

METHODS = ["anova", "rank_sum", "correlation", "interleaved"]


def assert_descending(scores):
    assert (np.diff(scores) <= 1e-5 * np.abs(scores).max()).all()


def test_f_agrees_with_scipy_far_from_zero_and_over_several_blocks():
    values, labels = clusters(sizes=(90, 70, 9), genes=9000)
    values += 5000
    expected = stats.f_oneway(*(values[labels == code].astype(float) for code in range(3))).statistic
    np.testing.assert_allclose(f_statistics(values, labels), expected, rtol=1e-3, atol=1e-4)
    assert_descending(expected[rank_genes(values, labels, "anova")])


def test_rank_sum_orders_as_scipys_p_values_with_ties():
    values, labels = clusters(sizes=(14, 9), effect=1)
    values = np.maximum(values, 0).round(1)
    test = stats.mannwhitneyu(values[labels == 0], values[labels == 1], method="asymptotic", use_continuity=False)
    assert_descending(-test.pvalue[rank_genes(values, labels, "rank_sum")])


def test_rank_sum_is_anova_beyond_two_classes():
    assert rank_genes(*clusters(), "rank_sum").tolist() == rank_genes(*clusters(), "anova").tolist()


def test_correlations_are_pearsons():
    values, labels = clusters(sizes=(12, 20, 7))
    expected = np.array([stats.pearsonr(values, (labels == code)[:, None] * 1.0).statistic for code in range(3)])
    np.testing.assert_allclose(class_correlations(values, labels), expected, atol=1e-5)
    assert_descending(np.square(expected).max(axis=0)[rank_genes(values, labels, "correlation")])


def test_interleaving_gives_a_faint_class_its_turn():
    values, labels = clusters(effect=8)
    values[labels == 2, 10:15] -= 4
    assert (rank_genes(values, labels, "interleaved")[:6] // 5).tolist() == [0, 1, 2, 0, 1, 2]
    assert 2 not in rank_genes(values, labels, "anova")[:6] // 5


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_gene_is_first_and_a_constant_one_last(method):
    values, labels = clusters(sizes=(8, 9), genes=12, effect=0.5)
    values[:, 3], values[:, 7] = 0.1, labels
    order = rank_genes(values, labels, method)
    assert sorted(order) == list(range(12))
    assert (order[0], order[-1]) == (7, 3)
