import pytest

from tests.service.laboratory import work_in_process


@pytest.fixture
def run(lab, context):
    """Ask for a training, with no exploration unless it says so, and return it once it has ended."""

    def run(cohort, **request):
        training = lab.start(cohort, **{"exploration": False, **request})
        work_in_process(context)
        return lab.training(training)

    return run
