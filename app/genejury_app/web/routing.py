"""How the API's routes are made and described, and what they can ask for."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.routing import APIRoute
from fastapi.security.base import SecurityBase
from pydantic import BaseModel

from genejury.errors import InputError, listed
from genejury_app.db.database import Database
from genejury_app.db.paging import Paging
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from genejury_app.web.bodies import NOT_A_FORM, is_upload, load_json
from genejury_app.web.problems import DESCRIBED_RESPONSES

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_SCHEMAS = "#/components/schemas/"


class _StrictRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes]:
        async for chunk in super().stream():
            yield chunk
        await check_caller(self)  # The key may have been revoked while the body arrived.

    async def body(self) -> bytes:
        # A form has the far larger limit of what goes to disk.
        if is_upload(self.headers.get("content-type", "")):
            raise InputError(NOT_A_FORM)
        return await super().body()

    def form(self, **limits: Any) -> Any:
        if not is_upload(self.headers.get("content-type", "")):
            raise InputError("This route takes files, as multipart/form-data: curl -F file=@FILE")
        return super().form(**limits)

    async def json(self) -> Any:
        return load_json(await self.body())


class GuardedRoute(APIRoute):
    """Checks the caller before the body is read. FastAPI alone would take in all of it first."""

    def get_route_handler(self) -> Handler:
        guards = [needed.call for needed in self.dependant.dependencies if isinstance(needed.call, SecurityBase)]
        known = [field.alias for field in get_flat_params(self.dependant) if isinstance(field.field_info, params.Query)]
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            request = _StrictRequest(request.scope, request.receive)
            request.state.guards = guards
            await check_caller(request)
            # Passing over a misspelt filter would answer with other samples' results.
            if unknown := [name for name in request.query_params if name not in known]:
                allowed = f"Its query may hold {listed(known, most=20)}." if known else "Any options go in the body."
                raise InputError(f"This route takes no {listed(unknown)} in its query. {allowed}")
            return await handle(request)

        return guarded


async def check_caller(request: Request) -> None:
    """Refuse a key that may not use this route."""
    for guard in request.state.guards:
        await guard(request)


def api_router(prefix: str, *, tag: str) -> APIRouter:
    return APIRouter(
        prefix=prefix,
        tags=[tag],
        route_class=GuardedRoute,
        responses=DESCRIBED_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _database(request: Request) -> Database:
    database: Database = request.app.state.context.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.context.settings
    return settings


async def _paging(
    limit: Annotated[int, Query(ge=1, le=500)] = Paging.limit,
    cursor: Annotated[str | None, Query(max_length=200, description="The last page's `next_cursor`.")] = None,
) -> Paging:
    return Paging(limit, cursor)


AppContext = Annotated[Context, Depends(_context)]
Db = Annotated[Database, Depends(_database)]
Config = Annotated[Settings, Depends(_settings)]
Paged = Annotated[Paging, Depends(_paging)]


def schema_of(body: type[BaseModel]) -> dict[str, Any]:
    """For `openapi_extra`, where a route parses its body by itself. `describe_api` resolves the references."""
    schema = body.model_json_schema(ref_template=_SCHEMAS + "{model}")
    return {"$ref": _SCHEMAS + body.__name__, "$defs": {**schema.pop("$defs", {}), body.__name__: schema}}


def describe_api(app: FastAPI) -> dict[str, Any]:
    """FastAPI's description, with the definitions from `schema_of` moved to where their references point."""
    description = FastAPI.openapi(app)
    operations = [operation for methods in description["paths"].values() for operation in methods.values()]
    for operation in operations:
        for form in operation.get("requestBody", {}).get("content", {}).values():
            for name, schema in form.get("schema", {}).pop("$defs", {}).items():
                description["components"]["schemas"].setdefault(name, schema)
    return description
