"""Figures with a column for each sample."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from genejury.exploration.report import Clustering, HeatMap
from genejury.figures.style import GREY, class_style, new_figure, shown, tidy

_MOST_SAMPLES_NAMED = 90
_LEAF_SPACING = 10  # SciPy's


def heat_map_figure(heat_map: HeatMap, title: str = "The top genes") -> Figure:
    """Genes by samples, with the samples grouped by class."""
    figure = new_figure(title, 9, 2.2 + 0.125 * len(heat_map.genes))
    axes = figure.subplots()
    image = axes.imshow(heat_map.values, cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="nearest")
    axes.set_yticks(range(len(heat_map.genes)), map(shown, heat_map.genes), fontsize=7)
    for border in _name_blocks(axes.xaxis, heat_map.labels, heat_map.classes):
        axes.axvline(border, color="black", linewidth=0.8)
    beside = axes.secondary_yaxis("right", ylabel="Raised in")
    for border in _name_blocks(beside.yaxis, heat_map.marks, heat_map.classes):
        axes.axhline(border, color="black", linewidth=0.8)
    axes.tick_params("x", labelrotation=90 if len(heat_map.classes) > 4 else 0)
    axes.set_xlabel(f"{len(heat_map.samples)} samples")
    figure.colorbar(image, label="Standard deviations from the gene's mean", shrink=0.6, aspect=30)
    return figure


def clustering_figure(clustering: Clustering) -> Figure:
    """The tree, and under it a row for each class that marks its samples."""
    from scipy.cluster.hierarchy import dendrogram  # slow to import, and no other figure needs SciPy

    named, rows = len(clustering.samples) <= _MOST_SAMPLES_NAMED, 0.2 * len(clustering.classes)
    figure = new_figure(f"Samples clustered on the {clustering.genes} genes that vary most", 9, 4.2 + rows + named)
    tree_axes, class_axes = figure.subplots(2, sharex=True, height_ratios=(3, rows))
    tree = dendrogram(np.array(clustering.merges, float), no_plot=True)
    branches = np.stack([np.divide(tree["icoord"], _LEAF_SPACING) - 0.5, tree["dcoord"]], axis=2)
    tidy(tree_axes).add_collection(LineCollection(list(branches), colors=GREY, linewidths=0.8))
    tree_axes.set(ylim=(0, 1.03 * branches[:, :, 1].max() or 1), ylabel="Ward distance")
    tree_axes.tick_params("x", bottom=False)
    leaves = np.array(tree["leaves"])
    labels = np.array(clustering.labels)[leaves]
    for label in range(len(clustering.classes)):
        spans = [(place - 0.5, 1) for place in np.flatnonzero(labels == label).tolist()]
        class_axes.broken_barh(spans, (label - 0.4, 0.8), facecolor=class_style(label)["color"])
    tidy(class_axes).set_yticks(range(len(clustering.classes)), map(shown, clustering.classes))
    class_axes.set(xlim=(-0.5, len(labels) - 0.5), ylim=(len(clustering.classes) - 0.5, -0.5))
    names = [shown(clustering.samples[leaf]) for leaf in leaves] if named else []
    class_axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6)
    return figure


def _name_blocks(axis: Axis, codes: Sequence[int], classes: Sequence[str]) -> list[float]:
    """Name each run of one class at its middle, and return the borders between the runs."""
    present, starts, sizes = np.unique(codes, return_index=True, return_counts=True)
    axis.set_ticks(starts + (sizes - 1) / 2, [shown(classes[code]) for code in present], fontsize=8)
    return [start - 0.5 for start in starts[1:].tolist()]
