"""Make a case's results: when an order meets its profile, whichever came first, and when a version is replaced."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.access import check_result
from genejury_app.cases.case import Case, open_case
from genejury_app.cases.decisions import open_unchanged
from genejury_app.cases.intake import get_file_of, pick_sample
from genejury_app.cases.orders import HAS_ACTIVE_VERSION, PROFILE_COUNT, get_order, move_order
from genejury_app.cases.profiles import get_profile, move_profile
from genejury_app.cases.releases import describe, issue, set_status, supersede
from genejury_app.cases.schemas import Order
from genejury_app.cases.tables import NOT_DISCARDED, orders, profiles
from genejury_app.predictions.inputs import align
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import Judged, get_input, judge, store
from genejury_app.registry.service import Served, get_served, get_version
from genejury_app.registry.tables import versions
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.revisions import UNCHECKED
from genejury_app.web.idempotency import Attempt, earlier_reply, once

logger = logging.getLogger(__name__)

_ACCOUNT = "(worker)"


class _Match(NamedTuple):
    order: str
    accession: str
    profile: str
    sent_as: str | None
    parcel: str
    model: str
    version: int


_UNTRIED = orders.c.tried_profile.is_distinct_from(profiles.c.id) | (orders.c.tried_version != versions.c.version)
_MATCHES = (
    sa.select(*orders.c["id", "accession"], *profiles.c["id", "sent_as", "parcel"], orders.c.model, versions.c.version)
    .join_from(orders, profiles, (profiles.c.accession == orders.c.accession) & NOT_DISCARDED & ~profiles.c.held)
    .join(versions, HAS_ACTIVE_VERSION)
    .where(orders.c.state == "waiting", PROFILE_COUNT == 1, _UNTRIED)
    .order_by(orders.c.id)
)


def classify_ready_orders(context: Context) -> bool:
    """Classify the oldest order that is ready, and with it all that need the same file read for the same model."""
    with context.database.read() as connection:
        if not (oldest := _find_matches(connection, limit=1)):
            return False
        first = oldest[0]
        alike = profiles.c.parcel == first.parcel, orders.c.model == first.model, versions.c.version == first.version
        matches = _find_matches(connection, *alike)
    with _holding_on_failure(context, matches):
        _classify(context, first, matches)
    return True


@contextmanager
def _holding_on_failure(context: Context, matches: list[_Match]) -> Iterator[None]:
    """Note a failure on these orders, so that it holds up no others."""
    try:
        yield
    except OSError:
        raise
    except InputError as error:
        problem = f"The model cannot take its profile. {error}"
    except Exception:
        logger.exception("classifying an order failed", extra={"orders": [match.order for match in matches]})
        problem = "The service failed to classify its profile. Its log has the cause."
    else:
        return
    for match in matches:
        _conclude(context, match, problem)


def _find_matches(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[_Match]:
    return [_Match._make(row) for row in connection.execute(_MATCHES.where(*conditions).limit(limit))]


def _classify(context: Context, first: _Match, matches: list[_Match]) -> None:
    with context.database.read() as connection:
        served, file = get_served(connection, first.model, first.version), get_file_of(connection, first.profile)
    readings = file.read(context.settings, served.model)
    for match in matches:
        with _holding_on_failure(context, [match]):
            reading = pick_sample(readings, match.sent_as or match.accession, accession=match.accession)
            _conclude(context, match, align(reading, served, context.settings))


def _conclude(context: Context, match: _Match, sample_or_problem: Profiles | str) -> None:
    with context.database.write() as connection:
        # By now it may have been cancelled or done by another worker, or have a new profile or version.
        if _find_matches(connection, orders.c.id == match.order) != [match]:
            return
        if isinstance(sample_or_problem, str):
            _note_problem(connection, match, sample_or_problem)
        else:
            _fulfil(connection, match, sample_or_problem)


def _note_problem(connection: sa.Connection, match: _Match, problem: str) -> None:
    tried = {"tried_profile": match.profile, "tried_version": match.version}
    connection.execute(orders.update().where(orders.c.id == match.order).values(problem=problem, **tried))
    audit.record(connection, "order.held", f"orders/{match.order}", by=_ACCOUNT, reason=None, **tried)


def _fulfil(connection: sa.Connection, match: _Match, sample: Profiles) -> None:
    order, profile = get_order(connection, match.order), get_profile(connection, match.profile)
    [prediction] = store(
        connection, judge(get_served(connection, match.model), sample, by=_ACCOUNT, runs=[profile.run])
    )
    if profile.state != "used":
        move_profile(connection, profile, "used", by=_ACCOUNT)
    case = _answer_order(connection, order, prediction, profile=profile.id, by=_ACCOUNT)
    # Someone chose this profile over those of the order's earlier results.
    earlier = [each for each in case.unsigned if each.profile and each != case.result]
    supersede(connection, [each.prediction for each in earlier])


def _answer_order(
    connection: sa.Connection, order: Order, prediction: Prediction, *, profile: str | None, by: str
) -> Case:
    """Make it the result that the order waits with. After a signed one, the LIMS hears of it only as a correction."""
    set_status(connection, prediction.id, "preliminary", profile=profile)
    move_order(connection, order, "resulted", by=by, prediction=prediction.id)
    case = open_case(connection, prediction.id)
    if not (case.was_signed or case.would_be_brought_back):
        issue(connection, describe(connection, prediction, case.test_code, order), replaces=case.current, by=by)
    return case


def reclassify(
    context: Context,
    prediction_id: str,
    *,
    replaces: str | None = UNCHECKED,
    by: str,
    owner: str | None = None,
    attempt: Attempt | None = None,
) -> Prediction:
    """Classify a result's input again with the active version. The new result replaces it, unless it is signed."""
    with context.database.read() as connection:
        if attempt and (earlier := earlier_reply(connection, attempt, Prediction)):
            return earlier
        check_result(connection, owner, prediction_id)
        case = _open_to_reclassify(connection, prediction_id, replaces, owner)
        served = get_served(connection, case.prediction.model.name)
        reading = _read_input_again(connection, case, served, context)
    [judged] = judge(served, align(reading, served, context.settings), by=by, runs=[case.prediction.run])
    if not case.result.profile and judged.prediction.input.genes_missing > case.prediction.input.genes_missing:
        raise ConflictError(f"{served.version} reads genes that were not stored with this result. Send its file again.")
    with context.database.write() as connection:
        return once(connection, attempt, Prediction, lambda: _store_successor(connection, case, judged, by=by))


def _store_successor(connection: sa.Connection, seen: Case, judged: Judged, *, by: str) -> Prediction:
    earlier_id, model = seen.prediction.id, judged.prediction.model
    case = open_unchanged(connection, earlier_id, seen.revision)
    if get_version(connection, model.name).version != model.version:
        raise ConflictError("The model's active version has just changed. Try again.")
    [prediction] = store(connection, [judged])
    audit.record(connection, "result.reclassified", f"predictions/{earlier_id}", by=by, successor=prediction.id)
    if case.order and case.result.order_id:
        _answer_order(connection, case.order, prediction, profile=case.result.profile, by=by)
    if not case.stands:
        supersede(connection, [earlier_id])
    return prediction


def _open_to_reclassify(connection: sa.Connection, prediction_id: str, replaces: str | None, owner: str | None) -> Case:
    case = open_unchanged(connection, prediction_id, replaces)
    if "reclassify" not in case.other_actions:
        raise ConflictError(
            "Only a signed or waiting result of a version that is no longer active is classified again."
        )
    case.check_may_change_order(owner)
    return case


def _read_input_again(connection: sa.Connection, case: Case, served: Served, context: Context) -> Reading:
    """From its file where that was kept, as the stored input has only the genes of the result's own version."""
    prediction = case.prediction
    if case.result.profile:
        profile = get_profile(connection, case.result.profile)
        readings = get_file_of(connection, profile.id).read(context.settings, served.model)
        return pick_sample(readings, profile.sent_as or profile.accession, accession=profile.accession)
    stored = get_input(connection, prediction.id)
    genes = get_served(connection, prediction.model.name, prediction.model.version).model.genes
    return Reading(samples=stored.samples, genes=genes, values=stored.values, unit=stored.unit, details=stored.details)
