"""What the checks found. It names samples, so it stays with the laboratory and out of the bundle."""

from pydantic import BaseModel, Field

from genejury.errors import listed
from genejury.results import Outcome


class Copies(BaseModel):
    """Samples that hold one and the same profile."""

    samples: list[str]
    labels: list[str] = Field(description="Their distinct labels. More than one means that some are wrong.")
    identical: bool = Field(description="False where they differ by scale, rounding or a little noise.")

    @property
    def message(self) -> str:
        found = f"Samples {listed(self.samples)} are {'exact' if self.identical else 'near'} copies"
        if len(self.labels) > 1:
            return f"{found} but are labelled {listed(self.labels)}. Correct the labels or remove the samples."
        return f"{found}. They count as one patient; keep one of them."


class Confounding(BaseModel):
    """A batch that gives a class away, so that a model may learn the batch instead of the disease."""

    column: str
    label: str = Field(description="The class that the column tells best from the rest.")
    strength: float = Field(description="Cramer's V between the column and that class, corrected for chance.")
    counts: dict[str, dict[str, int]] = Field(description="Samples by batch and class.")

    @property
    def message(self) -> str:
        return (
            f"Column {self.column!r} is confounded with the labels: it tells {self.label!r} from the rest "
            f"(Cramer's V {self.strength:.2f}). The model may have learned the batch, which cross-validation "
            "cannot show. Validate it on a cohort in which every batch holds every class."
        )


class HeldOut(BaseModel):
    """What a model that never saw this sample, or its patient, said about it."""

    sample: str
    label: str
    outcome: Outcome
    most_probable: str | None
    probability: float | None = Field(description="Of the most probable class.")

    @property
    def misclassified(self) -> bool:
        return self.most_probable != self.label


class Findings(BaseModel):
    copies: list[Copies] = []
    confounded: list[Confounding] = []
    doubtful: list[HeldOut] = Field([], description="Probably mislabelled, the likeliest first. Needs validation.")
    held_out: list[HeldOut] = Field([], description="Every sample, in the cohort's order. Needs validation.")
    families: dict[str, str] = Field({}, description="The families that the cohort was given.")
    notes: list[str] = Field([], description="Decisions taken in reading and checking the cohort.")

    @property
    def messages(self) -> list[str]:
        """One line for each thing that a person should look into."""
        return [
            *(copies.message for copies in self.copies),
            *(confounding.message for confounding in self.confounded),
            *(
                f"Sample {held.sample!r} may be mislabelled: it is labelled {held.label!r}, but looks like "
                f"{held.most_probable!r} (probability {held.probability:.2f}) when held out."
                for held in self.doubtful
            ),
        ]

    @property
    def cautions(self) -> list[str]:
        """The same, with no sample named, for the bundle."""
        counted = {
            "Sets of samples that are copies of each other, each kept in one fold": len(self.copies),
            "Sets of copies whose labels differ": sum(len(copies.labels) > 1 for copies in self.copies),
            "Samples that may be mislabelled, and were kept as labelled": len(self.doubtful),
        }
        return [
            *(confounding.message for confounding in self.confounded),
            *(f"{what}: {count}." for what, count in counted.items() if count),
        ]
