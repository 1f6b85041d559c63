"""A short way to the busiest routes. FastAPI's layers take about as long as a sample's result."""

from collections.abc import Sequence

from starlette.requests import Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from genejury_app.web.routing import GuardedRoute, Handler


class DirectRoute(GuardedRoute):
    """The endpoint gets the bare request. Its dependencies only guard and describe it."""

    def get_unguarded_handler(self) -> Handler:
        return self.endpoint


class DirectMiddleware:
    """Hands a POST straight to its direct route. `RequestMiddleware`, further out, words the errors."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self.handlers = [(route, route.get_route_handler()) for route in routes if isinstance(route, DirectRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for route, handle in self.handlers:
                if found := route.path_regex.fullmatch(scope["path"]):
                    scope.update(route=route, path_params=found.groupdict())
                    response = await handle(Request(scope, receive))
                    await response(scope, receive, send)
                    return
        await self.app(scope, receive, send)
