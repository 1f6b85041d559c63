import threading

import joblib
import pytest

import genejury
from genejury.runtime.parallel import run_fits
from tests.synthetic import synthetic_cohort

MIB = 2**20


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr("genejury.runtime.parallel.cpu_count", lambda: 2)


def test_a_middling_cohorts_fits_run_side_by_side_unasked():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(run_fits([meeting.wait] * 2, cohort_bytes=16 * MIB, progress=lambda _: None)) == [0, 1]


@pytest.mark.parametrize(("cohort_bytes", "workers"), [(MIB, None), (100 * MIB, None), (16 * MIB, 1)])
def test_fits_take_turns_in_a_small_or_large_cohort_or_when_told_to(cohort_bytes, workers):
    with joblib.parallel_config(n_jobs=workers):
        threads = run_fits([threading.get_ident] * 2, cohort_bytes=cohort_bytes, progress=lambda _: None)
    assert set(threads) == {threading.get_ident()}


def test_fits_side_by_side_give_the_same_bundle_and_panels(monkeypatch):
    def outcome():
        panels = genejury.find_panels(*synthetic_cohort(), top=4, size=2)
        return genejury.train(*synthetic_cohort()).to_bytes(), panels.report

    in_turn = outcome()
    monkeypatch.setattr("genejury.runtime.parallel._SMALL_COHORT_BYTES", 1)
    assert outcome() == in_turn
