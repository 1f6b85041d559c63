"""A case as one reader may see it."""

from dataclasses import replace

import sqlalchemy as sa

from genejury.errors import listed
from genejury_app.cases.access import check_result, releases_of, results_of, sent_by
from genejury_app.cases.case import Case, open_case
from genejury_app.cases.catalogue import default_test_code
from genejury_app.cases.copies import find_copies
from genejury_app.cases.orders import find_orders
from genejury_app.cases.releases import describe
from genejury_app.cases.schemas import VOID, Copy, Release, Standing
from genejury_app.cases.tables import IS_LIVE, STATUS_OF_RESULT, orders, releases
from genejury_app.predictions.tables import predictions
from genejury_app.runtime.errors import ForbiddenError


def visible_part(connection: sa.Connection, case: Case, owner: str | None) -> Case:
    """The case with only that account's records, so that its obstacles and cautions tell nothing of another's.

    It is for showing. Every decision is checked against the whole case.
    """
    if owner is None:
        return case
    prediction = case.prediction
    check_result(connection, owner, prediction.id)
    own_results = sa.select(predictions.c.id).where(predictions.c.sample == prediction.sample, *results_of(owner))
    own_releases = sa.select(releases.c.id).where(releases.c.accession == prediction.sample, *releases_of(owner))
    visible = {*connection.scalars(own_results), *connection.scalars(own_releases)}
    order = case.order if case.order and case.order.created_by == owner else None
    return replace(
        case,
        test_code=case.test_code if order else default_test_code(connection, prediction.model.name),
        order=order,
        has_several_orders=False,
        cancelled_orders=[each for each in case.cancelled_orders if each.created_by == owner],
        similar_accessions=[],
        results=[each for each in case.results if each.prediction in visible],
        other_tests_results=[each for each in case.other_tests_results if each.prediction in visible],
        releases=[each for each in case.releases if each.id in visible],
        profiles=[each for each in case.profiles if each.created_by == owner],
    )


def standing(connection: sa.Connection, case: Case, *, owner: str | None = None) -> Standing:
    """The case as its reader may see it."""
    seen, prediction_id = visible_part(connection, case, owner), case.prediction.id
    copies = find_copies(connection, [prediction_id], owner=owner).get(prediction_id, [])
    return Standing(
        status=seen.result.status,
        test_code=seen.test_code,
        order=seen.order,
        release=seen.own_release,
        current=seen.current,
        history=seen.releases,
        results=seen.results,
        actions=seen.actions,
        other_actions=seen.other_actions,
        obstacle=seen.obstacle,
        cautions=seen.cautions + _cautions_over_copies(connection, seen, copies, owner),
        concerns=seen.concerns,
        copies=copies,
        revision=case.revision,
    )


def _cautions_over_copies(connection: sa.Connection, case: Case, copies: list[Copy], owner: str | None) -> list[str]:
    """A copy can be one specimen under two names. It cannot be if the two orders are for different patients."""
    if not (copies and case.order):
        return []
    in_use = sa.select(predictions.c.sample).where(
        predictions.c.id.in_([copy.prediction for copy in copies]), STATUS_OF_RESULT.not_in(VOID)
    )
    their_orders = find_orders(connection, orders.c.accession.in_(in_use), IS_LIVE, *sent_by(orders, owner))
    samples = sorted({each.accession for each in their_orders if each.is_for_another_patient(case.order)})
    return [f"Its profile is also that of {listed(samples)}, which is another patient's."] if samples else []


def as_release(connection: sa.Connection, prediction_id: str, *, owner: str | None = None) -> Release:
    """Any stored result: its latest release or, if it has had none, what a preliminary one would say."""
    case = open_case(connection, prediction_id)
    seen, status = visible_part(connection, case, owner), case.result.status
    if seen.own_release != case.own_release:
        raise ForbiddenError("This result's release answers another account's order, and needs the role read.")
    order = seen.order if case.result.order_id else None
    release = seen.own_release or describe(connection, case.prediction, seen.test_code, order)
    if release.status == "preliminary" and not release.superseded_by and status in VOID:
        return release.taken_back("cancelled").model_copy(update={"reason": f"This result was {status}."})
    return release
