import os

import pytest

from tests.service.durability.postgres import find_program


@pytest.fixture
def postgres_program():
    def find(name):
        if not (program := find_program(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"PostgreSQL's {name} is not installed")
        return program

    return find
