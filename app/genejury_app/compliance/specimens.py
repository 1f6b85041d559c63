"""Which stored records belong to a specimen or a patient, and which specimen an audit entry is about."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, get_args

import sqlalchemy as sa
from pydantic import Field

from genejury_app.audit import service as audit
from genejury_app.audit.schemas import AuditEntry
from genejury_app.audit.tables import audit_entries
from genejury_app.cases.tables import IS_LIVE, orders, profiles, releases
from genejury_app.db.paging import Page, Paging
from genejury_app.lims.tables import deliveries
from genejury_app.predictions.tables import predictions

Rows = list[sa.Row[Any]]

_SOUGHT_IN_LISTS = 100  # SQLite limits the depth of an expression.


@dataclass(frozen=True, kw_only=True)
class Records:
    """The rows of some specimens. Each has an `id`, and the columns that tie it to other records."""

    accessions: frozenset[str]
    predictions: Rows
    orders: Rows
    profiles: Rows
    releases: Rows
    deliveries: Rows

    @property
    def subjects(self) -> list[str]:
        """Their names in the audit trail."""
        kinds = ("predictions", "orders", "profiles", "releases", "deliveries")
        return [f"{kind}/{row.id}" for kind in kinds for row in getattr(self, kind)]

    @property
    def runs(self) -> set[str]:
        return {row.run for row in self.predictions + self.profiles if row.run}


def ids_of(rows: Rows) -> list[str]:
    return [row.id for row in rows]


def find_records(connection: sa.Connection, accessions: Collection[str], order_ids: Collection[str] = ()) -> Records:
    """All the records of those specimens, and those further orders with their releases."""

    def rows(table: sa.Table, *columns: str, where: sa.ColumnElement[bool]) -> Rows:
        return list(connection.execute(sa.select(*table.c["id", *columns]).where(where).order_by(table.c.id)))

    # A profile that was attached to an order has left its discarded original behind, under the mistyped ID.
    attached = sa.select(*profiles.c["sent_as", "digest"]).where(profiles.c.accession.in_(accessions))
    originals = [tuple(row) for row in connection.execute(attached.where(profiles.c.sent_as.is_not(None)))]
    is_profile: sa.ColumnElement[bool] = profiles.c.accession.in_(accessions)
    if originals:
        is_profile |= sa.tuple_(*profiles.c["accession", "digest"]).in_(originals)
    is_order = orders.c.accession.in_(accessions) | orders.c.id.in_(order_ids)
    is_release: sa.ColumnElement[bool] = releases.c.accession.in_(accessions)
    if order_ids:
        is_release |= releases.c.order_id.in_(order_ids)
    released = rows(releases, "number", where=is_release)
    return Records(
        accessions=frozenset(accessions),
        predictions=rows(predictions, "run", where=predictions.c.sample.in_(accessions)),
        orders=rows(orders, "placer_order", "patient_id", where=is_order),
        profiles=rows(profiles, "accession", "run", "parcel", where=is_profile),
        releases=released,
        deliveries=rows(deliveries, "state", where=deliveries.c.release.in_(ids_of(released))),
    )


def find_records_of_patient(connection: sa.Connection, patient_id: str, issuer: str | None = None) -> Records:
    """The patient's orders and specimens. A specimen whose live order is another patient's is that patient's."""
    is_theirs = orders.c.patient_id == patient_id
    if issuer is not None:
        is_theirs &= sa.func.coalesce(orders.c.patient_issuer, "") == issuer
    theirs = connection.execute(sa.select(*orders.c["id", "accession"]).where(is_theirs)).all()
    accessions = {order.accession for order in theirs}
    anothers = sa.select(orders.c.accession).where(orders.c.accession.in_(accessions), IS_LIVE, ~is_theirs)
    return find_records(connection, accessions - set(connection.scalars(anothers)), [order.id for order in theirs])


class TrailEntry(AuditEntry):
    """An audit entry with what it is about, which is looked up as it is listed and is no part of the trail."""

    accession: str | None = Field(default=None, description="The specimen, unless it has been erased.")
    prediction: str | None = Field(default=None, description="A stored result of that case.")


def search_trail(
    connection: sa.Connection, paging: Paging, *, case: str | None = None, **filters: str | None
) -> Page[TrailEntry]:
    """`case` is an accession, a patient's ID or an order's number. The other filters are those of `list_entries`."""
    conditions = [_is_about(connection, case)] if case else []
    page = audit.list_entries(connection, paging, *conditions, **filters)
    about = _specimens_of(connection, (entry.subject for entry in page.items))
    items = [TrailEntry(**dict(entry), **about.get(entry.subject, {})) for entry in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


def _is_about(connection: sa.Connection, case: str) -> sa.ColumnElement[bool]:
    ordered = sa.select(orders.c.accession).where((orders.c.placer_order == case) | (orders.c.patient_id == case))
    records = find_records(connection, {case, *connection.scalars(ordered)})
    details = sa.cast(audit_entries.c.details, sa.Text)
    is_about_it: sa.ColumnElement[bool] = audit_entries.c.subject.in_(records.subjects)
    for kind in audit.RESULTS, *get_args(audit.ListedKind):
        newest = ids_of(getattr(records, kind))[-_SOUGHT_IN_LISTS:]
        is_about_it |= (audit_entries.c.subject == kind) & sa.or_(sa.false(), *map(details.contains, newest))
    return is_about_it


_SPECIMEN_OF = {
    "predictions": (predictions.c.id, sa.select(predictions.c.sample, predictions.c.id.label("prediction"))),
    "orders": (orders.c.id, sa.select(*orders.c["accession", "prediction"])),
    "profiles": (profiles.c.id, sa.select(profiles.c.accession, sa.null())),
    "releases": (releases.c.id, sa.select(*releases.c["accession", "prediction"])),
    "deliveries": (deliveries.c.id, sa.select(*releases.c["accession", "prediction"]).join_from(deliveries, releases)),
}


def _specimens_of(connection: sa.Connection, subjects: Iterable[str]) -> dict[str, dict[str, Any]]:
    split, found = [subject.partition("/") for subject in subjects], {}
    for kind, (key, query) in _SPECIMEN_OF.items():
        wanted = query.add_columns(key).where(key.in_([name for each, _, name in split if each == kind]))
        for accession, prediction, name in connection.execute(wanted):
            found[f"{kind}/{name}"] = {"accession": accession, "prediction": prediction}
    return found
