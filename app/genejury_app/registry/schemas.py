from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from genejury.bundle.lineage import Lineage as BundleLineage
from genejury.bundle.validation import Validation
from genejury.data.units import Unit
from genejury.methods.rules import Rule
from genejury.recipes import Recipe
from genejury_app.audit.schemas import Why
from genejury_app.runtime.revisions import UNCHECKED, Replaces, revision_of

MODEL_NAME = r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,63}$"

State = Literal["candidate", "approved", "active", "retired"]


class Lineage(BaseModel):
    """Where a version came from. Its recipe and seed are in its bundle."""

    source: Literal["upload", "training", "update", "adaptation", "validation"] = "upload"
    cohort: str | None = Field(default=None, description="The stored cohort that it learned from.")
    training: str | None = Field(default=None, description="The job that made it.")
    parent: int | None = Field(default=None, description="The version that it updates, adapts or validates.")


class Version(BaseModel):
    name: str
    version: int
    state: State
    digest: str
    classes: list[str]
    families: list[str] = []
    gene_order: str = Field(description="A digest of the version's `genes`. It can stand for them in a request.")
    unit: Unit | None
    validated: bool = Field(description="Whether it has a validation report, which approval needs.")
    lineage: Lineage
    created_by: str
    created_at: datetime
    approved_by: str | None
    approved_at: datetime | None
    activated_at: datetime | None = Field(description="When it last became the active version.")

    @property
    def subject(self) -> str:
        return f"models/{self.name}/versions/{self.version}"

    def __str__(self) -> str:
        return f"{self.name} version {self.version}"


class Retirement(BaseModel):
    by: str
    at: datetime
    reason: str | None


class Concern(BaseModel):
    """Something that whoever approves the version must acknowledge."""

    code: Literal["no_better_than_chance", "different_classes"]
    message: str


class VersionDetail(Version):
    revision: str = Field(description="The model's. Send it as `replaces` with a change to any of its versions.")
    concerns: list[Concern]
    retirement: Retirement | None
    recipe: Recipe
    seed: int
    provenance: BundleLineage = Field(description="What the bundle itself says of its making.")
    validation: Validation | None = Field(description="The newest report.")
    earlier_validations: list[Validation] = Field(description="Oldest first.")
    genes: list[str]


class Rules(BaseModel):
    rules: list[Rule]


class ModelSummary(BaseModel):
    name: str
    active_version: int | None
    latest_version: int


class ModelDetail(ModelSummary):
    versions: list[Version] = Field(description="Newest first.")

    @computed_field(description="Send it as `replaces` with a change to any of the versions.")  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        """A new candidate changes nothing that a decision on another version rests on."""
        decided = (each for each in self.versions if each.state != "candidate")
        return revision_of(*((each.version, each.state, each.approved_at, each.activated_at) for each in decided))

    @computed_field(description="The version that a rollback returns to.")  # type: ignore[prop-decorator]
    @property
    def previous_version(self) -> int | None:
        once_active = [
            (each.activated_at, each.version)
            for each in self.versions
            if each.state == "approved" and each.activated_at
        ]
        return max(once_active)[1] if once_active else None


class Step(Why):
    replaces: Replaces = UNCHECKED


class Approval(Step):
    acknowledge: bool = Field(default=False, description="Approve the version in spite of its `concerns`.")
