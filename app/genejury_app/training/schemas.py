from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

from genejury.recipes import Recipe
from genejury_app.audit.schemas import Reason
from genejury_app.cohorts.schemas import Label, LabelOptions

Kind = Literal["train", "update", "adapt", "validate"]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

UNFINISHED: tuple[State, ...] = ("queued", "running")
KEEPS_ITS_COHORTS: tuple[State, ...] = (*UNFINISHED, "succeeded")

RecipeText = Annotated[str, Field(max_length=1_000_000)]


class TrainingRequest(LabelOptions, extra="forbid"):
    kind: Kind = Field(
        "train",
        description="`update` adds new confirmed cases, `adapt` moves a version to a site, and "
        "`validate` scores it on other samples.",
    )
    model: str = Field(description="The model that gets the new version.", examples=["leukemia"])
    cohort: str = Field(description="A cohort's ID: the one to train or validate on, the new cases, or the references.")
    parent: int | None = Field(None, description="The version to update, adapt or validate.")
    incremental: bool = Field(
        default=False, description="Update an `efunn` version in place of retraining it. It needs none of the old data."
    )
    recipe: RecipeText | dict[str, JsonValue] | None = Field(
        None,
        description="A built-in recipe's name, a recipe as TOML text, or its settings. Left out, it is `jury`, or the "
        "parent's.",
        examples=["jury"],
    )
    seed: int | None = Field(None, ge=0, lt=2**63, description="Left out, it is 0, or the parent's.")
    sureness: float | None = Field(None, ge=0, lt=1, description="The probability that a call needs.")
    gene_names: dict[Label, Annotated[str, Field(max_length=1000)]] = Field(
        {}, description="Display names by gene ID, in place of those in the cohort's files.", examples=[{}]
    )
    validation: bool = Field(default=True, description="Without it, the new version cannot be approved.")
    validation_cohort: str | None = Field(
        None,
        description="Other, labelled samples to validate on, in place of cross-validation. Incremental updates and "
        "adaptations need it.",
    )
    shuffled_control: bool = Field(default=False, description="Cross-validate on shuffled labels too.")
    studies: bool = Field(
        default=False, description="Add the analytical studies: dilution, read depth, missing genes and replicates."
    )
    exploration: bool = Field(default=True, description="Work out the heat maps, PCA and minimal panels too.")
    reason: Reason = None

    @property
    def from_scratch(self) -> bool:
        return self.kind in {"train", "update"} and not self.incremental


class Plan(LabelOptions):
    """The request with every default filled in. It is all that a worker needs, besides the cohorts and the parent."""

    recipe: Recipe
    seed: int
    gene_names: dict[str, str] = Field({}, exclude=True)
    """Stored with the plan, but too long to show."""
    incremental: bool
    cross_validation: bool
    shuffled_control: bool
    studies: bool = False
    exploration: bool
    earlier_cohorts: list[str] = Field(description="The labelled cohorts that the parent learned from, oldest first.")
    earlier_references: list[str] = Field(description="The cohorts that the parent was adapted to.")
    earlier_complete: bool = Field(description="False if the parent stems from an uploaded bundle.")


class Training(BaseModel):
    id: str
    kind: Kind
    model: str
    state: State
    stage: str | None = Field(description="What is being done now.")
    progress: float = Field(description="The share of this stage that is done.")
    version: int | None = Field(description="The candidate that it made.")
    error: str | None = Field(description="Why it failed.")
    warnings: list[str] = Field(description="What a person should look into before approving the version.")
    parent: int | None
    cohort: str
    validation_cohort: str | None
    interruptions: int = Field(description="How often its process or its worker died.")
    created_by: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    plan: Plan

    @property
    def subject(self) -> str:
        return f"trainings/{self.id}"

    @property
    def learned_cohorts(self) -> list[str]:
        """Every stored cohort that the new version or its ancestors learn from, ending with this training's."""
        own = [] if self.kind == "validate" else [self.cohort]
        return [*self.plan.earlier_cohorts, *self.plan.earlier_references, *own]

    @property
    def external_cohort(self) -> str | None:
        """The stored cohort that the new version is validated on."""
        return self.cohort if self.kind == "validate" else self.validation_cohort

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED
