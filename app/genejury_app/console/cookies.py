"""The console's cookies, and the token that ties a form to the browser that it was given to."""

import hashlib
import hmac

from fastapi import Request, Response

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
