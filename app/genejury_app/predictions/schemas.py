from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field

from genejury.results import Outcome, Reason, Result, StoredResult


class Prediction(StoredResult):
    """A stored result."""

    @cached_property
    def document(self) -> str:
        """The JSON that is both stored and returned."""
        return self.model_dump_json()


class Predictions(BaseModel):
    results: list[Prediction] = Field(description="One for each sample, in the order given.")


class Replay(BaseModel):
    same: bool = Field(description="Whether every field agrees, with numbers within 1e-5.")
    differences: list[str] = Field(description="The paths of the fields that do not.")
    stored: Prediction
    replayed: Result


class Answer(BaseModel):
    outcome: Outcome
    call: str | None
    family: str | None
    probabilities: dict[str, float] | None
    reasons: list[Reason]

    def differs_from(self, other: Self) -> bool:
        """A family is an answer of its own only where there is no call."""
        return (self.outcome, self.call or self.family) != (other.outcome, other.call or other.family)


class ChangedCall(BaseModel):
    prediction: str = Field(description="The stored result whose input was used.")
    sample: str
    active: Answer
    candidate: Answer


class Comparison(BaseModel):
    active: int
    candidate: int
    compared: int = Field(description="How many stored samples both versions judged.")
    not_comparable: int = Field(
        description="Samples whose stored input has expired, or lacks too many of either's genes."
    )
    new_genes: int = Field(
        description="The candidate's genes that the active version lacks. Its stored inputs have no values for them."
    )
    changes: list[ChangedCall] = Field(
        description="Each sample whose outcome or call would change, or its family where it has no call."
    )
    next_cursor: str | None = Field(description="Pass it as `cursor` to go on with older samples.")
