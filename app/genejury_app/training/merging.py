"""A model's first cohort and the cases that were added since, as one cohort."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from genejury.data.arrays import Bools, Floats
from genejury.data.genes import GeneIndex, Hgnc, tidy_genes
from genejury.data.profiles import Profiles, Reading
from genejury.data.units import infer_unit
from genejury.errors import InputError, listed
from genejury.preprocessing.scale import Scale
from genejury.results import Reason
from genejury_app.cohorts.contents import Contents

_UPLOAD_COLUMN = "uploaded cohort"


def merge_cohorts(cohorts: list[Contents], hgnc: Hgnc | None) -> Contents:
    """The first cohort gives the genes and the scale."""
    if len(cohorts) == 1:
        return cohorts[0]
    samples = tuple(sample for each in cohorts for sample in each.reading.samples)
    if repeated := [sample for sample, count in Counter(samples).items() if count > 1]:
        raise InputError(
            f"The model has learned from samples with these IDs already: {listed(repeated)}. "
            "Leave them out of the new cases or, if they are other samples, rename them."
        )
    first, later = tidy_genes(cohorts[0].reading, hgnc), [each.reading for each in cohorts[1:]]
    index = GeneIndex(first.genes, hgnc)
    scale = Scale.of(first.values, first.unit or infer_unit(first.values), stated=first.unit is not None)
    reading = replace(
        first,
        samples=samples,
        details=(),
        values=np.vstack([first.values, *(_on_scale(index.align(each), scale) for each in later)], dtype=np.float32),
        present=_merge_calls([first, *later], index),
        notes=tuple(dict.fromkeys(note for each in (first, *later) for note in each.notes)),
        format="table",
    )
    return Contents(reading, _merge_sheets(cohorts), cohorts[0].batch)


def _on_scale(cases: Profiles, scale: Scale) -> Floats:
    """Cases in another unit would teach the model to tell the uploads apart."""
    admitted = []
    for sample, profile in zip(cases.samples, cases.values, strict=True):
        # Not `ranked`: that would let logs stand beside raw values, and a new recipe may tell them apart.
        found = scale.admit(profile, cases.unit, ranked=False)
        if isinstance(found, Reason):
            raise InputError(f"Sample {sample!r} cannot join the model's training cohort. {found.message}")
        admitted.append(found.values)
    return np.array(admitted)


def _merge_calls(readings: list[Reading], index: GeneIndex) -> Bools | None:
    """Present and absent calls are of use only if every sample has them."""
    calls = [replace(each, values=each.present.astype(np.float32)) for each in readings if each.present is not None]
    return np.vstack([index.align(each).values == 1 for each in calls]) if len(calls) == len(readings) else None


def _merge_sheets(cohorts: list[Contents]) -> pd.DataFrame:
    """Each upload counts as a batch."""
    sheets = [each.sheet.loc[list(each.reading.samples)] for each in cohorts]
    return pd.concat(
        sheet.assign(patient=sheet.get("patient", ""), **{_UPLOAD_COLUMN: str(number)})
        for number, sheet in enumerate(sheets, start=1)
    )
