"""What a model says about one sample. Python, the command line and the service all return this."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

Outcome = Literal["called", "indeterminate", "unfamiliar", "qc_failed"]


class UnusualGene(BaseModel):
    """A gene whose level does not fit the sample's nearest class. Levels are on the model's normalised scale."""

    gene: str
    name: str = Field(description="Its display name, or its ID where the model knows no name.")
    finding: Literal["high", "low", "absent_marker"]
    level: float = Field(description="In this sample.")
    class_level: float = Field(description="The mean of the training samples of the nearest class.")


class Reason(BaseModel):
    """Why a sample got no class."""

    code: str
    message: str
    value: float | None = Field(None, description="What was measured on this sample.")
    threshold: float | None = Field(None, description="The limit that it was held to.")
    classes: list[str] = Field(
        default_factory=list, description="The classes that it names, which cannot be ruled out."
    )
    genes: list[UnusualGene] = Field(default_factory=list, description="The genes that caused it.")


class Verdict(BaseModel):
    """One method's own opinion."""

    call: str | None = Field(description="Null where the method decides nothing. Only the result's call is a call.")
    weight: float = Field(description="The method's share in the result's probabilities, from 0 to 1.")


class CommitteeVerdict(Verdict):
    votes: dict[str, int]
    abstained: int
    members: list[str | None] = Field(description="Each network's vote; null where it abstains.")


# A result has many conditions and genes, so these two are dataclasses, which weigh far less than models.
@dataclass(slots=True)
class Condition:
    """One gene of a rule: the fuzzy level that the rule expects, and how far this sample is at that level."""

    gene: str
    level: Literal["low", "medium", "high"]
    rule_degree: float
    sample_degree: float
    name: Annotated[str | None, Field(description="The gene's display name, if it has one.")] = None


class FiredRule(BaseModel):
    rule: int
    activation: float
    within_field: bool = Field(description="False where the sample is too far from the rule for EFuNN to call it.")
    text: str
    conditions: list[Condition] = Field(description="The genes that the text names.")


class EFuNNVerdict(Verdict):
    fired_rules: list[FiredRule] = Field(description="The most active rule.")


class MELMVerdict(Verdict):
    panel: list[str]
    panel_call: str | None = Field(description="What the panel's genes say on their own.")


@dataclass(slots=True)
class GeneEvidence:
    """One gene's part in the result. Levels are on the model's normalised scale."""

    gene: Annotated[str, Field(description="The model's ID for the gene.")]
    name: Annotated[str, Field(description="Its display name, or its ID where the model knows no name.")]
    effect: Annotated[float, Field(description="What it adds to the log odds of `for_class` over `against_class`.")]
    level: Annotated[float, Field(description="In this sample, without what its background tissue adds.")]
    class_level: Annotated[float, Field(description="The mean of the training samples of `for_class`.")]
    rival_level: Annotated[float, Field(description="The mean of the training samples of `against_class`.")]


class Evidence(BaseModel):
    """The genes that did most to decide between the two most probable classes."""

    for_class: str
    against_class: str
    genes: list[GeneEvidence] = Field(description="By effect, from the most positive to the most negative.")


class Composition(BaseModel):
    """How much of the sample is tumour, and what the rest is."""

    tumour_share: float = Field(description="The estimated share of the RNA that is from the tumour, from 0 to 1.")
    background: str | None = Field(description="The background tissue that best explains the rest.")
    tumour_share_error: float | None = Field(
        None, description="On held-out blends, nine estimates in ten were within this of the true share."
    )

    @property
    def description(self) -> str:
        """The estimate and its error, in words."""
        error = f", give or take {100 * self.tumour_share_error:.0f} points" if self.tumour_share_error else ""
        rest = f" The rest is most like {self.background}." if self.background else ""
        return f"Estimated tumour share: {self.tumour_share:.0%} of the RNA{error}.{rest}"


class InputSummary(BaseModel):
    genes_matched: int
    genes_missing: int
    missing: list[str] = Field(description="The first of the model's genes that had no value.")
    notes: list[str]


class Result(BaseModel):
    """The outcome for one sample, with the evidence behind it."""

    sample: str
    outcome: Outcome
    call: str | None = Field(description="The class. Null unless the outcome is `called`.")
    family: str | None = Field(None, description="The narrowest family that is sure enough, with or without a call.")
    differential: list[str] = Field(
        default_factory=list, description="The classes that cannot be ruled out, the most probable first."
    )
    evidence: Evidence | None = None
    composition: Composition | None = Field(None, description="Null unless the model was given background tissue.")
    limitations: list[str] = Field([], description="What the model cannot tell, whatever the sample.")
    probabilities: dict[str, float] | None
    reasons: list[Reason]
    novelty: float | None = Field(
        description="How unlike the training cohort it is. Above 1 is unfamiliar, unless its markers carry a call."
    )
    committee: CommitteeVerdict | None
    efunn: EFuNNVerdict | None
    melm: MELMVerdict | None
    input: InputSummary

    @property
    def most_probable(self) -> str | None:
        """The class that the model would name if it had to answer. Not a call."""
        return max(self.probabilities, key=self.probabilities.__getitem__) if self.probabilities else None

    def __repr__(self) -> str:
        """One line, for a notebook. `model_dump()` gives every field."""
        if self.call and self.probabilities:
            answer = f"{self.call}, probability {self.probabilities[self.call]:.3f}"
        else:
            answer = f"{self.outcome} ({', '.join(reason.code for reason in self.reasons)})"
            answer += f", family {self.family}" if self.family else ""
            answer += f", may be {' or '.join(self.differential)}" if self.differential else ""
        return f"<Result {self.sample!r}: {answer}>"

    __str__ = __repr__


class ModelReference(BaseModel):
    """A version in a server's registry."""

    name: str
    version: int
    digest: str


class StoredResult(Result):
    """A result that a server has stored."""

    id: str
    model: ModelReference
    research_use: bool = Field(description="True unless the version was the active one. Then not for clinical use.")
    created_by: str
    created_at: datetime
    run: str | None = Field(default=None, description="The upload, request or folder that the sample came in.")
    file: str | None = Field(default=None, description="The file that the sample was read from.")
