import gc
import os
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--real-receivers", action="store_true", help="run the tests against SENAITE and Medplum too")


def pytest_collection_finish():
    """Searching all that is imported for garbage, again and again, took a quarter of a typical service test's time."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_receiver") and not item.config.getoption("--real-receivers"):
        pytest.skip("the tests against SENAITE and Medplum run with `make test-receivers`")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts and real files. Tests that need it are skipped without it, but never in CI."""
    folder = os.environ.get("GENEJURY_TEST_DATA")
    if not folder:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GENEJURY_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def public_cohort(real_data):
    """Load a public cohort by name, as (samples x genes, labels table)."""

    @cache
    def load(name):
        folder = real_data / "cohorts" / name
        expression = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0, dtype={"gene": str}).T
        labels = pd.read_csv(folder / "labels.tsv", sep="\t", dtype=str, keep_default_na=False).set_index("sample")
        return expression, labels

    return load
