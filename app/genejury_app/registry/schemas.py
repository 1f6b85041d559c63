from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from genejury.bundle.lineage import Lineage as BundleLineage
from genejury.bundle.validation import Validation
from genejury.data.units import Unit
from genejury.methods.rules import Rule
from genejury.recipes import Recipe

MODEL_NAME = r"^[a-zA-Z0-9][a-zA-Z0-9._-]{0,63}$"

State = Literal["candidate", "approved", "active", "retired"]


class Lineage(BaseModel):
    """Where a version came from. Its recipe and seed are in its bundle."""

    source: Literal["upload", "training", "update", "adaptation"] = "upload"
    cohort: str | None = Field(default=None, description="The stored cohort that it learned from.")
    training: str | None = Field(default=None, description="The job that made it.")
    parent: int | None = Field(default=None, description="The version that it updates or adapts.")


class Version(BaseModel):
    name: str
    version: int
    state: State
    digest: str
    classes: list[str]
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


class VersionDetail(Version):
    recipe: Recipe
    seed: int
    provenance: BundleLineage = Field(description="What the bundle itself says of its making.")
    validation: Validation | None
    genes: list[str]


class Rules(BaseModel):
    rules: list[Rule]


class ModelSummary(BaseModel):
    name: str
    active_version: int | None
    latest_version: int


class ModelDetail(ModelSummary):
    versions: list[Version] = Field(description="Newest first.")
