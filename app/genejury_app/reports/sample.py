"""All that the report on one sample says."""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from genejury.data.profiles import Profiles
from genejury.model import Model
from genejury.results import Result
from genejury_app.cases.schemas import Routing
from genejury_app.predictions.schemas import Prediction
from genejury_app.registry.schemas import Version
from genejury_app.reports.standing import UNREGISTERED, Standing
from genejury_app.reports.summary import ModelSummary

if TYPE_CHECKING:
    from genejury.exploration.projection import Projection
    from genejury.figures.gallery import Gallery


@dataclass(frozen=True, kw_only=True)
class SampleReport:
    template: ClassVar = "sample_report.html"

    result: Result
    profile: Profiles | None
    """None once a stored input has expired. The report then has no figures."""
    model: Model
    model_name: str
    standing: Standing = UNREGISTERED
    order: Routing | None = None
    test_name: str | None = None
    stored: Prediction | None = None
    version: Version | None = None

    @property
    def summary(self) -> ModelSummary:
        return ModelSummary.of(self.model)

    @property
    def file_stem(self) -> str:
        """The sample's ID, in the letters that every file system takes, and how far the result can be relied on."""
        sample = self.result.sample
        name = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in sample)[:50].lstrip("-")
        if name != sample:  # Other IDs may have been changed into the same name.
            name += f"~{hashlib.sha256(sample.encode(errors='backslashreplace')).hexdigest()[:8]}"
        return f"{name}-{self.standing.status.replace('_', '-')}"

    @property
    def ranked(self) -> list[tuple[str, float]]:
        """The classes with their probabilities, the most probable first."""
        return sorted((self.result.probabilities or {}).items(), key=lambda pair: -pair[1])

    @property
    def seats(self) -> list[tuple[str | None, list[int]]]:
        """The committee's members by their vote, the commonest first and abstentions last."""
        seats: dict[str | None, list[int]] = {}
        for seat, vote in enumerate(self.result.committee.members if self.result.committee else [], start=1):
            seats.setdefault(vote, []).append(seat)
        return sorted(seats.items(), key=lambda pair: (pair[0] is None, -len(pair[1])))

    @property
    def dissent(self) -> dict[str, str | None]:
        """What each method says that, on its own, does not name the call. None is undecided."""
        verdicts = {"committee": self.result.committee, "efunn": self.result.efunn, "melm": self.result.melm}
        return {name: each.call for name, each in verdicts.items() if each and each.call != self.result.call}

    def figures(self, projection: "Projection | None" = None) -> "Gallery":
        from genejury.exploration.markers import map_markers
        from genejury.figures import markers_figure, projection_figure

        if self.result.outcome == "qc_failed" or not (profile := self.profile):
            return {}
        gallery: Gallery = {"markers": lambda: markers_figure(map_markers(self.model, profile))}
        if projection:
            gallery["pca"] = lambda: projection_figure(projection, *projection.place(self.model, profile))
        return gallery
