from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from genejury.data.units import Unit
from genejury.io.options import ReadOptions
from genejury.training.checks.findings import Findings

FileRole = Literal["expression", "labels"]
Label = Annotated[str, Field(max_length=200)]


class LabelOptions(BaseModel):
    """What a training adds to the labels table's columns `family`, `background` and `site`."""

    families: dict[Label, Label] = Field(
        {}, max_length=1000, description="The family of each class or family.", examples=[{"LUAD": "lung"}]
    )
    background: list[Label] = Field([], max_length=1000, description="Labels that are surrounding tissue.")
    sites: Label | None = Field(
        None,
        description="The column of laboratories, if it is not `site` or `study`. Empty for none.",
    )


class CohortFile(BaseModel):
    role: FileRole
    folder: str = Field(description="As sent with the name, or `upload`. It names the sample of a lone `quant.sf`.")
    name: str
    size: int = Field(description="In bytes.")
    sha256: str


class Cohort(BaseModel):
    id: str
    name: str
    digest: str = Field(description="Of the files, their names and how they are read.")
    samples: int
    genes: int
    unit: Unit = Field(description="As stated, or else as inferred.")
    classes: dict[str, int] = Field(description="Samples by label. Those with no label are not counted here.")
    obstacle: str | None = Field(
        description="Why no model can be trained on this cohort alone. It can still update, adapt or validate one."
    )
    warnings: list[str] = Field(description="What a person should look into before training.")
    created_by: str
    created_at: datetime

    @property
    def subject(self) -> str:
        return f"cohorts/{self.id}"

    @property
    def unlabelled(self) -> int:
        """How many samples have no label. Only references for an adaptation may have such."""
        return self.samples - sum(self.classes.values())

    def __str__(self) -> str:
        return f"cohort {self.name!r}"


class CohortDetail(Cohort):
    options: ReadOptions
    label_column: str | None = Field(description="The labels table's column of classes, if one was named.")
    batch: str | None = Field(description="The labels table's batch column, if one was named.")
    files: list[CohortFile]
    findings: Findings
