"""How long inputs and identifiers are kept. Nothing expires until an admin sets a period.

The periods are stored as their latest entry in the audit trail, so they cannot be changed without one.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, Field, computed_field

from genejury_app.audit import service as audit
from genejury_app.audit.schemas import Reason
from genejury_app.audit.tables import audit_entries
from genejury_app.cases.inbox import forget_file_name
from genejury_app.cases.tables import inbox_files, orders, parcels, profiles, releases
from genejury_app.compliance.erasure import control_ids, erase_records, find_other_ids, identifiers_of
from genejury_app.compliance.specimens import find_records
from genejury_app.db.columns import now
from genejury_app.lims.tables import deliveries
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.context import Context
from genejury_app.runtime.revisions import UNCHECKED, Replaces, check_unchanged, revision_of

_ACCOUNT, _SET, _SUBJECT = "(worker)", "retention.set", "retention"
_AT_ONCE = 200

Days = Annotated[int | None, Field(ge=1, le=36_500)]


class _Periods(BaseModel):
    inputs_days: Days = Field(default=None, description="Expression values are deleted after this. Results stay.")
    identifiers_days: Days = Field(default=None, description="A specimen is erased this long after its last record.")


class Retention(_Periods):
    """Null keeps for ever."""

    @computed_field(description="Send it as `replaces` with a change.")  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        return revision_of(self.inputs_days, self.identifiers_days)


class RetentionChange(_Periods, extra="forbid"):
    """A period that is left out is null, which keeps for ever."""

    replaces: Replaces = UNCHECKED
    reason: Reason = None


def get_retention(connection: sa.Connection) -> Retention:
    """The periods in force. Both are None until an admin sets them."""
    entry = audit.find_last_entry(connection, _SET, _SUBJECT)
    return Retention.model_validate(entry.details if entry else {})


def set_retention(connection: sa.Connection, change: RetentionChange, *, by: str) -> Retention:
    """Replace both periods. The worker applies them later, in `apply_retention`."""
    check_unchanged(change.replaces, get_retention(connection).revision, what="The retention")
    periods = change.model_dump(include=set(_Periods.model_fields))
    audit.record(connection, _SET, _SUBJECT, by=by, reason=change.reason, **periods)
    return get_retention(connection)


def apply_retention(context: Context) -> bool:
    """Remove some of what has expired, and return whether there may be more."""
    with context.database.read() as connection:
        retention = get_retention(connection)
    steps = (_expire_identifiers, retention.identifiers_days), (_expire_inputs, retention.inputs_days)
    return any(step(context, now() - timedelta(days)) for step, days in steps if days)


def _expire_inputs(context: Context, cutoff: datetime) -> bool:
    has_input = sa.select(predictions.c.id).where(predictions.c.created_at < cutoff, predictions.c.sketch.is_not(None))
    is_recent = sa.exists().where(profiles.c.parcel == parcels.c.id, profiles.c.created_at >= cutoff)
    has_content = sa.select(parcels.c.id).where(sa.func.length(parcels.c.content) > 0, ~is_recent)
    with context.database.read() as connection:
        results, files = (connection.scalars(query.limit(_AT_ONCE)).all() for query in (has_input, has_content))
    if not (results or files):
        return False
    with context.database.write() as connection:
        connection.execute(
            predictions.update().where(predictions.c.id.in_(results)).values(input_values=b"", sketch=None)
        )
        connection.execute(parcels.update().where(parcels.c.id.in_(files)).values(content=b""))
        # Without its digest, a profile that is sent again is stored again.
        expired = profiles.update().where(profiles.c.parcel.in_(files))
        connection.execute(expired.values(digest="expired:" + profiles.c.id))
        connection.execute(expired.where(profiles.c.state == "waiting").values(state="discarded"))
        audit.record(connection, "inputs.expired", _SUBJECT, by=_ACCOUNT, results=len(results), files=len(files))
    return True


def _expire_identifiers(context: Context, cutoff: datetime) -> bool:
    """A specimen stays while a message about it is still to be delivered."""
    activity = sa.union_all(
        sa.select(predictions.c.sample.label("accession"), predictions.c.created_at.label("at")),
        sa.select(*orders.c["accession", "created_at"]),
        sa.select(*profiles.c["accession", "created_at"]),
        sa.select(releases.c.accession, audit_entries.c.at).join_from(
            releases, audit_entries, audit_entries.c.subject == "releases/" + releases.c.id
        ),
    ).subquery()
    owed = sa.select(deliveries.c.accession).where(deliveries.c.state.in_(["pending", "failed"]))
    expired = sa.select(activity.c.accession).where(activity.c.accession.not_in(owed)).group_by(activity.c.accession)
    old_files = sa.select(inbox_files.c.name).where(inbox_files.c.read_at < cutoff, inbox_files.c.state != "forgotten")
    with context.database.read() as connection:
        accessions = connection.scalars(expired.having(sa.func.max(activity.c.at) < cutoff).limit(_AT_ONCE)).all()
        records, names = find_records(connection, accessions), connection.scalars(old_files.limit(_AT_ONCE)).all()
        others, controls = find_other_ids(connection, records) if accessions else set(), control_ids(connection)
    if accessions:
        identifiers = identifiers_of(records, others)
        identifiers = replace(identifiers, spared=identifiers.spared | controls)
        erase_records(context, records, identifiers, by=_ACCOUNT, reason="The retention period has ended.")
    for name in names:
        with context.database.write() as connection:
            forget_file_name(connection, name)
    return bool(accessions or names)
