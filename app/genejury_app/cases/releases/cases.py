"""A stored result, seen together with its order and with what the LIMS has been told."""

from dataclasses import dataclass

import sqlalchemy as sa

from genejury_app.cases.catalogue.service import default_test_code
from genejury_app.cases.orders.schemas import Order
from genejury_app.cases.orders.service import IS_LIVE, find_orders
from genejury_app.cases.orders.tables import orders
from genejury_app.cases.profiles.tables import profiles
from genejury_app.cases.releases.schemas import UNSIGNED, Action, Release, Standing
from genejury_app.cases.releases.service import current_release, describe, find_releases
from genejury_app.cases.releases.tables import releases
from genejury_app.db.paging import screening
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import get_prediction


@dataclass(frozen=True, kw_only=True)
class Case:
    prediction: Prediction
    candidates: list[Order]
    """The order that the result was made for or else, as it came another way, those that it could answer."""
    order: Order | None
    test_code: str
    own: Release | None
    """The latest release of this result."""
    current: Release | None
    """The latest release of any result for this accession and test."""
    has_waiting_profile: bool

    @property
    def was_signed(self) -> bool:
        """Whether the LIMS has had a signed result for this test, which only a correction can change."""
        return self.current is not None and self.current.status not in UNSIGNED

    @property
    def stands(self) -> bool:
        """Whether this is the signed result that the LIMS has now."""
        return self.own is not None and self.own == self.current and self.own.is_signed

    @property
    def obstacle(self) -> str | None:
        if self.prediction.research_use:
            return "This result is for research use: its version was not the active one. It cannot be released."
        if len(self.candidates) > 1:
            return "Several orders for this sample use this model. Send the profile to /v1/profiles to answer each."
        if self.order and self.order.state == "cancelled":
            return "This result's order was cancelled."
        return None if self.stands else self._doubt

    @property
    def _doubt(self) -> str | None:
        if self.own and self.own.superseded_by and not self.was_signed:
            return "A later result for this accession has replaced this one."
        if self.order and self.order.prediction == self.prediction.id:
            if self.order.state == "waiting":
                return "Another profile was chosen for this accession. Its result will replace this one."
            if self.has_waiting_profile:
                return "A different profile has arrived for this accession. Use it or discard it first."
        return None

    @property
    def actions(self) -> list[Action]:
        if self.obstacle:
            return []
        if self.stands:
            return ["correct", "withdraw"]
        return ["correct"] if self.was_signed else ["sign_out"]


def open_case(connection: sa.Connection, prediction_id: str) -> Case:
    prediction = get_prediction(connection, prediction_id)
    own = next(iter(find_releases(connection, releases.c.prediction == prediction.id)), None)
    candidates = _find_orders(connection, prediction, own)
    order = candidates[0] if len(candidates) == 1 else None
    filed = order or own
    test_code = filed.test_code if filed else default_test_code(connection, prediction.model.name)
    waiting = sa.exists().where(profiles.c.accession == prediction.sample, *screening(profiles, state="waiting"))
    return Case(
        prediction=prediction,
        candidates=candidates,
        order=order,
        test_code=test_code,
        own=own,
        current=current_release(connection, prediction.sample, test_code, order),
        has_waiting_profile=bool(connection.scalar(sa.select(waiting))),
    )


def _find_orders(connection: sa.Connection, prediction: Prediction, own: Release | None) -> list[Order]:
    if prediction.research_use:
        return []
    made_for = orders.c.id == own.order.id if own and own.order else orders.c.prediction == prediction.id
    same_test = orders.c.test_code == own.test_code if own else orders.c.model == prediction.model.name
    return find_orders(connection, made_for) or find_orders(
        connection, orders.c.accession == prediction.sample, same_test, IS_LIVE
    )


def standing(connection: sa.Connection, prediction_id: str) -> Standing:
    case = open_case(connection, prediction_id)
    history = find_releases(connection, releases.c.series == case.current.series) if case.current else []
    return Standing(release=case.own, history=history, actions=case.actions, obstacle=case.obstacle)


def as_release(connection: sa.Connection, prediction_id: str) -> Release:
    """Any stored result: its latest release or, if it has had none, what a preliminary one would say."""
    case = open_case(connection, prediction_id)
    if case.own:
        return case.own
    order = case.order if case.order and case.order.prediction == prediction_id else None
    return describe(connection, case.prediction, case.test_code, order)
