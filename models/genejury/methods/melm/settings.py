from numbers import Real
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.ranking import Ranking
from genejury.methods.settings import Settings, Width


class MELMSettings(Settings):
    """The defaults are the jury's form. The `melm` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    top: PositiveInt = Field(20, description="Panels are drawn from this many of the best genes.")
    size: PositiveInt = Field(3, description="The most genes in a panel.")
    beam: PositiveInt | Literal["all"] = Field(8, description="How many of a size's best panels grow by one gene.")
    shortlist: NonNegativeInt | Literal["all"] = Field(
        0, description="How many of a size's best panels in the screen are then validated with the full MELM."
    )
    folds: int = Field(5, ge=2, le=20, description="Of that validation.")
    good_enough: float | None = Field(None, gt=0, le=1, description="No larger panels are tried after this accuracy.")
    panels: PositiveInt = Field(15, le=1000, description="The scores are the mean over this many of the best panels.")
    start: Literal["ahp", "random"] = "ahp"
    hidden: tuple[Width, ...] = Field((8,), min_length=1, description="Units. Several values are tuned among.")
    ridge: tuple[PositiveFloat, ...] = Field(
        (1.0,), min_length=1, description="Steadies the pseudo-inverse. Several values are tuned among."
    )
    balanced: bool = Field(default=True, description="Give every class the same weight in training.")
    training: LMSettings = LMSettings(epochs=2)

    @field_validator("hidden", "ridge", mode="before")
    @classmethod
    def _one_or_several(cls, given: object) -> object:
        return (given,) if isinstance(given, Real) else given
