"""The tests that a LIMS can order."""

from fastapi import Request, Response

from genejury_app.cases import catalogue
from genejury_app.cases.schemas import LabTestSetting
from genejury_app.console.access import Admin
from genejury_app.console.forms import OptionalText, Seen, Text, Ticked, model_choices
from genejury_app.console.rendering import page, redirect
from genejury_app.console.routing import console_router
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.web.bodies import validated
from genejury_app.web.routing import Db, Paged

router = console_router("/admin/test-codes")


@router.get("")
def show_test_codes(_: Admin, request: Request, database: Db, paging: Paged) -> Response:
    with database.read() as connection:
        found, models = catalogue.list_test_codes(connection, paging), model_choices(connection)
    return page(request, "test_codes.html", found=found, models=models)


@router.post("")
def add_test_code(
    caller: Admin, request: Request, database: Db, *, code: Text, model: Text, name: OptionalText = None
) -> Response:
    code, setting = code.strip(), validated(LabTestSetting, {"model": model, "name": name})
    with database.write() as connection:
        if catalogue.find_test(connection, code):
            raise ConflictError(f"The test code {code} exists already. Change it in the list above.")
        catalogue.set_test_code(connection, code, setting, by=caller.account)
    return redirect(request, "/admin/test-codes", "The test code is saved.")


@router.post("/{code}")
def change_test_code(
    caller: Admin, request: Request, database: Db, code: str, *, name: Text, enabled: Ticked = False, replaces: Seen
) -> Response:
    with database.write() as connection:
        if not (test := catalogue.find_test(connection, code)):
            raise NotFoundError("There is no such test code.")
        fields = {"model": test.model, "name": name, "enabled": enabled, "replaces": replaces}
        catalogue.set_test_code(connection, code, validated(LabTestSetting, fields), by=caller.account)
    return redirect(request, "/admin/test-codes", "The test code is saved.")
