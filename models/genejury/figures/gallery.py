"""Every figure that there is to draw, by name. Each is drawn when its function is called."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from genejury.bundle.validation import Validation
from genejury.exploration import Exploration
from genejury.figures.accuracy import (
    coverage_figure,
    curve_figure,
    members_figure,
    stability_figure,
    steps_figure,
    voters_figure,
)
from genejury.figures.matrices import clustering_figure, heat_map_figure
from genejury.figures.memberships import rules_figure
from genejury.figures.scatters import panel_figure, projection_figure
from genejury.figures.studies import calibration_figure, confusion_figure, studies_figure
from genejury.model import Model

Gallery = dict[str, Callable[[], Figure]]

_CONDITIONS = 10


def exploration_figures(exploration: Exploration) -> Gallery:
    """The figures of a cohort: heat maps, clustering, PCA, gene stability, preprocessing steps and panels."""
    gallery: Gallery = {
        "top-genes": partial(heat_map_figure, exploration.top_genes),
        "class-genes": partial(heat_map_figure, exploration.class_genes, "Each class's own genes"),
        "clustering": partial(clustering_figure, exploration.clustering),
        "pca": partial(projection_figure, exploration.projection),
        "stability": partial(stability_figure, exploration.stability),
        "steps": partial(steps_figure, exploration.steps),
        "panel": partial(panel_figure, exploration.panel_scatter),
        "genes-added": partial(curve_figure, exploration.panels),
    }
    if exploration.members:
        gallery["members"] = partial(voters_figure, exploration.members)
    return gallery


def validation_figures(validation: Validation) -> Gallery:
    """The confusion matrix, calibration and coverage, and the analytical studies where they were run."""
    gallery: Gallery = {
        "confusion": partial(confusion_figure, validation),
        "calibration": partial(calibration_figure, validation),
        "coverage": partial(coverage_figure, validation),
    }
    if validation.studies and validation.studies.tables():
        gallery["studies"] = partial(studies_figure, validation.studies)
    return gallery


def model_figures(model: Model) -> Gallery:
    """The rules, where the model has an EFuNN, and the members, where it has a validated committee."""
    gallery: Gallery = {}
    if model.recipe.efunn:
        gallery["rules"] = partial(rules_figure, model.rules(max_conditions=_CONDITIONS))
    if model.validation and model.validation.members:
        gallery["members"] = partial(members_figure, model.validation)
    return gallery
