"""Make one cohort or batch of several files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from genejury.data.arrays import Ints
from genejury.data.genes.ids import kind_of, stable_id
from genejury.data.genes.index import GeneIndex
from genejury.data.profiles import Reading
from genejury.data.units import Unit, infer_unit
from genejury.errors import InputError, listed
from genejury.io.context import Context
from genejury.io.folders import with_folder
from genejury.io.limits import check_size

POOLED = "several files"
"""The format of a pooled reading."""


def pool(readings: Mapping[Path, Reading], context: Context) -> Reading:
    """The files' samples in order, with NaN for a gene that a file lacks."""
    _check_distinct_samples(readings)
    unit = _common_unit(readings)
    parts = list(readings.values())
    formats = Counter(part.format for part in parts)
    notes = [f"Read {count:,} {name} files." for name, count in formats.items()]
    if len({part.genes for part in parts}) > 1:
        notes.append("The files list different genes, or list them in different orders; they were matched by ID.")
        if context.model:
            # File by file, so that the names which one file uses cannot change how another's are matched.
            index = GeneIndex(context.model.genes, context.hgnc)
            parts = [_on_model_genes(part, index) for part in parts]
        else:
            _check_shared_genes(readings)
    notes += dict.fromkeys(note for part in parts for note in part.notes)
    return replace(_stacked(parts, context.max_values), unit=unit, notes=tuple(notes), format=POOLED)


def _stacked(parts: Sequence[Reading], max_values: int) -> Reading:
    samples = tuple(sample for part in parts for sample in part.samples)
    union: dict[tuple[str, int], int] = {}
    places = {genes: _place(genes, union) for genes in dict.fromkeys(part.genes for part in parts)}
    check_size(samples=len(samples), genes=len(union), max_values=max_values)
    values = np.full((len(samples), len(union)), np.nan)
    present = np.ones(values.shape, dtype=np.bool_) if any(part.present is not None for part in parts) else None
    start = 0
    for part in parts:
        rows, columns = slice(start, start + len(part.samples)), places[part.genes]
        values[rows, columns] = part.values
        if present is not None and part.present is not None:
            present[rows, columns] = part.present
        start = rows.stop
    details = tuple(each for part in parts for each in part.details)
    genes = tuple(gene for gene, _ in union)
    return Reading(samples=samples, genes=genes, values=values, present=present, details=details)


def _place(genes: Sequence[str], union: dict[tuple[str, int], int]) -> Ints:
    """Each gene's column in the union, which grows as needed. A gene listed twice keeps two columns."""
    seen: Counter[str] = Counter()
    columns = []
    for gene in genes:
        seen[gene] += 1
        columns.append(union.setdefault((gene, seen[gene]), len(union)))
    return np.array(columns)


def _on_model_genes(part: Reading, index: GeneIndex) -> Reading:
    profiles = index.align(part)
    return replace(part, genes=index.genes, values=profiles.values, present=None, details=profiles.details)


def _check_distinct_samples(readings: Mapping[Path, Reading]) -> None:
    sources: dict[str, Path] = {}
    for path, reading in readings.items():
        for sample in reading.samples:
            if sources.setdefault(sample, path) != path:
                raise InputError(
                    f"Duplicate sample ID: {sample!r} is in both {with_folder(sources[sample])} and "
                    f"{with_folder(path)}. Rename one, or leave it out."
                )


def _common_unit(readings: Mapping[Path, Reading]) -> Unit | None:
    if not any(reading.unit for reading in readings.values()):
        return None
    examples = {reading.unit or infer_unit(reading.values): path for path, reading in readings.items()}
    if len(examples) > 1:
        units = listed([f"{unit} in {with_folder(path)}" for unit, path in examples.items()])
        raise InputError(f"The files are in different units: {units}. State one unit (--unit), or read them apart.")
    return next(iter(examples))


def _check_shared_genes(readings: Mapping[Path, Reading]) -> None:
    (first_genes, first), *others = {reading.genes: path for path, reading in readings.items()}.items()
    known = set(map(stable_id, first_genes))
    for genes, path in others:
        if 2 * (shared := len(known.intersection(map(stable_id, genes)))) < min(len(known), len(set(genes))):
            raise InputError(
                f"{with_folder(first)} ({kind_of(first_genes)}) and {with_folder(path)} ({kind_of(genes)}) share only "
                f"{shared:,} genes. Give files that were made with one annotation."
            )
