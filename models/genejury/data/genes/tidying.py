"""Bring a cohort's genes into the form that a model learns from."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from genejury.data.arrays import Floats
from genejury.data.genes.columns import Gather, columns_by_gene, repeats_note
from genejury.data.genes.hgnc import Hgnc
from genejury.data.genes.ids import are_tidy
from genejury.data.profiles import Reading, check_reading
from genejury.errors import listed


def tidy_genes(reading: Reading, hgnc: Hgnc | None = None) -> Reading:
    """The reading with one column a gene, under IDs without versions. Genes keep the cohort's own names."""
    check_reading(reading)
    if hgnc is None and are_tidy(reading.genes):
        return reading
    columns, notes = columns_by_gene(reading.genes)
    notes += repeats_note(columns)
    if hgnc is not None:
        notes += _unite_renamed(columns, reading.values, hgnc)
    tidy = replace(reading, genes=tuple(columns), notes=(*reading.notes, *notes))
    if list(columns.values()) == [[position] for position in range(len(reading.genes))]:
        return tidy
    gather = Gather.of(list(columns.values()))
    present = None if reading.present is None else gather(reading.present, np.bool_)
    return replace(
        tidy,
        values=gather(reading.values, reading.values.dtype.type),
        present=present,
        gene_names=reading.gene_names and tuple(reading.gene_names[column] for column in gather.first),
        gene_lengths=None if reading.gene_lengths is None else reading.gene_lengths[gather.first],
    )


def _unite_renamed(columns: dict[str, list[int]], values: Floats, hgnc: Hgnc) -> list[str]:
    """Make one gene of two names that no sample has both of, as when a cohort spans two annotation releases."""
    names = defaultdict(list)
    for gene in sorted(columns, key=lambda gene: (not hgnc.is_official(gene), gene)):
        if len(candidates := hgnc.candidates(gene)) == 1 and not gene.isdigit():
            names[min(candidates)].append(gene)
    united = []
    for kept, *others in (alike for alike in names.values() if len(alike) > 1):
        measured = [~np.isnan(values[:, columns[gene]]).all(axis=1) for gene in (kept, *others)]
        if np.sum(measured, axis=0).max() <= 1:
            columns[kept] += [position for gene in others for position in columns.pop(gene)]
            united += [f"{gene} as {kept}" for gene in others]
    return [f"United genes that the samples name differently: {listed(united)}."] if united else []
