"""What holds for every method, in the jury's form and with every option on."""

import numpy as np
import pytest
from pydantic import TypeAdapter

from genejury.data.folds import inner_folds
from genejury.methods.committee import CommitteeSettings, Recruiting, fit_committee
from genejury.methods.efunn import EFuNNSettings, fit_efunn
from genejury.methods.levenberg_marquardt import LMSettings
from genejury.methods.melm import MELMSettings, fit_melm
from tests.library.methods.clusters import clusters, seeded

EXACT = LMSettings(epochs=10, mu=1e-3, exact_up_to=500)
FORMS = {
    "committee": (fit_committee, CommitteeSettings()),
    "recruited committee": (fit_committee, CommitteeSettings(recruiting=Recruiting(), training=EXACT, layers=(1, 2))),
    "efunn": (fit_efunn, EFuNNSettings()),
    "shaved efunn": (fit_efunn, EFuNNSettings(shaving=True, orders=3, genes=20, genes_per_class=0)),
    "melm": (fit_melm, MELMSettings()),
    "tuned melm": (fit_melm, MELMSettings(shortlist=4, hidden=(4, 8), ridge=(1e-9, 1.0))),
}


@pytest.fixture(params=FORMS)
def fit(request):
    function, settings = FORMS[request.param]

    def fit(values, labels, **given):
        return function(values, labels, settings, rng=seeded(), **given)

    fit.schema = settings.member_schema()
    return fit


def test_scores_depend_on_the_samples_own_used_genes_alone(fit):
    model = fit(*clusters(genes=400))
    values, _ = clusters(genes=400, seed=1)
    blanked = np.full_like(values, np.nan)
    blanked[:, model.genes] = values[:, model.genes]
    alone = np.vstack([model.predict(sample[None]).scores for sample in blanked])
    np.testing.assert_allclose(alone, model.predict(values).scores, atol=1e-12)


def test_the_same_seed_gives_the_same_model_and_it_survives_storage(fit):
    values, labels = clusters()
    model, arrays = fit(values, labels), {}
    adapter = TypeAdapter(fit.schema)
    stored = adapter.validate_json(adapter.dump_json(model, context=arrays), context=arrays)
    np.testing.assert_array_equal(stored.predict(values).scores, fit(values, labels).predict(values).scores)


def test_a_given_ranking_is_followed(fit):
    assert fit(*clusters(genes=400), ranking=np.arange(400)[::-1]).genes.min() >= 150


@pytest.mark.parametrize(("sizes", "genes"), [((1, 1), 40), ((9, 1, 2), 40), ((6, 6), 1)])
def test_tiny_classes_and_few_genes_still_train(fit, sizes, genes):
    values, labels = clusters(sizes=sizes, genes=genes)
    scores = fit(values, labels).predict(values).scores
    assert scores.shape == (len(labels), len(sizes))
    assert np.isfinite(scores).all()


def test_constant_genes_and_a_single_patient_still_train(fit):
    values, labels = np.ones((8, 30), np.float32), np.arange(8) % 2
    assert np.isfinite(fit(values, labels, patients=np.zeros(8, int)).predict(values).scores).all()


def test_inner_folds_keep_patients_together_and_every_class_in_training():
    labels, patients = np.array([0] * 8 + [1] * 4 + [2] * 2), np.arange(14) // 2
    folds = inner_folds(labels, patients, 3, seeded())
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(12))
    for training, held_out in folds:
        assert set(labels[training]) == {0, 1, 2}
        assert not set(patients[training]) & set(patients[held_out])
