"""Labelled samples, ready to learn from."""

from dataclasses import dataclass, replace
from typing import Self

from genejury.arrays import Bools, Floats, Ints
from genejury.units import Unit


@dataclass(frozen=True, kw_only=True)
class Cohort:
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    values: Floats
    """Samples x genes, float32, as measured. NaN is a missing value."""
    classes: tuple[str, ...]
    labels: Ints
    """Each sample's index in `classes`."""
    patients: Ints
    """Samples with one number are never split between training and testing."""
    unit: Unit | None = None
    """Set only where it was stated."""
    present: Bools | None = None

    def take(self, rows: Ints) -> Self:
        """The cohort of these samples alone."""
        return replace(
            self,
            samples=tuple(self.samples[row] for row in rows),
            values=self.values[rows],
            labels=self.labels[rows],
            patients=self.patients[rows],
            present=None if self.present is None else self.present[rows],
        )
