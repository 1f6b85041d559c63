"""Takes SENAITE's open analyses as orders, and notices what has happened to them there since."""

import asyncio
import logging
from collections.abc import Awaitable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypeVar

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.cases.decisions import cancel_order
from genejury_app.cases.orders import find_orders, place_order
from genejury_app.cases.schemas import SIGNED, NewOrder, Order
from genejury_app.cases.tables import IS_LIVE, orders, releases
from genejury_app.db.columns import now
from genejury_app.lims.destinations import load_destination
from genejury_app.lims.formats.senaite import OPEN_STATES, Item, Senaite
from genejury_app.lims.formats.transport import DeliveryFailure, within_timeout
from genejury_app.lims.outbox import find_deliveries, mark_failed
from genejury_app.lims.schemas import NewDestination
from genejury_app.lims.tables import deliveries, destinations
from genejury_app.runtime.context import Context
from genejury_app.web.bodies import validated

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A rerun takes a signed order back to these states, but then it is our own result that closed the analysis.
_IS_UNANSWERED = orders.c.state.in_(["waiting", "resulted"]) & ~sa.exists().where(
    releases.c.accession == orders.c.accession, releases.c.order_id == orders.c.id, releases.c.status.in_(SIGNED)
)
_REOPENED = (
    "SENAITE has opened this analysis again, so it no longer holds this result. Send it again, or give this message up."
)
_ANSWERED_BY_STAFF = (
    "In SENAITE, someone has submitted another result in the place of this one. If that one is wrong, retract it there "
    "and send this again. If it is right, give this message up, and correct or withdraw the result here."
)
_UNVERIFIED_STATES = [*OPEN_STATES, "to_be_verified"]


def poll_senaite(context: Context) -> bool:
    """Poll each active SENAITE destination whose turn has come, and note on it how that went."""
    last_turn = now() - timedelta(seconds=context.settings.senaite_poll_seconds)
    due = sa.select(destinations.c.name).where(
        destinations.c.format == "senaite-api",
        destinations.c.state == "active",
        destinations.c.polled_at.is_(None) | (destinations.c.polled_at <= last_turn),
    )
    with context.database.read() as connection:
        names = connection.scalars(due).all()
    for name in names:
        problem = _poll(context, name)
        with context.database.write() as connection:
            outcome = {"polled_at": now(), "poll_problem": problem}
            connection.execute(destinations.update().where(destinations.c.name == name).values(outcome))
    return False


def _poll(context: Context, name: str) -> str | None:
    """What went wrong, if anything."""
    try:
        with context.database.read() as connection:
            destination = load_destination(connection, name, context.settings)
        asyncio.run(_Poll(context, destination).run())
    except (DeliveryFailure, InputError) as failure:
        logger.warning("orders could not be fetched", extra={"destination": name})
        return str(failure)
    except Exception:
        logger.exception("fetching orders failed", extra={"destination": name})
        return "The service failed to fetch its orders. Its log has the cause."
    return None


@dataclass(frozen=True)
class _Poll:
    context: Context
    destination: NewDestination
    started_at: datetime = field(default_factory=now)

    @property
    def account(self) -> str:
        """The orders' `created_by`, which says that they are this destination's."""
        return f"(senaite {self.destination.name})"

    async def run(self) -> None:
        """One test or analysis that cannot be taken holds up no other. The first such problem is raised at the end."""
        problems = []
        async with Senaite(self.destination, self.context.settings) as senaite:
            await self._ask(senaite.check_user())
            for code in self.destination.test_codes:
                listed = await self._ask(senaite.find("analysis", getKeyword=code, review_state=_UNVERIFIED_STATES))
                analyses = {each["getRequestID"]: each for each in listed if _is_open(each, code)}
                problems += self._take(code, analyses)
                self._notice_replaced(code, analyses.keys(), _REOPENED)
                by_staff = {each["getRequestID"] for each in listed if self._is_submitted_by_staff(each, code)}
                self._notice_replaced(code, by_staff, _ANSWERED_BY_STAFF)
                for order in self._unanswered_orders(code):
                    if order.accession not in analyses:
                        problems += await self._ask(self._cancel_if_closed(senaite, order))
            await self._ask(senaite.check_services(self.destination.test_codes))
        if problems:
            raise DeliveryFailure(problems[0])

    def _ask(self, request: Awaitable[T]) -> Awaitable[T]:
        return within_timeout(request, self.context.settings)

    def _take(self, code: str, analyses: dict[str, Item]) -> list[str]:
        """Place an order for each open analysis that has none. Returns the problems."""
        problems = []
        with self.context.database.read() as connection:
            live = find_orders(connection, IS_LIVE, orders.c.test_code == code, orders.c.accession.in_(analyses))
        for sample_id in sorted(analyses.keys() - {order.accession for order in live}):
            sampled = analyses[sample_id].get("getDateSampled")
            fields = {"accession": sample_id, "test_code": code, "collected_at": sampled}
            try:
                with self.context.database.write() as connection:
                    place_order(connection, validated(NewOrder, fields), by=self.account)
            except InputError as error:
                problems.append(f"An open analysis could not be taken as an order. {error}")
        return problems

    def _is_submitted_by_staff(self, analysis: Item, keyword: str) -> bool:
        is_submitted = (analysis["getKeyword"], analysis["review_state"]) == (keyword, "to_be_verified")
        return is_submitted and analysis["getSubmittedBy"] != self.destination.username

    def _notice_replaced(self, code: str, sample_ids: Collection[str], problem: str) -> None:
        """Where we had delivered these samples' results, they have since been retracted or sent for a retest."""
        standing = sa.select(releases.c.id).where(
            releases.c.accession.in_(sample_ids),
            releases.c.test_code == code,
            releases.c.status.in_(SIGNED),
            releases.c.superseded_by.is_(None),
        )
        with self.context.database.write() as connection:
            for delivery in find_deliveries(
                connection,
                deliveries.c.destination == self.destination.name,
                deliveries.c.release.in_(standing),
                deliveries.c.delivered_at < self.started_at,
            ):
                mark_failed(connection, delivery, problem, by=self.account)

    def _unanswered_orders(self, code: str) -> list[Order]:
        with self.context.database.read() as connection:
            ours = (orders.c.created_by == self.account, orders.c.test_code == code)
            return find_orders(connection, _IS_UNANSWERED, *ours)

    async def _cancel_if_closed(self, senaite: Senaite, order: Order) -> list[str]:
        """An analysis can be missed as pages shift, so its absence from the list is checked first."""
        analyses = await senaite.find_analyses(order.accession, order.test_code)
        if any(_is_open(each, order.test_code) for each in analyses):
            return []
        if not analyses and not await senaite.find_sample(order.accession):
            return ["SENAITE no longer shows the sample of an order that it placed. Cancel that order here."]
        state = analyses[-1]["review_state"].replace("_", " ") if analyses else "removed"
        with self.context.database.write() as connection:
            if find_orders(connection, orders.c.id == order.id, _IS_UNANSWERED):
                cancel_order(connection, order.id, by=self.account, reason=f"In SENAITE its analysis is {state}.")
        return []


def _is_open(analysis: Item, keyword: str) -> bool:
    return analysis["getKeyword"] == keyword and analysis["review_state"] in OPEN_STATES
