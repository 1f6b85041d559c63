from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

OrderState = Literal["waiting", "resulted", "signed", "withdrawn", "cancelled"]


def _check_identifier(text: str) -> str:
    if text != text.strip() or not text.isprintable():
        raise ValueError("give printable text, with no space at either end")
    return text


# 199 is what HL7 v2.5.1 allows an entity's identifier.
Identifier = Annotated[str, Field(min_length=1, max_length=199), AfterValidator(_check_identifier)]


def _check_moment(text: str) -> str:
    datetime.fromisoformat(text)
    return text


_DAY_OR_TIME = (
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9]{2}:[0-9]{2}(:[0-9]{2})?(Z|[+-](0[0-9]|1[0-3]):[0-5][0-9]|\+14:00)?)?$"
)
Moment = Annotated[str, Field(pattern=_DAY_OR_TIME, examples=["2027-01-01T09:30+01:00"]), AfterValidator(_check_moment)]


class Routing(BaseModel):
    """What the LIMS needs to file a result. Nothing else about a patient is stored."""

    placer_order: Identifier | None = Field(default=None, description="The LIMS's own number for the order.")
    placer_issuer: Identifier | None = Field(default=None, description="The system that gave out that number.")
    patient_id: Identifier | None = None
    patient_issuer: Identifier | None = Field(default=None, description="The authority that gave out that ID.")
    collected_at: Moment | None = Field(default=None, description="When the specimen was taken: a day, or a time.")


class NewOrder(Routing, extra="forbid"):
    accession: Identifier = Field(description="Exactly the sample ID of the profile.", examples=["S-1042"])
    test_code: Identifier = Field(examples=["LEUK"])


class Order(Routing):
    id: str
    accession: str
    test_code: str
    model: str
    state: OrderState = Field(description="`resulted` means that its result waits to be signed out.")
    waits_for: str | None = Field(description="Why it has no result yet.")
    prediction: str | None = Field(description="Its latest result.")
    created_by: str
    created_at: datetime

    @property
    def subject(self) -> str:
        return f"orders/{self.id}"
