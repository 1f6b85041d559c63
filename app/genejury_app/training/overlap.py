"""A validation cohort must be new to the model, or its figures would flatter the version that they get approved."""

import numpy as np

from genejury.data.cohort import Cohort
from genejury.data.genes import GeneIndex, Hgnc, tidy_genes
from genejury.data.labels import LabelSet
from genejury.errors import InputError, listed
from genejury.training.checks.copies import merge_copies
from genejury_app.cohorts.contents import Contents


def refuse_overlap(external: Contents, learned: list[Contents], hgnc: Hgnc | None) -> None:
    for each in learned:
        if samples := set(external.reading.samples) & set(each.reading.samples):
            raise _overlap(f"has the samples {listed(sorted(samples))}", or_rename=True)
        if patients := _patients(external) & _patients(each):
            raise _overlap(f"has samples of the patients {listed(sorted(patients))}", or_rename=True)
        if copies := _copies(external, each, hgnc):
            raise _overlap(f"has, as {listed(copies)}, copies of samples", or_rename=False)


def _overlap(found: str, *, or_rename: bool) -> InputError:
    cure = "Leave them out or, if they only share an ID, rename them." if or_rename else "Leave them out."
    return InputError(f"The validation cohort {found}, which the model learns from. {cure}")


def _patients(contents: Contents) -> set[str]:
    if "patient" not in contents.sheet:
        return set()
    return set(contents.sheet.loc[list(contents.reading.samples), "patient"]) - {""}


def _copies(external: Contents, learned: Contents, hgnc: Hgnc | None) -> list[str]:
    """The external samples that are learned ones under another ID, perhaps rescaled or logged."""
    reading = tidy_genes(external.reading, hgnc)
    theirs = GeneIndex(reading.genes, hgnc).align(learned.reading).values
    shared = np.flatnonzero(~np.isnan(theirs).all(axis=0))
    if not len(shared):
        return []
    sides = np.repeat([0, 1], [len(reading.samples), len(theirs)])
    both = Cohort(
        samples=reading.samples + learned.reading.samples,
        genes=tuple(reading.genes[column] for column in shared),
        values=np.vstack([reading.values[:, shared], theirs[:, shared]], dtype=np.float32),
        label_set=LabelSet(classes=("external", "learned")),
        labels=sides,
        patients=np.arange(len(sides)),
    )
    return [copies.samples[0] for copies in merge_copies(both)[1] if len(copies.labels) > 1]
