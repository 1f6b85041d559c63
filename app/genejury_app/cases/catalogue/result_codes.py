"""The number that stands for each class. Laboratories enter these in their LIMS, so no rule here may ever change."""

from itertools import chain

import sqlalchemy as sa

from genejury_app.cases.catalogue.schemas import ResultCodes
from genejury_app.registry.service import get_model

# None is 0, which is what SENAITE makes of an empty cell.
REFUSAL_CODES = {"indeterminate": 91, "unfamiliar": 92, "qc_failed": 93, "cancelled": 98, "withdrawn": 99}
_FIRST_CLASS_CODE = 101


def get_result_codes(connection: sa.Connection, model: str) -> ResultCodes:
    """Classes are numbered as they first appear. Versions are never changed or deleted, so a code lasts."""
    oldest_first = reversed(get_model(connection, model).versions)
    classes = dict.fromkeys(chain.from_iterable(version.classes for version in oldest_first))
    codes = {name: code for code, name in enumerate(classes, _FIRST_CLASS_CODE)}
    return ResultCodes(classes=codes, refusals=REFUSAL_CODES)
