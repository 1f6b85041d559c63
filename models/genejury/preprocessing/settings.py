from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from genejury.methods.base import Settings


class PreprocessingSettings(Settings):
    """The steps, in the order in which they run. The defaults are the jury's."""

    genes: tuple[str, ...] = Field((), description="If any are named, the model reads only these.")
    reference_genes: tuple[str, ...] = Field((), description="If any are named, their mean log is each sample's zero.")
    tissue_genes: tuple[str, ...] = Field(
        (), description="Read beside `genes`, but not classified on. A sample in which they are low is unfamiliar."
    )
    drop_controls: bool = Field(default=True, description="Ignore control probes and spike-ins.")
    floor: PositiveFloat | None = Field(None, description="Lower values are raised to this, unless they are logged.")
    ceiling: PositiveFloat | None = Field(None, description="Higher values are cut to this, unless they are logged.")
    normalise: Literal["auto", "ranks", "total", "centred", "none"] = Field(
        "auto",
        description="Within each sample. `auto` is `ranks`. With too few genes to rank, it centres the logs of counts "
        "and leaves other units as they are.",
    )
    log: bool = Field(default=True, description="Take log2 of values that are neither logged nor ranked.")
    impute: Literal["mean", "neighbours"] = Field("mean", description="How missing values are filled.")
    drop_absent: bool = Field(default=False, description="Drop genes that are called absent in every sample.")
    min_fold_change: float | None = Field(None, gt=1, description="Drop genes whose highest / lowest is smaller.")
    screen: NonNegativeInt = Field(
        2500, description="The methods share one ranking of this many genes. With 0, each ranks all by its own test."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.floor and self.ceiling and self.floor >= self.ceiling:
            raise ValueError("the floor must be below the ceiling")
        if self.reference_genes and (self.normalise in {"ranks", "total", "centred"} or not self.log):
            raise ValueError("reference genes normalise logs by themselves: leave `normalise` and `log` out")
        if self.tissue_genes and (not self.genes or {*self.tissue_genes} & {*self.genes, *self.reference_genes}):
            raise ValueError("tissue genes go with a panel's `genes`, and must be none of those or of the references")
        if self.min_fold_change and self.normalise in {"auto", "ranks"}:
            raise ValueError('ranks have no fold change: set `normalise` to "total" or "none"')
        return self
