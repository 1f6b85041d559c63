"""The role checks of the API. A route names its caller with one of the types below."""

from typing import Annotated

from fastapi import Request, params
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase

from genejury_app.accounts.keys import authenticate
from genejury_app.accounts.roles import COHORT_READERS, Caller, Role
from genejury_app.runtime.errors import UnauthenticatedError


class Requires(SecurityBase):
    """Lets in a key with any one of the roles, and leaves its caller in `request.state.caller`."""

    model = HTTPBearer(description="An API key, from `genejury keys create`.")
    scheme_name = "key"

    def __init__(self, *roles: Role) -> None:
        self.roles = roles

    async def __call__(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthenticatedError("Send an API key, as the header `Authorization: Bearer KEY`.")
        caller: Caller = await request.app.state.context.database.cached(authenticate, secret.strip())
        request.state.caller = caller
        caller.require(*self.roles)
        return caller


def requires(*roles: Role) -> params.Security:
    """The dependency for an `Annotated[Caller, ...]`. The API's description lists the roles."""
    return params.Security(Requires(*roles), scopes=roles)


AnyRole = Annotated[Caller, requires(*Role)]
CohortReader = Annotated[Caller, requires(*COHORT_READERS)]
Predictor = Annotated[Caller, requires(Role.PREDICT)]
Trainer = Annotated[Caller, requires(Role.TRAIN)]
Approver = Annotated[Caller, requires(Role.APPROVE)]
Admin = Annotated[Caller, requires(Role.ADMIN)]
