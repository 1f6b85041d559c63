import csv
import io

import numpy as np
import pytest

import genejury
from genejury.io.export import to_table
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def model():
    return genejury.train(*synthetic_cohort(), families={"A": "AB", "B": "AB"})


@pytest.fixture(scope="module")
def results(model):
    expression = synthetic_cohort()[0].iloc[[0, -1, 1]].set_axis(["007", "=1+1", "empty"])
    expression.iloc[2] = np.nan
    return model.predict(expression)


def test_a_frame_has_a_row_for_each_sample_and_joins_by_id(results):
    frame = genejury.to_frame(results)
    assert list(frame.index) == list(frame["sample"]) == ["007", "=1+1", "empty"]
    assert frame.loc["007", ["outcome", "call", "family"]].tolist() == ["called", "A", "AB"]
    assert frame.loc["007", "probability"] == frame.loc["007", "probability A"] == results[0].probabilities["A"]
    assert frame.loc["empty", "reason_codes"] == "; ".join(reason.code for reason in results[2].reasons)
    assert frame.loc["empty", ["call", "probability", "probability A", "novelty"]].isna().all()


def test_a_frames_types_do_not_depend_on_the_outcomes(results):
    whole, failed = genejury.to_frame(results).dtypes, genejury.to_frame(results[2:]).dtypes
    assert whole[failed.index].equals(failed)
    assert genejury.to_frame([]).empty


def test_a_table_keeps_its_first_columns_and_its_text(model, results):
    header, *rows = csv.reader(io.StringIO(to_table(results, model.classes, provenance={"bundle_digest": "d"})))
    probabilities = ["probability A", "probability B", "probability C"]
    assert header[:10] == ["sample", "outcome", "call", *probabilities, "novelty", "genes_missing", "reasons", "notes"]
    assert [(row[0], row[-1]) for row in rows] == [("007", "d"), ("'=1+1", "d"), ("empty", "d")]


def test_what_a_notebook_shows_is_brief(model, results):
    assert repr(results[0]).startswith("<Result '007': A, probability 0.9")
    assert repr(results[2]).startswith(f"<Result 'empty': qc_failed ({results[2].reasons[0].code}")
    assert str(model.validation.call_accuracy) in repr(model.validation)
    reading = genejury.io.as_reading(synthetic_cohort()[0])
    assert max(len(show(each)) for each in (model, model.validation, reading, results) for show in (repr, str)) < 600
