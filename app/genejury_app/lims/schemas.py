from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, SecretStr

from genejury_app.audit.schemas import Reason
from genejury_app.cases.schemas import TEST_CODE, Identifier
from genejury_app.registry.schemas import MODEL_NAME

Format = Literal["hl7", "fhir", "webhook", "csv", "senaite"]
DestinationState = Literal["active", "paused", "disabled"]
DeliveryState = Literal["pending", "delivered", "failed", "dropped"]


class DestinationSettings(BaseModel):
    state: DestinationState = Field(
        default="active", description="While it is paused its messages wait. While it is disabled it gets no new ones."
    )
    address: str | None = Field(
        default=None,
        max_length=2000,
        description="mllp:// or mllps:// for HL7, http:// or https:// for FHIR and webhooks. A query is never shown.",
        examples=["mllp://lims.example.org:2575"],
    )
    preliminary: bool = Field(default=False, description="Whether it gets results before they are signed out too.")
    test_codes: list[Annotated[str, Field(pattern=TEST_CODE)]] = Field(default=[], description="If none, it gets all.")
    application: Identifier | None = Field(default=None, description="HL7's receiving application, MSH-5.")
    facility: Identifier | None = Field(default=None, description="HL7's receiving facility, MSH-6.")


class Destination(DestinationSettings):
    name: str
    format: Format
    has_secret: bool


class DestinationChange(DestinationSettings, extra="forbid"):
    """What is left out stays as it is."""

    secret: SecretStr | None = Field(
        default=None, max_length=8000, description="A webhook's `whsec_` key, or a FHIR bearer token. Never shown."
    )
    reason: Reason = None


class NewDestination(DestinationChange):
    name: str = Field(pattern=MODEL_NAME, examples=["lims"])
    format: Format


class Delivery(BaseModel):
    id: str
    destination: str
    release: str = Field(description="The release's ID, which is its message's too.")
    accession: str
    state: DeliveryState = Field(description="One that has failed holds back its accession's later messages.")
    attempts: int
    due_at: datetime | None = Field(description="When it is next tried, at the earliest.")
    problem: str | None = Field(description="What went wrong on the last try.")
    created_at: datetime
    delivered_at: datetime | None

    @property
    def subject(self) -> str:
        return f"deliveries/{self.id}"


class Resent(BaseModel):
    deliveries: int
