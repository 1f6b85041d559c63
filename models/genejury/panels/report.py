"""What a panel search found, as plain data."""

from pydantic import BaseModel, Field

from genejury.bundle.validation import Rate


class Panel(BaseModel):
    genes: tuple[str, ...] = Field(description="In the order of the gene ranking.")
    accuracy: float = Field(description="Cross-validated, but optimistic: the same samples chose the panel.")
    error: float = Field(description="The outputs' mean squared error in that validation. It breaks ties.")
    svm_accuracy: float | None = Field(None, description="Of a tuned SVM on the same genes and folds.")


class Nested(BaseModel):
    """Accuracy on samples that took no part in choosing the genes or the settings."""

    accuracy: Rate
    balanced_accuracy: float = Field(description="The mean of the classes' own accuracies.")
    svm_accuracy: Rate | None = None


class PanelSize(BaseModel):
    """The panels of one size."""

    size: int
    tried: int = Field(description="Panels that were screened.")
    validated: int = Field(description="The best of those, which were then cross-validated with the full MELM.")
    best_accuracy: float = Field(description="The highest of their accuracies. Optimistic.")
    tied: int = Field(description="Validated panels that reach it.")
    nested: Nested | None = Field(description="Of searching again in each outer fold and using its best panel.")
    recurrence: dict[str, int] = Field(description="The outer folds in whose best panel each gene is, most first.")


class CurvePoint(BaseModel):
    """A MELM on the first `genes` genes of the ranking."""

    genes: int
    added: str = Field(description="The gene at this rank in the whole cohort. Each fold ranks for itself.")
    nested: Nested


class PanelScatter(BaseModel):
    genes: tuple[str, ...]
    classes: tuple[str, ...]
    samples: tuple[str, ...]
    labels: list[int] = Field(description="Each sample's index in `classes`.")
    levels: list[list[float]] = Field(description="Genes x samples: log2, less the reference genes' mean.")


class PanelReport(BaseModel):
    panels: list[Panel] = Field(description="The best of each size: the most accurate first, then the smallest.")
    recommended: Panel = Field(
        description="The best panel of the smallest size whose nested accuracy is within one standard error of the "
        "highest. Without nested figures, the first panel."
    )
    reference_genes: tuple[str, ...] = Field(description="An assay measures these too, to normalise each sample.")
    tissue_genes: tuple[str, ...] = Field((), description="It measures these too, to notice another tissue.")
    sizes: list[PanelSize]
    outer_folds: int = Field(description="0 where the nested figures were not asked for.")
    curve: list[CurvePoint] = Field(description="Accuracy as genes are added in rank order. Needs the outer folds.")
    majority: Rate = Field(description="The accuracy of always naming the commonest class.")
