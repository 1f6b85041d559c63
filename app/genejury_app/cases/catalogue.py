"""What a LIMS can order, and the codes that its results can have."""

import re
from collections.abc import Iterable
from itertools import chain

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.audit import service as audit
from genejury_app.cases.schemas import REFUSAL_CODES, TEST_CODE, LabTest, LabTestSetting, ResultCodes
from genejury_app.cases.tables import test_codes
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.registry.service import get_model
from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.revisions import check_unchanged

_FIRST_CLASS_CODE = 101
_FIRST_FAMILY_CODE = 1001


def set_test_code(connection: sa.Connection, code: str, setting: LabTestSetting, *, by: str) -> LabTest:
    """Add a test code, or rename, disable or enable it."""
    if not re.fullmatch(TEST_CODE, code):
        raise InputError(
            f"{code!r} cannot be a test code. Use a letter or a digit, then up to 63 of those and . _ - "
            "with single spaces between them if need be."
        )
    get_model(connection, setting.model)
    before = find_test(connection, code)
    check_unchanged(setting.replaces, before.revision if before else None, what=f"The test code {code}")
    name = setting.name or (before.name if before else code)
    values = {"model": setting.model, "name": name, "enabled": setting.enabled}
    if before and before.model != setting.model:
        raise ConflictError(
            f"{code} belongs to the model {before.model}, and the LIMS reads its class codes by that model. "
            "Make a new test code, or add the new model as a version of the old."
        )
    test = LabTest(code=code, **values, created_at=before.created_at if before else now())
    if test != before:
        statement = test_codes.update().where(test_codes.c.code == code) if before else test_codes.insert()
        connection.execute(statement.values(test.model_dump(exclude={"revision"})))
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


def get_result_codes(connection: sa.Connection, model: str) -> ResultCodes:
    """Classes and families are numbered as they first appear. Versions are never changed or deleted, so a code lasts.

    Laboratories enter these numbers in their LIMS, so this rule may never change.
    """
    oldest_first = get_model(connection, model).versions[::-1]
    return ResultCodes(
        classes=_numbered((version.classes for version in oldest_first), _FIRST_CLASS_CODE),
        families=_numbered((version.families for version in oldest_first), _FIRST_FAMILY_CODE),
        refusals=REFUSAL_CODES,
    )


def _numbered(lists: Iterable[list[str]], first: int) -> dict[str, int]:
    return {name: code for code, name in enumerate(dict.fromkeys(chain.from_iterable(lists)), first)}
