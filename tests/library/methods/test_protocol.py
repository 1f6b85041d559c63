"""What the ensemble needs of a method. A new field of `Recipe` is tested here without being named."""

import numpy as np
import pytest

import genejury
from genejury.methods.base import Contrast
from genejury.recipes import METHODS
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def model():
    recipe = genejury.Recipe(**{name: {} for name in METHODS})
    return genejury.load(genejury.train(*synthetic_cohort(per_class=6), recipe=recipe, validate=False).to_bytes())


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_member_scores_each_sample_alone_and_its_genes_shares_add_up(model, method):
    ensemble = model.classifier.ensemble
    member = next(member for name, member in ensemble.members.items() if name.partition(":")[0] == method)
    expression = synthetic_cohort(per_class=2, seed=1)[0]
    values = model.normaliser.apply(expression.to_numpy())[:, ensemble.selected].astype(float)
    found = member.predict(values)
    np.testing.assert_allclose(member.predict(values[-1:]).scores, found.scores[-1:], atol=1e-6)

    first, second = np.zeros(len(values), int), np.ones(len(values), int)
    reference = np.tile(ensemble.selected_centroids[:2].mean(axis=0), (len(values), 1))
    direction = np.eye(3)[first] - np.eye(3)[second]
    _, shares = member.explain(values, found, Contrast(first, second, direction, reference))
    change = found.scores - member.predict(reference).scores
    np.testing.assert_allclose(shares.sum(axis=1), (change * direction).sum(axis=1), atol=1e-4)
