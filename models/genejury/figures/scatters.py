"""Figures with a point for each sample."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genejury.data.arrays import Floats
from genejury.exploration.projection import Point, Projection
from genejury.figures.style import class_style, new_figure, shown, tidy
from genejury.panels.report import PanelScatter

_MOST_SAMPLES_NAMED = 12
_MOST_GENES_DRAWN = 4
_LEGEND_ROWS = 18


def projection_figure(projection: Projection, sample: Point | None = None) -> Figure:
    """The cohort, with misclassified samples ringed. `sample` is a new one's place, from `Projection.place`."""
    figure = new_figure(f"Principal components of the top {len(projection.genes)} genes", 8, 5)
    axes, points = tidy(figure.subplots()), np.array(projection.points)
    handles = _scatter_classes(axes, points, projection.labels, len(projection.classes))
    names = [*map(shown, projection.classes)]
    if wrong := projection.misclassified:
        handles.append(axes.scatter(points[wrong, 0], points[wrong, 1], s=130, facecolors="none", edgecolors="black"))
        names.append("Misclassified when held out")
    for row in wrong if len(wrong) <= _MOST_SAMPLES_NAMED else ():
        name = shown(projection.samples[row])
        axes.annotate(name, projection.points[row], (7, 5), textcoords="offset points", fontsize=7)
    if sample:
        handles.append(axes.scatter(*sample, s=320, marker="*", color="black", edgecolors="white", zorder=3))
        names.append("This sample")
    axes.set_xlabel(f"First component ({projection.explained[0]:.1%} of the variance)")
    axes.set_ylabel(f"Second component ({projection.explained[1]:.1%})")
    _legend(figure, handles, names)
    return figure


def panel_figure(scatter: PanelScatter) -> Figure:
    """One gene's levels by class, or a plot for each pair of the panel's first four genes."""
    if len(scatter.genes) == 1:
        return _single_gene_figure(scatter)
    pairs = list(combinations(range(min(len(scatter.genes), _MOST_GENES_DRAWN)), 2))
    columns, rows = min(len(pairs), 3), ceil(len(pairs) / 3)
    figure = new_figure("The panel's genes, in log2 levels", 4.2 + 2.4 * columns, 0.9 + 3.3 * rows)
    levels, handles = np.array(scatter.levels).T, []
    for axes, (across, up) in zip(figure.subplots(rows, columns, squeeze=False).flat, pairs, strict=True):
        handles = _scatter_classes(tidy(axes), levels[:, [across, up]], scatter.labels, len(scatter.classes))
        axes.set(xlabel=shown(scatter.genes[across]), ylabel=shown(scatter.genes[up]))
    _legend(figure, handles, [*map(shown, scatter.classes)])
    return figure


def _single_gene_figure(scatter: PanelScatter) -> Figure:
    figure = new_figure("The panel's gene, in log2 levels", 7, 1.6 + 0.45 * len(scatter.classes))
    axes = tidy(figure.subplots())
    rows = scatter.labels + np.random.default_rng(0).uniform(-0.25, 0.25, len(scatter.labels))
    _scatter_classes(axes, np.column_stack([scatter.levels[0], rows]), scatter.labels, len(scatter.classes))
    axes.set_yticks(range(len(scatter.classes)), map(shown, scatter.classes))
    axes.set(xlabel=shown(scatter.genes[0]), ylim=(len(scatter.classes) - 0.5, -0.5))
    return figure


def _scatter_classes(axes: Axes, points: Floats, labels: Sequence[int], classes: int) -> list[Artist]:
    size = 32 if len(points) < 200 else 16
    by_class = (points[np.equal(labels, label)].T for label in range(classes))
    return [
        axes.scatter(across, up, s=size, linewidths=0, alpha=0.85, **class_style(label))
        for label, (across, up) in enumerate(by_class)
    ]


def _legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    columns = ceil(len(names) / _LEGEND_ROWS)
    figure.set_figwidth(figure.get_figwidth() + 2.2 * (columns - 1))
    figure.legend(handles, names, loc="outside right center", ncols=columns, frameon=False, fontsize=8)
