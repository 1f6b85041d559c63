import numpy as np
import pandas as pd
import pytest

from genejury import InputError, read, read_expression
from genejury.io import as_reading
from tests.library.io.helpers import cells


@pytest.mark.parametrize("dtype", ["float32", "float64", "Int64", "object", "float64[pyarrow]"])
def test_a_frame_of_any_numeric_type_and_any_ids_is_taken(dtype):
    frame = pd.DataFrame({7157: [1, 2], "MYC": [3, None]}, index=[1, 2]).astype(dtype)
    reading = as_reading(frame, unit="counts")
    assert cells(reading) == {"1": {"7157": 1, "MYC": 3}, "2": {"7157": 2, "MYC": None}}
    assert as_reading(reading).unit == "counts"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"TP53": [1], "label": ["AML"]}), "do not hold numbers: 'label'"),
        (pd.DataFrame({"TP53": [1], "seen": [True], "day": pd.to_datetime(["2020-01-01"])}), "'seen', 'day'"),
        (pd.DataFrame({"TP53": [np.inf]}), "infinite"),
        (pd.DataFrame({"TP53": [1, 2]}, index=[7, "7"]), "Duplicate sample IDs: '7'"),
        (pd.DataFrame({"TP53": [1, 2]}, index=["a", None]), "number 2 has no ID"),
        (pd.DataFrame({("a", "TP53"): [1]}), "MultiIndex"),
        (pd.DataFrame(columns=["TP53"]), "empty"),
        (np.ones((2, 2)), "matched by name"),
    ],
)
def test_what_is_not_a_matrix_of_named_numbers_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_reading(data)


def test_a_files_unit_and_notes_go_with_its_frame_until_the_values_change(write):
    path = write("gene,S1,S2\nTP53,40,7\nMYC,60,NA\n")
    frame = read_expression(path, unit="counts")
    for same in (frame, frame.loc[["S2"]], frame[["MYC", "TP53"]].astype("float32")):
        assert (as_reading(same).unit, as_reading(same).notes) == ("counts", read(path).notes)
    assert as_reading(np.log2(frame + 1)).unit is None
    frame.loc["S1"] /= 2
    assert as_reading(frame).unit is None


def test_an_unknown_unit_is_refused():
    with pytest.raises(InputError, match="unit"):
        as_reading(pd.DataFrame({"TP53": [1]}), unit="grams")
