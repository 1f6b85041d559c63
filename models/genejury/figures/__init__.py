"""Figures of explorations, panels, rules and validations.

Each function returns a matplotlib `Figure` of its own and touches no global state, so threads may draw at once.
Colour never stands alone: classes also differ by marker or are named beside their data.
"""

from genejury.figures.accuracy import coverage_figure, curve_figure, members_figure, stability_figure, steps_figure
from genejury.figures.evidence import evidence_figure
from genejury.figures.gallery import exploration_figures, model_figures, validation_figures
from genejury.figures.matrices import clustering_figure, heat_map_figure
from genejury.figures.memberships import rules_figure
from genejury.figures.scatters import panel_figure, projection_figure
from genejury.figures.style import render

__all__ = [
    "clustering_figure",
    "coverage_figure",
    "curve_figure",
    "evidence_figure",
    "exploration_figures",
    "heat_map_figure",
    "members_figure",
    "model_figures",
    "panel_figure",
    "projection_figure",
    "render",
    "rules_figure",
    "stability_figure",
    "steps_figure",
    "validation_figures",
]
