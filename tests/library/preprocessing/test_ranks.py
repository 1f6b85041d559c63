import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special, stats

from genejury.preprocessing.imputer import Imputer
from genejury.preprocessing.ranks import normal_scores

profiles = arrays(np.float32, st.integers(2, 80), elements=st.integers(-9, 9).map(float) | st.floats(-9, 9, width=32))


@given(profiles)
def test_scores_are_the_normal_quantiles_of_scipys_ranks(profile):
    expected = special.ndtri(stats.rankdata(profile.astype(float)) / (len(profile) + 1))
    np.testing.assert_allclose(normal_scores(profile), expected, atol=1e-6)


@given(profiles, st.randoms(use_true_random=False))
def test_the_order_of_the_genes_does_not_matter(profile, random):
    order = np.array(random.sample(range(len(profile)), len(profile)))
    np.testing.assert_array_equal(normal_scores(profile[order]), normal_scores(profile)[order])


def test_missing_genes_stay_missing_and_the_rest_are_ranked_among_themselves():
    profile = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    profile[::10] = np.nan
    expected = special.ndtri(stats.rankdata(profile, nan_policy="omit") / 901)
    np.testing.assert_allclose(normal_scores(profile), expected, atol=0.1)


def test_losing_the_faint_genes_hardly_moves_the_restored_scores_of_the_rest():
    rng = np.random.default_rng(0)
    baseline = np.sort(rng.normal(size=1000))
    values = (baseline + rng.normal(0, 0.3, (30, 1000))).astype(np.float32)
    whole = np.array([normal_scores(profile) for profile in values])
    values[0, :200] = np.nan
    cut = normal_scores(values[0])[None]
    restored = Imputer.fit(whole[1:]).restore_ranks(cut)
    assert np.nanmean(abs(restored - whole[0])) < 0.1
    assert np.nanmean(abs(cut - whole[0])) > 0.3
