"""All that the validation dossier of one model says."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

from genejury.checks.findings import Findings
from genejury.model import Model
from genejury_app.registry.schemas import Version

if TYPE_CHECKING:
    import sqlalchemy as sa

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
    findings: Findings | None = None
    exploration: "Exploration | None" = None

    @classmethod
    def load(cls, connection: "sa.Connection", name: str, number: int, *, with_samples: bool) -> Self:
        """`with_samples` adds the parts that name training samples."""
        from genejury_app.registry.service import get_served
        from genejury_app.training.service import find_exploration, find_findings

        served = get_served(connection, name, number)
        return cls(
            model=served.model,
            model_name=str(served.version),
            file_stem=f"{name}-{number}-dossier",
            version=served.version,
            findings=find_findings(connection, name, number) if with_samples else None,
            exploration=find_exploration(connection, name, number) if with_samples else None,
        )

    def figures(self) -> "Gallery":
        from genejury.figures import coverage_figure, exploration_figures, model_figures

        gallery = model_figures(self.model)
        if self.model.validation:
            gallery["coverage"] = partial(coverage_figure, self.model.validation)
        return gallery | (exploration_figures(self.exploration) if self.exploration else {})
