from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from genejury.methods.levenberg_marquardt import (
    Jacobian,
    LMSettings,
    flatten,
    matrix_free_step,
    residual_space_step,
    train_networks,
    unflatten,
    weight_space_step,
)
from genejury.methods.networks import Networks
from tests.library.methods.clusters import seeded

shapes = st.lists(st.integers(1, 4), min_size=3, max_size=5)
outputs = st.sampled_from(["logistic", "linear"])


def problem(widths, output, samples=7, count=2):
    rng = seeded()
    layers = tuple(rng.normal(0, 0.7, (count, units, below + 1)) for below, units in pairwise(widths))
    networks = Networks(inputs=rng.integers(6, size=(count, widths[0])), layers=layers, output=output)
    return networks, rng.normal(size=(samples, 6)), rng.random((widths[-1], samples)), rng.uniform(0.5, 2, samples)


def plain_outputs(networks, member, weights, values):
    """One network, written the ordinary way. Outputs x samples."""
    signal = values[:, networks.inputs[member]]
    for (layer,) in unflatten(weights[None], networks.layers):
        sums = signal @ layer[:, :-1].T + layer[:, -1]
        signal = np.tanh(sums)
    return (1 / (1 + np.exp(-sums)) if networks.output == "logistic" else sums).T


def numerical_jacobian(networks, member, values, emphasis):
    """By the complex step, which is exact to rounding."""
    weights = flatten(networks.layers)[member]
    nudged = (plain_outputs(networks, member, weights + 1e-20j * unit, values) for unit in np.eye(len(weights)))
    return np.array([(moved.imag * 1e20 * emphasis).ravel() for moved in nudged]).T


def linearised(networks, values, emphasis):
    return Jacobian(networks, networks.signals(networks.feed(values)), emphasis)


@given(shapes, outputs)
def test_outputs_and_jacobian_agree_with_a_plain_network(widths, output):
    networks, values, _, emphasis = problem(widths, output)
    jacobian = linearised(networks, values, emphasis)
    for member, weights in enumerate(flatten(networks.layers)):
        np.testing.assert_allclose(networks.outputs(values)[member].T, plain_outputs(networks, member, weights, values))
        expected = numerical_jacobian(networks, member, values, emphasis)
        np.testing.assert_allclose(jacobian.transposed()[member].T, expected, atol=1e-10)
        np.testing.assert_allclose(jacobian.gram()[member], expected @ expected.T, atol=1e-10)


@given(shapes, outputs)
def test_all_three_steps_are_the_textbook_step(widths, output):
    networks, values, targets, emphasis = problem(widths, output)
    jacobian, mu = linearised(networks, values, emphasis), np.array([0.05, 3.0])
    residuals = ((targets - networks.outputs(values).mT) * emphasis).reshape(2, -1)
    gradient = jacobian.transposed_times(residuals)
    steps = [
        weight_space_step(jacobian, gradient, mu),
        residual_space_step(jacobian, residuals, mu),
        matrix_free_step(jacobian, gradient, mu, iterations=100),
    ]
    for member in range(2):
        dense = numerical_jacobian(networks, member, values, emphasis)
        textbook = np.linalg.solve(dense.T @ dense + mu[member] * np.eye(dense.shape[1]), dense.T @ residuals[member])
        for step in steps:
            np.testing.assert_allclose(step[member], textbook, atol=1e-8)


@pytest.mark.parametrize("exact_up_to", [0, 500])
def test_training_reaches_the_minimum_that_scipy_finds(exact_up_to):
    teacher, values, noise, emphasis = problem([2, 1, 2], "linear", samples=80, count=1)
    targets = teacher.outputs(values)[0].T + 0.02 * noise
    settings = LMSettings(epochs=500, mu=1e-3, exact_up_to=exact_up_to, iterations=30)

    def residuals(weights):
        return ((targets - plain_outputs(teacher, 0, weights, values)) * emphasis).ravel()

    ours = flatten(train_networks(teacher, values, targets, emphasis, settings).layers)[0]
    theirs = least_squares(residuals, flatten(teacher.layers)[0], method="trf", ftol=1e-14, xtol=1e-14, gtol=1e-14)
    assert np.square(residuals(ours)).sum() / 2 == pytest.approx(theirs.cost, rel=1e-5)


def test_training_stops_at_the_goal_with_more_weights_than_residuals():
    networks, values, targets, _ = problem([4, 6, 6, 2], "logistic", count=3)
    errors = {
        goal: np.square(targets - train_networks(networks, values, targets, np.ones(7), settings).outputs(values).mT)
        for goal in (1e-3, 1e-10)
        for settings in [LMSettings(epochs=1000, goal=goal, mu=1e-3, exact_up_to=500)]
    }
    assert (errors[1e-10].mean(axis=(1, 2)) <= 1e-10).all()
    assert 1e-10 < errors[1e-3].mean() <= 1e-3


def test_a_network_trains_alike_alone_and_in_a_stack():
    networks, values, targets, emphasis = problem([3, 4, 2], "logistic", count=4)
    settings = LMSettings(epochs=8, mu=1e-4, exact_up_to=500)
    together = train_networks(networks, values, targets, emphasis, settings)
    alone = train_networks(networks.take([2]), values, targets, emphasis, settings)
    np.testing.assert_allclose(flatten(together.layers)[2], flatten(alone.layers)[0], atol=1e-8)


def test_a_sample_with_no_emphasis_is_not_learned_from():
    networks, values, targets, emphasis = problem([3, 4, 2], "linear")
    emphasis[-1] = 0
    masked = train_networks(networks, values, targets, emphasis, LMSettings())
    dropped = train_networks(networks, values[:-1], targets[:, :-1], emphasis[:-1], LMSettings())
    np.testing.assert_allclose(flatten(masked.layers), flatten(dropped.layers), atol=1e-9)


def test_a_singular_system_raises_the_damping_instead_of_failing():
    networks, values, targets, _ = problem([3, 8, 2], "linear")
    networks = replace(networks, layers=tuple(layer.astype(np.float32) for layer in networks.layers))
    values, targets = np.tile(values, (2, 1)), np.tile(targets, 2).astype(np.float32)
    settings = LMSettings(epochs=50, mu=1e-20, exact_up_to=500)
    trained = train_networks(networks, values, targets, np.ones(14, np.float32), settings)
    np.testing.assert_allclose(trained.outputs(values)[0].T, targets, atol=1e-2)
