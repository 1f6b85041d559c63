"""From uploaded files to a stored cohort: read, check, store, and only then show."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from typing import Any

import genejury
from genejury.data.genes import Hgnc
from genejury.data.units import infer_unit
from genejury.errors import InputError
from genejury.training.checks.findings import Findings
from genejury_app.cohorts import service
from genejury_app.cohorts.contents import Contents, Source, read_source
from genejury_app.cohorts.schemas import CohortDetail, CohortFile
from genejury_app.cohorts.service import discard_unless_added, store_file
from genejury_app.db.columns import new_id, now
from genejury_app.db.database import Database, DatabaseUnavailableError
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import hgnc_of
from genejury_app.web.idempotency import Attempt, earlier_reply, once

LONGEST_NAME = 255


def upload_cohort(
    context: Context,
    source: Source,
    *,
    name: str | None = None,
    by: str,
    reason: str | None = None,
    attempt: Attempt | None = None,
) -> CohortDetail:
    """It makes transactions of its own. With no name, the cohort takes its first file's."""
    database, settings = context.database, context.settings
    if name and not (name.isprintable() and len(name) <= LONGEST_NAME):
        raise InputError(f"A cohort's name is printable text of at most {LONGEST_NAME} characters.")
    with database.read() as connection:
        if attempt and (earlier := earlier_reply(connection, attempt, CohortDetail)):
            return earlier
    hgnc = hgnc_of(settings)
    with context.memory.reading(
        lambda max_values: read_source(source, settings, max_values=max_values),
        file_bytes=sum(path.stat().st_size for path in source.files),
        max_values=settings.max_cohort_values,
    ) as contents:
        facts = _examine(contents, hgnc, may_lack_labels=source.keep_unlabelled or source.labels is None)
        del contents  # Its memory is no longer reserved after this block.
    cohort_id = new_id()
    try:
        files = _store(database, cohort_id, source)
        cohort = CohortDetail(
            id=cohort_id,
            name=name or files[0].name,
            digest=_digest(files, source),
            created_by=by,
            created_at=now(),
            options=source.options,
            label_column=source.label_column,
            batch=source.batch,
            files=files,
            **facts,
        )
        with database.write() as connection:
            return once(
                connection, attempt, CohortDetail, lambda: service.add_cohort(connection, cohort, reason=reason)
            )
    finally:
        with suppress(DatabaseUnavailableError):  # `discard_abandoned_uploads` gets to them later.
            discard_unless_added(database, cohort_id)


def _examine(contents: Contents, hgnc: Hgnc | None, *, may_lack_labels: bool) -> dict[str, Any]:
    """Files that cannot be read or joined are refused. Too few samples only rule out training on them alone."""
    from genejury.io import join_labels

    reading = contents.reading
    classes = Counter(contents.labels if may_lack_labels else join_labels(reading, contents.labels))
    findings, obstacle = Findings(notes=list(reading.notes)), None
    if unlabelled := classes.pop("", 0):
        obstacle = f"Samples with no label: {unlabelled:,}. They can serve as the references that adapt a model."
    else:
        try:
            findings = genejury.check_cohort(reading, contents.labels, **contents.options(hgnc))
        except InputError as error:
            obstacle = str(error)
    return {
        "samples": len(reading.samples),
        "genes": len(reading.genes),
        "unit": reading.unit or infer_unit(reading.values),
        "classes": dict(sorted(classes.items())),
        "obstacle": obstacle,
        "warnings": findings.messages,
        "findings": findings,
    }


def _store(database: Database, cohort_id: str, source: Source) -> list[CohortFile]:
    files = [store_file(database, cohort_id, number, path, "expression") for number, path in enumerate(source.files)]
    return [*files, store_file(database, cohort_id, len(files), source.labels, "labels")] if source.labels else files


def _digest(files: list[CohortFile], source: Source) -> str:
    """A file's folder and name count, since either can give a sample its ID."""
    named = [[file.role, file.folder, file.name, file.sha256] for file in files]
    stated = source.options.model_dump(exclude_defaults=True)
    described = json.dumps([named, stated, source.label_column, source.batch], sort_keys=True)
    return f"sha256:{hashlib.sha256(described.encode()).hexdigest()}"
