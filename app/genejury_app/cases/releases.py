"""Results as the LIMS is told them: preliminary, signed out, corrected or taken back."""

import secrets
from collections.abc import Callable, Iterable

import sqlalchemy as sa

from genejury.errors import InputError
from genejury.results import FiredRule
from genejury_app.audit import service as audit
from genejury_app.cases.access import releases_of
from genejury_app.cases.catalogue import find_test, get_result_codes
from genejury_app.cases.schemas import SIGNED, UNSIGNED, Feed, Order, OrderReference, Release, ResultStatus
from genejury_app.cases.tables import erased_releases, releases, result_states
from genejury_app.db.columns import now
from genejury_app.db.paging import Paging, along_index
from genejury_app.predictions.schemas import Prediction
from genejury_app.runtime.errors import ConflictError, NotFoundError

_ID_LENGTH = 20  # All that HL7 v2.5.1 allows a message's ID.

Subscriber = Callable[[sa.Connection, Release, int], None]
_subscribers: list[Subscriber] = []


def on_release(subscriber: Subscriber) -> Subscriber:
    """Have the function called with each release and its number, in the transaction that issues it."""
    _subscribers.append(subscriber)
    return subscriber


def describe(connection: sa.Connection, prediction: Prediction, test_code: str, order: Order | None) -> Release:
    """The result as a preliminary release that has not been issued."""
    codes, test = get_result_codes(connection, prediction.model.name), find_test(connection, test_code)
    call, committee, efunn = prediction.call, prediction.committee, prediction.efunn
    return Release(
        id=prediction.id.replace("-", "")[-_ID_LENGTH:].upper(),
        series=prediction.id,
        status="preliminary",
        accession=prediction.sample,
        test_code=test_code,
        test_name=test.name if test else test_code,
        order=OrderReference.model_validate(order, from_attributes=True) if order else None,
        outcome=prediction.outcome,
        call=call,
        code=codes.refusals[prediction.outcome] if call is None else codes.classes[call],
        family=prediction.family,
        family_code=None if prediction.family is None else codes.families[prediction.family],
        reports_family=bool(codes.families),
        differential=prediction.differential,
        probability=prediction.probabilities[call] if prediction.probabilities and call is not None else None,
        votes=committee.votes if committee else None,
        abstained=committee.abstained if committee else None,
        fired_rule=_rule_text(efunn.fired_rules[0]) if efunn and efunn.fired_rules else None,
        dissent=_dissent(prediction),
        composition=None if prediction.outcome == "unfamiliar" else prediction.composition,
        limitations=[] if call is None else prediction.limitations,
        reasons=prediction.reasons,
        model=prediction.model,
        research_use=prediction.research_use,
        prediction=prediction.id,
        analysed_at=prediction.created_at,
        issued_at=prediction.created_at,
    )


def _dissent(prediction: Prediction) -> dict[str, str]:
    verdicts = {"committee": prediction.committee, "efunn": prediction.efunn, "melm": prediction.melm}
    calls = {method: verdict.call for method, verdict in verdicts.items() if verdict and verdict.call is not None}
    return {method: call for method, call in calls.items() if prediction.call not in {None, call}}


def _rule_text(rule: FiredRule) -> str:
    return rule.text if rule.within_field else f"None fired. The nearest rule: {rule.text}"


def issue(
    connection: sa.Connection, draft: Release, *, replaces: Release | None, by: str, reason: str | None = None
) -> Release:
    """Store the release and put it in the outbox. Nothing reaches a LIMS in any other way."""
    if draft.research_use:
        raise ConflictError("A result for research use is never released.")
    if not _subscribers:
        raise RuntimeError("This process has not loaded the outbox, so the release would reach no LIMS.")
    stamps = {
        "id": secrets.token_hex(_ID_LENGTH // 2).upper(),
        "series": (replaces or draft).series,
        "supersedes": replaces and replaces.id,
        "issued_at": now(),
        "signed_by": None if draft.status in UNSIGNED else by,
        "reason": reason,
    }
    release = draft.model_copy(update=stamps)
    # Writers take turns, so these numbers commit in order, and a cursor over them misses nothing.
    number = _last_number(connection) + 1
    row = release.model_dump(include={"id", "series", "accession", "test_code", "prediction", "status"})
    row |= {"number": number, "order_id": release.order and release.order.id, "document": release.model_dump_json()}
    connection.execute(releases.insert(), row)
    if replaces:
        connection.execute(releases.update().where(releases.c.id == replaces.id).values(superseded_by=release.id))
        if replaces.status in {"preliminary", *SIGNED}:
            supersede(connection, [replaces.prediction])
    set_status(connection, release.prediction, release.status, order_id=row["order_id"])
    details = release.model_dump(include={"prediction", "code", "supersedes"})
    audit.record(connection, f"release.{release.status}", f"releases/{release.id}", by=by, reason=reason, **details)
    for subscriber in _subscribers:
        subscriber(connection, release, number)
    return release


def set_status(connection: sa.Connection, prediction_id: str, status: ResultStatus, **more: object) -> None:
    connection.execute(result_states.update().filter_by(prediction=prediction_id).values(status=status, **more))


def supersede(connection: sa.Connection, prediction_ids: Iterable[str]) -> None:
    for prediction_id in prediction_ids:
        set_status(connection, prediction_id, "superseded")


def find_releases(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Release]:
    """Newest first."""
    rows = connection.execute(releases.select().where(*conditions).order_by(releases.c.number.desc()))
    return [_release_of(row) for row in rows.mappings()]


def get_release(connection: sa.Connection, release_id: str, *, owner: str | None = None) -> Release:
    if found := find_releases(connection, releases.c.id == release_id, *releases_of(owner)):
        return found[0]
    raise NotFoundError("There is no release with that ID.")


def poll(
    connection: sa.Connection,
    paging: Paging,
    *,
    preliminary: bool = False,
    test_code: str | None = None,
    owner: str | None = None,
) -> Feed:
    """The releases after the cursor, oldest first."""
    cursor, last = paging.cursor or "0", _last_number(connection)
    if not cursor.isdecimal() or int(cursor) > last:
        raise InputError("The cursor is not one that this database gave out. After a restore, poll from the start.")
    query = releases.select().where(releases.c.number > int(cursor), *releases_of(owner))
    if not preliminary:
        query = query.where(releases.c.status.not_in(UNSIGNED))
    query = along_index(connection, query, releases.c.number, {"test_code": test_code}, descending=False)
    rows = connection.execute(query.limit(paging.limit)).mappings().all()
    return Feed(releases=[_release_of(row) for row in rows], cursor=str(rows[-1]["number"]) if rows else cursor)


def _last_number(connection: sa.Connection) -> int:
    return max(connection.scalar(sa.select(sa.func.max(table.c.number))) or 0 for table in (releases, erased_releases))


def _release_of(row: sa.RowMapping) -> Release:
    return Release.model_validate_json(row["document"]).model_copy(update={"superseded_by": row["superseded_by"]})
