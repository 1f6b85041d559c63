"""A validation's confusion matrix, calibration and analytical studies."""

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from genejury.bundle.validation import Studies, Validation
from genejury.figures.style import BLUE, GREY, VERMILION, legend_below, new_figure, plot_rates, shown, tidy

_MOST_LABELS_WITH_COUNTS = 30


def confusion_figure(validation: Validation) -> Figure:
    """What became of each label's samples. Right calls are blue, wrong ones red, and refusals grey."""
    labels, columns = list(validation.confusion), [*validation.classes, "No call"]
    counts = np.array([[*row.calls.values(), sum(row.refusals.values())] for row in validation.confusion.values()])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    colours = np.where(np.equal.outer(labels, columns)[..., None], to_rgba(BLUE), to_rgba(VERMILION))
    colours[:, -1] = to_rgba(GREY)
    colours[..., 3] = np.where(counts, 0.15 + 0.85 * shares, 0)

    figure = new_figure("Confusion matrix", 9, min(1.8 + 0.18 * len(labels), 8))
    axes = figure.subplots()
    axes.imshow(colours, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(columns)), map(shown, columns), rotation=45, horizontalalignment="right", fontsize=8)
    axes.set_yticks(range(len(labels)), map(shown, labels), fontsize=8)
    axes.set(xlabel="Call", ylabel="True label")
    if len(labels) <= _MOST_LABELS_WITH_COUNTS:
        for row, column in np.argwhere(counts).tolist():
            ink = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{counts[row, column]:,}", color=ink, fontsize=8, ha="center", va="center")
    return figure


def calibration_figure(validation: Validation) -> Figure:
    """How often the most probable class was right, against its probability."""
    figure = new_figure("Calibration", 5.6, 3.8)
    axes, bins = tidy(figure.subplots()), validation.calibration.bins
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1, label="Perfect")
    plot_rates(
        axes, [each.probability for each in bins], [each.accuracy for each in bins], "o", BLUE, label="This model"
    )
    axes.set(xlabel="Probability of the most probable class", ylabel="That class was right", xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(figure, *axes.get_legend_handles_labels())
    return figure


def studies_figure(studies: Studies) -> Figure:
    """Right and wrong calls at each step of each study, with 95% intervals and the study's limit."""
    tables = studies.tables()
    figure = new_figure("Analytical studies", 2.5 + 2.2 * len(tables), 3.3)
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    for axes, (heading, study) in zip(panels, tables.items(), strict=True):
        settings = [step.setting for step in study.steps]
        places = range(len(settings))
        plot_rates(tidy(axes), places, [step.right for step in study.steps], "o-", BLUE, label="Right calls")
        plot_rates(axes, places, [step.wrong for step in study.steps], "X-", VERMILION, label="Wrong calls")
        if study.limit is not None:
            axes.axvline(settings.index(study.limit), color=GREY, linestyle="--", linewidth=1, label="Limit")
        axes.set_xticks(places, [f"{100 * setting:g}" for setting in settings])
        axes.set_xlabel(f"{heading}, %")
    panels[0].set(ylabel="Of all samples", ylim=(0, 1))
    legend_below(figure, *panels[0].get_legend_handles_labels())
    return figure
