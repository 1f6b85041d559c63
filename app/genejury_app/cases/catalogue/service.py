import re

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.catalogue.schemas import TEST_CODE, LabTest, LabTestSetting
from genejury_app.cases.catalogue.tables import test_codes
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.registry.service import get_model
from genejury_app.runtime.errors import ConflictError


def set_test_code(connection: sa.Connection, code: str, setting: LabTestSetting, *, by: str) -> LabTest:
    """Add a test code, or rename, disable or enable it."""
    if not re.fullmatch(TEST_CODE, code):
        raise InputError(f"{code!r} cannot be a test code. Use a letter or a digit, then up to 63 of those and . _ -")
    get_model(connection, setting.model)
    values = {"model": setting.model, "name": setting.name or code, "enabled": setting.enabled}
    before = find_test(connection, code)
    if before and before.model != setting.model:
        raise ConflictError(
            f"{code} belongs to the model {before.model}, and the LIMS reads its class codes by that model. "
            "Make a new test code, or add the new model as a version of the old."
        )
    test = LabTest(code=code, **values, created_at=before.created_at if before else now())
    if test != before:
        statement = test_codes.update().where(test_codes.c.code == code) if before else test_codes.insert()
        connection.execute(statement.values(test.model_dump()))
        audit.record(connection, "test_code.set", f"test-codes/{code}", by=by, reason=setting.reason, **values)
    return test


def list_test_codes(connection: sa.Connection, paging: Paging) -> Page[LabTest]:
    query = test_codes.select()
    return fetch_page(connection, query, paging, key=test_codes.c.code, item=LabTest.model_validate, descending=False)


def find_test(connection: sa.Connection, code: str) -> LabTest | None:
    row = connection.execute(test_codes.select().where(test_codes.c.code == code)).mappings().first()
    return LabTest.model_validate(row) if row else None


def default_test_code(connection: sa.Connection, model: str) -> str:
    """What a result with no order is filed under: the model's first test code or, if it has none, its name."""
    codes = sa.select(test_codes.c.code).where(test_codes.c.model == model)
    return connection.scalar(codes.order_by(test_codes.c.created_at).limit(1)) or model
