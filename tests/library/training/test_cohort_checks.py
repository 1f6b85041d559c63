import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import genejury
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort


def refusal(*arguments, **options):
    with pytest.raises(genejury.InputError) as raised:
        genejury.check_cohort(*arguments, **options)
    return str(raised.value)


def test_a_small_class_is_named_with_its_size_and_the_minimum():
    expression, labels = synthetic_cohort()
    assert "at least 4 samples, but class 'C' has 3" in refusal(expression[:27], labels[:27])
    assert genejury.check_cohort(expression[:28], labels[:28]).messages == []


def test_one_class_is_refused():
    assert "every sample is labelled 'A'" in refusal(*synthetic_cohort(classes=["A"]))


def test_a_class_from_one_patient_is_refused():
    expression, labels = synthetic_cohort()
    patients = labels.index.to_series().mask(labels == "B", "P1")
    assert "'B' come from one patient" in refusal(expression, labels, patients=patients)


def test_a_class_made_of_copies_is_refused():
    expression, labels = synthetic_cohort(per_class=6)
    expression.iloc[:6] = expression.iloc[0].to_numpy()
    assert "'A' come from one patient, or are copies" in refusal(expression, labels)


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "no values"), (0, "the same value"), (np.inf, "infinite")])
def test_an_unusable_sample_is_named(value, fault):
    expression, labels = synthetic_cohort()
    expression.iloc[5] = value
    message = refusal(expression, labels)
    assert fault in message
    assert "'S0-005'" in message


@pytest.mark.parametrize(
    ("labels", "cause"), [(["A", "B"], "36 samples, but a label for 2"), ("label", "one column"), (None, "one column")]
)
def test_labels_of_the_wrong_shape_are_refused(labels, cause):
    assert cause in refusal(synthetic_cohort()[0], labels)


@given(st.permutations(range(36)))
def test_labels_and_patients_join_by_id(order):
    expression, labels = synthetic_cohort(classes=["C", "A", "B"], genes=30)
    patients = pd.Series(np.arange(36) // 2, labels.index)
    cohort = assemble_cohort(expression, labels.iloc[order], patients=patients.iloc[order])
    assert cohort.classes == ("A", "B", "C")
    assert [cohort.classes[label] for label in cohort.labels] == list(labels)
    assert list(cohort.patients) == list(patients)


def test_plain_lists_are_in_the_samples_order():
    expression, _ = synthetic_cohort()
    cohort = assemble_cohort(expression, np.repeat([2, 1, 0], 12), patients=list(range(36)))
    assert (cohort.classes, cohort.labels[0]) == (("0", "1", "2"), 2)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda values: values * 1.7,
        np.round,
        np.log2,
        lambda values: values * np.random.default_rng(0).lognormal(0, 0.05, len(values)),
        lambda values: np.where(np.arange(len(values)) % 150 == 149, np.nan, values),
    ],
    ids=["rescaled", "rounded", "logged", "noisy", "with gaps"],
)
def test_a_near_copy_is_found(disguise):
    expression, labels = synthetic_cohort()
    expression.iloc[7] = disguise(expression.iloc[2].to_numpy())
    (copies,) = genejury.check_cohort(expression, labels).copies
    assert (copies.samples, copies.identical) == (["S0-002", "S0-007"], False)


@pytest.mark.parametrize("genes", [3, 300])
def test_exact_copies_with_different_labels_are_reported(genes):
    expression, labels = synthetic_cohort(genes=genes)
    expression.iloc[30] = expression.iloc[2]
    (message,) = genejury.check_cohort(expression, labels).messages
    assert "'S0-002', 'S0-030' are exact copies but are labelled 'A', 'C'" in message


def test_a_cohort_entered_twice_is_found_across_blocks():
    expression, labels = synthetic_cohort(per_class=100)
    again = (expression * 2).add_suffix("-again", axis=0)
    found = genejury.check_cohort(pd.concat([expression, again]), [*labels, *labels]).copies
    assert [copies.samples for copies in found] == [[sample, f"{sample}-again"] for sample in labels.index]


def test_copies_unite_their_patients():
    expression, labels = synthetic_cohort()
    expression.iloc[4] = expression.iloc[0]
    patients = assemble_cohort(expression, labels, patients=np.arange(36) // 2).patients
    assert len(set(patients[[0, 1, 4, 5]])) == 1
    assert len(set(patients)) == 17


def confounded(sheet, **cohort):
    expression, labels = synthetic_cohort(genes=20, **cohort)
    findings = genejury.check_cohort(expression, labels, batches=pd.DataFrame(sheet, labels.index))
    return [(found.column, found.label) for found in findings.confounded], findings.notes


@pytest.mark.parametrize(
    ("column", "values"),
    [("Hospital", "xy"), ("seqRun", "xy"), ("plate_id", "xy"), ("Gruppe", ["2020-01-03", "2021-05-06"])],
)
def test_a_batch_that_gives_a_class_away_is_found(column, values):
    assert confounded({column: [values[0]] * 24 + [values[1]] * 12}) == ([(column, "C")], [])


def test_one_class_of_many_with_a_batch_of_its_own_is_found():
    sheet = {"batch": ["1", "2"] * 54 + ["3"] * 12}
    assert confounded(sheet, classes=list("ABCDEFGHIJ"))[0] == [("batch", "J")]


def test_balanced_batches_identifiers_and_the_diagnosis_renamed_raise_no_alarm():
    sheet = {
        "batch": ["1", "2", "3", ""] * 9,
        "array_id": range(36),
        "site": ["one"] * 36,
        "diagnosis": np.repeat(["type A", "type B", "type C"], 12),
        "scan": [None] * 36,
    }
    assert confounded(sheet) == ([], [])


def test_the_columns_of_families_and_background_are_no_batches():
    _, labels = synthetic_cohort()
    family = labels.map({"A": "first", "B": "first", "C": "second"})
    assert confounded({"Parent": family, "family": family, "background": family == "second"}) == ([], [])


def test_a_sample_that_was_left_out_for_its_label_is_noted_once():
    expression, labels = synthetic_cohort()
    labels.iloc[0] = "NA"
    (note,) = genejury.check_cohort(genejury.drop_unlabelled(expression, labels), labels).notes
    assert note.startswith("Left out the samples whose label is missing")


def test_a_clinical_column_is_a_note_unless_it_is_stated_to_be_the_batch():
    expression, labels = synthetic_cohort()
    grade = pd.Series(["low"] * 24 + ["high"] * 12, labels.index, name="grade")
    found, (note,) = confounded({"grade": grade})
    assert not found
    assert "'grade'" in note
    (stated,) = genejury.check_cohort(expression, labels, batches=grade).confounded
    assert stated.counts == {"high": {"A": 0, "B": 0, "C": 12}, "low": {"A": 12, "B": 12, "C": 0}}
    assert stated.strength == pytest.approx(1)


@pytest.mark.parametrize("samples", [38, 72])
def test_golubs_hospitals_are_confounded_and_nothing_else_is_wrong(public_cohort, samples):
    expression, sheet = public_cohort("golub")
    findings = genejury.check_cohort(expression[:samples], sheet["label"], batches=sheet)
    assert [found.column for found in findings.confounded] == ["source"]
    assert len(findings.messages) == 1


def test_one_of_khans_test_samples_is_a_training_sample_rescaled(public_cohort):
    expression, sheet = public_cohort("khan")
    assert ["EWS-T13", "TEST-21"] in [
        found.samples for found in genejury.check_cohort(expression, sheet["label"]).copies
    ]


def test_near_copies_are_found_in_a_cohort_too_large_to_compare_all_pairs(monkeypatch):
    expression, labels = synthetic_cohort(per_class=800, genes=100)
    noise = np.random.default_rng(0).lognormal(0, 0.08, (100, 100))
    expression.iloc[100:200] = expression.iloc[:100].to_numpy() * noise
    found = genejury.check_cohort(expression, labels).copies
    monkeypatch.setattr("genejury.training.checks.copies._ALL_PAIRS_UP_TO", 10_000)
    assert found == genejury.check_cohort(expression, labels).copies
    assert len(found) > 90


def test_sites_that_give_the_classes_away_are_reported():
    expression, labels = synthetic_cohort()
    [found] = genejury.check_cohort(expression, labels, sites=np.where(labels == "A", "north", "south")).confounded
    assert (found.column, found.label) == ("site", "A")
