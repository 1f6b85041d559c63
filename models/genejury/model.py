"""A trained model, and the one path from a profile to its result."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from genejury.collector import collector_paused
from genejury.data.arrays import Floats, row_blocks
from genejury.data.genes import GeneIndex, Hgnc
from genejury.data.profiles import Profiles, Reading
from genejury.data.units import Unit
from genejury.ensemble.jury import Jury
from genejury.ensemble.outcomes import Opinion, decide_outcome
from genejury.ensemble.verdicts import Clerk
from genejury.errors import InputError
from genejury.io import as_reading
from genejury.lineage import Lineage
from genejury.methods.efunn.rules import MAX_CONDITIONS, MIN_DEGREE, Rule, extract_rules
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Scale
from genejury.quality import QualityControl
from genejury.recipes import Recipe
from genejury.results import InputSummary, Reason, Result
from genejury.validation.report import Validation

if TYPE_CHECKING:
    import pandas as pd

    from genejury.bundle.archive import Archive


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """Immutable, and safe to share between threads. Its fields, and theirs in turn, are the bundle format."""

    classes: tuple[str, ...]
    genes: tuple[str, ...]
    recipe: Recipe
    seed: int
    lineage: Lineage
    validation: Validation | None = None
    scale: Scale
    normaliser: Normaliser
    jury: Jury
    probes: Floats
    """Synthetic profiles. A bundle holds their results, and is refused if it no longer gives them."""

    def __repr__(self) -> str:
        return f"<Model {self.recipe.name!r}: {len(self.genes):,} genes in {self.unit}, classes {self.classes}>"

    @property
    def unit(self) -> Unit:
        return self.scale.unit

    @cached_property
    def gene_order(self) -> str:
        """A digest of `genes`, with which a client shows that its values are in this order."""
        return f"sha256:{hashlib.sha256(json.dumps(self.genes, separators=(',', ':')).encode()).hexdigest()}"

    @cached_property
    def method_genes(self) -> list[str]:
        """The names of the columns that the methods are given."""
        return [self.genes[column] for column in self.normaliser.columns[self.jury.bench.chosen]]

    def predict(
        self, data: "pd.DataFrame | Reading", *, unit: Unit | None = None, hgnc: Hgnc | None = None
    ) -> list[Result]:
        """Classify samples x genes. The genes may be in any order. Each result depends on its sample alone."""
        return self.judge(self.align(data, unit=unit, hgnc=hgnc))

    def align(self, data: "pd.DataFrame | Reading", *, unit: Unit | None = None, hgnc: Hgnc | None = None) -> Profiles:
        """Line the data's genes up with the model's."""
        return self._gene_index(hgnc).align(as_reading(data, unit=unit))

    def judge(self, profiles: Profiles) -> list[Result]:
        blocks = row_blocks(*profiles.values.shape)
        with collector_paused():
            return [result for rows in blocks for result in self._judge_block(profiles, rows)]

    def rules(self, *, min_degree: float = MIN_DEGREE, max_conditions: int | None = MAX_CONDITIONS) -> list[Rule]:
        """EFuNN's rules, each with its first `max_conditions` conditions of at least `min_degree`."""
        if (network := self.jury.bench.efunn) is None:
            raise InputError(f"This model has no rules, as its recipe, {self.recipe.name!r}, has no EFuNN.")
        return extract_rules(
            network, self.method_genes, self.classes, min_degree=min_degree, max_conditions=max_conditions
        )

    def with_validation(self, validation: Validation) -> Self:
        return replace(self, validation=validation)

    @cached_property
    def archive(self) -> "Archive":
        """The model as a bundle. A loaded model keeps the one that it came from."""
        from genejury.bundle.packing import pack

        return pack(self)

    @property
    def digest(self) -> str:
        return self.archive.digest

    def to_bytes(self) -> bytes:
        return self.archive.content

    def save(self, path: str | PathLike[str]) -> None:
        """Write the bundle. A file that is there already is replaced whole or not at all."""
        self.archive.save(path)

    @cached_property
    def quality(self) -> QualityControl:
        return QualityControl(self.genes, self.scale, self.normaliser, self.jury)

    @cached_property
    def _gene_index(self) -> Callable[[Hgnc | None], GeneIndex]:
        return lru_cache(maxsize=2)(partial(GeneIndex, self.genes))

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers send models back. What is cached is left behind."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _clerk(self) -> Clerk:
        return Clerk(self.jury, self.method_genes, self.classes)

    def _judge_block(self, profiles: Profiles, rows: slice) -> Iterator[Result]:
        examined = [
            self.quality.examine(profile, profiles.unit, details.notes)
            for profile, details in zip(profiles.values[rows], profiles.details[rows], strict=True)
        ]
        opinions = self._hear([values for values, faults, _ in examined if not faults])
        for sample, (_, faults, summary) in zip(profiles.samples[rows], examined, strict=True):
            yield _failed(sample, faults, summary) if faults else self._decided(sample, next(opinions), summary)

    def _hear(self, profiles: list[Floats]) -> Iterator[Opinion]:
        hearing = self.jury.hear(self.normaliser.apply(profiles))
        probabilities = (dict(zip(self.classes, shares, strict=True)) for shares in hearing.probabilities.tolist())
        verdicts = self._clerk.verdicts(hearing.testimony)
        yield from map(Opinion, probabilities, hearing.novelty.tolist(), hearing.hangs_on_gaps.tolist(), verdicts)

    def _decided(self, sample: str, opinion: Opinion, summary: InputSummary) -> Result:
        outcome, call, reasons = decide_outcome(self.jury, opinion, sureness=self.recipe.sureness)
        committee, efunn, melm = opinion.verdicts
        return Result(
            sample=sample,
            outcome=outcome,
            call=call,
            probabilities=opinion.probabilities,
            reasons=reasons,
            novelty=opinion.novelty,
            committee=committee,
            efunn=efunn,
            melm=melm,
            input=summary,
        )


def _failed(sample: str, faults: list[Reason], summary: InputSummary) -> Result:
    return Result(
        sample=sample,
        outcome="qc_failed",
        call=None,
        probabilities=None,
        reasons=faults,
        novelty=None,
        committee=None,
        efunn=None,
        melm=None,
        input=summary,
    )
