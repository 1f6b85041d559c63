"""Who may use a page. The roles are taken from the API's own checks, so that the two cannot come apart."""

from typing import Annotated, get_args

from fastapi import Request, params

from genejury_app.accounts import access as api
from genejury_app.accounts.roles import Caller, Role
from genejury_app.cases import access as lims
from genejury_app.cohorts import routes as cohorts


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
CohortReader = Annotated[Caller, _like(cohorts.CohortReader)]
WorklistReader = Annotated[Caller, _like(lims.WorklistReader)]
Bench = Annotated[Caller, _like(lims.Bench)]
Predictor = Annotated[Caller, _like(api.Predictor)]
Trainer = Annotated[Caller, _like(api.Trainer)]
Approver = Annotated[Caller, _like(api.Approver)]
Admin = Annotated[Caller, _like(api.Admin)]
