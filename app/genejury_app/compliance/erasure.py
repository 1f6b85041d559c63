"""Erases a specimen or a patient everywhere.

The specimen's own records are deleted last, in one transaction with the audit entry. Every step before that can be
repeated, so an erasure that was cut short is finished by asking for it again.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field, StringConstraints, model_validator

from genejury.errors import listed
from genejury_app.audit import service as audit
from genejury_app.audit.tables import audit_entries
from genejury_app.cases.controls import controls_in_use
from genejury_app.cases.inbox import forget_file_name
from genejury_app.cases.intake import split_file
from genejury_app.cases.tables import (
    accepted_controls,
    double_finals,
    erased_releases,
    inbox_files,
    orders,
    parcels,
    profiles,
    releases,
    result_states,
)
from genejury_app.cohorts.editing import CohortEdit, apply_edit, plan_edits
from genejury_app.compliance.redaction import Identifiers, find_mentions, redact_everywhere
from genejury_app.compliance.specimens import Records, find_records, find_records_of_patient, ids_of
from genejury_app.db.columns import new_id, now
from genejury_app.db.database import Database, DatabaseUnavailableError
from genejury_app.lims.formats.files import find_exports, rewrite_notes
from genejury_app.lims.tables import deliveries
from genejury_app.predictions.tables import predictions, runs
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, Replaces, check_unchanged, revision_of
from genejury_app.training.schemas import UNFINISHED
from genejury_app.training.service import find_training
from genejury_app.training.tables import trainings
from genejury_app.web.idempotency import attempts

_Identifier = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
_SIMILAR_LISTED = 20


class ErasureTarget(BaseModel, extra="forbid"):
    accession: _Identifier | None = Field(default=None, description="A specimen's ID, exactly.")
    patient_id: _Identifier | None = Field(default=None, description="A patient's ID, for all of their specimens.")
    patient_issuer: str | None = Field(default=None, description="Needed if several issuers use that patient ID.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.accession is None) == (self.patient_id is None):
            raise ValueError("give either an accession or a patient's ID")
        return self


class ErasureRequest(ErasureTarget):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    replaces: Replaces = UNCHECKED
    compact: bool = Field(
        default=True, description="Rewrite the database's files, so that no deleted bytes remain. Writers wait for it."
    )


class Erasure(BaseModel):
    """What an erasure takes, or took."""

    accessions: list[str]
    results: int
    orders: int
    profiles: int
    releases: int
    unsent_messages: int = Field(description="They will never reach the LIMS.")
    cohorts: list[str] = Field(description="The IDs of the stored cohorts that are rewritten without the samples.")
    unreadable_cohorts: list[str] = Field(description="These could not be searched.")
    watched_files: list[str] = Field(description="Their files in the watched folder, which you must delete yourself.")
    similar_samples: list[str] = Field(description="IDs of other records that contain these. They are not erased.")
    compacted: bool = Field(default=False, description="If not, deleted bytes remain until `genejury compact` is run.")
    revision: str = Field(description="Send a preview's as `replaces`, to erase no more than it showed.")


def preview_erasure(context: Context, target: ErasureTarget) -> Erasure:
    """What `erase` would take. It changes nothing."""
    return _plan(context, target)[0]


def erase(context: Context, request: ErasureRequest, *, by: str) -> Erasure:
    """Erase the target for good, or raise `ConflictError` if something must be finished first."""
    erasure, records, edits, identifiers = _plan(context, request)
    check_unchanged(request.replaces, erasure.revision, what="What would be erased")
    with context.database.read() as connection:
        _check_erasable(connection, records)
        if edits:
            _check_no_training(connection)
        if in_use := sorted(identifiers.names & control_ids(connection)):
            raise ConflictError(f"A control in use has the ID {listed(in_use)}. Retire the control, and then erase.")
    erase_records(context, records, identifiers, edits, by=by, reason=request.reason)
    if request.compact:
        with suppress(DatabaseUnavailableError):  # The erasure is done, and the reply says that this part is not.
            erasure.compacted = context.database.compact()
    return erasure


def _plan(context: Context, target: ErasureTarget) -> tuple[Erasure, Records, list[CohortEdit], Identifiers]:
    with context.database.read() as connection:
        records = _find_target(connection, target)
    planned, unreadable = plan_edits(context, records.accessions, target.patient_id)
    removed = {sample for edit in planned for sample in edit.removed}
    with context.database.read() as connection:
        others = find_other_ids(connection, records).union(*(edit.kept for edit in planned))
        identifiers = identifiers_of(records, others, patient_id=target.patient_id, samples=removed)
        edits = [edit for edit in planned if edit.removed or identifiers.occur_in(edit.texts)]
        if not (records.subjects or edits or _find_reasons(connection, identifiers)):
            raise NotFoundError("Nothing is stored under that ID. It must be spelt exactly.")
        sources = sa.select(profiles.c.source).where(profiles.c.id.in_(ids_of(records.profiles)))
        watched = connection.scalars(sa.select(inbox_files.c.name).where(inbox_files.c.name.in_(sources)))
        erasure = Erasure(
            accessions=sorted(records.accessions),
            results=len(records.predictions),
            orders=len(records.orders),
            profiles=len(records.profiles),
            releases=len(records.releases),
            unsent_messages=sum(each.state in {"pending", "failed"} for each in records.deliveries),
            cohorts=[edit.cohort.id for edit in edits],
            unreadable_cohorts=unreadable,
            watched_files=sorted({*watched, *_find_file_names(connection, identifiers)}),
            similar_samples=sorted(identifiers.spared | (removed - identifiers.names))[:_SIMILAR_LISTED],
            revision=revision_of(records.subjects, [edit.cohort.digest for edit in edits]),
        )
    return erasure, records, edits, identifiers


def _find_target(connection: sa.Connection, target: ErasureTarget) -> Records:
    if target.patient_id is None:
        return find_records(connection, [target.accession or ""])
    issuers = set(connection.scalars(sa.select(orders.c.patient_issuer).filter_by(patient_id=target.patient_id)))
    if target.patient_issuer is None and len(issuers - {None}) > 1:
        raise ConflictError(
            f"That patient ID comes from the issuers {listed(sorted(issuers - {None}))}, so it may be several "
            "patients'. Name the issuer too."
        )
    return find_records_of_patient(connection, target.patient_id, target.patient_issuer)


def find_other_ids(connection: sa.Connection, records: Records) -> set[str]:
    """The sample, order and patient IDs of everything else that is stored, cohorts apart."""
    queries = (
        *(
            sa.select(column).where(orders.c.id.not_in(ids_of(records.orders)))
            for column in orders.c["accession", "placer_order", "patient_id"]
        ),
        sa.select(profiles.c.accession).where(profiles.c.id.not_in(ids_of(records.profiles))),
        sa.select(predictions.c.sample).where(predictions.c.sample.not_in(records.accessions)),
    )
    return set(filter(None, connection.scalars(sa.union(*queries)))) | control_ids(connection)


def control_ids(connection: sa.Connection) -> set[str]:
    """Those of the controls in use. A control that lost its ID would no longer check any run."""
    return {control.sample.removesuffix("*") for control in controls_in_use(connection)}


def identifiers_of(
    records: Records, others: set[str], *, patient_id: str | None = None, samples: Collection[str] = ()
) -> Identifiers:
    """The specimens' IDs and the patient's, with the related IDs that none of the `others` is.

    Related are the specimens' mistyped IDs, their orders' numbers and patients, and the `samples` of cohorts.
    """
    related = {*samples, *(profile.accession for profile in records.profiles)}
    related.update(name for order in records.orders for name in (order.placer_order, order.patient_id) if name)
    names = records.accessions | (related - others) | ({patient_id} if patient_id else set())
    return Identifiers(names, spared=frozenset(filter(Identifiers(names).occur_in, others - names)))


def _find_reasons(connection: sa.Connection, identifiers: Identifiers) -> list[int]:
    found = find_mentions(connection, identifiers, audit_entries.primary_key, audit_entries.c.reason)
    return [number for (number,) in found]


def _find_file_names(connection: sa.Connection, identifiers: Identifiers) -> list[str]:
    return [name for (name,) in find_mentions(connection, identifiers, [inbox_files.c.name], inbox_files.c.name)]


def _check_erasable(connection: sa.Connection, records: Records) -> None:
    messages = sa.select(deliveries).where(deliveries.c.id.in_(ids_of(records.deliveries))).subquery()
    if connection.scalar(sa.select(sa.func.count()).where(messages.c.leased_until > now())):
        raise ConflictError("A message about it is being sent to a LIMS just now. Try again in a minute.")
    earlier = deliveries.alias()
    may_have_result = sa.exists().where(
        earlier.c.accession == messages.c.accession,
        earlier.c.destination == messages.c.destination,
        earlier.c.release_number < messages.c.release_number,
        earlier.c.tried_at.is_not(None),  # It may have arrived, though no acknowledgement came back.
    )
    owed = sa.select(messages.c.destination).join(releases, releases.c.id == messages.c.release)
    owed = owed.where(messages.c.state.in_(["pending", "failed"]), releases.c.status.not_in(["preliminary", "final"]))
    if destination := connection.scalar(owed.where(may_have_result).limit(1)):
        raise ConflictError(
            f"A correction or withdrawal has not reached {destination} yet, and without it a wrong result could stay "
            "there. Have it delivered, or drop it on the worklist, and then erase."
        )


def _check_no_training(connection: sa.Connection) -> None:
    """One that has read the samples would name them in its findings afterwards."""
    if training := find_training(connection, trainings.c.state.in_(UNFINISHED)):
        raise ConflictError(
            f"The samples are in a stored cohort, which the training of {training.model} may be reading. "
            "Wait until it has finished, or cancel it."
        )


def erase_records(
    context: Context,
    records: Records,
    identifiers: Identifiers,
    edits: Collection[CohortEdit] = (),
    *,
    by: str,
    reason: str | None,
) -> None:
    """Take the identifiers out of the records that stay, apply the cohorts' edits, and then delete the records."""
    database, own_profiles = context.database, ids_of(records.profiles)
    for parcel in {profile.parcel for profile in records.profiles}:
        split_file(context, parcel, without=own_profiles)
    with database.read() as connection:
        reasons, file_names = _find_reasons(connection, identifiers), _find_file_names(connection, identifiers)
        # A stored reply may be found by a record's ID alone. A caller may have used an accession as the key.
        record_ids = {subject.partition("/")[2] for subject in records.subjects}
        in_replies = replace(identifiers, names=identifiers.names | record_ids)
        replies = find_mentions(connection, in_replies, attempts.primary_key, attempts.c.key, attempts.c.reply)
        quoting = find_mentions(connection, identifiers, [releases.c.id], releases.c.document)
    for file in find_exports(context.settings, {release for (release,) in quoting} - set(ids_of(records.releases))):
        rewrite_notes(file, identifiers.redact)
    redact_everywhere(database, identifiers, records.runs)
    for edit in edits:
        _delete_explorations(database, edit.removed)
        apply_edit(context, edit, identifiers.redact, check=_check_no_training, by=by)
    with database.write() as connection:
        if find_records(connection, records.accessions, ids_of(records.orders)).subjects != records.subjects:
            raise ConflictError("Something was stored for it a moment ago. Look at it, and erase again.")
        _check_erasable(connection, records)
        for file in find_exports(context.settings, ids_of(records.releases)):
            file.unlink(missing_ok=True)
        _delete(connection, records)
        for name in file_names:
            forget_file_name(connection, name)
        for account, key in replies:
            connection.execute(attempts.delete().filter_by(account=account, key=key))
        is_about_it = audit_entries.c.subject.in_(records.subjects) | audit_entries.c.number.in_(reasons)
        audit.erase_reasons(connection, is_about_it, by=by)
        details = {"records": records.subjects, "specimens": len(records.accessions)}
        audit.record(
            connection, "erasure.done", f"erasures/{new_id()}", by=by, reason=identifiers.redact(reason), **details
        )


def _delete_explorations(database: Database, samples: Collection[str]) -> None:
    """A training's heat maps and PCA have a column or a point for each sample, so they are deleted whole."""
    quoted = (json.dumps(sample, ensure_ascii=False) for sample in samples)
    shows_one = sa.or_(sa.false(), *(trainings.c.exploration.contains(each, autoescape=True) for each in quoted))
    with database.write() as connection:
        connection.execute(trainings.update().where(shows_one).values(exploration=None))


def _delete(connection: sa.Connection, records: Records) -> None:
    results, order_ids = ids_of(records.predictions), ids_of(records.orders)
    if records.releases:
        connection.execute(erased_releases.insert(), [{"number": release.number} for release in records.releases])
    connection.execute(result_states.update().where(result_states.c.order_id.in_(order_ids)).values(order_id=None))
    for column, ids in (
        (deliveries.c.id, ids_of(records.deliveries)),
        (releases.c.id, ids_of(records.releases)),
        (orders.c.id, order_ids),
        (double_finals.c.prediction, results),
        (accepted_controls.c.prediction, results),
        (result_states.c.prediction, results),
        (predictions.c.id, results),
        (profiles.c.id, ids_of(records.profiles)),
        (parcels.c.id, [profile.parcel for profile in records.profiles]),
    ):
        connection.execute(column.table.delete().where(column.in_(ids)))
    is_used = sa.exists().where(predictions.c.run == runs.c.id) | sa.exists().where(profiles.c.run == runs.c.id)
    connection.execute(runs.delete().where(runs.c.id.in_(records.runs), ~is_used))
