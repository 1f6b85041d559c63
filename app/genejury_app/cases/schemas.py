"""What the API takes and gives for test codes, orders, profiles, releases and cases."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, computed_field

from genejury.errors import InputError
from genejury.results import Composition, ModelReference, Outcome, Reason
from genejury_app.audit.schemas import Reason as AuditReason
from genejury_app.registry.schemas import MODEL_NAME
from genejury_app.runtime.revisions import UNCHECKED, Replaces, revision_of

OrderState = Literal["waiting", "resulted", "signed", "withdrawn", "cancelled"]
ProfileState = Literal["waiting", "used", "discarded"]
Status = Literal["preliminary", "final", "corrected", "cancelled", "withdrawn"]
"""Of a release."""
ResultStatus = Literal[Status, "superseded", "dismissed", "research_use", "control"]
Action = Literal["sign_out", "correct", "withdraw"]
OtherAction = Literal["choose", "dismiss", "reclassify"]

SIGNED: tuple[Status, ...] = ("final", "corrected")
VOID: tuple[ResultStatus, ...] = ("superseded", "dismissed", "cancelled", "withdrawn")
"""Results that nobody may rely on."""
UNSIGNED: tuple[Status, ...] = ("preliminary", "cancelled")
"""These reach only those who have asked for preliminary results."""

# None is 0, which is what SENAITE makes of an empty cell.
REFUSAL_CODES = {"indeterminate": 91, "unfamiliar": 92, "qc_failed": 93, "cancelled": 98, "withdrawn": 99}

LONGEST_REMARK = 4000
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_REMARK)]

TEST_CODE = r"^[a-zA-Z0-9]( ?[a-zA-Z0-9._-]){0,63}$"
"""It takes every model's name too, which a result with no order can go out under."""


def optional_remark(text: str | None) -> str | None:
    if text and len(text) > LONGEST_REMARK:
        raise InputError(f"A comment or a reason has at most {LONGEST_REMARK:,} characters.")
    return (text or "").strip() or None


def required_reason(text: str) -> str:
    if reason := optional_remark(text):
        return reason
    raise InputError("Give the reason.")


class LabTestSetting(BaseModel, extra="forbid"):
    model: str = Field(pattern=MODEL_NAME, examples=["leukemia"])
    name: str | None = Field(
        default=None, min_length=1, max_length=100, description="By default the name that it has, or else the code."
    )
    enabled: bool = Field(default=True, description="Whether new orders are taken.")
    reason: AuditReason = None
    replaces: Replaces = UNCHECKED


class LabTest(BaseModel):
    code: str
    model: str
    name: str
    enabled: bool
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.name, self.enabled)


class ResultCodes(BaseModel):
    classes: dict[str, int] = Field(description="Every class that any version of the model has had.")
    families: dict[str, int] = Field(description="Every family that any version has had. They are numbered apart.")
    refusals: dict[str, int] = Field(description="The ways of having no class. They are the same for every model.")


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

_Hl7Field = Literal["PID-3", "ORC-2", "ORC-3", "ORC-4", "OBR-4", "SPM-2", "SPM-4"]
_Hl7Text = Annotated[str, Field(max_length=1000, pattern=r"^[^|\x00-\x1f]*$")]


class Routing(BaseModel):
    """What the LIMS needs to file a result. Nothing else about a patient is stored."""

    placer_order: Identifier | None = Field(default=None, description="The LIMS's own number for the order.")
    placer_issuer: Identifier | None = Field(default=None, description="The system that gave out that number.")
    patient_id: Identifier | None = None
    patient_issuer: Identifier | None = Field(default=None, description="The authority that gave out that ID.")
    collected_at: Moment | None = Field(default=None, description="When the specimen was taken: a day, or a time.")
    hl7_fields: dict[_Hl7Field, _Hl7Text] | None = Field(
        default=None, description="The sender's own HL7 fields, which go back unchanged in the result."
    )

    def is_for_another_patient(self, other: "Routing") -> bool:
        """As far as both say. The same ID from two issuers can be two people's."""
        if not (self.patient_id and other.patient_id):
            return False
        return self.patient_id != other.patient_id or len({self.patient_issuer, other.patient_issuer} - {None}) > 1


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

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.id, self.state, self.prediction)

    @property
    def subject(self) -> str:
        return f"orders/{self.id}"


class Profile(BaseModel):
    id: str
    accession: str = Field(description="The sample's ID.")
    source: str = Field(description="The file that it came in.")
    state: ProfileState
    waits_for: str | None = Field(description="Why it has not been used.")
    created_by: str
    created_at: datetime
    run: str | None = None
    sent_as: str | None = Field(
        default=None, description="Its ID in the file, if it was attached to another accession."
    )
    held: bool = Field(
        default=False, description="A result of it was taken back. It answers no order until it is used."
    )
    other_profiles: int = Field(default=0, description="How many others have its accession, and are not discarded.")
    live_orders: int = Field(default=0, description="How many orders have its accession, and are not cancelled.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.id, self.state, self.held, self.other_profiles, self.live_orders)

    @property
    def subject(self) -> str:
        return f"profiles/{self.id}"


class ReceivedProfiles(BaseModel):
    profiles: list[Profile] = Field(description="One for each sample. A sample that came before gives the stored one.")


class InboxFile(BaseModel):
    """A file or a folder in the watched folder."""

    id: str
    name: str
    state: Literal["read", "unreadable", "dismissed"]
    problem: str | None
    read_at: datetime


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
    family: str | None = Field(default=None, description="The narrowest family that is sure, with or without a class.")
    family_code: int | None = Field(default=None, description="The stable code of the family, from 1001.")
    reports_family: bool = Field(default=False, description="Whether any version of the model has had families.")
    differential: list[str] = Field(default=[], description="The classes that cannot be ruled out.")
    probability: float | None = Field(description="Of the class. Null where there is none.")
    votes: dict[str, int] | None
    abstained: int | None
    fired_rule: str | None
    dissent: dict[str, str] = Field(default={}, description="The methods that chose another class, each with its own.")
    composition: Composition | None = Field(default=None, description="Null unless the model knows background tissue.")
    limitations: list[str] = Field(default=[], description="What the model that made the call cannot tell.")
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
        return self.status in SIGNED

    def taken_back(self, status: Literal["cancelled", "withdrawn"]) -> Self:
        """The same release, with nothing left in it that could be read as a result."""
        gone = dict.fromkeys(["outcome", "call", "probability", "votes", "abstained", "fired_rule", "comment"])
        return self.model_copy(
            update={
                **gone,
                "family": None,
                "family_code": None,
                "differential": [],
                "reasons": [],
                "dissent": {},
                "composition": None,
                "limitations": [],
                "status": status,
                "code": REFUSAL_CODES[status],
            }
        )


class Feed(BaseModel):
    releases: list[Release] = Field(description="Oldest first. Empty when there is nothing new.")
    cursor: str = Field(description="Store it once these are filed, and pass it with the next request.")


class CaseResult(BaseModel):
    """A stored result in brief, with what has become of it."""

    prediction: str
    status: ResultStatus
    outcome: Outcome
    call: str | None
    family: str | None
    version: int
    version_state: str = Field(description="The state that its version of the model is in now.")
    run: str | None
    order_id: str | None = Field(description="The order that it was made for, or that it has answered.")
    profile: str | None = Field(description="Null if it was classified directly, and not for an order.")
    created_by: str
    created_at: datetime
    dismissed_by: str | None
    dismissed_at: datetime | None
    reason: str | None = Field(description="Why it was dismissed.")
    research_use: bool = Field(default=False, exclude=True)
    sketch: str | None = Field(default=None, exclude=True)

    def agrees_with(self, other: "CaseResult") -> bool:
        return (self.outcome, self.call or self.family) == (other.outcome, other.call or other.family)


class Copy(BaseModel):
    """A result under another sample's ID, whose profile is the same or nearly so."""

    prediction: str
    sample: str
    identical: bool
    created_at: datetime


class Standing(BaseModel):
    """A stored result's case: all that a person must see before signing it, and what can be done next."""

    status: ResultStatus
    test_code: str
    order: Order | None = Field(description="The order that signing it answers.")
    release: Release | None = Field(description="The latest release of this result.")
    current: Release | None = Field(description="What the LIMS was last told of the case. Signing replaces it.")
    history: list[Release] = Field(description="The case's releases, newest first.")
    results: list[CaseResult] = Field(description="The case's results, newest first.")
    actions: list[Action] = Field(description="What can be sent to the LIMS now.")
    other_actions: list[OtherAction]
    obstacle: str | None = Field(description="Why it can be neither signed out nor issued as a correction.")
    cautions: list[str] = Field(description="What whoever signs it should know.")
    concerns: list[str] = Field(description="Signs of a mix-up. With any, signing needs `acknowledge`.")
    copies: list[Copy]
    revision: str = Field(description="It changes with the case's order, results, releases, profiles and concerns.")


class ResultToSign(BaseModel):
    prediction: str
    accession: str
    test_code: str | None = Field(description="Null where there is no order.")
    model: str
    outcome: Outcome
    call: str | None
    family: str | None
    created_at: datetime
    patient_id: str | None
    run: str | None


class _Decision(BaseModel, extra="forbid"):
    replaces: Replaces = Field(
        default=UNCHECKED,
        description="What you saw: the case's `revision`, or its current release's ID, or null if it had none. "
        "If that is out of date, the reply is 409.",
    )


class SignOut(_Decision):
    comment: Remark | None = Field(default=None, description="It goes to the LIMS with the result.")
    acknowledge: bool = Field(default=False, description="Sign it in spite of its case's `concerns`.")


class Withdrawal(_Decision):
    reason: Remark = Field(description="It goes to the LIMS, and into the audit trail.")


class Correction(SignOut, Withdrawal):
    pass


class Dismissal(_Decision):
    reason: Remark = Field(description="It stays with the result, and goes to whoever had it as a preliminary one.")


class Reclassification(_Decision):
    pass


class Change(BaseModel, extra="forbid"):
    reason: AuditReason = None
    replaces: Replaces = UNCHECKED


class ExplainedChange(BaseModel, extra="forbid"):
    reason: Remark
    replaces: Replaces = UNCHECKED


class Attachment(ExplainedChange):
    order: str = Field(description="The ID of the order that the profile belongs to.")
