import pytest

from tests.service.console.visitor import Visitor
from tests.service.lims.lab import Lab


@pytest.fixture
def visitor(client, database):
    return Visitor(client, database)


@pytest.fixture
def lab(client, auth, context, samples, active):
    lab = Lab(client, auth("admin", account="machine"), context, samples)
    lab.post("test-codes/TUM", {"model": "tumours"}, method="PUT")
    return lab
