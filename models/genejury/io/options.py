"""What a caller may state about a file, where the file alone leaves it open."""

from collections.abc import Sequence
from typing import Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from genejury.data.units import Unit
from genejury.errors import InputError

Orientation = Literal["genes-in-rows", "samples-in-rows"]
DecimalMark = Literal["point", "comma"]


class Trained(Protocol):
    """The part of a model that guides reading."""

    @property
    def genes(self) -> Sequence[str]: ...

    @property
    def unit(self) -> Unit | None: ...


class ReadOptions(BaseModel):
    """How to read a file. Whatever is left out is worked out from the content."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unit: Unit | None = Field(default=None, description="The unit of the values.")
    orientation: Orientation | None = Field(default=None, description="What the rows of a table are.")
    sheet: str | None = Field(default=None, description="The workbook's sheet, or the h5ad file's layer.")
    columns: tuple[str, ...] = Field(default=(), description="The columns that hold the values, by name.")
    id_column: str | None = Field(default=None, description="The column that names the rows.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark.")
    sample_id: str | None = Field(default=None, description="The sample's ID, for a file that holds one sample.")

    @field_validator("sample_id")
    @classmethod
    def _without_spaces(cls, sample_id: str | None) -> str | None:
        return (sample_id or "").strip() or None

    @classmethod
    def of(cls, **options: object) -> Self:
        """Like the constructor, but a wrong option is an `InputError`."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            raise InputError(f"Wrong reading option. {faults}.") from None
