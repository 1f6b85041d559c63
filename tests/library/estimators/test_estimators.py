import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from genejury import CommitteeClassifier, EFuNNClassifier, JuryClassifier, MELMClassifier
from genejury.methods.committee import CommitteeSettings
from genejury.methods.efunn import EFuNNSettings
from genejury.methods.melm import MELMSettings
from tests.library.methods.clusters import clusters
from tests.synthetic import synthetic_cohort

SETTINGS = {CommitteeClassifier: CommitteeSettings, EFuNNClassifier: EFuNNSettings, MELMClassifier: MELMSettings}
NAMES = np.array(["mid", "zed", "first"])


def named_clusters(**options):
    values, labels = clusters(**options)
    return pd.DataFrame(values).add_prefix("G"), NAMES[labels]


@parametrize_with_checks([*(kind() for kind in SETTINGS), JuryClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("kind", "settings"), SETTINGS.items())
def test_parameters_are_the_methods_settings(kind, settings):
    assert set(kind().get_params()) == {*settings.model_fields, "random_state"}


@pytest.mark.parametrize("kind", SETTINGS)
def test_new_samples_get_their_class_by_name(kind):
    fitted = kind(random_state=0).fit(*named_clusters(effect=5), patients=np.arange(45).astype(str))
    assert fitted.score(*named_clusters(effect=5, seed=1)) > 0.95


def test_the_jury_cross_validates_on_values_as_measured_with_gaps():
    expression, labels = synthetic_cohort()
    gappy = expression.mask(np.random.default_rng(0).random(expression.shape) < 0.01).assign(empty=np.nan)
    assert cross_val_score(JuryClassifier(), gappy, labels.map({"A": 10, "B": 9, "C": 2}), cv=3).min() == 1


def test_the_jury_gives_the_probabilities_and_the_calls_of_the_trained_model(jury_model, new_samples):
    jury = JuryClassifier(random_state=0).fit(*synthetic_cohort(per_class=20))
    samples = pd.concat([new_samples[0], synthetic_cohort(tissue=1, seed=2)[0][:1]])
    results = jury_model.predict(samples)
    np.testing.assert_allclose(
        jury.predict_proba(samples), [[*each.probabilities.values()] for each in results], atol=1e-9
    )
    assert jury.decide(samples).tolist() == [*(each.call for each in results[:-1]), None]


def test_a_bad_parameter_is_named():
    with pytest.raises(ValueError, match="threshold"):
        CommitteeClassifier(threshold=7).fit(*named_clusters())


def test_grid_search_sets_parameters():
    search = GridSearchCV(MELMClassifier(panels=1, random_state=0), {"size": np.arange(1, 3)}, cv=3)
    assert len(search.fit(*named_clusters()).best_estimator_.panel_) == 2


def test_the_panel_is_named_after_the_columns():
    panel = MELMClassifier(random_state=0).fit(*named_clusters(markers=1, effect=5)).panel_
    assert sorted(panel) == ["G0", "G1", "G2"]


def test_committee_reports_votes_and_accuracy_per_member():
    committee = CommitteeClassifier(random_state=0).fit(*named_clusters(effect=1.5))
    expression, labels = named_clusters(effect=1.5, seed=1)
    votes = committee.votes(expression)
    assert set(votes.ravel()) == {*NAMES, None}
    expected = [np.mean([vote == label for vote, label in zip(member, labels, strict=True)]) for member in votes.T]
    assert committee.member_accuracy(expression, labels).tolist() == expected
    assert (committee.decide(expression) == labels).mean() > np.mean(expected)


def test_partial_fit_learns_a_new_class_without_the_old_samples():
    expression, labels = named_clusters(genes=15)
    old = labels != "first"
    network = EFuNNClassifier(random_state=0).partial_fit(expression[old], labels[old])
    network.partial_fit(expression[~old], labels[~old])
    assert network.classes_.tolist() == ["first", "mid", "zed"]
    assert network.score(*named_clusters(genes=15, seed=1)) > 0.95
    assert [rule.label for rule in network.rules()] == ["first", "mid", "zed"]


def test_a_class_announced_but_not_yet_seen_is_never_named():
    expression, labels = named_clusters(sizes=(15, 15), genes=10)
    network = EFuNNClassifier(random_state=0).partial_fit(expression, labels, classes=NAMES)
    assert network.predict_proba(expression)[:, 0].max() < 1e-9
    assert network.decide(expression).tolist() == labels.tolist()
