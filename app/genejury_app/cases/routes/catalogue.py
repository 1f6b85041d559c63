"""Test codes and class codes."""

from genejury_app.accounts.access import Admin, AnyRole
from genejury_app.cases import catalogue
from genejury_app.cases.schemas import LabTest, LabTestSetting, ResultCodes
from genejury_app.db.paging import Page
from genejury_app.registry.parameters import Name
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1", tag="LIMS set-up")


@router.put("/test-codes/{code}")
def set_test_code(caller: Admin, database: Db, code: str, setting: LabTestSetting) -> LabTest:
    """Say which model runs the orders that have this code. A code keeps its model for good."""
    with database.write() as connection:
        return catalogue.set_test_code(connection, code, setting, by=caller.account)


@router.get("/test-codes")
def list_test_codes(_: AnyRole, database: Db, paging: Paged) -> Page[LabTest]:
    with database.read() as connection:
        return catalogue.list_test_codes(connection, paging)


@router.get("/models/{name}/codes")
def get_result_codes(_: AnyRole, database: Db, name: Name) -> ResultCodes:
    """The number that stands for each class and each refusal. A number is never changed or used again."""
    with database.read() as connection:
        return catalogue.get_result_codes(connection, name)
