import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.normaliser import normal_scores

shapes = st.tuples(st.integers(1, 4), st.integers(2, 80))
numbers = st.integers(-9, 9).map(float) | st.floats(-9, 9, width=32) | st.floats(-(2.0**100), 2.0**100, width=32)
profiles = arrays(np.float32, shapes, elements=numbers)
gappy_profiles = arrays(np.float32, shapes, elements=numbers | st.sampled_from([np.nan, -np.nan]))


@given(profiles)
def test_scores_are_the_normal_quantiles_of_scipys_ranks(values):
    expected = special.ndtri(stats.rankdata(values.astype(float), axis=1) / (values.shape[1] + 1))
    np.testing.assert_allclose(normal_scores(values), expected, atol=1e-6)


@given(gappy_profiles)
def test_a_samples_scores_are_the_same_alone(values):
    scores = normal_scores(values)
    np.testing.assert_array_equal(scores, [normal_scores(profile[None])[0] for profile in values])
    np.testing.assert_array_equal(np.isnan(scores), np.isnan(values))


@given(gappy_profiles, st.randoms(use_true_random=False))
def test_the_order_of_the_genes_does_not_matter(values, random):
    order = np.array(random.sample(range(values.shape[1]), values.shape[1]))
    np.testing.assert_array_equal(normal_scores(values[:, order]), normal_scores(values)[:, order])


def test_missing_genes_stay_missing_and_the_rest_are_ranked_among_themselves():
    profile = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    profile[::20], profile[10::20] = np.nan, -np.nan
    expected = special.ndtri(stats.rankdata(profile, nan_policy="omit") / 901)
    np.testing.assert_allclose(normal_scores(profile[None])[0], expected, atol=0.1)


def test_losing_the_faint_genes_hardly_moves_the_restored_scores_of_the_rest():
    rng = np.random.default_rng(0)
    baseline = np.sort(rng.normal(size=1000))
    values = (baseline + rng.normal(0, 0.3, (30, 1000))).astype(np.float32)
    whole = normal_scores(values)
    values[0, :200] = np.nan
    cut = normal_scores(values[:1])
    restored = Imputer.fit(whole[1:]).restore_ranks(cut)
    assert np.nanmean(abs(restored - whole[0])) < 0.1
    assert np.nanmean(abs(cut - whole[0])) > 0.3
