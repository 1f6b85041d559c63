"""Figures of accuracy: by method, by step, by number of genes, and against coverage."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from genejury.bundle.validation import Rate, Validation
from genejury.exploration.report import Stability, StepAccuracy
from genejury.figures.style import BLUE, GREY, ORANGE, VERMILION, new_figure, shown, tidy
from genejury.panels.report import PanelReport


def steps_figure(steps: Sequence[StepAccuracy]) -> Figure:
    figure = new_figure("EFuNN's accuracy after each preprocessing step", 6, 3.6)
    axes = _accuracy_axes(figure)
    _plot_rates(axes, range(len(steps)), [step.accuracy for step in steps], color=BLUE, style="o")
    axes.set_xticks(range(len(steps)), [f"{step.step}\n{step.genes:,.0f} genes" for step in steps])
    axes.margins(x=0.15)
    return figure


def curve_figure(report: PanelReport) -> Figure:
    figure = new_figure("Nested accuracy as genes are added in rank order", 8, 4.4)
    axes, counts = _accuracy_axes(figure), [point.genes for point in report.curve]
    _plot_rates(axes, counts, [point.nested.accuracy for point in report.curve], color=BLUE, style="o-", name="MELM")
    if by_svm := [point.nested.svm_accuracy for point in report.curve if point.nested.svm_accuracy]:
        _plot_rates(axes, np.add(counts, 0.15).tolist(), by_svm, color=ORANGE, style="s--", name="SVM")
    axes.axhline(report.majority.value or 0, color=GREY, linestyle=":", label="Always the commonest class")
    axes.set_xticks(counts, [f"{shown(point.added)}  {point.genes}" for point in report.curve], rotation=90)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def members_figure(validation: Validation) -> Figure:
    """Each network of the committee beside the whole. Abstaining counts as wrong."""
    voters = [*validation.members, validation.methods["committee"]]
    rates = [Rate.of(voter.accuracy.count, voter.answered.total) for voter in voters]
    return voters_figure(rates)


def voters_figure(rates: Sequence[Rate]) -> Figure:
    """The same, from the accuracy of each member and, last, of their vote."""
    figure = new_figure("Accuracy of each member of the committee", 7, 3.6)
    axes, numbers = _accuracy_axes(figure), range(1, len(rates))
    _plot_rates(axes, numbers, rates[:-1], color=BLUE, style="o")
    _plot_rates(axes, [len(rates) + 0.5], rates[-1:], color=ORANGE, style="s")
    numbered = numbers[:: 1 + len(numbers) // 25]
    axes.set_xticks([*numbered, len(rates) + 0.5], [*map(str, numbered), "Vote"])
    axes.set_xlabel("Member (an abstention counts as wrong)")
    return figure


def stability_figure(stability: Stability) -> Figure:
    counts = list(stability.chosen.values())
    figure = new_figure(f"{counts.count(stability.rounds)} of the top {stability.top} genes are always chosen", 7, 3.6)
    axes = tidy(figure.subplots())
    axes.stairs(counts, np.arange(len(counts) + 1) + 0.5, fill=True, color=BLUE)
    axes.set(xlabel="Genes, the most often chosen first", ylabel=f"Rounds of leaving out, of {stability.rounds}")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _accuracy_axes(figure: Figure) -> Axes:
    axes = tidy(figure.subplots())
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylabel("Right, with 95% interval")
    axes.grid(axis="y", linewidth=0.4)
    return axes


def _plot_rates(
    axes: Axes, places: Sequence[float], rates: Sequence[Rate], *, color: str, style: str, name: str | None = None
) -> None:
    low, value, high = np.array([(rate.low, rate.value, rate.high) for rate in rates], float).reshape(-1, 3).T
    axes.errorbar(places, value, (value - low, high - value), fmt=style, color=color, elinewidth=0.8, label=name)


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
