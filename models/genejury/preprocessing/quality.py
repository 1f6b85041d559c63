"""Quality control: whether a profile can be classified at all."""

from collections.abc import Iterator, Sequence

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.data.profiles import Profiles, Reading, SampleDetails
from genejury.data.units import Unit
from genejury.errors import InputError, listed
from genejury.preprocessing.normaliser import Normaliser
from genejury.preprocessing.scale import Scale
from genejury.results import InputSummary, Reason

_MISSING_GENES_NAMED = 50
_LEAST_ASSIGNED = 0.05  # Counting the wrong strand, or against the wrong annotation, leaves a few percent.
_NO_DETAILS = SampleDetails()


def _unassigned_reads(details: SampleDetails) -> Reason | None:
    """The fault of a sample whose file's summary rows show that nearly no read was assigned to a gene."""
    if (share := details.assigned_share) is None or share >= _LEAST_ASSIGNED:
        return None
    message = (
        f"Only {share:.1%} of the reads were assigned to a gene. "
        "Check the strandedness and the annotation that they were counted with, and the library itself."
    )
    return Reason(code="too_few_assigned_reads", message=message, value=share, threshold=_LEAST_ASSIGNED)


def refuse_unassigned_reads(reading: Reading) -> None:
    """Such a sample must not be learned from either."""
    for sample, details in zip(reading.samples, reading.details, strict=True):
        if fault := _unassigned_reads(details):
            raise InputError(f"Sample {sample!r} fails quality control. {fault.message}")


class QualityControl:
    def __init__(
        self, genes: Sequence[str], scale: Scale, normaliser: Normaliser, *, key_genes: Ints, missing_limit: float
    ) -> None:
        """`key_genes` are columns of the normalised levels."""
        self._genes, self._scale, self._normaliser = genes, scale, normaliser
        self._limit = missing_limit
        self._key_genes = normaliser.columns[key_genes]

    def examine(
        self, profile: Floats, unit: Unit | None, details: SampleDetails = _NO_DETAILS
    ) -> tuple[Floats, list[Reason], InputSummary]:
        """Return the profile on the model's scale, the reasons why it cannot be classified, and a summary of it."""
        missing = np.isnan(profile).nonzero()[0]
        summary = InputSummary(
            genes_matched=len(profile) - len(missing),
            genes_missing=len(missing),
            missing=[self._genes[column] for column in missing[:_MISSING_GENES_NAMED]],
            notes=list(details.notes),
        )
        if fault := _unassigned_reads(details):
            return profile, [fault], summary
        if len(missing) and (fault := next(self._gaps(profile, missing), None)):
            return profile, [fault], summary
        ranked = self._normaliser.method == "ranks"
        # Among ranks, such noise shows as zeros and as novelty. A small panel has too few genes to show it.
        if not ranked and (fault := self._scale.too_noisy_to_read(profile, unit)):
            return profile, [fault], summary
        admitted = self._scale.admit(profile, unit, ranked=ranked)
        if isinstance(admitted, Reason):
            return profile, [admitted], summary
        if admitted.note:
            summary.notes.append(admitted.note)
        if len(missing):
            summary.notes.append(f"Missing genes filled in from the training cohort: {len(missing):,}.")
        return admitted.values, [], summary

    def require_sound(self, profiles: Profiles) -> list[Floats]:
        """The profiles on the model's scale, for learning from. One that fails is an error."""
        sound = []
        for sample, profile, details in zip(profiles.samples, profiles.values, profiles.details, strict=True):
            values, faults, _ = self.examine(profile, profiles.unit, details)
            if faults:
                raise InputError(f"Sample {sample!r} fails quality control. {faults[0].message}")
            sound.append(values)
        return sound

    def _gaps(self, profile: Floats, missing: Ints) -> Iterator[Reason]:
        share = float(np.isnan(profile[self._normaliser.columns]).mean())
        if share > self._limit:
            message = f"{len(missing):,} of the model's {len(profile):,} genes are absent or have no value."
            if share < 1:
                message += " If the platform does not measure them, adapt the model to it."
            yield Reason(code="too_few_genes", message=message, value=share, threshold=self._limit)
        if lost := self._lost(profile, self._normaliser.references):
            yield Reason(code="reference_genes_missing", message=f"Reference genes are missing: {listed(lost)}.")
        lost = self._lost(profile, self._key_genes)
        if (share := len(lost) / len(self._key_genes)) > self._limit:
            message = f"Too many of the genes that the model relies on most are missing: {listed(lost)}."
            yield Reason(code="key_genes_missing", message=message, value=share, threshold=self._limit)

    def _lost(self, profile: Floats, columns: Ints) -> list[str]:
        return [self._genes[column] for column in columns[np.isnan(profile[columns])]]
