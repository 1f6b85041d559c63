"""All that the validation dossier of one model says."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from genejury.model import Model
from genejury.training.checks.findings import Findings
from genejury_app.cohorts.schemas import Cohort
from genejury_app.registry.schemas import Retirement, Version
from genejury_app.reports.summary import ModelSummary
from genejury_app.training.schemas import Training

if TYPE_CHECKING:
    from genejury.exploration import Exploration
    from genejury.figures.gallery import Gallery


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """A bundle holds nothing about single samples, so only a stored training gives `findings` and `exploration`."""

    template: ClassVar = "dossier.html"

    model: Model
    model_name: str
    file_stem: str
    version: Version | None = None
    retirement: Retirement | None = None
    training: Training | None = None
    cohorts: Sequence[Cohort] = ()
    """Those that it learned from, ending with its own training's."""
    validation_cohort: Cohort | None = None
    findings: Findings | None = None
    exploration: "Exploration | None" = None

    @property
    def summary(self) -> ModelSummary:
        return ModelSummary.of(self.model)

    def figures(self) -> "Gallery":
        from genejury.figures import exploration_figures, model_figures, validation_figures

        gallery = model_figures(self.model)
        if self.model.validation:
            gallery |= validation_figures(self.model.validation)
        return gallery | (exploration_figures(self.exploration) if self.exploration else {})
