"""What the console sends: pages, the redirects between them, figures, and its static files."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, get_args
from urllib.parse import quote, unquote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader

from genejury.data.units import Unit
from genejury_app.accounts.roles import Role
from genejury_app.cases.schemas import VOID
from genejury_app.console.access import NOTICE, SESSION, form_token, set_cookie
from genejury_app.console.messages import for_browser
from genejury_app.reports import templating
from genejury_app.reports.drawing import draw
from genejury_app.reports.routes import SELF_CONTAINED
from genejury_app.reports.standing import STATUSES

if TYPE_CHECKING:
    from genejury.figures.gallery import Gallery

_environment = templating.environment.overlay(
    loader=ChoiceLoader([PackageLoader("genejury_app.console"), PackageLoader("genejury_app.reports")])
)
_environment.filters = _environment.filters | {"for_browser": for_browser}
_environment.globals = _environment.globals | {"STATUSES": STATUSES, "VOID": VOID}


def page(request: Request, template: str, *, status: int = 200, **content: object) -> HTMLResponse:
    shared = {
        "request": request,
        "user": getattr(request.state, "caller", None),
        "token": form_token(request.cookies.get(SESSION, "")),
        "notice": unquote(request.cookies.get(NOTICE, "")),
        "assets": assets_digest(),
        "ROLES": list(Role),
        "UNITS": [(unit, unit) for unit in get_args(Unit)],
    }
    response = HTMLResponse(_environment.get_template(template).render(shared | content), status)
    if NOTICE in request.cookies:
        response.delete_cookie(NOTICE)
    return response


def redirect(request: Request, address: str, notice: str | None = None) -> RedirectResponse:
    response = RedirectResponse(address, 303)
    if notice:
        set_cookie(request, response, NOTICE, quote(notice, safe=""))
    return response


def figure(gallery: "Gallery", name: str) -> Response:
    """Figures have addresses of their own, so that a page does not wait for them."""
    # What it shows never changes. The cookie in `Vary` keeps it from whoever signs in next at that browser.
    headers = {"Content-Security-Policy": SELF_CONTAINED, "Cache-Control": "private, max-age=3600", "Vary": "Cookie"}
    return Response(draw(gallery, name), media_type="image/svg+xml", headers=headers)


assets_router = APIRouter(include_in_schema=False)

_ASSETS = {
    "console.css": (
        "text/css",
        ["reports/templates/content.css", "console/static/layout.css", "console/static/controls.css"],
    ),
    "console.js": ("text/javascript", ["console/static/console.js"]),
    "icon.svg": ("image/svg+xml", ["console/static/icon.svg"]),
}


@assets_router.get("/static/{name}")
async def get_asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return Response(_content(name), media_type=_ASSETS[name][0], headers={"Cache-Control": "max-age=86400"})


@cache
def assets_digest() -> str:
    """Pages put it in each asset's address, so that no browser keeps an old one after an upgrade."""
    return hashlib.sha256(b"".join(map(_content, _ASSETS))).hexdigest()[:12]


@cache
def _content(name: str) -> bytes:
    return b"\n".join(files("genejury_app").joinpath(part).read_bytes() for part in _ASSETS[name][1])
