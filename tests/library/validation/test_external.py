"""An external cohort must be new to the model, and a bundle keeps every report."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genejury
from tests.synthetic import synthetic_cohort

LEARNED, NEW = synthetic_cohort(per_class=8), synthetic_cohort(per_class=8, seed=1)


@pytest.fixture(scope="module")
def model():
    return genejury.load(genejury.train(*LEARNED, recipe="efunn").to_bytes())


def with_one_copy(new, profile):
    expression = new[0].copy()
    expression.iloc[3] = profile
    return expression.iloc[:, ::-1], new[1]


@pytest.mark.parametrize(
    "disguise",
    [
        lambda values: values,
        lambda values: values * 1.7,
        np.log2,
        np.round,
        lambda values: values * np.random.default_rng(0).lognormal(0, 0.05, len(values)),
        lambda values: np.where(np.arange(len(values)) % 50 == 49, np.nan, values),
    ],
    ids=["renamed", "rescaled", "logged", "rounded", "noisy", "with gaps"],
)
def test_one_training_sample_among_new_ones_is_refused_by_its_new_name(model, disguise):
    with pytest.raises(genejury.InputError, match=r"copies of them: 'S1-003'\."):
        genejury.validate(model, *with_one_copy(NEW, disguise(LEARNED[0].iloc[20].to_numpy())))


@pytest.mark.parametrize("genes", [12, 60])
def test_a_model_of_few_genes_recognises_its_samples(genes):
    learned, new = (synthetic_cohort(classes="AB", per_class=6, genes=genes, seed=seed) for seed in (0, 1))
    model = genejury.train(*learned, recipe="efunn", validate=False)
    assert genejury.validate(model, *new).overlap_checked
    with pytest.raises(genejury.InputError, match="'S1-003'"):
        genejury.validate(model, *with_one_copy(new, learned[0].iloc[0].to_numpy()))


def test_the_samples_of_an_update_an_adaptation_and_their_parent_are_all_refused(model):
    for child in genejury.update(model, *NEW), genejury.adapt(model, *NEW):
        assert child.validations == ()
        for expression, labels in LEARNED, NEW:
            with pytest.raises(genejury.InputError, match="has learned from"):
                genejury.validate(child, expression[1:], labels)
        assert genejury.validate(child, *synthetic_cohort(seed=2)).overlap_checked


def test_the_bundle_holds_no_id_and_no_profile(model):
    with zipfile.ZipFile(io.BytesIO(model.to_bytes())) as bundle:
        assert not any(b"S0-0" in bundle.read(name) for name in bundle.namelist())
    [fingerprints] = model.fingerprints
    assert (fingerprints.hashes.nbytes + fingerprints.signs.nbytes) / len(LEARNED[0]) == 24


def test_a_bundle_without_fingerprints_claims_no_unseen_samples(model):
    old = replace(model, fingerprints=())
    report = genejury.validate(old, LEARNED[0][1:], LEARNED[1])
    assert not report.is_held_out
    assert "could not be checked" in report.cautions[0]
    with pytest.raises(genejury.InputError, match="has learned from"):
        genejury.validate(old, *LEARNED)


def test_a_bundle_keeps_all_its_reports(model):
    external = genejury.validate(model, *NEW)
    both = genejury.load(model.with_validation(external).with_validation(external).to_bytes())
    assert (both.validations, both.validation) == ((model.validation, external), external)


def test_a_report_counts_patients_only_where_they_were_stated(model):
    assert (model.validation.patients, model.validation.description) == (
        None,
        "Nested 5-fold cross-validation on 24 samples",
    )
    stated = genejury.train(*LEARNED, recipe="efunn", patients=pd.Series(np.arange(24) // 2, LEARNED[1].index))
    assert stated.validation.description.endswith("24 samples from 12 patients")


def test_samples_that_are_equal_by_chance_on_three_coarse_genes_are_no_overlap():
    def cohort(seed):
        labels = pd.Series(np.repeat(["A", "B"], 50), [f"S{seed}-{number}" for number in range(100)])
        means = np.where(labels.to_numpy()[:, np.newaxis] == "A", [40, 90, 60], [90, 40, 60])
        return pd.DataFrame(np.random.default_rng(seed).poisson(means), labels.index, list("xyz")), labels

    learned, new = cohort(0), cohort(1)
    assert len(learned[0].merge(new[0]))
    model = genejury.train(*learned, recipe="efunn", validate=False)
    assert not genejury.validate(model, *new).overlap_checked
    with pytest.raises(genejury.InputError, match="has learned from"):
        genejury.validate(model, learned[0][1:], learned[1])
