"""Destinations, and the messages that are owed to them, as the API shows them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SecretStr, computed_field

from genejury_app.audit.schemas import Reason
from genejury_app.cases.schemas import TEST_CODE, Identifier, Status
from genejury_app.registry.schemas import MODEL_NAME
from genejury_app.runtime.revisions import UNCHECKED, Replaces, revision_of

DestinationState = Literal["active", "paused", "disabled"]
DeliveryState = Literal["pending", "delivered", "failed", "dropped"]

OWED: tuple[DeliveryState, ...] = ("pending", "failed")
"""The states of a message that its destination is still to get."""

_System = Annotated[
    str, Field(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:[!-~]+$", max_length=500, examples=["urn:oid:2.999.1"])
]


class FormatOptions(BaseModel):
    """The settings that only some formats take. The table of formats says which."""

    preset: Literal["openelis"] | None = Field(
        default=None, description="HL7 and FHIR: write messages for a receiver that reads no status."
    )
    acknowledgement: Literal["original", "enhanced"] = Field(
        default="original", description="HL7: `enhanced` asks for both acknowledgements, and waits for the second."
    )
    ascii_only: bool = Field(default=False, description="HL7: escape all other characters than ASCII.")
    username: Annotated[Identifier, Field(pattern="^[^:]+$")] | None = Field(
        default=None, description="FHIR and SENAITE: the user for Basic authentication. `secret` is the password."
    )
    patient_system: _System | None = Field(default=None, description="FHIR: the identifier system of patient IDs.")
    order_system: _System | None = Field(default=None, description="FHIR: that of placers' order numbers.")
    specimen_system: _System | None = Field(default=None, description="FHIR: that of accessions.")
    result_options: dict[Identifier, Identifier] = Field(
        default={},
        max_length=1000,
        description="SENAITE: the text of the result option for a class, a family or an outcome.",
        examples=[{"B-ALL": "ALL"}],
    )


class DestinationSettings(FormatOptions):
    state: DestinationState = Field(
        default="active",
        description="Messages wait while it is paused or disabled. A disabled one is owed no new results, "
        "only what corrects or withdraws those that it has.",
    )
    address: str | None = Field(
        default=None,
        max_length=2000,
        description="mllp:// or mllps:// for HL7, none for files, or else http:// or https://. A query is never shown.",
        examples=["mllp://lims.example.org:2575"],
    )
    preliminary: bool = Field(default=False, description="Whether it gets results before they are signed out too.")
    test_codes: list[Annotated[str, Field(pattern=TEST_CODE)]] = Field(default=[], description="If none, it gets all.")
    application: Identifier | None = Field(default=None, description="HL7's receiving application, MSH-5.")
    facility: Identifier | None = Field(default=None, description="HL7's receiving facility, MSH-6.")


class Destination(DestinationSettings):
    name: str
    format: str
    has_secret: bool
    polled_at: datetime | None = Field(default=None, description="When its orders were last fetched, or that failed.")
    poll_problem: str | None = Field(default=None, description="What went wrong then.")
    revision: str = Field(description="Send it as `replaces` with a change.")


class _SecretSettings(DestinationSettings, extra="forbid"):
    secret: SecretStr | None = Field(
        default=None,
        max_length=8000,
        description="A webhook's `whsec_` key, a FHIR bearer token, or the password of `username`. Never shown.",
    )
    reason: Reason = None

    @property
    def plain_secret(self) -> str:
        return self.secret.get_secret_value() if self.secret else ""


class DestinationChange(_SecretSettings):
    """What is left out stays as it is."""

    replaces: Replaces = UNCHECKED


class NewDestination(_SecretSettings):
    name: str = Field(pattern=MODEL_NAME, examples=["lims"])
    format: str = Field(description="`hl7`, `fhir`, `webhook`, `csv`, `senaite-api` or `senaite`.", examples=["hl7"])


class ConnectionTest(BaseModel):
    ok: bool
    detail: str = Field(description="What was checked, or what went wrong.")


class Delivery(BaseModel):
    """One release's message to one destination."""

    id: str
    destination: str
    release: str = Field(description="The release's ID, which is its message's too.")
    status: Status = Field(description="The release's status: whether this is a final, a correction or a withdrawal.")
    prediction: str = Field(description="The stored result that the release is about.")
    accession: str
    state: DeliveryState = Field(description="One that is not delivered holds back its accession's later messages.")
    attempts: int
    due_at: datetime | None = Field(description="When it is next tried, at the earliest.")
    waits_for: str | None = Field(description="What keeps a pending message from being tried.")
    problem: str | None = Field(description="What went wrong on the last try.")
    created_at: datetime
    delivered_at: datetime | None
    dropped_by: str | None
    reason: str | None = Field(description="Why it was given up.")
    leased_until: datetime | None = Field(exclude=True, default=None)

    @property
    def subject(self) -> str:
        return f"deliveries/{self.id}"

    @property
    def details(self) -> dict[str, Any]:
        """What the log and the audit trail say of it. That leaves out the accession."""
        return self.model_dump(include={"destination", "release", "attempts"})

    @property
    def replaces_a_result(self) -> bool:
        """Whether the destination keeps an outdated result for as long as it lacks this message."""
        return self.status in {"corrected", "withdrawn", "cancelled"}

    @computed_field(description="Send it as `replaces` with a change.")  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.state, self.problem, self.delivered_at)


class Resent(BaseModel):
    deliveries: int
