"""Pages, and the redirects between them."""

from typing import get_args
from urllib.parse import quote, unquote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader

from genejury.data.units import Unit
from genejury_app.accounts.roles import Role
from genejury_app.console.assets import assets_digest
from genejury_app.console.cookies import NOTICE, SESSION, form_token, set_cookie
from genejury_app.reports import templating

_environment = templating.environment.overlay(
    loader=ChoiceLoader([PackageLoader("genejury_app.console"), PackageLoader("genejury_app.reports")])
)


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
