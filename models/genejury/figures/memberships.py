"""Fuzzy rules as bars of memberships."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from genejury.figures.style import BLUE, VERMILION, legend_below, new_figure, shown, tidy
from genejury.methods.efunn import LEVELS
from genejury.methods.rules import Rule

_LEVEL_COLOURS = (BLUE, "#DDDDDD", VERMILION)
_MOST_RULES = 30
_MOST_CONDITIONS = 25


def rules_figure(rules: Sequence[Rule]) -> Figure:
    """Each rule's first conditions, with low, medium and high from left to right. Of many rules, the largest."""
    drawn = sorted(sorted(rules, key=lambda rule: -rule.support)[:_MOST_RULES], key=lambda rule: rule.number)
    columns = min(len(drawn), 3)
    rows, bars = ceil(len(drawn) / columns), min(max(len(rule.conditions) for rule in drawn), _MOST_CONDITIONS)
    which = "the rules" if len(drawn) == len(rules) else f"the {len(drawn)} largest of {len(rules)} rules"
    figure = new_figure(f"Memberships of {which}", 1.5 + 3.4 * columns, 0.8 + rows * (0.8 + 0.19 * bars))
    for place, rule in enumerate(drawn, start=1):
        _draw_rule(tidy(figure.add_subplot(rows, columns, place)), rule)
    handles = [Patch(color=colour) for colour in _LEVEL_COLOURS]
    legend_below(figure, handles, LEVELS)
    return figure


def _draw_rule(axes: Axes, rule: Rule) -> None:
    conditions = rule.conditions[:_MOST_CONDITIONS]
    degrees = np.reshape([condition.degrees for condition in conditions], (-1, len(LEVELS)))
    for level, colour in enumerate(_LEVEL_COLOURS):
        axes.barh(range(len(degrees)), degrees[:, level], left=degrees[:, :level].sum(axis=1), color=colour)
    axes.set_yticks(range(len(conditions)), [shown(each.name or each.gene) for each in conditions])
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    axes.set_title(f"Rule {rule.number}: {shown(rule.label)}", loc="left", fontsize=9)
