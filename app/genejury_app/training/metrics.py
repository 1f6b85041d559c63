"""The queue as Prometheus metrics, so that a site with no live worker raises an alarm."""

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from genejury_app.training.schemas import UNFINISHED
from genejury_app.training.service import count_trainings


def queue_exposition(connection: sa.Connection) -> bytes:
    registry = CollectorRegistry()
    gauge = Gauge("genejury_trainings", "Trainings that are queued or running.", ["state"], registry=registry)
    for state in UNFINISHED:
        gauge.labels(state).set(count_trainings(connection, state))
    return generate_latest(registry)
