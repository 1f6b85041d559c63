"""How far a result can be relied on. Every list, page and document that shows a result says so."""

from dataclasses import dataclass

from genejury_app.cases.schemas import VOID, CaseResult, Release, ResultStatus
from genejury_app.reports.wording import moment

STATUSES: dict[ResultStatus, tuple[str, str]] = {
    "research_use": ("Research use only", "bad"),
    "preliminary": ("Preliminary", "caution"),
    "final": ("Final", "good"),
    "corrected": ("Corrected", "good"),
    "superseded": ("Superseded", "bad"),
    "cancelled": ("Cancelled", "bad"),
    "withdrawn": ("Withdrawn", "bad"),
    "dismissed": ("Dismissed", "plain"),
    "control": ("Control", "plain"),
}
"""Each status's title and tone."""


@dataclass(frozen=True)
class Standing:
    status: ResultStatus
    detail: str
    release: Release | None = None

    @property
    def title(self) -> str:
        return STATUSES[self.status][0]

    @property
    def tone(self) -> str:
        return STATUSES[self.status][1]

    @property
    def is_void(self) -> bool:
        return self.status in VOID


UNREGISTERED = Standing("research_use", "It was made straight from a bundle. It is neither stored nor signed out.")


def standing_of(result: CaseResult, release: Release | None) -> Standing:
    """`release` is the result's latest."""
    details = {
        "research_use": "Its version of the model was not the one in clinical use.",
        "control": "This is a control, and not a patient's sample.",
        "preliminary": "It has not been signed out. Do not act on it yet.",
        "superseded": "Another result for this sample has replaced it. Do not rely on it.",
        "cancelled": "Its order was cancelled. Do not rely on it.",
    }
    if result.dismissed_at:
        who = f"{result.dismissed_by} on {moment(result.dismissed_at)}"
        return Standing("dismissed", f"Set aside by {who}. Do not rely on it. Reason: {result.reason}")
    if release:
        who = f"{release.signed_by} on {moment(release.issued_at)}"
        details |= {
            "final": f"Signed out by {who}.",
            "corrected": f"Signed out by {who}, in place of an earlier report.",
            "withdrawn": f"Taken back by {who}. Do not rely on it.",
        }
    elif result.status not in details:
        return Standing(result.status, "Its release answers another account's order, and needs the role read to see.")
    return Standing(result.status, details[result.status], release)
