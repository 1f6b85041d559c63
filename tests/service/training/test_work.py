"""What each kind of job makes. The library, called directly, is the oracle."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import genejury
from genejury.training.train import assemble_cohort
from genejury_app.training.service import find_exploration, find_findings
from tests.service.helpers import on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort

FIRST, CASES, OUTSIDE = synthetic_cohort(), synthetic_cohort(per_class=2, seed=1), synthetic_cohort(seed=2)
PROBES = synthetic_cohort(per_class=3, effect=1.5, seed=9)[0]


def download(lab, training):
    assert training["state"] == "succeeded", training["error"]
    return lab.client.get(f"/v1/models/tumours/versions/{training['version']}/bundle", headers=lab.headers).content


def assert_same_answers(bundle, expected, probes=PROBES):
    ours, theirs = genejury.load(bundle).predict(probes), expected.predict(probes)
    for our, their in zip(ours, theirs, strict=True):
        assert (our.outcome, our.probabilities) == (their.outcome, pytest.approx(their.probabilities, abs=1e-4))


def joined(*cohorts):
    return [pd.concat(parts) for parts in zip(*cohorts, strict=True)]


def test_a_training_keeps_what_names_samples_beside_the_bundle(lab, run, database):
    expression, labels = FIRST[0], FIRST[1].copy()
    labels["S0-000"] = "B"
    cohort = lab.upload(expression, labels)
    training = run(cohort, seed=3, exploration=True)

    bundle = download(lab, training)
    assert_same_answers(bundle, genejury.train(expression, labels, seed=3, validate=False))
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        assert not any(b"S0-0" in archive.read(name) for name in archive.namelist())
    version = lab.get("models/tumours/versions/1")
    assert version["lineage"] == {"source": "training", "cohort": cohort, "training": training["id"], "parent": None}
    assert (version["state"], version["created_by"], version["seed"]) == ("candidate", "train", 3)
    assert version["validation"]["design"] == "nested"
    assert "'S0-000' may be mislabelled" in training["warnings"][0]
    assert lab.get("models/tumours/versions/1/findings")["doubtful"][0]["sample"] == "S0-000"
    assert lab.get("models/tumours/versions/1/exploration")["projection"]["samples"] == list(expression.index)
    with database.read() as connection:
        assert len(find_findings(connection, "tumours", 1).held_out) == 36
        assert 0 in find_exploration(connection, "tumours", 1).projection.misclassified


@on_sqlite_only
def test_updates_retrain_on_every_cohort_so_far_in_the_first_ones_genes_and_unit(lab, run):
    more = synthetic_cohort(per_class=1, seed=3)
    run(lab.upload(*FIRST, unit="intensity"), seed=5, validation=False)
    cases = lab.upload(*CASES)
    run(cases, kind="update", parent=1, validation=False)
    logged = lab.upload(np.log2(more[0]).iloc[:, ::-1], more[1], unit="log2_intensity")
    training = run(logged, kind="update", parent=2)

    expected = genejury.train(*joined(FIRST, CASES, more), seed=5, validate=False, unit="intensity")
    assert_same_answers(download(lab, training), expected)
    version = lab.get("models/tumours/versions/3")
    assert (version["lineage"]["source"], version["lineage"]["parent"]) == ("update", 2)
    assert version["validation"]["groups"] == 36 + 6 + 3
    assert "already" in refusal(lab.ask(cases, kind="update", parent=3), 422)


@on_sqlite_only
def test_an_update_keeps_a_patients_old_and_new_samples_together(lab, run):
    run(lab.upload(FIRST[0], FIRST[1].to_frame().assign(patient=[f"P{n}" for n in range(36)])), validation=False)
    cases = lab.upload(CASES[0], CASES[1].to_frame().assign(patient=["P0", "P1", "P12", "P13", "new", "newer"]))
    run(cases, kind="update", parent=1)
    assert lab.get("models/tumours/versions/2")["validation"]["patients"] == 38


@on_sqlite_only
def test_cases_that_do_not_fit_the_model_fail_an_update(lab, run):
    run(lab.upload(*FIRST), validation=False)
    for expression, labels, cause in [
        (FIRST[0][:3], FIRST[1][:3], "IDs already: 'S0-000'"),
        (np.log2(CASES[0]), CASES[1], "unit"),
        (CASES[0].iloc[:, :100], CASES[1], "genes are absent"),
        (CASES[0], CASES[1].str.lower(), "differ only in case"),
    ]:
        training = run(lab.upload(expression, labels), kind="update", parent=1)
        assert (training["state"], training["version"]) == ("failed", None)
        assert cause in training["error"]


@on_sqlite_only
def test_efunn_learns_a_new_class_incrementally_and_is_validated_on_other_samples(lab, run):
    cases, outside = (synthetic_cohort(classes=tuple("ABCD"), per_class=5, seed=seed) for seed in (3, 4))
    parent = genejury.load(download(lab, run(lab.upload(*FIRST), recipe="efunn", validation=False)))
    request = {"kind": "update", "parent": 1, "incremental": True, "validation_cohort": lab.upload(*outside)}
    bundle = download(lab, run(lab.upload(*cases), **request))

    expected = genejury.update(parent, *cases)
    assert_same_answers(bundle, expected)
    assert genejury.load(bundle).validation.confusion == genejury.validate(expected, *outside).confusion


@on_sqlite_only
def test_a_model_is_adapted_to_a_site_that_lacks_half_of_its_genes(lab, run):
    bias = 2 ** np.random.default_rng(0).normal(0, 1, 150)

    def at_site(expression):
        return (expression.iloc[:, ::2] * bias).round(1)

    reference, labels = synthetic_cohort(per_class=6, seed=3)
    parent = genejury.load(download(lab, run(lab.upload(*FIRST), validation=False)))
    outside = lab.upload(at_site(OUTSIDE[0]), OUTSIDE[1])
    training = run(lab.upload(at_site(reference), labels), kind="adapt", parent=1, validation_cohort=outside)

    expected = genejury.adapt(parent, at_site(reference), labels, cohort=assemble_cohort(*FIRST))
    assert_same_answers(download(lab, training), expected, at_site(PROBES))
    version = lab.get("models/tumours/versions/2")
    assert (version["lineage"]["source"], version["validation"]["forced_accuracy"]["count"]) == ("adaptation", 36)
    assert "adapted to another site" in refusal(lab.ask(lab.upload(*CASES), kind="update", parent=2), 409)


@on_sqlite_only
def test_a_validation_cohort_must_be_new_to_the_model_and_to_its_parent(lab, run):
    def with_patients(labels):
        return labels.to_frame().assign(patient="P" + labels.index)

    run(lab.upload(FIRST[0], with_patients(FIRST[1])), validation=False)
    cases, (expression, labels) = lab.upload(*CASES), OUTSIDE
    copied = expression.copy()
    copied.iloc[5] = FIRST[0].iloc[5] * 2
    for outside, cause in [
        (joined(OUTSIDE, CASES), "has the samples 'S1-000'"),
        ((expression, with_patients(labels).replace("PS2-004", "PS0-007")), "patients 'PS0-007'"),
        ((copied, labels), "as 'S2-005', copies"),
    ]:
        assert cause in run(cases, kind="update", parent=1, validation_cohort=lab.upload(*outside))["error"]
    assert run(cases, kind="update", parent=1, validation_cohort=lab.upload(*OUTSIDE))["version"] == 2
