"""All that the report on one sample says."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from genejury.bundle.validation import Rate
from genejury.data.profiles import Profiles
from genejury.model import Model
from genejury.results import Reason, Result, UnusualGene
from genejury_app.cases.schemas import Routing
from genejury_app.predictions.schemas import Prediction
from genejury_app.registry.schemas import Version
from genejury_app.reports.standing import UNREGISTERED, Standing
from genejury_app.reports.summary import ModelSummary

if TYPE_CHECKING:
    from genejury.exploration.projection import Projection
    from genejury.figures.gallery import Gallery


@dataclass(frozen=True, kw_only=True)
class SampleReport:
    template: ClassVar = "sample_report.html"

    result: Result
    profile: Profiles | None
    """None once a stored input has expired."""
    model: Model
    model_name: str
    standing: Standing = UNREGISTERED
    order: Routing | None = None
    test_name: str | None = None
    stored: Prediction | None = None
    version: Version | None = None

    @cached_property
    def summary(self) -> ModelSummary:
        return ModelSummary.of(self.model)

    @property
    def file_stem(self) -> str:
        """The sample's ID, in the letters that every file system takes, and how far the result can be relied on."""
        sample = self.result.sample
        name = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in sample)[:50].lstrip("-")
        if name != sample:  # Other IDs may have been changed into the same name.
            name += f"~{hashlib.sha256(sample.encode(errors='backslashreplace')).hexdigest()[:8]}"
        return f"{name}-{self.standing.status.replace('_', '-')}"

    @property
    def lacks_tumour(self) -> bool:
        return any(reason.code == "too_little_tumour" for reason in self.result.reasons)

    @property
    def has_evidence(self) -> bool:
        """Whether the probabilities mean anything. They assume a tumour of one of the model's classes."""
        return self.result.outcome in {"called", "indeterminate"} and not (self.lacks_tumour or self.standing.is_void)

    @property
    def reasons(self) -> list[Reason]:
        """Those worth reading. With too little tumour, doubts about which tumour it is only distract."""
        about_sample = {"too_little_tumour", "unlike_cohort", "shallow_library"}
        return [reason for reason in self.result.reasons if not self.lacks_tumour or reason.code in about_sample]

    @property
    def ranked(self) -> list[tuple[str, float]]:
        """The classes with their probabilities, the most probable first."""
        return sorted((self.result.probabilities or {}).items(), key=lambda pair: -pair[1])

    @property
    def families(self) -> list[str]:
        """The result's family and those that hold it."""
        return [family, *self.model.label_set.ancestors(family)] if (family := self.result.family) else []

    @property
    def family_classes(self) -> list[str]:
        return self.model.label_set.classes_of(self.result.family) if self.result.family else []

    @property
    def family_probability(self) -> float:
        return sum(share for name, share in self.ranked if name in self.family_classes)

    @property
    def track_record(self) -> Rate | None:
        """How often this very answer, the call or else the family, was right in validation. None if it never came."""
        result, validation, record = self.result, self.model.validation, None
        if validation and result.call:
            record = validation.per_class[result.call].positive_predictive_value
        elif validation and validation.families and result.family:
            record = validation.families.per_family[result.family].right_without_call
        return _if_measured(record)

    @property
    def coverage(self) -> Rate | None:
        """How often the differentials of such results held the truth in validation."""
        if not (self.result.differential and self.model.validation and (found := self.model.validation.differential)):
            return None
        return _if_measured(found.holds_truth_with_call if self.result.call else found.holds_truth_without_call)

    def accuracy_of(self, method: str) -> Rate | None:
        figures = self.model.validation and self.model.validation.methods.get(method)
        return _if_measured(figures.accuracy) if figures else None

    @property
    def unusual_genes(self) -> list[UnusualGene]:
        return [gene for reason in self.reasons for gene in reason.genes]

    @property
    def votes(self) -> list[tuple[str | None, int]]:
        """The committee's votes with their counts, the commonest first and abstentions last."""
        counts = Counter(self.result.committee.members if self.result.committee else [])
        return sorted(counts.items(), key=lambda pair: (pair[0] is None, -pair[1]))

    @property
    def panel(self) -> list[str]:
        return [self.model.gene_names.get(gene, gene) for gene in self.result.melm.panel] if self.result.melm else []

    @property
    def dissent(self) -> dict[str, str | None]:
        """What each method says that, on its own, does not name the call. None is undecided."""
        verdicts = {"committee": self.result.committee, "efunn": self.result.efunn, "melm": self.result.melm}
        return {name: each.call for name, each in verdicts.items() if each and each.call != self.result.call}

    def figures(self, projection: "Projection | None" = None) -> "Gallery":
        from genejury.figures import evidence_figure, projection_figure

        gallery: Gallery = {}
        if evidence := self.result.evidence:
            gallery["evidence"] = lambda: evidence_figure(evidence)
        if projection and (profile := self.profile):
            gallery["pca"] = lambda: projection_figure(projection, *projection.place(self.model, profile))
        return gallery


def _if_measured(rate: Rate | None) -> Rate | None:
    return rate if rate and rate.total else None
