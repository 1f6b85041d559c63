"""What an exploration holds. Reading or drawing one needs none of the code that computes it."""

from pydantic import BaseModel, Field

from genejury.bundle.validation import Rate
from genejury.exploration.projection import Projection
from genejury.panels.report import PanelReport, PanelScatter


class HeatMap(BaseModel):
    classes: tuple[str, ...]
    samples: list[str] = Field(description="In order of class. Of a large cohort, a random selection.")
    labels: list[int] = Field(description="Each sample's index in `classes`.")
    genes: list[str] = Field(description="In order of the class that each marks, then the best first.")
    marks: list[int] = Field(description="The class with which each gene rises most.")
    values: list[list[float]] = Field(description="Genes x samples, in standard deviations from the mean, within 3.")


class Clustering(BaseModel):
    """Ward's method, on the genes that vary most."""

    classes: tuple[str, ...]
    samples: tuple[str, ...]
    labels: list[int] = Field(description="Each sample's index in `classes`.")
    genes: int = Field(description="How many were used.")
    merges: list[tuple[int, int, float, int]] = Field(
        description="SciPy's linkage matrix: the two clusters, their distance, and the samples in their union."
    )


class Stability(BaseModel):
    top: int = Field(description="How many genes each round chose.")
    rounds: int = Field(description="Each leaves out one patient or, in a large cohort, a hundredth of them.")
    chosen: dict[str, int] = Field(description="The rounds that chose each gene, most first.")


class StepAccuracy(BaseModel):
    step: str = Field(description="raw, scaled, logged and filtered each add to the last. recipe is the recipe's own.")
    accuracy: Rate = Field(description="Cross-validated, with genes filtered and chosen inside each fold.")
    genes: float = Field(description="The mean number that were left to choose from.")
    rules: float = Field(description="The mean number of rules.")


class Exploration(BaseModel):
    """It names samples and holds some of their values, so it stays with the laboratory and out of the bundle."""

    top_genes: HeatMap
    class_genes: HeatMap
    clustering: Clustering
    projection: Projection
    stability: Stability
    steps: list[StepAccuracy]
    members: list[Rate] = Field(
        [], description="Held-out accuracy of each member of the committee, then of their vote. Empty with `held_out`."
    )
    panels: PanelReport
    panel_scatter: PanelScatter = Field(description="Of the recommended panel.")
