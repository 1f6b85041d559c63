from datetime import datetime
from functools import cached_property

from pydantic import BaseModel, Field

from genejury.results import Result


class ModelReference(BaseModel):
    name: str
    version: int
    digest: str


class Prediction(Result):
    """A stored result."""

    id: str
    model: ModelReference
    research_use: bool = Field(description="True unless the version was the active one. Then not for clinical use.")
    created_by: str
    created_at: datetime

    @cached_property
    def document(self) -> str:
        """The JSON that is both stored and returned."""
        return self.model_dump_json()


class Predictions(BaseModel):
    results: list[Prediction] = Field(description="One for each sample, in the order given.")
