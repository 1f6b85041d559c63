"""Where an order meets its profile, whichever came first, and gets a result."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from genejury.data.profiles import Profiles, Reading
from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.orders.service import HAS_ACTIVE_VERSION, PROFILE_COUNT, get_order, move_order
from genejury_app.cases.orders.tables import orders
from genejury_app.cases.profiles.parcels import get_parcel
from genejury_app.cases.profiles.service import get_profile, move_profile
from genejury_app.cases.profiles.tables import IN_PLAY, profiles
from genejury_app.cases.releases.service import current_release, describe, issue
from genejury_app.predictions.inputs import align
from genejury_app.predictions.service import classify
from genejury_app.registry.service import get_served
from genejury_app.registry.tables import versions
from genejury_app.runtime.context import Context

logger = logging.getLogger(__name__)

_ACCOUNT = "(worker)"


class _Match(NamedTuple):
    order: str
    accession: str
    profile: str
    parcel: str
    model: str
    version: int


_UNTRIED = orders.c.tried_profile.is_distinct_from(profiles.c.id) | (orders.c.tried_version != versions.c.version)
_MATCHES = (
    sa.select(orders.c.id, orders.c.accession, profiles.c.id, profiles.c.parcel, orders.c.model, versions.c.version)
    .join_from(orders, profiles, (profiles.c.accession == orders.c.accession) & IN_PLAY)
    .join(versions, HAS_ACTIVE_VERSION)
    .where(orders.c.state == "waiting", PROFILE_COUNT == 1, _UNTRIED)
    .order_by(orders.c.id)
)


def classify_ready_orders(context: Context) -> bool:
    """Classify the oldest order that is ready, and with it all that need the same file read for the same model."""
    with context.database.read() as connection:
        if not (oldest := _find_matches(connection, _MATCHES.limit(1))):
            return False
        first = oldest[0]
        alike = _MATCHES.where(profiles.c.parcel == first.parcel, orders.c.model == first.model)
        matches = _find_matches(connection, alike.where(versions.c.version == first.version))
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


def _find_matches(connection: sa.Connection, query: sa.Select[str, str, str, str, str, int]) -> list[_Match]:
    return [_Match(*row) for row in connection.execute(query)]


def _classify(context: Context, first: _Match, matches: list[_Match]) -> None:
    with context.database.read() as connection:
        served, parcel = get_served(connection, first.model, first.version), get_parcel(connection, first.parcel)
    readings = parcel.read(context.settings, served.model)
    for match in matches:
        with _holding_on_failure(context, [match]):
            _conclude(context, match, align(_pick(readings, match.accession), served, context.settings))


def _pick(readings: list[Reading], accession: str) -> Reading:
    for reading in readings:
        if accession in reading.samples:
            return reading.take([reading.samples.index(accession)])
    raise InputError("Read with the model's genes in mind, the file has other samples than it seemed to.")


def _conclude(context: Context, match: _Match, sample_or_problem: Profiles | str) -> None:
    with context.database.write() as connection:
        # By now it may have been cancelled or done by another worker, or have a new profile or version.
        if _find_matches(connection, _MATCHES.where(orders.c.id == match.order)) != [match]:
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
    [prediction] = classify(connection, get_served(connection, match.model), sample, by=_ACCOUNT)
    if profile.state != "used":
        move_profile(connection, profile, "used", by=_ACCOUNT)
    move_order(connection, order, "resulted", by=_ACCOUNT, prediction=prediction.id)
    current = current_release(connection, order.accession, order.test_code, order)
    # After a signed result, the LIMS hears of a new one only as a correction.
    if current is None or current.status == "preliminary":
        issue(connection, describe(connection, prediction, order.test_code, order), replaces=current, by=_ACCOUNT)
