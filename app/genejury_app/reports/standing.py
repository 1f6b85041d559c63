"""How far a result can be relied on. Every list, page and document that shows a result says so."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from genejury_app.predictions.schemas import Prediction
from genejury_app.reports.wording import moment

if TYPE_CHECKING:
    from genejury_app.cases.releases.schemas import Release, Status

Kind: TypeAlias = "Status | Literal['research_use', 'superseded']"

_TITLES_AND_TONES: dict[Kind, tuple[str, str]] = {
    "research_use": ("Research use only", "bad"),
    "preliminary": ("Preliminary", "caution"),
    "final": ("Final", "good"),
    "corrected": ("Corrected", "good"),
    "superseded": ("Superseded", "bad"),
    "cancelled": ("Cancelled", "bad"),
    "withdrawn": ("Withdrawn", "bad"),
}


@dataclass(frozen=True)
class Standing:
    status: Kind
    detail: str
    release: "Release | None" = None

    @property
    def title(self) -> str:
        return _TITLES_AND_TONES[self.status][0]

    @property
    def tone(self) -> str:
        return _TITLES_AND_TONES[self.status][1]

    @property
    def is_void(self) -> bool:
        return self.status in {"superseded", "cancelled", "withdrawn"}


UNREGISTERED = Standing("research_use", "It was made straight from a bundle. It is neither stored nor signed out.")


def standing_of(prediction: Prediction, release: "Release | None") -> Standing:
    """`release` is the result's latest."""
    if prediction.research_use:
        return Standing("research_use", "Its version of the model was not the one in clinical use.")
    if release and release.superseded_by:
        return Standing("superseded", "Another result for this sample has replaced it. Do not rely on it.", release)
    if not release or release.status == "preliminary":
        return Standing("preliminary", "It has not been signed out. Do not act on it yet.", release)
    when = f"on {moment(release.issued_at)}"
    details = {
        "final": f"Signed out by {release.signed_by} {when}.",
        "corrected": f"Signed out by {release.signed_by} {when}, in place of an earlier report.",
        "cancelled": f"Its order was cancelled {when}. Do not rely on it.",
        "withdrawn": f"Taken back by {release.signed_by} {when}. Do not rely on it.",
    }
    return Standing(release.status, details[release.status], release)
