from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.ranking import Ranking
from genejury.methods.settings import Settings, Width

_Depth = Annotated[int, Field(ge=1, le=5)]


class Recruiting(Settings):
    """Hold samples out of training, and keep the networks that do best on them."""

    one_in: int = Field(6, ge=2, description="One training sample in this many is held out.")
    members: PositiveInt = Field(11, description="The most networks that are kept.")
    min_accuracy: float = Field(0.875, ge=0, le=1, description="The bar, which is waived if no network reaches it.")


class CommitteeSettings(Settings):
    """The defaults are the jury's form. The `committee` recipe holds the published one."""

    ranking: Ranking = "interleaved"
    groups: PositiveInt = Field(10, description="The top genes form this many groups. A network reads one.")
    group_size: PositiveInt = Field(25, le=1000)
    genes_per_class: NonNegativeInt = Field(4, description="With many classes, a group grows to this many for each.")
    grouping: Literal["dealt", "consecutive"] = Field("dealt", description="`dealt` gives every group some top genes.")
    scaling: Literal["standard", "range"] = Field("standard", description="`range` is -1..1.")
    networks: PositiveInt = Field(10, le=1000, description="How many are trained.")
    layers: tuple[_Depth, _Depth] = Field((1, 1), description="The fewest and the most hidden layers.")
    units: tuple[Width, Width] = Field((12, 16), description="The fewest and the most units in one.")
    target: float = Field(
        0.95, gt=0.5, le=1, description="The own class's output is trained to this, others to 1 - it."
    )
    balanced: bool = Field(default=True, description="Give every class the same weight in training.")
    training: LMSettings = LMSettings()
    recruiting: Recruiting | None = None
    threshold: float = Field(0.7, gt=0, lt=1, description="An output above this names its class.")
    pooling: Literal["outputs", "votes"] = Field("outputs", description="What is averaged into the scores.")

    @field_validator("layers", "units")
    @classmethod
    def _ascending(cls, bounds: tuple[int, int]) -> tuple[int, int]:
        if bounds[0] > bounds[1]:
            raise ValueError("give the smaller number first")
        return bounds
