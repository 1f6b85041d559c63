"""The validation report. Bundles store it, so a field may be added, with a default, but never changed or removed.

It names no sample and no patient. A figure that would be 0/0 is null.
"""

from collections.abc import Iterable
from math import sqrt
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from genejury.results import Outcome

_Z_95 = 1.959963984540054


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Rate(_Record):
    """`count` out of `total`, with its 95% Wilson interval."""

    count: int
    total: int
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, count: int, total: int) -> Self:
        if total == 0:
            return cls(count=0, total=0, value=None, low=None, high=None)
        widened = total + _Z_95**2
        centre = (count + _Z_95**2 / 2) / widened
        reach = _Z_95 * sqrt(count * (total - count) / total + _Z_95**2 / 4) / widened
        low = 0.0 if count == 0 else centre - reach
        high = 1.0 if count == total else centre + reach
        return cls(count=count, total=total, value=count / total, low=low, high=high)

    @classmethod
    def among(cls, events: Iterable[bool]) -> Self:
        """The rate of the events that happened."""
        happened = list(events)
        return cls.of(sum(happened), len(happened))

    def __str__(self) -> str:
        return "n/a" if self.value is None else f"{self.value:.1%} ({self.low:.0%} to {self.high:.0%})"


class ConfusionRow(_Record):
    """What became of the samples of one label."""

    calls: dict[str, int] = Field(description="Samples by the class that they were given.")
    refusals: dict[Outcome, int] = Field(description="Samples that were given no class, by outcome.")
    most_probable: dict[str, int] = Field(description="Samples by their most probable class, called or not.")


class ClassFigures(_Record):
    """One class against the rest. Sensitivity, specificity and predictive values count called samples only."""

    called: Rate = Field(description="Samples of this class that were given a class, right or wrong.")
    sensitivity: Rate
    specificity: Rate
    positive_predictive_value: Rate
    negative_predictive_value: Rate
    forced_sensitivity: Rate = Field(description="Samples of this class whose most probable class is this one.")


class VoterFigures(_Record):
    """A method, or a member of the committee, on its own."""

    answered: Rate = Field(description="Samples for which it named a class, of those that it saw.")
    accuracy: Rate = Field(description="Right answers, of those that it gave.")


class CoveragePoint(_Record):
    """What the model would call if a call needed a probability of `sureness`, its other limits staying as they are."""

    sureness: float
    coverage: float = Field(description="The share of all samples that would be called.")
    error: Rate = Field(description="Wrong calls, of those calls.")


class CalibrationBin(_Record):
    probability: float = Field(description="The mean top probability of the samples in this bin.")
    accuracy: Rate


class Calibration(_Record):
    """Whether a probability of 0.9 is right nine times in ten."""

    bins: list[CalibrationBin]
    expected_error: float | None = Field(description="The mean gap between probability and accuracy over the bins.")
    brier_score: float | None = Field(description="Summed over the classes: 0 is perfect and 2 is the worst.")


class Baselines(_Record):
    """Simple classifiers on the same samples, to be set beside `forced_accuracy`."""

    majority: Rate = Field(description="Always naming the commonest class.")
    linear: Rate | None = Field(description="Logistic regression on the same folds. Null for an external cohort.")


class ShuffledControl(_Record):
    """The same validation with the labels shuffled. Accuracy above chance here would show a leak."""

    called: Rate
    forced_accuracy: Rate


class SiteFigures(_Record):
    """Samples, as classified by a model that was trained without their site."""

    called: Rate
    wrong_calls: Rate
    forced_accuracy: Rate


class SiteValidation(_Record):
    """Leave-one-site-out validation: what to expect at a new site, with no adaptation.

    It leaves out the samples of a class that the other sites have too few of.
    """

    folds: int = Field(description="One for each site, up to ten. More sites than that share the ten.")
    overall: SiteFigures
    sites: dict[str, SiteFigures]


class Distribution(_Record):
    """A score over the held-out samples: what later samples can be compared with."""

    count: int
    percentiles: list[float] = Field(description="The 0th, 5th, 10th ... 100th. Empty where `count` is 0.")


class DifferentialFigures(_Record):
    holds_truth: Rate = Field(description="Differentials that hold the true class, of all that are not empty.")
    holds_truth_without_call: Rate = Field(description="The same, of the indeterminate samples alone.")
    mean_length_without_call: float | None

    @property
    def holds_truth_with_call(self) -> Rate:
        """The same, of the called samples alone."""
        every, uncalled = self.holds_truth, self.holds_truth_without_call
        return Rate.of(every.count - uncalled.count, every.total - uncalled.total)


class LevelFigures(_Record):
    """The answers at one level of the tree of families. A class with no family there stands for itself."""

    answered: Rate
    accuracy: Rate = Field(description="Right answers at this level, of those given.")


class FamilyFigures(_Record):
    """A sample is placed in a family by being given that family, a narrower one, or one of its classes."""

    level: int = Field(description="1 for the widest families.")
    classes: list[str]
    sensitivity: Rate = Field(description="Its samples that were placed in it, of all of its samples.")
    positive_predictive_value: Rate = Field(description="Samples that belong to it, of those placed in it.")
    right_without_call: Rate = Field(description="The same, of those that were given this family and no class.")


class FamilyValidation(_Record):
    answered: Rate = Field(description="Samples of the model's classes that were given a class or a family.")
    wrong_answers: Rate = Field(description="Wrong calls, and wrong families where there was no call, of all samples.")
    levels: list[LevelFigures] = Field(description="From the widest families to the narrowest.")
    per_family: dict[str, FamilyFigures]


class StudyStep(_Record):
    setting: float = Field(description="The share of tumour, of the reads kept, or of the genes missing.")
    right: Rate = Field(description="Right calls, of all samples.")
    wrong: Rate = Field(description="Wrong calls, of all samples.")
    share_error: float | None = Field(None, description="The mean absolute error of the estimated tumour share.")


class Study(_Record):
    steps: list[StudyStep] = Field(description="From the samples as they were measured to the harshest step.")
    limit: float | None = Field(
        description="The harshest setting up to which nine tenths of the right calls remain, and wrong calls rise by "
        "at most 2 in 100 samples. Null if there were no right calls to begin with."
    )


class Replicates(_Record):
    """Agreement within pairs of samples that have one patient and one label."""

    same_result: Rate = Field(description="Pairs with one class, or with none, of all pairs.")
    same_call: Rate = Field(description="Pairs with one class, of those in which both samples were called.")


class Studies(_Record):
    """The analytical studies. One that the samples do not allow is null, and `notes` says why."""

    dilution: Study | None
    depth: Study | None
    median_reads: float | None = Field(description="Of the model's genes, in the libraries before they were thinned.")
    missing_genes: Study | None
    replicates: Replicates | None
    notes: list[str]

    def tables(self) -> dict[str, Study]:
        """Each study of steps that was run, by what its settings are."""
        studies = {"Tumour share": self.dilution, "Reads kept": self.depth, "Genes missing": self.missing_genes}
        return {heading: study for heading, study in studies.items() if study}

    @property
    def conclusions(self) -> list[str]:
        """Each study's finding, in a sentence."""
        found = []
        if self.dilution and (limit := self.dilution.limit):
            held = f"Calls hold down to a tumour share of {limit:.0%}."
            found.append(held if limit < 1 else "Calls do not hold at the mildest dilution.")
        if self.depth and (limit := self.depth.limit) and self.median_reads:
            reads = limit * self.median_reads
            found.append(f"Calls hold down to about {reads:,.0f} reads, which is {100 * limit:g}% of the usual depth.")
        if self.missing_genes and (limit := self.missing_genes.limit) is not None:
            held = f"Calls hold with up to {limit:.0%} of the genes missing."
            found.append(held if limit else "Calls do not hold when genes are missing.")
        if pairs := self.replicates:
            found.append(
                f"Of {pairs.same_result.total:,} pairs of replicates, {pairs.same_result.count:,} got the same result, "
                f"and {pairs.same_call.total - pairs.same_call.count:,} got two different classes."
            )
        return found


class Validation(_Record):
    """How a model did on samples that took no part in making it.

    A sample whose label the model does not know should get no class, so any call on it is a wrong call. Having no
    right answer, it is left out of the forced accuracies, the voters' figures, calibration and the baselines.
    Samples of background tissue count only in `samples`, `background_called`, `confusion` and `per_class`.
    """

    design: Literal["nested", "outside"] = Field(description="Cross-validation of all of training, or another cohort.")
    folds: int | None = None
    samples: int
    groups: int | None = Field(None, description="A patient's samples, or a sample and its copies, stay in one fold.")
    patients: int | None = Field(
        None, description="Null unless each sample's patient was stated. Before 0.3, the groups."
    )
    overlap_checked: bool = Field(
        default=False, description="Whether an external cohort was checked to hold none of the samples learned from."
    )
    classes: list[str]

    outcomes: dict[Outcome, Rate]
    call_accuracy: Rate = Field(description="Right calls, of all calls.")
    wrong_calls: Rate = Field(description="Wrong calls, of all samples.")
    forced_accuracy: Rate = Field(description="Samples whose most probable class is right. Failing QC is wrong.")
    balanced_accuracy: float | None = Field(description="The mean of the classes' forced sensitivities.")
    strangers_called: Rate = Field(description="Samples given a class, of those whose label the model does not know.")
    background_called: Rate | None = Field(None, description="Background samples that were given a class.")

    confusion: dict[str, ConfusionRow] = Field(description="By label: the model's classes, then any other.")
    per_class: dict[str, ClassFigures]
    methods: dict[str, VoterFigures] = Field(description="Of committee, efunn, melm and melm_panel, those in use.")
    members: list[VoterFigures] = Field(
        description="By the network's number in the committee. Each fold trains them anew."
    )
    coverage: list[CoveragePoint] = Field(description="From the greatest sureness to none.")
    calibration: Calibration
    baselines: Baselines
    shuffled: ShuffledControl | None = None
    by_site: SiteValidation | None = Field(None, description="Null unless it was trained with two sites or more.")

    studies: Studies | None = Field(None, description="Null unless the analytical studies were asked for.")

    differential: DifferentialFigures | None = None
    families: FamilyValidation | None = Field(None, description="Null unless the model has families.")
    suggested_families: list[list[str]] = Field([], description="Without families: classes that are often confused.")

    novelty: Distribution
    top_probability: Distribution
    cautions: list[str] = Field([], description="Faults of the cohort that bear on these figures.")

    def __repr__(self) -> str:
        """The main figures, for a notebook. `model_dump()` gives every field."""
        lines = [
            self.description,
            f"Called           {self.outcomes['called']}",
            f"Right, of calls  {self.call_accuracy}",
            f"Wrong, of all    {self.wrong_calls}",
            f"Right if forced  {self.forced_accuracy}",
        ]
        if self.background_called:
            lines.append(f"Background given a class  {self.background_called}")
        return "\n  ".join([*lines, *(f"Caution: {caution}" for caution in self.cautions)])

    __str__ = __repr__

    def accuracies(self) -> dict[str, Rate]:
        """The overall rates that this validation has, by the titles under which they are shown."""
        families, differential = self.families, self.differential
        length = differential.mean_length_without_call if differential else None
        rates = {
            "Right, of those called": self.call_accuracy,
            "Wrong calls, of all": self.wrong_calls,
            "Given a class or a family": families and families.answered,
            "Wrong class or family, of all": families and families.wrong_answers,
            f"Indeterminate, with the truth in the differential ({length or 0:.1f} classes on average)": (
                differential and differential.holds_truth_without_call
            ),
            "Called, though of no known class": self.strangers_called,
            "Called, though background tissue": self.background_called,
            "Right if forced to answer": self.forced_accuracy,
        }
        return {title: rate for title, rate in rates.items() if rate and rate.total}

    @property
    def is_held_out(self) -> bool:
        """Whether the samples are known to be new to the models that classified them."""
        return self.design == "nested" or self.overlap_checked

    @property
    def description(self) -> str:
        """The design and the samples, in words that claim no more than is known."""
        if self.design == "outside":
            return f"External validation on {self.samples:,} samples"
        design = f"Nested {self.folds}-fold cross-validation on {self.samples:,} samples"
        if self.groups and self.patients:
            return f"{design} from {self.patients:,} patients"
        groups = self.groups or self.patients or self.samples
        return design if groups == self.samples else f"{design}, in {groups:,} groups that were never split"

    @property
    def better_than_chance(self) -> bool:
        """Whether the forced accuracy's interval lies above what the same answers would score on shuffled labels."""
        rows = {label: row.most_probable for label, row in self.confusion.items() if label in self.classes}
        sizes = {label: size for label, row in rows.items() if (size := sum(row.values()))}
        if len(sizes) < 2:  # Shuffling one label changes nothing, so chance is a guess among the classes.
            return (self.forced_accuracy.low or 0) > 1 / len(self.classes)
        agreement = sum(size * row.get(label, 0) for label, size in sizes.items() for row in rows.values())
        return (self.forced_accuracy.low or 0) > agreement / sum(sizes.values()) ** 2
