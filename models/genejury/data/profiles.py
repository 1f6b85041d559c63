"""Expression profiles in memory: as they were read, and as a model takes them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats
from genejury.data.units import Unit, quantity_of
from genejury.errors import InputError, listed

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, kw_only=True)
class SampleDetails:
    """What is known about one sample besides its values. It goes into that sample's result, so it names no other."""

    file: str = ""
    """The name of the file that it was read from, after its folder's where the name alone does not tell."""
    written_id: str = ""
    """The ID as the file spells it, where that is not the sample's ID: a BAM file's path, or an RCC file's `01`."""
    notes: tuple[str, ...] = ()
    assigned_share: float | None = None
    """The share of the reads that were assigned to a gene, where the file's summary rows tell."""

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes)) if notes else self


@dataclass(frozen=True, kw_only=True, repr=False)
class _Samples:
    samples: tuple[str, ...]
    values: Floats
    """Samples x genes. NaN is a missing value."""
    unit: Unit | None = None
    """Set only where the caller or the file's format states it. Otherwise it is inferred from the values."""
    details: tuple[SampleDetails, ...] = ()
    """One for each sample, or one that holds for them all. Left out, they are empty."""

    def __post_init__(self) -> None:
        if len(self.details) != len(self.samples):
            shared, *others = set(self.details) or {SampleDetails()}
            if others:
                raise ValueError("There must be details for each sample. Choose samples with `take`.")
            object.__setattr__(self, "details", (shared,) * len(self.samples))

    def __repr__(self) -> str:
        samples, genes = self.values.shape
        return f"<{type(self).__name__}: {samples:,} samples x {genes:,} genes, unit {self.unit or 'not stated'}>"

    def take(self, rows: Sequence[int]) -> Self:
        """The samples at these positions."""
        return replace(
            self,
            samples=tuple(self.samples[row] for row in rows),
            values=self.values[list(rows)],
            details=tuple(self.details[row] for row in rows),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Reading(_Samples):
    """What a file or a request held, with every decision taken in reading it."""

    genes: tuple[str, ...]
    present: Bools | None = None
    """Samples x genes: False where the array's software called the gene absent."""
    notes: tuple[str, ...] = ()
    """About the file or upload as a whole. They may quote any of its text, so they never go into a result."""
    format: str = "table"
    gene_names: tuple[str, ...] | None = None
    """For each gene, a name to show beside its ID, or an empty one. From a column of symbols or descriptions."""
    gene_lengths: Floats | None = None
    """For each gene, its length in bases, or NaN. From a column of lengths."""

    def take(self, rows: Sequence[int]) -> Self:
        return replace(super().take(rows), present=None if self.present is None else self.present[list(rows)])

    def with_notes(self, *notes: str) -> Self:
        """Add notes about the file."""
        return replace(self, notes=(*self.notes, *notes))

    def with_sample_notes(self, *notes: str) -> Self:
        """Add notes that are true of each sample on its own, and so also go into its result."""
        return replace(self.with_notes(*notes), details=tuple(each.with_notes(*notes) for each in self.details))

    def in_unit(self, stated: Unit) -> Self:
        """Apply the caller's unit. Values may have been logged since a tool wrote them, but counts never become TPM."""
        if self.unit is None or self.unit == stated:
            return replace(self, unit=stated)
        if quantity_of(stated) not in {None, quantity_of(self.unit)}:
            raise InputError(
                f"The stated unit is {stated}, but the file holds {self.unit}. Correct it, or leave it out."
            )
        note = f"The format's own unit is {self.unit}, but the values were read as the stated {stated}."
        return replace(self, unit=stated).with_sample_notes(note)


@dataclass(frozen=True, kw_only=True, repr=False)
class Profiles(_Samples):
    """Samples lined up with a model's genes, as float32: all that their results depend on, besides the model."""

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The samples of all the parts, which must be in one unit."""
        return cls(
            samples=tuple(sample for part in parts for sample in part.samples),
            values=np.concatenate([part.values for part in parts]),
            unit=parts[0].unit,
            details=tuple(each for part in parts for each in part.details),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class GeneLengths:
    """A table of gene lengths, in bases. A gene may be listed under both its symbol and its ID."""

    genes: tuple[str, ...]
    gene_lengths: Floats


def check_reading(reading: Reading) -> None:
    """Refuse a reading whose samples cannot be told apart, or whose values cannot be computed with."""
    values = reading.values
    if values.shape != (len(reading.samples), len(reading.genes)):
        raise InputError(
            f"There are {len(reading.samples):,} samples and {len(reading.genes):,} genes, "
            f"but the values have the shape {values.shape}. Give one value for each gene of each sample."
        )
    check_sample_ids(reading.samples)
    # fmax and fmin pass over NaN, and make no copy of the matrix.
    if values.size and (np.fmax.reduce(values, None) > _LARGEST or np.fmin.reduce(values, None) < -_LARGEST):
        sample, gene = np.unravel_index(np.argmax((values > _LARGEST) | (values < -_LARGEST)), values.shape)
        raise InputError(
            f"Gene {reading.genes[gene]!r} of sample {reading.samples[sample]!r} is {values[sample, gene]}, which is "
            "infinite or too large to be a measurement. Mark it as missing or, if it is the log of 0, add 1 first."
        )


def check_sample_ids(samples: Sequence[str]) -> None:
    distinct = set(samples)
    if "" in distinct:
        raise InputError(f"Sample number {samples.index('') + 1} has no ID. Give every sample one.")
    if len(distinct) < len(samples):
        repeated = [sample for sample, count in Counter(samples).items() if count > 1]
        raise InputError(f"Duplicate sample IDs: {listed(repeated)}. Give every sample an ID of its own.")
