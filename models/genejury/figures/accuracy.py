"""Figures of accuracy: by method, by step, by number of genes, and against coverage."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from genejury.bundle.validation import Rate, Validation
from genejury.exploration.report import Stability, StepAccuracy
from genejury.figures.style import BLUE, GREY, ORANGE, VERMILION, legend_below, new_figure, plot_rates, shown, tidy
from genejury.panels.report import PanelReport


def steps_figure(steps: Sequence[StepAccuracy]) -> Figure:
    """EFuNN's cross-validated accuracy after each preprocessing step."""
    figure = new_figure("EFuNN's accuracy after each preprocessing step", 6, 3.6)
    axes = _accuracy_axes(figure)
    plot_rates(axes, range(len(steps)), [step.accuracy for step in steps], "o", BLUE)
    axes.set_xticks(range(len(steps)), [f"{step.step}\n{step.genes:,.0f} genes" for step in steps])
    axes.margins(x=0.15)
    return figure


def curve_figure(report: PanelReport) -> Figure:
    """Nested accuracy against the number of top genes."""
    figure = new_figure("Nested accuracy as genes are added in rank order", 8, 4.4)
    axes, counts = _accuracy_axes(figure), [point.genes for point in report.curve]
    plot_rates(axes, counts, [point.nested.accuracy for point in report.curve], "o-", BLUE, label="MELM")
    if by_svm := [point.nested.svm_accuracy for point in report.curve if point.nested.svm_accuracy]:
        plot_rates(axes, np.add(counts, 0.15).tolist(), by_svm, "s--", ORANGE, label="SVM")
    axes.axhline(report.majority.value or 0, color=GREY, linestyle=":", label="Always the commonest class")
    axes.set_xticks(counts, [f"{shown(point.added)}  {point.genes}" for point in report.curve], rotation=90)
    legend_below(figure, *axes.get_legend_handles_labels())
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
    plot_rates(axes, numbers, rates[:-1], "o", BLUE)
    plot_rates(axes, [len(rates) + 0.5], rates[-1:], "s", ORANGE)
    numbered = numbers[:: 1 + len(numbers) // 25]
    axes.set_xticks([*numbered, len(rates) + 0.5], [*map(str, numbered), "Vote"])
    axes.set_xlabel("Member (an abstention counts as wrong)")
    return figure


def stability_figure(stability: Stability) -> Figure:
    """How often each gene stays among the top ones when samples are left out."""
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
    axes.set_ylabel("Right, with 95% interval")
    return axes


def coverage_figure(validation: Validation) -> Figure:
    """Wrong calls against the share of samples called, as the probability that a call needs is lowered."""
    figure = new_figure("Error against coverage", 5.6, 3.8)
    axes = tidy(figure.subplots())
    points = [point for point in validation.coverage if point.error.total]
    plot_rates(
        axes, [each.coverage for each in points], [each.error for each in points], "o-", BLUE, label="Other limits"
    )
    if (accuracy := validation.call_accuracy.value) is not None:
        called = validation.outcomes["called"].value or 0
        axes.scatter(called, 1 - accuracy, s=70, marker="D", color=VERMILION, zorder=3, clip_on=False, label="As set")
    axes.set(xlabel="Samples called", ylabel="Wrong, of those called", xlim=(0, 1), ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, *axes.get_legend_handles_labels())
    return figure
