"""The genes that decided one sample's result."""

import numpy as np
from matplotlib.figure import Figure

from genejury.figures.style import BLUE, GREY, ORANGE, new_figure, shown, tidy
from genejury.results import Evidence


def evidence_figure(evidence: Evidence) -> Figure:
    """A row for each gene: its level in the sample beside the two classes' means, and its effect on their log odds."""
    genes, (own, rival) = evidence.genes, map(shown, (evidence.for_class, evidence.against_class))
    figure = new_figure("", 6.2, 1.25 + 0.26 * max(len(genes), 2))
    levels, effects = map(tidy, figure.subplots(1, 2, sharey=True, width_ratios=(3, 2), gridspec_kw={"wspace": 0.08}))
    rows = np.arange(len(genes))
    sample, usual, other, effect = np.reshape(
        [(gene.level, gene.class_level, gene.rival_level, gene.effect) for gene in genes], (-1, 4)
    ).T

    levels.hlines(rows, usual, other, color="#c9cfd6", linewidth=2, zorder=1)
    handles = [
        levels.scatter(sample, rows, s=150, marker="|", linewidths=2.2, color="black", zorder=3),
        levels.scatter(usual, rows, s=55, marker="o", color=BLUE, zorder=2),
        levels.scatter(other, rows, s=50, marker="s", color=ORANGE, zorder=2),
    ]
    levels.set_yticks(rows, [shown(gene.name, keep_end=0) for gene in genes], fontsize=9)
    levels.set_ylim(max(len(genes), 1) - 0.4, -0.6)
    levels.set_xlabel("Expression, normalised (low to high)", fontsize=9)

    effects.barh(rows, effect, height=0.6, color=[BLUE if each > 0 else ORANGE for each in effect])
    effects.axvline(0, color=GREY, linewidth=0.8)
    effects.set_xlabel("Effect on the log odds", fontsize=9)
    effects.spines["left"].set_visible(False)
    effects.tick_params(left=False)
    effects.locator_params(axis="x", nbins=4)
    names = ["This sample", f"Usual in {own}", f"Usual in {rival}"]
    figure.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=3,
        frameon=False,
        fontsize=9,
        columnspacing=1,
        handletextpad=0.2,
    )
    return figure
