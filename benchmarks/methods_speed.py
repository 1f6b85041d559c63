"""Time the published committee and the panel search beside their peers, on Golub and on one core.

    python benchmarks/methods_speed.py FOLDER

FOLDER holds `golub` (see docs/cohorts.md). Prints a Markdown table. The textbook peer takes about a minute.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from public_cohorts import PublicCohort
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit
from side_by_side import Row, print_rows
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import genejury
from genejury.methods.committee import gene_groups, untrained_stacks
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.runtime.parallel import one_blas_thread

Layers = list[np.ndarray]


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median, in processor time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def forward(layers: Layers, inputs: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    received = []
    for layer in layers:
        received.append(np.column_stack([inputs, np.ones(len(inputs))]))
        sums = received[-1] @ layer.T
        inputs = np.tanh(sums)
    return received, expit(sums)


def jacobian(layers: Layers, received: list[np.ndarray], outputs: np.ndarray) -> np.ndarray:
    sensitivity = (outputs * (1 - outputs))[:, :, None] * np.eye(outputs.shape[1])
    blocks = []
    for layer, below in zip(layers[::-1], received[::-1], strict=True):
        blocks.append((sensitivity[..., None] * below[:, None, None]).reshape(outputs.size, -1))
        sensitivity = sensitivity @ layer[:, :-1] * (1 - below[:, None, :-1] ** 2)
    return np.hstack(blocks[::-1])


def textbook_lm(layers: Layers, inputs: np.ndarray, targets: np.ndarray, settings: LMSettings) -> None:
    """One network in weight space, by Cholesky, with the same schedule and stops as ours."""
    mu, borders = settings.mu, np.cumsum([layer.size for layer in layers])[:-1]
    for _ in range(settings.epochs):
        received, outputs = forward(layers, inputs)
        dense, error = jacobian(layers, received, outputs), np.square(targets - outputs).mean()
        gradient, curvature = dense.T @ (targets - outputs).ravel(), dense.T @ dense
        left = error
        while left >= error:
            if mu > 1e10 or np.linalg.norm(gradient) < 1e-7:
                return
            damped = curvature.copy()
            damped.flat[:: len(damped) + 1] += max(mu, 1e-13 * curvature.trace())
            step = cho_solve(cho_factor(damped.T, overwrite_a=True, check_finite=False), gradient, check_finite=False)
            tried = [old + part.reshape(old.shape) for old, part in zip(layers, np.split(step, borders), strict=True)]
            left = np.square(targets - forward(tried, inputs)[1]).mean()
            mu *= 0.1 if left < error else 10
        layers = tried
        if left <= settings.goal or left > (1 - settings.tolerance) * error:
            return


def without_spare_units(layers: Layers) -> Layers:
    """One network of a stack, at its own widths."""
    widths = [layers[0].shape[1] - 1, *(layer.any(axis=1).sum() for layer in layers)]
    return [layer[: widths[n + 1], [*range(widths[n]), -1]].astype(float) for n, layer in enumerate(layers)]


def committee_rows(golub: PublicCohort) -> list[Row]:
    """115 networks on 37 samples. Our time includes ranking and scaling the genes; the peers' does not."""
    settings = genejury.load_recipe("committee").committee.model_copy(update={"recruiting": None})
    _, codes = np.unique(golub.labels, return_inverse=True)
    clipped = golub.expression.to_numpy().clip(20, 16_000)
    values, _, labels, _ = train_test_split(clipped, codes, train_size=37, stratify=codes, random_state=0)
    estimator = genejury.CommitteeClassifier(**settings.model_dump(), random_state=0)
    scaled = estimator.fit(values, labels).committee_.scaling.apply(values)
    ours = seconds(partial(estimator.fit, values, labels), 5)

    stacks = untrained_stacks(gene_groups(values.shape[1], 3, settings), 3, settings, np.random.default_rng(0))
    networks = [
        (without_spare_units([layer[member] for layer in stack.layers]), scaled[:, stack.inputs[member]])
        for stack in stacks
        for member in range(len(stack))
    ]

    def textbook() -> None:
        for layers, inputs in networks:
            textbook_lm(layers, inputs, np.eye(3)[labels], settings.training)

    def lbfgs() -> None:
        for layers, inputs in networks:
            shape = [len(layer) for layer in layers[:-1]]
            MLPClassifier(shape, activation="tanh", solver="lbfgs", max_iter=1000, random_state=0).fit(inputs, labels)

    work = "The published committee, 115 networks"
    return [
        Row(work, "Textbook weight-space LM", ours, seconds(textbook, 1)),
        Row(work, '`MLPClassifier(solver="lbfgs")` of the same shapes', ours, seconds(lbfgs, 3)),
    ]


def panel_rows(golub: PublicCohort) -> list[Row]:
    """Our time includes checking the cohort, normalising it and ranking its genes; the peer's does not."""
    logs = np.log2(golub.expression.to_numpy().clip(20))
    labels = np.unique(golub.labels, return_inverse=True)[1]
    best = scale(SelectKBest(k=20).fit_transform(logs[:, np.ptp(logs, axis=0) > 0], labels))
    panels = [list(panel) for size in (1, 2, 3) for panel in combinations(range(20), size)]
    peer = seconds(lambda: [cross_val_score(SVC(), best[:, panel], labels, cv=5) for panel in panels], 1)
    find = partial(genejury.find_panels, golub.expression, golub.labels, top=20, size=3, nested=False)
    name = "A loop of `cross_val_score(SVC(), cv=5)`"
    return [
        Row("`find_panels(nested=False)`, 1,350 panels", name, seconds(find, 5), peer),
        Row("The same with `exhaustive=True`", name, seconds(partial(find, exhaustive=True), 3), peer),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    golub = PublicCohort.load(parser.parse_args().folder / "golub")
    with one_blas_thread():
        print_rows([*committee_rows(golub), *panel_rows(golub)])


if __name__ == "__main__":
    main()
