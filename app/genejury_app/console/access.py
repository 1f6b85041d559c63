"""Who may use a page: the session's cookie, the token that ties a form to its browser, and the roles.

The roles are taken from the API's own checks, so that the two cannot come apart.
"""

import hashlib
import hmac
from typing import Annotated, get_args

from fastapi import Request, Response, params

from genejury_app.accounts import access as api
from genejury_app.accounts.roles import Caller, Role
from genejury_app.cases import access as cases
from genejury_app.runtime.errors import ForbiddenError

SESSION = "genejury_session"
"""Two random secrets with a dot between them: the browser's, which outlasts its sessions, and the session's."""
NOTICE = "genejury_notice"
"""What the next page should say was done."""


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """With no expiry of its own, it ends with the browser, and the server ends its session sooner."""
    # Behind a proxy that ends TLS the scheme is http here, but a browser's POST still names its true origin.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure)


def session_secret(request: Request) -> str:
    return request.cookies.get(SESSION, "").rpartition(".")[2]


def set_session(request: Request, response: Response, secret: str) -> None:
    """Give the browser a session's secret, or with "" take it away."""
    set_cookie(request, response, SESSION, f"{_browser_secret(request.cookies[SESSION])}.{secret}")


def form_token(cookie: str) -> str:
    """Its first half is the browser's, and its second the session's."""
    return _sign(_browser_secret(cookie)) + _sign(cookie)


async def check_form(request: Request, *, needs_session: bool) -> None:
    """Refuse a form that another site sent, even a neighbour that can set this one's cookies.

    Signing in and logging out need the browser's half of the token alone, so they work from a tab of any age.
    """
    cookie = request.cookies.get(SESSION)
    if cookie and request.headers.get("sec-fetch-site", "same-origin") == "same-origin":
        expected = form_token(cookie) if needs_session else _sign(_browser_secret(cookie))
        token = (await request.form()).get("token")
        if isinstance(token, str) and hmac.compare_digest(token[: len(expected)].encode(), expected.encode()):
            return
    raise ForbiddenError("This form is out of date, or came from another site. Reload the page and try again.")


def _browser_secret(cookie: str) -> str:
    return cookie.partition(".")[0]


def _sign(secret: str) -> str:
    return hmac.new(secret.encode(), b"form", hashlib.sha256).hexdigest()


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
CohortReader = Annotated[Caller, _like(api.CohortReader)]
ResultReader = Annotated[Caller, _like(cases.ResultReader)]
CaseReader = Annotated[Caller, _like(cases.CaseReader)]
Submitter = Annotated[Caller, _like(cases.Submitter)]
Predictor = Annotated[Caller, _like(api.Predictor)]
Trainer = Annotated[Caller, _like(api.Trainer)]
Approver = Annotated[Caller, _like(api.Approver)]
Admin = Annotated[Caller, _like(api.Admin)]
