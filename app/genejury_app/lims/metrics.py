"""What waits, as Prometheus metrics, so that a stuck result raises an alarm before anyone asks for it."""

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from genejury_app.cases.worklist import count_waiting
from genejury_app.db.columns import now
from genejury_app.lims.schemas import OWED
from genejury_app.lims.tables import IS_POLL_FAILING, deliveries

_WORKLISTS = {"failed_deliveries": deliveries.c.state == "failed", "failed_polls": IS_POLL_FAILING}
_OLDEST_OWED = (
    sa.select(deliveries.c.destination, sa.func.min(deliveries.c.created_at))
    .where(deliveries.c.state.in_(OWED))
    .group_by(deliveries.c.destination)
)


def backlog_exposition(connection: sa.Connection) -> bytes:
    registry = CollectorRegistry()
    waiting = Gauge("genejury_worklist_items", "What waits on each worklist.", ["list"], registry=registry)
    lag = Gauge(
        "genejury_delivery_lag_seconds", "Age of the oldest undelivered message.", ["destination"], registry=registry
    )
    for name, count in count_waiting(connection, with_unordered=False).items():
        waiting.labels(name).set(count)
    for name, condition in _WORKLISTS.items():
        waiting.labels(name).set(connection.execute(sa.select(sa.func.count()).where(condition)).scalar_one())
    for destination, oldest in connection.execute(_OLDEST_OWED):
        lag.labels(destination).set((now() - oldest).total_seconds())
    return generate_latest(registry)
