from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints

from genejury.results import Outcome, Reason
from genejury_app.cases.catalogue.result_codes import REFUSAL_CODES
from genejury_app.cases.orders.schemas import Routing
from genejury_app.predictions.schemas import ModelReference

Status = Literal["preliminary", "final", "corrected", "cancelled", "withdrawn"]
Action = Literal["sign_out", "correct", "withdraw"]

UNSIGNED: tuple[Status, ...] = ("preliminary", "cancelled")
"""These reach only those who have asked for preliminary results."""

LONGEST_REMARK = 4000
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_REMARK)]


class OrderReference(Routing):
    id: str


class Release(BaseModel):
    """One statement of a result to the LIMS. Every format is written from this alone."""

    id: str = Field(description="Also the ID of its message, in every format and on every try.")
    series: str = Field(description="The same for all the releases that supersede one another.")
    status: Status
    accession: str
    test_code: str
    test_name: str
    order: OrderReference | None
    outcome: Outcome | None = Field(description="Null if it is cancelled or withdrawn.")
    call: str | None = Field(description="The class. Null unless the outcome is `called`.")
    code: int = Field(description="The stable code of the class, from 101, or of the refusal, below 100.")
    probability: float | None = Field(description="Of the class. Null where there is none.")
    votes: dict[str, int] | None
    abstained: int | None
    fired_rule: str | None
    reasons: list[Reason]
    model: ModelReference
    research_use: bool
    prediction: str = Field(description="The stored result, which has all the evidence.")
    analysed_at: datetime
    issued_at: datetime
    signed_by: str | None = None
    comment: str | None = None
    reason: str | None = Field(default=None, description="Why it was corrected, cancelled or withdrawn.")
    supersedes: str | None = None
    superseded_by: str | None = None

    @property
    def is_signed(self) -> bool:
        """Whether it states a result that someone has signed out."""
        return self.status in {"final", "corrected"}

    def taken_back(self, status: Literal["cancelled", "withdrawn"]) -> Self:
        """The same release, with nothing left in it that could be read as a result."""
        gone = dict.fromkeys(["outcome", "call", "probability", "votes", "abstained", "fired_rule", "comment"])
        return self.model_copy(update={**gone, "reasons": [], "status": status, "code": REFUSAL_CODES[status]})


class Feed(BaseModel):
    releases: list[Release] = Field(description="Oldest first. Empty when there is nothing new.")
    cursor: str = Field(description="Store it once these are filed, and pass it with the next request.")


class Standing(BaseModel):
    """Where a stored result stands with the LIMS."""

    release: Release | None = Field(description="The latest release of this result.")
    history: list[Release] = Field(description="Those of its accession and test, newest first.")
    actions: list[Action] = Field(description="What can be done with it now.")
    obstacle: str | None = Field(description="Why it can be neither signed out nor issued as a correction.")


class ResultToSign(BaseModel):
    prediction: str
    accession: str
    test_code: str | None = Field(description="Null where there is no order.")
    model: str
    outcome: Outcome
    call: str | None
    created_at: datetime


class SignOut(BaseModel, extra="forbid"):
    comment: Remark | None = Field(default=None, description="It goes to the LIMS with the result.")


class Withdrawal(BaseModel, extra="forbid"):
    reason: Remark = Field(description="It goes to the LIMS, and into the audit trail.")


class Correction(SignOut, Withdrawal):
    pass
