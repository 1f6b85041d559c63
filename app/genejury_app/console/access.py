"""Who may use a page: the session's cookie, the token that ties a form to its browser, and the roles.

The roles are taken from the API's own checks, so that the two cannot come apart.
"""

import hashlib
import hmac
from typing import Annotated, get_args

from fastapi import Request, Response, params

from genejury_app.accounts import access as api
from genejury_app.accounts.roles import Caller, Role
from genejury_app.cases import access as lims
from genejury_app.runtime.errors import ForbiddenError

SESSION = "genejury_session"
"""A random secret. Before sign-in it stands for no session, and serves only to give the sign-in form its token."""
NOTICE = "genejury_notice"
"""What the next page should say was done."""


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """With no expiry of its own, it ends with the browser, and the server ends its session sooner."""
    # Behind a proxy that ends TLS the scheme is http here, but a browser's POST still names its true origin.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


def form_token(secret: str) -> str:
    return hmac.new(secret.encode(), b"form", hashlib.sha256).hexdigest()


async def check_form(request: Request) -> None:
    """Refuse a form that another site sent, even a neighbour that can set this one's cookies."""
    secret = request.cookies.get(SESSION)
    if secret and request.headers.get("sec-fetch-site", "same-origin") == "same-origin":
        token = (await request.form()).get("token")
        if isinstance(token, str) and hmac.compare_digest(token.encode(), form_token(secret).encode()):
            return
    raise ForbiddenError("This form is out of date, or came from another site. Reload the page and try again.")


class SignedIn:
    """A page's caller. `ConsoleRoute` sees to it that they have one of the roles, if any is named."""

    def __init__(self, *roles: Role) -> None:
        self.roles = roles

    async def __call__(self, request: Request) -> Caller:
        caller: Caller = request.state.caller
        return caller


def _like(api_caller: object) -> params.Depends:
    return params.Depends(SignedIn(*get_args(api_caller)[1].dependency.roles))


Anyone = Annotated[Caller, params.Depends(SignedIn())]
AnyRole = Annotated[Caller, _like(api.AnyRole)]
ResultReader = Annotated[Caller, _like(api.ResultReader)]
CohortReader = Annotated[Caller, _like(api.CohortReader)]
WorklistReader = Annotated[Caller, _like(lims.WorklistReader)]
Bench = Annotated[Caller, _like(lims.Bench)]
Predictor = Annotated[Caller, _like(api.Predictor)]
Trainer = Annotated[Caller, _like(api.Trainer)]
Approver = Annotated[Caller, _like(api.Approver)]
Admin = Annotated[Caller, _like(api.Admin)]
