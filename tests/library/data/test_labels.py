import pandas as pd
import pytest

import genejury
from genejury.data.labels import parse_families
from genejury.training.sheet import sheet_options
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort


def label_set(**families):
    return assemble_cohort(*synthetic_cohort(classes="ABCD", per_class=4, genes=40), families=families).label_set


def test_a_tree_may_have_any_depth():
    tree = label_set(A="inner", B="inner", inner="middle", C="middle", middle="outer", D="D")
    assert tree.families_of("A") == list(tree.family_names) == ["inner", "middle", "outer"]
    assert (tree.classes_of("outer"), tree.families_of("D")) == (["A", "B", "C"], [])


def test_a_family_may_be_a_number_and_an_empty_one_is_none():
    assert label_set(A=1, B=None, C=float("nan"), D=pd.NA).families == {"A": "1"}
    assert label_set(A=1.0, B="NA", C="-", D="unknown").families == {"A": "1"}


def test_numbers_name_the_same_labels_in_every_option():
    expression, labels = synthetic_cohort()
    numbers = labels.map({"A": 1.0, "B": 2.0, "C": 3.0})
    for background in (3, [3.0], "3"):
        found = assemble_cohort(expression, numbers, families={1: "x", 2.0: "x"}, background=background).label_set
        assert (found.classes, found.families, found.background) == (("1", "2"), {"1": "x", "2": "x"}, ("3",))


def test_a_class_belongs_to_a_family_that_is_named_after_it():
    assert label_set(A="A", B="A").classes_of("A") == ["A", "B"]


@pytest.mark.parametrize(
    ("families", "message"),
    [
        ({"A": "x", "x": "y", "y": "x"}, "cycle: 'x' is in 'y' is in 'x'"),
        ({"A": "x", "b": "x"}, "given for 'b', but there is no such class or family"),
        ({"A": "Lung", "B": "lung"}, "'Lung' is also spelt 'lung'"),
        ({"A": ["x", "y"]}, "'A' must have one family"),
    ],
)
def test_a_faulty_tree_is_refused_with_its_cause(families, message):
    with pytest.raises(genejury.InputError, match=message):
        label_set(**families)


def test_typed_families_are_read_or_refused():
    assert parse_families(["Hyperdip>50 = B-ALL", " ", "B-ALL=ALL"]) == {"Hyperdip>50": "B-ALL", "B-ALL": "ALL"}
    with pytest.raises(genejury.InputError, match="CLASS=FAMILY"):
        parse_families(["LUAD: lung"])
    with pytest.raises(genejury.InputError, match="'A' is in two families, 'x' and 'y'"):
        parse_families(["A=x", "A=y"])


def test_the_columns_of_a_labels_table_become_options():
    sheet = pd.DataFrame(
        [["A", "x", "", "north"], ["B", "x", "no", ""], ["liver", "", "Yes", "south"], ["unused", "x", "", "south"]],
        index=["1", "2", "3", "4"],
        columns=["label", "family", "background", "site"],
    )
    options = sheet_options(sheet, ["1", "2", "3"], families={"x": "y"})
    assert (options["families"], options["background"]) == ({"A": "x", "B": "x", "x": "y"}, ["liver"])
    assert list(options["sites"]) == ["north", "not stated", "south", "south"]
    assert sheet_options(sheet, sheet.index, sites="")["sites"] is None


def test_families_may_be_given_for_each_sample():
    expression, labels = synthetic_cohort()
    column = labels.map({"A": "x", "B": "x"})
    for given in (column, column.dropna()):
        assert assemble_cohort(expression, labels, families=given).label_set.families == {"A": "x", "B": "x"}
    column.iloc[0] = "y"
    with pytest.raises(genejury.InputError, match="'A' is in two families"):
        assemble_cohort(expression, labels, families=column)
