"""What the methods' settings have in common."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Width = Annotated[int, Field(ge=1, le=200)]
"""The units in a hidden layer."""


class Settings(BaseModel):
    """Immutable, and strict about names: a misspelt setting is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
