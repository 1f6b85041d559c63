import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from genejury.ensemble.calibration import equal_pooling, fit_pooling, signal_strength
from genejury.ensemble.novelty import UNFAMILIAR, NoveltyDetector, principal_axes
from genejury.methods.ridge import RidgeSettings, fit_ridges
from genejury.recipes import DecisionSettings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noisy_scores(labels, rng, noise):
    return np.eye(labels.max() + 1)[labels] + rng.normal(0, noise, (len(labels), labels.max() + 1))


def test_each_wide_solve_is_scikit_learns_balanced_ridge(rng):
    values, spreads = rng.normal(size=(30, 60)).astype(np.float32), rng.uniform(1, 2, 60)
    labels = np.repeat([0, 1, 2], [5, 10, 15])
    weights = compute_sample_weight("balanced", labels)
    for size, solve in zip(
        (10, 60), fit_ridges(values, labels, RidgeSettings(sizes=(10, 99)), spreads=spreads), strict=True
    ):
        scaled = values[:, :size] / spreads[:size]
        length = weights @ np.square(scaled - weights @ scaled / 30).sum(axis=1) / 30
        oracle = Ridge(alpha=0.1 * length).fit(scaled, np.eye(3)[labels], sample_weight=weights)
        np.testing.assert_allclose(solve.predict(values).scores, oracle.predict(scaled), atol=1e-4)


def test_the_axes_hold_the_variation_within_the_classes_and_not_that_between_them(rng):
    labels, within, between = np.arange(60) % 2, rng.normal(size=(3, 200)), rng.normal(size=200)
    levels = rng.normal(size=(60, 3)) @ within + 5 * labels[:, None] * between + rng.normal(0, 0.05, (60, 200))
    axes = principal_axes(levels.astype(np.float32), labels, rng)
    np.testing.assert_allclose(axes @ axes.T, np.eye(10), atol=1e-4)
    assert subspace_angles(axes.T, within.T).max() < 0.02
    assert subspace_angles(axes.T, between[:, None]).min() > 1


def test_probabilities_are_calibrated_on_new_samples_and_favour_the_better_member(rng):
    def scores_of(labels):
        return {"good": 7 * noisy_scores(labels, rng, 0.6), "poor": noisy_scores(labels, rng, 2)}

    labels, new_labels = rng.integers(3, size=(2, 4000))
    pooling = fit_pooling(scores_of(labels), labels)
    assert pooling.weights["good"] > 2 * pooling.weights["poor"] > 0
    probabilities = pooling.probabilities(scores_of(new_labels))
    top, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == new_labels
    for band in (top < 0.6, (top >= 0.6) & (top < 0.9), top >= 0.9):
        assert top[band].mean() == pytest.approx(right[band].mean(), abs=0.04)


def test_eight_faultless_samples_do_not_earn_certainty():
    labels = np.arange(8) % 2
    scores = {"only": np.eye(2)[labels]}
    assert fit_pooling(scores, labels).probabilities(scores).max() == pytest.approx(0.9, abs=1e-3)


def test_the_signal_follows_from_the_z_score_of_a_permutation_test(rng):
    labels = np.repeat([0, 1, 2], [5, 10, 25])
    scores = {"only": noisy_scores(labels, rng, 1)}
    pooled = equal_pooling(scores).pooled(scores)
    shuffled = pooled[np.arange(40), rng.permuted(np.tile(labels, (20_000, 1)), axis=1)].sum(axis=1)
    z_score = (pooled[np.arange(40), labels].sum() - shuffled.mean()) / shuffled.std()
    centred = pooled - pooled.mean(axis=1, keepdims=True)
    correlation = np.corrcoef([(each - each.mean(axis=0)).ravel() for each in (centred, np.eye(3)[labels])])[0, 1]
    expected = z_score / np.sqrt(2 * (1 - correlation**2))
    assert signal_strength(scores, labels) == pytest.approx(expected, rel=0.03)


def test_the_limits_refuse_the_stated_shares_of_new_samples(rng):
    settings = DecisionSettings(unfamiliar_share=0.03, atypical_share=0.1)
    known, new = rng.gamma(3, size=(2, 5000, 3)) * [1, 10, 100]
    detector = NoveltyDetector.fit(known, settings)
    assert (detector.score(new) > UNFAMILIAR).mean() == pytest.approx(0.03, abs=0.01)
    assert (detector.score(new) > detector.atypical).mean() == pytest.approx(0.1, abs=0.015)
