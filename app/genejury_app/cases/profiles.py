"""Expression profiles that are kept for an order, and the choices that a person makes among them."""

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.access import sent_by
from genejury_app.cases.orders import find_orders, get_order, move_order
from genejury_app.cases.schemas import SIGNED, Profile, ProfileState, required_reason
from genejury_app.cases.tables import IS_LIVE, NOT_DISCARDED, orders, profiles, result_states
from genejury_app.db.columns import new_id
from genejury_app.db.paging import Page, Paging, fetch_page, screening
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.errors import ConflictError, ForbiddenError, NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged

_others = profiles.alias("others")
# Counts, because for EXISTS PostgreSQL may read the whole table into a hash, however short the page.
_OTHERS = (
    sa.select(sa.func.count())
    .where(_others.c.accession == profiles.c.accession, _others.c.id != profiles.c.id, _others.c.state != "discarded")
    .scalar_subquery()
)
_ORDERS = sa.select(sa.func.count()).where(orders.c.accession == profiles.c.accession, IS_LIVE)
_WAITING_ORDERS = _ORDERS.where(*screening(orders, state="waiting"))
_WAITS_FOR = sa.case(
    (profiles.c.state != "waiting", None),
    (profiles.c.held, "A result of it was taken back. Discard it if the sample was wrong, or else use it."),
    (_OTHERS > 0, "A different profile has the same accession. Use this one, or discard it."),
    (_ORDERS.scalar_subquery() == 0, "No order has this accession."),
    (_WAITING_ORDERS.scalar_subquery() > 0, "Its order waits too, and says for what."),
    else_="Its order has a result that was made without it. Use this profile, or discard it.",
)
_PROFILES = sa.select(
    profiles,
    _WAITS_FOR.label("waits_for"),
    _OTHERS.label("other_profiles"),
    _ORDERS.scalar_subquery().label("live_orders"),
)


def use_profile(
    connection: sa.Connection,
    profile_id: str,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
    owner: str | None = None,
) -> Profile:
    """Make this its accession's only profile, and have the accession's orders classified with it."""
    profile = _get_unchanged(connection, profile_id, replaces, owner)
    same_accession = profiles.c.accession == profile.accession
    others = find_profiles(connection, same_accession, profiles.c.id != profile.id, NOT_DISCARDED)
    live_orders = find_orders(connection, orders.c.accession == profile.accession, IS_LIVE)
    if owner and ({each.created_by for each in others} | {each.created_by for each in live_orders}) - {owner}:
        raise ForbiddenError("That would change another account's order or profile, which also needs the role read.")
    if profile.state == "waiting" and not (others or live_orders or profile.held):
        raise ConflictError(
            f"No order has the accession {profile.accession!r}. Place one, or attach the profile to one."
        )
    for other in others:
        move_profile(connection, other, "discarded", by=by, reason=reason)
    if profile.state != "used":
        move_profile(connection, profile, "waiting", by=by, reason=reason, held=False)
        for order in live_orders:
            move_order(connection, order, "waiting", by=by, reason=reason)
    return get_profile(connection, profile_id)


def discard_profile(
    connection: sa.Connection,
    profile_id: str,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
    owner: str | None = None,
) -> Profile:
    profile = _get_unchanged(connection, profile_id, replaces, owner)
    if profile.state == "used" and supports_a_result(connection, profile):
        raise ConflictError(
            "A result rests on this profile. Use another profile in its place, or first dismiss or withdraw the result."
        )
    if profile.state != "discarded":
        move_profile(connection, profile, "discarded", by=by, reason=reason)
    return get_profile(connection, profile_id)


def attach_profile(
    connection: sa.Connection,
    profile_id: str,
    *,
    order: str,
    by: str,
    reason: str,
    replaces: str | None = UNCHECKED,
    owner: str | None = None,
) -> Profile:
    """Give a profile whose ID was mistyped to an order. It is discarded, and a copy gets the order's accession."""
    profile, reason = _get_unchanged(connection, profile_id, replaces, owner), required_reason(reason)
    target = get_order(connection, order, owner=owner)
    if profile.state != "waiting" or profile.live_orders:
        raise ConflictError("Only a waiting profile whose accession has no order can be attached to another order.")
    if target.state != "waiting":
        raise ConflictError(f"The order for {target.accession!r} is not waiting for a profile.")
    row = dict(connection.execute(profiles.select().filter_by(id=profile.id)).mappings().one())
    if find_profiles(connection, profiles.c.accession == target.accession, profiles.c.digest == row["digest"]):
        raise ConflictError(f"This profile has already been sent as {target.accession!r}.")
    row |= {
        "id": new_id(),
        "accession": target.accession,
        "sent_as": profile.sent_as or profile.accession,
        "held": False,
    }
    connection.execute(profiles.insert(), row)
    move_profile(connection, profile, "discarded", by=by, reason=reason)
    links = {"original": profile.id, "order": target.id}
    audit.record(connection, "profile.attached", f"profiles/{row['id']}", by=by, reason=reason, **links)
    return get_profile(connection, row["id"])


def _get_unchanged(connection: sa.Connection, profile_id: str, replaces: str | None, owner: str | None) -> Profile:
    profile = get_profile(connection, profile_id, owner=owner)
    check_unchanged(replaces, profile.revision, what="This profile")
    return profile


def supports_a_result(connection: sa.Connection, profile: Profile) -> bool:
    """Whether a result of this profile is signed, or waits to be."""
    results = sa.select(predictions.c.id).where(predictions.c.sample == profile.accession)
    its_own = (result_states.c.prediction.in_(results), result_states.c.profile == profile.id)
    statuses = connection.scalars(sa.select(result_states.c.status).where(*its_own))
    return not {"preliminary", *SIGNED}.isdisjoint(statuses)


def move_profile(
    connection: sa.Connection,
    profile: Profile,
    state: ProfileState,
    *,
    by: str,
    reason: str | None = None,
    held: bool | None = None,
) -> None:
    """A profile that is `held` stays so, even if it is discarded and sent again, until someone uses it."""
    changes = {} if held is None else {"held": held}
    connection.execute(profiles.update().where(profiles.c.id == profile.id).values(state=state, **changes))
    audit.record(connection, f"profile.{state}", profile.subject, by=by, reason=reason, **changes)


def get_profile(connection: sa.Connection, profile_id: str, *, owner: str | None = None) -> Profile:
    if found := find_profiles(connection, profiles.c.id == profile_id, *sent_by(profiles, owner)):
        return found[0]
    raise NotFoundError("There is no profile with that ID.")


def list_profiles(
    connection: sa.Connection,
    paging: Paging,
    *,
    state: ProfileState | None = None,
    accession: str | None = None,
    run: str | None = None,
    owner: str | None = None,
) -> Page[Profile]:
    filters = {"accession": accession, "run": run, "state": state, "created_by": owner}
    return fetch_page(connection, _PROFILES, paging, key=profiles.c.id, item=Profile.model_validate, filters=filters)


def find_profiles(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Profile]:
    rows = connection.execute(_PROFILES.where(*conditions)).mappings()
    return sorted(map(Profile.model_validate, rows), key=lambda profile: profile.id)
