"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext
from functools import partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from genejury import __version__
from genejury_app.accounts import routes as accounts
from genejury_app.background import beside_requests
from genejury_app.cases import routes as cases
from genejury_app.cohorts import routes as cohorts
from genejury_app.compliance import routes as compliance
from genejury_app.console import routes as console
from genejury_app.console.routing import respond_to_unknown_address
from genejury_app.lims import routes as lims
from genejury_app.monitoring import routes as monitoring
from genejury_app.predictions import routes as predictions
from genejury_app.predictions.batching import Batcher
from genejury_app.predictions.inference import routes as inference
from genejury_app.registry import routes as registry
from genejury_app.reports import routes as reports
from genejury_app.runtime.context import Context
from genejury_app.training import routes as training
from genejury_app.web import problems
from genejury_app.web.middleware import RequestMiddleware
from genejury_app.web.routing import describe_api

ROUTERS = [
    predictions.router,
    inference.router,
    registry.router,
    cohorts.router,
    training.router,
    *cases.ROUTERS,
    *lims.ROUTERS,
    accounts.router,
    compliance.router,
    monitoring.router,
    reports.router,
    *console.ROUTERS,
]


def create_app(context: Context, *, requests_only: bool = False) -> FastAPI:
    """With `requests_only`, another process runs the background loops and listens for orders."""
    app = FastAPIOffline(  # Its page at /docs loads nothing from the internet.
        title="GeneJury",
        summary="Tells tumour types apart from gene expression, and says when it cannot.",
        version=__version__,
        lifespan=partial(_lifespan, requests_only=requests_only),
        exception_handlers=dict.fromkeys(problems.EXPECTED_ERRORS, problems.respond_with_problem),
        redoc_url=None,
        # FastAPI's own telemetry would export paths and errors, which can hold sample IDs.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.context = context
    app.add_exception_handler(404, respond_to_unknown_address)
    app.openapi = partial(describe_api, app)  # type: ignore[method-assign]
    app.add_middleware(RequestMiddleware, settings=context.settings)
    for router in ROUTERS:
        app.include_router(router)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI, *, requests_only: bool) -> AsyncIterator[None]:
    context: Context = app.state.context
    # After a signal uvicorn ends the process itself. Closing here leaves SQLite's one file complete, with no log.
    with closing(context.database), closing(Batcher(context)) as app.state.batcher:
        async with nullcontext() if requests_only else beside_requests(context):
            yield
