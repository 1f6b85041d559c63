"""Takes an erased patient's samples out of the stored cohorts, so that the other samples can still be trained on."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from genejury.errors import InputError
from genejury.io.options import ReadOptions
from genejury_app.audit import service as audit
from genejury_app.cohorts.contents import Contents, read_stored
from genejury_app.cohorts.schemas import CohortDetail, FileRole
from genejury_app.cohorts.service import discard_unless_added, get_cohort, read_file, store_file
from genejury_app.cohorts.tables import chunks, cohorts
from genejury_app.db.columns import new_id
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import BusyError, ConflictError
from genejury_app.runtime.memory import BYTES_PER_VALUE
from genejury_app.runtime.scratch import scratch_folder

if TYPE_CHECKING:
    import pandas as pd

Redact = Callable[[str], str]

_CLASS_COLUMNS = ["label", "family", "background"]


@dataclass(frozen=True)
class CohortEdit:
    """What an erasure would do to a cohort."""

    cohort: CohortDetail
    removed: frozenset[str]
    kept: frozenset[str]
    """The IDs of the samples that stay, and of their patients."""
    texts: list[str]
    """Its files' names and its labels table, which can mention an identifier even if no sample is removed."""


def plan_edits(
    context: Context, samples: Collection[str], patient_id: str | None
) -> tuple[list[CohortEdit], list[str]]:
    """Return an edit for each cohort, without the samples or the patient, and the IDs of the unreadable cohorts."""
    with context.database.read() as connection:
        stored = [get_cohort(connection, each) for each in connection.scalars(sa.select(cohorts.c.id)).all()]
    edits, unreadable = [], []
    for cohort in filter(lambda each: each.files, stored):
        try:
            with context.memory.reserve(cohort.samples * cohort.genes * BYTES_PER_VALUE):
                sheet = _sheet_of(read_stored(context.database, cohort, context.settings))
        except BusyError:
            raise
        except InputError:
            unreadable.append(cohort.id)
            continue
        theirs = sheet.index.isin(list(samples))
        if patient_id and "patient" in sheet:
            theirs |= sheet["patient"] == patient_id
        kept = frozenset([*sheet.index[~theirs], *sheet[~theirs].get("patient", ())])
        edits.append(CohortEdit(cohort, frozenset(sheet.index[theirs]), kept, _texts_of(context, cohort, sheet)))
    return edits, unreadable


def _sheet_of(contents: Contents) -> "pd.DataFrame":
    return contents.sheet.loc[list(contents.reading.samples)]


def _texts_of(context: Context, cohort: CohortDetail, sheet: "pd.DataFrame") -> list[str]:
    """Rows that were passed over are only in the labels file itself."""
    texts = [f"{file.folder}/{file.name}" for file in cohort.files] + [sheet.to_csv(index=False)]
    if cohort.files[-1].role == "labels":
        content = b"".join(read_file(context.database, cohort, len(cohort.files) - 1))
        texts.append(content.decode(errors="replace"))
    return texts


def apply_edit(
    context: Context, edit: CohortEdit, redact: Redact, *, check: Callable[[sa.Connection], None], by: str
) -> None:
    """Replace the cohort's files with a Parquet table and a labels table of the samples that stay.

    `check` runs in the transaction that replaces them, and raises to prevent it.
    """
    database, cohort, draft_id = context.database, edit.cohort, new_id()
    try:
        with context.memory.reserve(cohort.samples * cohort.genes * BYTES_PER_VALUE), scratch_folder() as scratch:
            contents = read_stored(database, cohort, context.settings)
            sheet = _sheet_of(contents).drop(index=list(edit.removed))
            written = _write_files(contents, sheet, cohort, redact, scratch / "upload") if len(sheet) else []
            files = [store_file(database, draft_id, number, *each) for number, each in enumerate(written)]
        changes = {
            "samples": len(sheet),
            "classes": dict(sorted(Counter(filter(None, sheet["label"])).items())),
            "files": [file.model_dump() for file in files],
            "digest": f"sha256:{hashlib.sha256(''.join(file.sha256 for file in files).encode()).hexdigest()}",
            "options": ReadOptions(unit=contents.reading.unit, orientation="genes-in-rows").model_dump(mode="json"),
            "label_column": None,
            **({} if files else {"obstacle": "All of its samples have been erased."}),
        }
        with database.write() as connection:
            check(connection)
            if get_cohort(connection, cohort.id).digest != cohort.digest:
                raise ConflictError("Another erasure has just changed a cohort. Erase again.")
            connection.execute(chunks.delete().filter_by(cohort=cohort.id))
            connection.execute(chunks.update().filter_by(cohort=draft_id).values(cohort=cohort.id))
            connection.execute(cohorts.update().filter_by(id=cohort.id).values(changes))
            details = {"removed": len(edit.removed), "digest": changes["digest"]}
            audit.record(connection, "cohort.samples_erased", cohort.subject, by=by, reason=None, **details)
    finally:
        discard_unless_added(database, draft_id)


def _write_files(
    contents: Contents, sheet: "pd.DataFrame", cohort: CohortDetail, redact: Redact, folder: Path
) -> list[tuple[Path, FileRole]]:
    import pandas as pd  # It is slow to import.

    reading, expression, labels = contents.reading, folder / "expression.parquet", folder / "labels.tsv"
    folder.mkdir()
    table = pd.DataFrame(reading.values.T, pd.Index(reading.genes, name="gene"), list(reading.samples))
    table[list(sheet.index)].reset_index().to_parquet(expression)
    if cohort.files[-1].role != "labels":
        return [(expression, "expression")]
    annotations = sheet.drop(columns=_CLASS_COLUMNS, errors="ignore").map(redact)
    annotations.join(sheet.filter(_CLASS_COLUMNS)).to_csv(labels, sep="\t", index_label="sample")
    return [(expression, "expression"), (labels, "labels")]
