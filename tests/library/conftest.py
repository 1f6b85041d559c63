import pytest

import genejury
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="session")
def jury_model():
    """The default model of a clean cohort of three classes, in raw intensities."""
    return genejury.train(*synthetic_cohort(per_class=20), validate=False)


@pytest.fixture
def new_samples():
    """(expression, labels) from the population of `jury_model`."""
    return synthetic_cohort(seed=1)
