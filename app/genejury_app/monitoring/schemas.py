from typing import Literal

from pydantic import BaseModel, Field

from genejury.bundle.validation import Rate
from genejury.results import Outcome


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Share(BaseModel):
    """A share of the recent samples, beside the same share in the version's validation."""

    recent: Rate
    validation: Rate | None = Field(description="Null for a version that has no validation report.")


class Drift(BaseModel):
    model: str
    version: int
    samples: int = Field(description="How many samples these figures cover, each with its newest result.")
    outcomes: dict[Outcome, Share]
    calls: dict[str, Share] = Field(description="By class, of the samples that were called.")
    families: dict[str, Share] = Field(description="By family, the samples that were given it and no class, of all.")
    median_novelty: float | None
    validation_median_novelty: float | None
    unusual: Share | None = Field(description="Samples more novel than nine in ten were in validation.")
    missing_genes: Rate = Field(description="Samples that lacked any of the model's genes.")
    mean_genes_missing: float | None
    alerts: list[str] = Field(description="What has risen beyond chance since validation.")
