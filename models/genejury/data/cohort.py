"""Labelled samples, ready to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from genejury.data.arrays import Bools, Floats, Ints
from genejury.data.labels import LabelSet
from genejury.data.units import Unit
from genejury.errors import InputError, listed


@dataclass(frozen=True, kw_only=True)
class Cohort:
    samples: tuple[str, ...]
    genes: tuple[str, ...]
    values: Floats
    """Samples x genes, float32, as measured. NaN is a missing value."""
    label_set: LabelSet
    labels: Ints
    """Each sample's index in `label_set.labels`, which begin with the classes."""
    patients: Ints
    """Samples with one number are never split between training and testing."""
    patient_count: int | None = None
    """Set only where every sample's patient was stated."""
    sites: Ints | None = None
    """Where each sample was measured, as its index in `site_names`."""
    site_names: tuple[str, ...] = ()
    gene_names: Mapping[str, str] = field(default_factory=dict)
    """Display names, by gene."""
    unit: Unit | None = None
    """Set only where it was stated."""
    present: Bools | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.label_set.classes

    @property
    def classes_of_one_patient(self) -> list[str]:
        names = enumerate(self.label_set.labels)
        return [name for label, name in names if np.ptp(self.patients[self.labels == label]) == 0]

    @property
    def label_names(self) -> list[str]:
        return [self.label_set.labels[label] for label in self.labels]

    @property
    def in_background(self) -> Bools:
        """For each sample, whether it is of a background tissue."""
        return np.isin(self.label_set.labels, self.label_set.background)[self.labels]

    def of_classes(self) -> Self:
        """The cohort without the background samples that are of no class."""
        rows = np.flatnonzero(self.labels < len(self.classes))
        return self if len(rows) == len(self.labels) else self.take(rows)

    def with_genes(self, genes: Sequence[str]) -> Self:
        """The cohort with these genes alone."""
        column_of = {gene: column for column, gene in enumerate(self.genes)}
        if unknown := [gene for gene in genes if gene not in column_of]:
            raise InputError(f"The cohort lacks genes that the model needs: {listed(unknown)}.")
        columns = [column_of[gene] for gene in genes]
        present = None if self.present is None else self.present.take(columns, axis=1)
        return replace(self, genes=tuple(genes), values=self.values.take(columns, axis=1), present=present)

    def take(self, rows: Ints) -> Self:
        """The cohort of these samples alone."""
        return replace(
            self,
            samples=tuple(self.samples[row] for row in rows),
            values=self.values[rows],
            labels=self.labels[rows],
            patients=self.patients[rows],
            patient_count=None,
            sites=None if self.sites is None else self.sites[rows],
            present=None if self.present is None else self.present[rows],
        )
