import pytest

from genejury_app.registry.service import add_version
from tests.service.console.conftest import visitor
from tests.service.lims.conftest import lab, new_lab, receiver
from tests.service.lims.lab import Lab

__all__ = ["lab", "new_lab", "receiver", "visitor"]


@pytest.fixture
def second_version(database, model, active):
    """Version 2 of `tumours`, as a candidate. It gives the same answers."""
    with database.write() as connection:
        return add_version(connection, "tumours", model, by="train")


@pytest.fixture
def lab_of(client, auth, context, samples):
    """`lab_of("sender", "predict")` is the API as that account sees it."""
    return lambda account, *roles: Lab(client, auth(*roles, account=account), context, samples)
