from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from genejury_app.accounts.access import AnyRole
from genejury_app.lims.metrics import backlog_exposition
from genejury_app.monitoring.drift import WINDOW, find_drifting, measure_active, measure_drift
from genejury_app.monitoring.metrics import exposition, queue_exposition
from genejury_app.monitoring.schemas import Drift, Health
from genejury_app.registry.parameters import Name, Number
from genejury_app.registry.service import get_served
from genejury_app.web.routing import Db, api_router

router = api_router("", tag="Monitoring")


@router.get("/healthz")
async def check_liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz")
def check_readiness(database: Db) -> Health:
    """The database answers too, and has room for results."""
    database.check_ready()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(_: AnyRole, database: Db) -> Response:
    """For Prometheus: this server's requests, the outcomes and drift of every active version, and what work waits."""
    with database.read() as connection:
        drifts = measure_active(connection)
        backlog = backlog_exposition(connection) + queue_exposition(connection)
    return Response(exposition(drifts) + backlog, media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v1/drift-alerts")
def list_drift_alerts(_: AnyRole, database: Db) -> list[Drift]:
    """The drift of each active version that has an alert."""
    with database.read() as connection:
        return find_drifting(connection)


@router.get("/v1/models/{name}/versions/{number}/drift")
def get_drift(
    _: AnyRole,
    database: Db,
    name: Name,
    number: Number,
    window: Annotated[int, Query(ge=1, le=10_000, description="How many of the newest samples.")] = WINDOW,
) -> Drift:
    """The version's recent outcomes and inputs, against its validation."""
    with database.read() as connection:
        return measure_drift(connection, get_served(connection, name, number), window=window)
