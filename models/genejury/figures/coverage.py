"""What a stricter or a laxer call would cost."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from genejury.bundle.validation import Validation
from genejury.figures.style import BLUE, VERMILION, new_figure, tidy


def coverage_figure(validation: Validation) -> Figure:
    """Wrong calls against the share of samples called, as the probability that a call needs is lowered."""
    figure = new_figure("Error against coverage", 5.6, 3.8)
    axes = tidy(figure.subplots())
    points = [point for point in validation.coverage if point.error.total]
    rows = [(point.coverage, point.error.low, point.error.value, point.error.high) for point in points]
    coverage, low, error, high = np.array(rows, float).reshape(-1, 4).T
    axes.vlines(coverage, low, high, color=BLUE, alpha=0.35, linewidth=1, label="95% interval")
    axes.plot(coverage, error, "o-", color=BLUE, markersize=3, clip_on=False, label="Other limits")
    if (accuracy := validation.call_accuracy.value) is not None:
        called = validation.outcomes["called"].value or 0
        axes.scatter(called, 1 - accuracy, s=70, marker="D", color=VERMILION, zorder=3, clip_on=False, label="As set")
    axes.set(xlabel="Samples called", ylabel="Wrong, of those called", xlim=(0, 1), ylim=(0, None))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", linewidth=0.4)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure
