from datetime import datetime

from pydantic import BaseModel, Field

from genejury_app.audit.schemas import Reason
from genejury_app.registry.schemas import MODEL_NAME

TEST_CODE = MODEL_NAME  # A result with no order can go out under its model's name.


class LabTestSetting(BaseModel, extra="forbid"):
    model: str = Field(pattern=MODEL_NAME, examples=["leukemia"])
    name: str | None = Field(default=None, min_length=1, max_length=100, description="By default, the code.")
    enabled: bool = Field(default=True, description="Whether new orders are taken.")
    reason: Reason = None


class LabTest(BaseModel):
    code: str
    model: str
    name: str
    enabled: bool
    created_at: datetime


class ResultCodes(BaseModel):
    classes: dict[str, int] = Field(description="Every class that any version of the model has had.")
    refusals: dict[str, int] = Field(description="The ways of having no class. They are the same for every model.")
