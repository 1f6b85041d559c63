"""Signing in and out, and changing one's own password."""

import re

from fastapi import Request, Response

from genejury.errors import InputError
from genejury_app.accounts import signin
from genejury_app.accounts.roles import Role
from genejury_app.console.access import SESSION, Anyone, form_token, session_secret, set_cookie, set_session
from genejury_app.console.forms import Text
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.web.problems import problem_of
from genejury_app.web.routing import Db

router = console_router()

_OWN_ADDRESS = re.compile(r"/[a-z][!-~]*")  # Not //host or /\host, which a browser takes for another site.


@router.get("/")
def home(caller: Anyone, request: Request) -> Response:
    return redirect(request, "/results" if caller.may(Role.READ, Role.PREDICT) else "/models")


@router.get("/sign-in")
def show_sign_in(request: Request, then: str = "/") -> Response:
    cookie = request.cookies.get(SESSION) or f"{signin.new_secret()}."
    response = page(request, "sign_in.html", token=form_token(cookie), then=then, account="", refusal=None)
    if not request.cookies.get(SESSION):
        set_cookie(request, response, SESSION, cookie)
    return response


@router.post("/sign-in")
def sign_in(request: Request, database: Db, account: Text, password: Text, then: Text = "/") -> Response:
    try:
        secret = signin.sign_in(database, account, password)
    except InputError as error:
        status = problem_of(error).status
        return page(request, "sign_in.html", status=status, then=then, account=account, refusal=str(error))
    with database.write() as connection:
        signin.close_session(connection, session_secret(request))  # Another tab may have signed in first.
    response = redirect(request, then if _OWN_ADDRESS.fullmatch(then) else "/")
    set_session(request, response, secret)
    return response


@router.post("/log-out")
def log_out(request: Request, database: Db) -> Response:
    with database.write() as connection:
        signin.close_session(connection, session_secret(request))
    response = redirect(request, "/sign-in", "You have logged out.")
    set_session(request, response, "")
    return response


@router.get("/account")
def show_own_account(_: Anyone, request: Request) -> Response:
    return page(request, "own_account.html", shortest=signin.SHORTEST)


@router.post("/account/password")
def change_own_password(
    caller: Anyone, request: Request, database: Db, *, current: Text, password: Text, again: Text
) -> Response:
    if password != again:
        raise InputError("The two new passwords differ.")
    secret = signin.change_password(database, caller.account, current=current, new=password)
    response = redirect(request, "/account", "Your password is changed, and your other sessions have ended.")
    set_session(request, response, secret)
    return response
