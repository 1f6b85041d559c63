"""What the checks found, and which labels are probably wrong. It names samples, so it stays out of the bundle."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from genejury.bundle.validation import Validation
from genejury.errors import listed
from genejury.results import Outcome, Result
from genejury.validation.scoring import Discordant, method_calls

_FIRM = 0.75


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
        return f"{found}. They stay in one fold; keep one of them."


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
    """What the checks on a cohort found. `messages` lists what a person should look into."""

    copies: list[Copies] = []
    confounded: list[Confounding] = []
    doubtful: list[HeldOut] = Field([], description="Probably mislabelled, the likeliest first. Needs validation.")
    held_out: list[HeldOut] = Field([], repr=False, description="Every sample, in order. Needs validation.")
    possible_background: list[str] = Field([], description="Classes that look like undeclared normal tissue.")
    discordant: list[Discordant] = Field([], description="Of the external validation cohort, if there was one.")
    families: dict[str, str] = Field({}, description="The families that the cohort was given.")
    suggested_families: list[list[str]] = Field([], description="Classes that are often confused. Needs validation.")
    notes: list[str] = Field([], description="Decisions taken in reading and checking the cohort.")

    @property
    def messages(self) -> list[str]:
        """One line for each thing that a person should look into."""
        return [
            *(copies.message for copies in self.copies),
            *(confounding.message for confounding in self.confounded),
            *self.background_advice,
            *(
                f"Sample {held.sample!r} may be mislabelled: it is labelled {held.label!r}, but looks like "
                f"{held.most_probable!r} (probability {held.probability:.2f}) when held out."
                for held in self.doubtful
            ),
        ]

    @property
    def background_advice(self) -> list[str]:
        if not self.possible_background:
            return []
        return [
            f"These classes look like normal tissue: {listed(self.possible_background, most=20)}. As ordinary classes, "
            "they will be called for biopsies that hold little tumour. If they are the tissue around the tumours, "
            "declare them as background and train again."
        ]

    @property
    def cautions(self) -> list[str]:
        """The same, with no sample named, for the bundle."""
        counted = {
            "Sets of training samples that are copies of each other, each kept in one fold": len(self.copies),
            "Sets of copies whose labels differ": sum(len(copies.labels) > 1 for copies in self.copies),
            "Training samples whose label was in doubt, and was kept": len(self.doubtful),
        }
        return [
            *(confounding.message for confounding in self.confounded),
            *self.background_advice,
            *(f"{what}: {count}." for what, count in counted.items() if count),
        ]


def summarise(result: Result, label: str) -> HeldOut:
    if result.composition and any(reason.code == "too_little_tumour" for reason in result.reasons):
        tissue = result.composition.background
        return HeldOut(
            sample=result.sample, label=label, outcome=result.outcome, most_probable=tissue, probability=None
        )
    return HeldOut(
        sample=result.sample,
        label=label,
        outcome=result.outcome,
        most_probable=result.most_probable,
        probability=max(result.probabilities.values()) if result.probabilities else None,
    )


def find_doubtful(results: Sequence[Result], labels: Sequence[str], validation: Validation) -> list[HeldOut]:
    """Pick the held-out samples that every method firmly puts in one other class.

    Where most of a class is missed, the fault is more likely the model's than the labels'.
    """
    learned = {name for name, figures in validation.per_class.items() if (figures.forced_sensitivity.value or 0) > 0.5}
    doubtful = [
        summarise(result, label)
        for result, label in zip(results, labels, strict=True)
        if label in learned and _firmly_another_class(result, label)
    ]
    return sorted(doubtful, key=lambda held: -(held.probability or 0))


def _firmly_another_class(result: Result, label: str) -> bool:
    held = summarise(result, label)
    if (held.probability or 0) < _FIRM or not held.misclassified:
        return False
    opinions = {call for method, call in method_calls(result).items() if call is not None and method != "melm_panel"}
    return opinions == {result.most_probable}
