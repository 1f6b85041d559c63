import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.metrics import adjusted_rand_score

import genejury
from genejury.exploration import Exploration
from genejury.exploration.cross_validation import accuracy_by_step
from genejury.exploration.views import gene_stability, top_genes
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def cohort():
    """The first sample is of class A, but is labelled B."""
    expression, labels = synthetic_cohort()
    labels.iloc[0] = "B"
    return expression, labels


@pytest.fixture(scope="module")
def exploration(cohort):
    return genejury.explore(*cohort)


def test_it_survives_json(exploration):
    assert Exploration.model_validate_json(exploration.model_dump_json()) == exploration


def test_heat_maps_group_samples_and_markers_by_class(exploration):
    for heat_map in exploration.top_genes, exploration.class_genes:
        assert heat_map.labels == sorted(heat_map.labels)
        values, labels = np.array(heat_map.values), np.array(heat_map.labels)
        for label in range(3):
            rows = np.flatnonzero(np.equal(heat_map.marks, label))[:10]
            assert {int(heat_map.genes[row][1:]) // 10 for row in rows} == {label}
            assert values[rows][:, labels == label].mean() > 1
    assert len(exploration.top_genes.genes) == 50


def test_clustering_finds_the_true_classes_whatever_the_labels_say(exploration):
    clusters = fcluster(np.array(exploration.clustering.merges, float), 3, "maxclust")
    truth = synthetic_cohort()[1][list(exploration.clustering.samples)]
    assert adjusted_rand_score(truth, clusters) == 1


def test_the_projection_is_pca_and_marks_the_misclassified_sample(cohort, exploration):
    projection, model = exploration.projection, genejury.train(*cohort, validate=False)
    levels = model.normaliser.apply(cohort[0].to_numpy())[:, [int(gene[1:]) for gene in projection.genes]]
    pca = PCA(2, svd_solver="full")
    np.testing.assert_allclose(np.abs(projection.points), np.abs(pca.fit_transform(levels)), atol=1e-3)
    np.testing.assert_allclose(projection.explained, pca.explained_variance_ratio_, atol=1e-5)
    assert projection.misclassified == [0]


def test_a_new_sample_is_placed_as_a_training_sample_is(cohort, exploration):
    model, samples = genejury.train(*cohort, validate=False), cohort[0].iloc[3:5].copy()
    samples.iloc[1] = 0
    placed, flat = exploration.projection.place(model, model.align(samples))
    assert placed == pytest.approx(exploration.projection.points[3], abs=1e-3)
    assert flat is None


def test_stability_counts_a_plain_leave_one_out_selection():
    expression, labels = synthetic_cohort(classes=("A", "B"), effect=0.6, genes=60)
    cohort, recipe = assemble_cohort(np.log2(expression), labels), genejury.load_recipe("melm")
    ranking = top_genes(cohort.values, cohort.labels, recipe)
    stability = gene_stability(cohort, ranking, recipe, np.random.default_rng(0), count=10, logged=True)
    scores = [f_classif(cohort.values[kept].astype(float), cohort.labels[kept])[0] for kept in ~np.eye(24, dtype=bool)]
    genes, counts = np.unique(expression.columns.to_numpy()[np.argsort(scores)[:, -10:]], return_counts=True)
    assert stability.chosen == dict(zip(genes, counts, strict=True))
    assert len(genes) > 10


def test_steps_show_that_scaling_rescues_uneven_arrays():
    expression, labels = synthetic_cohort(classes=("A", "B"), effect=2)
    uneven = expression.mul(2 ** np.random.default_rng(0).uniform(0, 6, len(labels)), axis=0)
    steps = accuracy_by_step(assemble_cohort(uneven, labels), genejury.load_recipe("efunn"), np.random.default_rng(0))
    assert [step.step for step in steps] == ["raw", "scaled", "logged", "filtered"]
    assert steps[0].accuracy.value < steps[1].accuracy.value == 1
    assert steps[3].genes < steps[2].genes == 300


def test_of_a_large_cohort_a_selection_is_drawn_with_its_rare_class_whole():
    expression, labels = synthetic_cohort(classes=("A", "B"), per_class=320, genes=12)
    exploration = genejury.explore(expression.iloc[:326], labels.iloc[:326], held_out=[])
    assert np.bincount(exploration.top_genes.labels).tolist() == [294, 6]
    assert len(exploration.projection.points) == 326


def test_a_large_cohort_is_explored_on_samples_of_every_class(cohort, monkeypatch):
    monkeypatch.setattr("genejury.exploration.exploring._MOST_SAMPLES_EXPLORED", 18)
    assert genejury.explore(*cohort, held_out=[]).projection.labels == [0] * 6 + [1] * 6 + [2] * 6


def test_each_member_of_the_committee_is_judged_on_held_out_samples(cohort, exploration):
    *members, vote = exploration.members
    assert len(members) == len(genejury.train(*cohort, validate=False).predict(cohort[0][:1])[0].committee.members)
    assert (vote.count, vote.total) == (35, 36)  # All but the mislabelled sample.


def test_labels_that_mean_nothing_are_misclassified():
    expression, labels = synthetic_cohort(effect=0)
    assert len(genejury.explore(expression, labels).projection.misclassified) > 15
