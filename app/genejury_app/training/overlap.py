"""A validation cohort must be new to the model, or its figures would flatter the version that they get approved."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import sqlalchemy as sa

from genejury.bundle.fingerprints import most_chance_matches
from genejury.bundle.lineage import digest_data
from genejury.data.cohort import Cohort
from genejury.data.genes import GeneIndex, Hgnc, tidy_genes
from genejury.data.labels import LabelSet
from genejury.errors import InputError, listed
from genejury.model import Model
from genejury.training.checks.copies import merge_copies
from genejury_app.cohorts.contents import Contents
from genejury_app.cohorts.tables import cohorts
from genejury_app.db.database import Database
from genejury_app.registry.service import find_versions, get_served
from genejury_app.registry.tables import versions


def trace_cohorts(
    database: Database, model: Model, read: Callable[[str], Contents], hgnc: Hgnc | None
) -> Iterator[Contents | None]:
    """The stored cohort of each step that made a model, the last step first, or None where it is not stored.

    An uploaded bundle names no cohort, but it has a digest of its data and of its parent.
    """
    with database.read() as connection:
        alike = connection.scalars(sa.select(cohorts.c.id).filter_by(samples=model.lineage.samples)).all()
        parents = find_versions(connection, versions.c.digest == model.lineage.parent)
        parent = get_served(connection, parents[0].name, parents[0].version).model if parents else None
    yield _find_by_digest(model, alike, read, hgnc)
    if model.lineage.parent:
        yield from trace_cohorts(database, parent, read, hgnc) if parent else [None]


def _find_by_digest(
    model: Model, cohort_ids: Sequence[str], read: Callable[[str], Contents], hgnc: Hgnc | None
) -> Contents | None:
    for cohort_id in cohort_ids:
        with suppress(InputError):  # A cohort that cannot be read is another one's, as far as can be told.
            contents = read(cohort_id)
            values = GeneIndex(model.genes, hgnc).align(contents.reading).values
            labels = list(contents.labels.loc[list(contents.reading.samples)])
            if digest_data(model.genes, values, labels) == model.lineage.data_digest:
                return contents
    return None


def refuse_overlap(external: Contents, learned: list[Contents], hgnc: Hgnc | None) -> bool:
    """Return whether the profiles could be compared with those of every learned cohort."""
    compared = True
    for each in learned:
        if samples := set(external.reading.samples) & set(each.reading.samples):
            raise _overlap(f"has the samples {listed(sorted(samples))}", or_rename=True)
        if patients := _patients(external) & _patients(each):
            raise _overlap(f"has samples of the patients {listed(sorted(patients))}", or_rename=True)
        if copies := _copies(external, each, hgnc):
            raise _overlap(f"has, as {listed(copies)}, copies of samples", or_rename=False)
        compared &= copies is not None
    return compared


def _overlap(found: str, *, or_rename: bool) -> InputError:
    cure = "Leave them out or, if they only share an ID, rename them." if or_rename else "Leave them out."
    return InputError(f"The validation cohort {found}, which the model learns from. {cure}")


def _patients(contents: Contents) -> set[str]:
    if "patient" not in contents.sheet:
        return set()
    return set(contents.sheet.loc[list(contents.reading.samples), "patient"]) - {""}


def _copies(external: Contents, learned: Contents, hgnc: Hgnc | None) -> list[str] | None:
    """The external samples that are learned ones under another ID. None if too few genes are shared to tell."""
    reading = tidy_genes(external.reading, hgnc)
    theirs = GeneIndex(reading.genes, hgnc).align(learned.reading).values
    shared = np.flatnonzero(~np.isnan(theirs).all(axis=0))
    if not len(shared):
        return None
    sides = np.repeat([0, 1], [len(reading.samples), len(theirs)])
    both = Cohort(
        samples=reading.samples + learned.reading.samples,
        genes=tuple(reading.genes[column] for column in shared),
        values=np.vstack([reading.values[:, shared], theirs[:, shared]], dtype=np.float32),
        label_set=LabelSet(classes=("external", "learned")),
        labels=sides,
        patients=np.arange(len(sides)),
    )
    found = [copies.samples[0] for copies in merge_copies(both)[1] if len(copies.labels) > 1]
    by_chance = most_chance_matches(reading.values[:, shared], len(theirs))
    return None if by_chance and len(found) <= by_chance else found
