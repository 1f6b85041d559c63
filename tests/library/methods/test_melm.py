from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from genejury import LimitError
from genejury.data.folds import inner_folds
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.melm import Machines, MELMSettings, ahp_priorities, fit_melm, run_search
from tests.library.methods.clusters import clusters, seeded

PANELS = np.array([[0, 5], [1, 17], [16, 18]])


def machines(**settings):
    values, labels = clusters(sizes=(14, 9, 7), genes=20, effect=2)
    return Machines.prepare(values, labels, MELMSettings(**settings), seeded())


def searched(data=None, **settings):
    return run_search(*(data or clusters()), MELMSettings(**settings), rng=seeded())


@given(st.lists(st.floats(0.01, 500), min_size=1, max_size=5))
def test_ahp_priorities_are_the_principal_eigenvector(strengths):
    eigenvalues, vectors = np.linalg.eig(np.clip(np.divide.outer(strengths, strengths), 1 / 9, 9))
    principal = vectors[:, eigenvalues.real.argmax()].real
    np.testing.assert_allclose(ahp_priorities(np.array([strengths]))[0], principal / principal.sum(), atol=1e-4)


def test_the_ahp_start_scales_the_random_start_by_priority():
    frozen = {"training": LMSettings(epochs=0)}
    ahp, plain = (machines(start=start, **frozen).train(PANELS).layers[0] for start in ("ahp", "random"))
    gains = 2 * ahp_priorities(machines().strengths[PANELS])
    np.testing.assert_allclose(ahp[:, :, :-1], plain[:, :, :-1] * gains[:, None], rtol=1e-5)
    assert gains[1].tolist() == pytest.approx([1.8, 0.2])


def test_the_screen_is_leave_one_out_ridge_regression_on_the_hidden_layer():
    bench = machines(training=LMSettings(epochs=0))
    targets, weights = np.eye(3)[bench.labels], 10 / np.bincount(bench.labels)[bench.labels]
    merit = bench.screen(PANELS)
    for place, (panel, layer) in enumerate(zip(PANELS, bench.train(PANELS).layers[0], strict=True)):
        hidden = np.c_[np.tanh(bench.values[:, panel] @ layer[:, :-1].T + layer[:, -1]), np.ones(30)]
        unseen = np.array(
            [
                Ridge(1.0, fit_intercept=False)
                .fit(hidden[kept], targets[kept], weights[kept])
                .predict(hidden[~kept])[0]
                for kept in ~np.eye(30, dtype=bool)
            ]
        )
        assert merit.accuracy[place] == (unseen.argmax(axis=1) == bench.labels).mean()
        assert merit.error[place] == pytest.approx(np.square(targets - unseen).sum(axis=1) @ weights / 30, rel=1e-3)


def test_stacked_validation_equals_training_fold_by_fold():
    bench = machines(start="random", balanced=False, training=LMSettings(exact_up_to=500))
    folds = inner_folds(bench.labels, None, 5, seeded())
    unseen = np.empty((3, 30, 3))
    for training, held_out in folds:
        alone = Machines.prepare(bench.values[training], bench.labels[training], bench.settings, seeded())
        unseen[:, held_out] = alone.train(PANELS).outputs(bench.values[held_out])
    merit = bench.validate(PANELS, folds)
    np.testing.assert_allclose(merit.error, np.square(np.eye(3)[bench.labels] - unseen).sum(2).mean(1), rtol=1e-3)
    np.testing.assert_allclose(merit.accuracy, (unseen.argmax(axis=2) == bench.labels).mean(axis=1))


def test_lm_refines_what_the_pseudo_inverse_solved():
    def error(epochs):
        bench = machines(balanced=False, training=LMSettings(epochs=epochs))
        return np.square(np.eye(3)[bench.labels] - bench.train(PANELS).outputs(bench.values)).sum(axis=(1, 2))

    assert (error(5) < error(0)).all()


def test_the_exhaustive_search_validates_all_1350_panels():
    sizes = searched(beam="all", shortlist="all", folds=2).sizes
    for size, standings in enumerate(sizes, start=1):
        assert sorted(map(tuple, standings.panels)) == list(combinations(range(20), size))
        assert (np.diff(standings.accuracy) <= 0).all()
    assert [standings.tried for standings in sizes] == [20, 190, 1140]


def test_the_search_stops_at_the_first_size_that_is_good_enough():
    settings = MELMSettings(good_enough=1, shortlist=5, panels=1)
    assert len(fit_melm(*clusters(sizes=(15, 15), effect=9), settings, rng=seeded()).panel) == 1
    assert len(fit_melm(*clusters(effect=9), settings, rng=seeded()).panel) == 2


def test_a_pair_that_works_only_together_is_found():
    values, labels = clusters(sizes=(40, 40), genes=10, effect=0)
    values[:, 8] = values[:, 3] + labels + 0.1 * values[:, 8]
    settings = MELMSettings(size=2, ridge=(0.01,), start="random")
    assert sorted(fit_melm(values, labels, settings, rng=seeded()).panel) == [3, 8]


def test_tuning_rejects_settings_that_cannot_fit():
    tuned = searched(hidden=(1, 8), ridge=(1e5, 1.0)).machines
    assert (tuned.hidden, tuned.ridge) == (8, 1.0)


def test_a_tie_between_classes_is_not_right():
    flat = Machines.prepare(np.zeros((20, 1)), np.arange(20) % 2, MELMSettings(hidden=4, ridge=1), seeded())
    assert flat.validate(np.array([[0]]), inner_folds(flat.labels, None, 5, seeded())).accuracy <= 0.5


def test_a_search_too_large_is_refused_at_once():
    with pytest.raises(LimitError, match="beam"):
        searched(top=100, size=6, beam="all")
    assert searched(top=100, size=6).sizes[-1].panels.shape[1] == 6
