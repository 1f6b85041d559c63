import numpy as np
import pytest
from scipy import stats

from genejury.preprocessing.imputer import Imputer, fill_from_nearest
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Scale
from genejury.preprocessing.selection import ClassStatistics, filter_genes
from genejury.preprocessing.settings import PreprocessingSettings


def normalise(values, genes="ABCD", unit="intensity", **settings):
    values = np.array(values, np.float32)
    scale = Scale.of(values, unit, stated=True)
    return Normaliser.choose(list(genes), scale, PreprocessingSettings(**settings)).apply(values)


def test_values_are_clipped_to_the_floor_and_the_ceiling():
    levels = normalise([[-50, 100, 16_000, 70_000]], floor=20, ceiling=16_000, normalise="none", log=False)
    assert levels.tolist() == [[20, 100, 16_000, 16_000]]


def test_logged_values_are_neither_clipped_nor_logged_again():
    assert normalise([[-2, 1, 3, 8]], unit="log2", floor=20, normalise="none").tolist() == [[-2, 1, 3, 8]]


def test_scaling_to_one_total_removes_a_factor_between_arrays():
    levels = normalise([[100, 200, 400, 800], [300, 600, 1200, 2400]], normalise="total")
    np.testing.assert_allclose(levels[0], levels[1])
    np.testing.assert_allclose(np.diff(levels[0]), 1, atol=1e-6)


def test_reference_genes_set_the_zero_and_are_not_learned_from():
    assert normalise([[64, 1024, 128, 512]], reference_genes=["C", "D"]).tolist() == [[-2, 2]]


def test_control_probes_are_dropped():
    genes = ["AFFX-BioB-5_at", "ERCC-00002", "ERCC1", "NEG_A(0)", "POSTN"]
    assert normalise([[2, 4, 8, 16, 256]], genes).tolist() == [[3, 8]]


@pytest.mark.parametrize("logged", [False, True])
def test_filters_drop_genes_that_are_always_absent_or_hardly_vary(logged):
    levels = np.array([[100.0] * 40, [400.0] * 30 + [200.0] * 10])
    present = np.ones((2, 40), bool)
    present[:, 0] = present[0, 1] = False
    settings = PreprocessingSettings(normalise="none", drop_absent=True, min_fold_change=2.5)
    kept = filter_genes(np.log2(levels) if logged else levels, present, settings, logged=logged)
    assert kept.tolist() == list(range(1, 30))


def test_gaps_are_filled_from_means_or_from_the_nearest_class():
    levels = np.array([[1, np.nan, np.nan], [3, 4, np.nan]], np.float32)
    assert Imputer.fit(levels).complete_training(levels, "mean", ranked=False).tolist() == [[1, 4, 0], [3, 4, 0]]
    fill_from_nearest(levels, np.isnan(levels), np.array([[0, 7, 8], [3, 5, 6]], np.float32))
    assert levels.tolist() == [[1, 7, 8], [3, 4, 6]]


def test_unmoderated_contrasts_are_students_t(monkeypatch):
    levels = np.random.default_rng(0).normal(size=(30, 12)).astype(np.float32)
    labels = np.arange(30) % 3 * (np.arange(30) > 5)
    monkeypatch.setattr(ClassStatistics, "spread_floor", 0)
    for label, contrast in enumerate(ClassStatistics.of(levels, labels).contrasts()):
        own = labels == label
        size_factor = np.sqrt(own.mean() * (1 - own.mean()) * 28)
        np.testing.assert_allclose(contrast * size_factor, stats.ttest_ind(levels[own], levels[~own])[0], atol=1e-4)


def test_centroids_that_take_in_more_samples_equal_those_of_all_samples():
    levels = np.random.default_rng(0).normal(size=(12, 5)).astype(np.float32)
    labels = np.array([0, 0, 2, 2, 2, 0, 1, 1, 1, 2, 2, 1])
    grown = ClassStatistics.of(levels[:6], labels[:6] // 2).including(levels[6:], labels[6:], recoded=np.array([0, 2]))
    np.testing.assert_allclose(grown.centroids, ClassStatistics.of(levels, labels).centroids, atol=1e-6)
