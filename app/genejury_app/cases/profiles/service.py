from collections.abc import Iterator
from functools import cache

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.orders.service import IS_LIVE, find_orders, move_order
from genejury_app.cases.orders.tables import orders
from genejury_app.cases.profiles.parcels import Arrival, store_parcel
from genejury_app.cases.profiles.schemas import Profile, ProfileState, ReceivedProfiles
from genejury_app.cases.profiles.tables import IN_PLAY, profiles
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page, matching, screening
from genejury_app.runtime.errors import ConflictError, NotFoundError

_others = profiles.alias("others")
# Counts, because for EXISTS PostgreSQL may read the whole table into a hash, however short the page.
_RIVALS = sa.select(sa.func.count()).where(
    _others.c.accession == profiles.c.accession, _others.c.id != profiles.c.id, _others.c.state != "discarded"
)
_ORDERS = sa.select(sa.func.count()).where(orders.c.accession == profiles.c.accession, IS_LIVE)
_WAITING_ORDERS = _ORDERS.where(*screening(orders, state="waiting"))
_WAITS_FOR = sa.case(
    (profiles.c.state != "waiting", None),
    (_RIVALS.scalar_subquery() > 0, "A different profile has the same accession. Use this one, or discard it."),
    (_ORDERS.scalar_subquery() == 0, "No order has this accession."),
    (_WAITING_ORDERS.scalar_subquery() > 0, "Its order waits too, and says for what."),
    else_="Its order has a result that was made without it. Use this profile, or discard it.",
)
_PROFILES = sa.select(profiles, _WAITS_FOR.label("waits_for"))


def receive_profiles(connection: sa.Connection, *arrivals: Arrival, by: str) -> ReceivedProfiles:
    """Keep each sample that is new. One that came before, with the same values, is not kept twice."""
    return ReceivedProfiles(profiles=[each for arrival in arrivals for each in _receive(connection, arrival, by=by)])


def _receive(connection: sa.Connection, arrival: Arrival, *, by: str) -> Iterator[Profile]:
    parcel_id = cache(lambda: store_parcel(connection, arrival))
    shared = {"source": arrival.source, "state": "waiting", "created_by": by, "created_at": now()}
    for accession, digest in arrival.digests.items():
        same = matching(profiles, accession=accession, digest=digest)
        known = _find(connection, *same)
        if not known:
            row = {"id": new_id(), "accession": accession, "digest": digest, "parcel": parcel_id(), **shared}
            connection.execute(profiles.insert(), row)
            audit.record(connection, "profile.received", f"profiles/{row['id']}", by=by, digest=digest)
        elif known[0].state == "discarded":
            move_profile(connection, known[0], "waiting", by=by, reason="It was sent again.")
        yield from _find(connection, *same)


def use_profile(connection: sa.Connection, profile_id: str, *, by: str, reason: str | None = None) -> Profile:
    """Make this its accession's only profile, and have the accession's orders classified with it."""
    profile = get_profile(connection, profile_id)
    for other in _find(connection, profiles.c.accession == profile.accession, profiles.c.id != profile.id, IN_PLAY):
        move_profile(connection, other, "discarded", by=by, reason=reason)
    if profile.state != "used":
        move_profile(connection, profile, "waiting", by=by, reason=reason)
        for order in find_orders(connection, orders.c.accession == profile.accession, IS_LIVE):
            move_order(connection, order, "waiting", by=by, reason=reason)
    return get_profile(connection, profile_id)


def discard_profile(connection: sa.Connection, profile_id: str, *, by: str, reason: str | None = None) -> Profile:
    profile = get_profile(connection, profile_id)
    standing = (orders.c.accession == profile.accession, orders.c.state.in_(["resulted", "signed"]))
    if profile.state == "used" and find_orders(connection, *standing):
        raise ConflictError(
            "A result rests on this profile. Use another profile in its place, "
            "or first cancel the order or withdraw the result."
        )
    if profile.state != "discarded":
        move_profile(connection, profile, "discarded", by=by, reason=reason)
    return get_profile(connection, profile_id)


def move_profile(
    connection: sa.Connection, profile: Profile, state: ProfileState, *, by: str, reason: str | None = None
) -> None:
    connection.execute(profiles.update().where(profiles.c.id == profile.id).values(state=state))
    audit.record(connection, f"profile.{state}", profile.subject, by=by, reason=reason)


def get_profile(connection: sa.Connection, profile_id: str) -> Profile:
    if found := _find(connection, profiles.c.id == profile_id):
        return found[0]
    raise NotFoundError("There is no profile with that ID.")


def list_profiles(
    connection: sa.Connection, paging: Paging, *, state: ProfileState | None = None, accession: str | None = None
) -> Page[Profile]:
    filters = {"accession": accession, "state": state}
    return fetch_page(connection, _PROFILES, paging, key=profiles.c.id, item=Profile.model_validate, filters=filters)


def _find(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Profile]:
    return [Profile.model_validate(row) for row in connection.execute(_PROFILES.where(*conditions)).mappings()]
