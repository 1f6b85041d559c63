"""What happens around every page: the session, the role, the form's token, and refusals that a person can read."""

from urllib.parse import urlencode

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from genejury.errors import LimitError
from genejury_app.accounts.signin import resume_session
from genejury_app.console.access import SignedIn, check_form, session_secret
from genejury_app.console.messages import for_browser
from genejury_app.console.rendering import page, redirect
from genejury_app.runtime.errors import UnauthenticatedError
from genejury_app.web import problems
from genejury_app.web.routing import Handler

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LARGEST_ANONYMOUS_BODY = 16_384


class ConsoleRoute(APIRoute):
    """Checks the session and the role before any of the body is read."""

    def get_route_handler(self) -> Handler:
        needs = [needed.call for needed in self.dependant.dependencies if isinstance(needed.call, SignedIn)]
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                await _admit(request, needs)
                response = await handle(request)
            except Exception as error:  # noqa: BLE001 - `problem_of` logs what is not the caller's fault.
                response = await _refuse(request, error)
            finally:
                await request.close()
            return _finish(request, response)

        return guarded


def console_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=ConsoleRoute, include_in_schema=False)


async def respond_to_unknown_address(request: Request, error: Exception) -> Response:
    if "text/html" not in request.headers.get("accept", ""):
        return await problems.respond_with_problem(request, error)
    return _finish(request, await _refuse(request, error))


async def _admit(request: Request, needs: list[SignedIn]) -> None:
    await _check_session(request, needs)
    if request.method == "POST":
        if not needs and int(request.headers.get("content-length", 2**63)) > _LARGEST_ANONYMOUS_BODY:
            raise LimitError("This is too long for a name and a password.")
        await check_form(request, needs_session=bool(needs))
        await _check_session(request, needs)  # It may have been ended while the form arrived.


async def _check_session(request: Request, needs: list[SignedIn]) -> None:
    if not needs:
        return
    secret = session_secret(request)
    if not (caller := await to_thread.run_sync(resume_session, request.app.state.context, secret)):
        raise UnauthenticatedError("Your session has ended, and nothing was changed. Reload the page to sign in.")
    request.state.caller = caller
    for need in needs:
        if need.roles:
            caller.require(*need.roles)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, UnauthenticatedError) and request.method == "GET" and not _is_scripted(request):
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
        return redirect(request, "/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'then': wanted})}")
    problem = problems.problem_of(error)
    problem.detail = for_browser(problem.detail)
    if _is_scripted(request):
        return Response(problem.model_dump_json(), problem.status, media_type=problems.MEDIA_TYPE)
    return page(request, "problem.html", status=problem.status, problem=problem)


def _finish(request: Request, response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if response.status_code == 303 and _is_scripted(request):
        response.status_code = 200  # The script goes to `Location` itself. Following it would load the page twice.
    return response


def _is_scripted(request: Request) -> bool:
    """console.js sends forms itself, so that a refusal appears in the form and nothing typed or chosen is lost."""
    return request.headers.get("accept") == problems.MEDIA_TYPE
