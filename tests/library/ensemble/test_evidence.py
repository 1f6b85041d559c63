import numpy as np
import pytest

import genejury
from genejury.ensemble.evidence import gene_effects
from tests.synthetic import synthetic_cohort


def log_odds(model, levels, first, second):
    probabilities = np.log(model.classifier.score(levels.astype(np.float32)).probabilities)
    rows = np.arange(len(levels))
    return probabilities[rows, first] - probabilities[rows, second]


def test_the_effects_add_up_to_the_log_odds_from_the_halfway_profile(jury_model):
    levels = jury_model.normaliser.apply(synthetic_cohort(seed=1, effect=1.5)[0].to_numpy())
    (first, second, *_), effects = gene_effects(jury_model.classifier, jury_model.classifier.score(levels))
    centroids = jury_model.classifier.ensemble.profiles.statistics.centroids
    halfway = log_odds(jury_model, (centroids[first] + centroids[second]) / 2, first, second)
    np.testing.assert_allclose(effects.sum(axis=1), log_odds(jury_model, levels, first, second) - halfway, atol=1e-4)


def test_the_evidence_names_the_markers_of_the_two_classes(jury_model, new_samples):
    for result in jury_model.predict(new_samples[0]):
        evidence = result.evidence
        effects = [gene.effect for gene in evidence.genes]
        assert (evidence.for_class, effects) == (result.most_probable, sorted(effects, reverse=True))
        owners = {"ABC"[int(gene.gene[1:]) // 10] for gene in evidence.genes[:5]}
        assert owners <= {evidence.for_class, evidence.against_class}


def test_a_missing_gene_is_never_evidence(jury_model, new_samples):
    sample = new_samples[0][:1]
    strongest = jury_model.predict(sample)[0].evidence.genes[0].gene
    assert strongest not in {gene.gene for gene in jury_model.predict(sample.drop(columns=strongest))[0].evidence.genes}


@pytest.mark.parametrize("name", ["golub", "yeoh"])
def test_deleting_the_top_genes_moves_the_odds_far_more_than_other_informative_genes(public_cohort, name):
    expression, sheet = public_cohort(name)
    model, unseen = genejury.train(expression[::2], sheet["label"], validate=False), expression[1::2]
    levels = model.normaliser.apply(model.align(unseen).values)
    evidence = [result.evidence for result in model.predict(unseen)]
    first, second = (
        [model.classes.index(getattr(e, side)) for e in evidence] for side in ("for_class", "against_class")
    )
    ensemble, rng = model.classifier.ensemble, np.random.default_rng(0)
    top = [[model.level_genes.index(gene.gene) for gene in each.genes[:5]] for each in evidence]
    others = [rng.choice(np.setdiff1d(ensemble.selected[:500], own), 5, replace=False) for own in top]

    def shift(columns):
        moved, rows = levels.copy(), np.arange(len(levels))[:, None]
        moved[rows, columns] = ensemble.profiles.statistics.centroids[second][rows, columns]
        return np.abs(log_odds(model, levels, first, second) - log_odds(model, moved, first, second)).mean()

    assert shift(top) > 15 * shift(others)


def test_a_refusal_names_the_genes_that_are_out_of_range(jury_model, new_samples):
    sample = new_samples[0][:1].copy()
    faint = sample.iloc[0, 30:].nsmallest(12).index
    sample[faint] = 1e5
    [reason] = jury_model.predict(sample)[0].reasons
    assert [(gene.gene in faint, gene.finding) for gene in reason.genes] == [(True, "high")] * 5
    assert f"Out of range: {reason.genes[0].name} (high)" in reason.message


def test_a_refusal_names_the_markers_that_are_absent(jury_model):
    [result] = jury_model.predict(synthetic_cohort(effect=0, seed=1)[0][:1])
    absent = [gene for gene in result.reasons[0].genes if gene.finding == "absent_marker"]
    assert {"ABC"[int(gene.gene[1:]) // 10] for gene in absent} == {result.most_probable}


def test_genes_are_shown_by_their_names_and_keep_their_ids():
    expression, labels = synthetic_cohort()
    names = {gene: f"Name of {gene}" for gene in expression.columns[:30]}
    model = genejury.load(genejury.train(expression, labels, gene_names=names, validate=False).to_bytes())
    [result] = model.predict(expression[:1])
    gene, rule = result.evidence.genes[0], result.efunn.fired_rules[0]
    assert gene.name == names[gene.gene]
    assert rule.text.startswith(f"IF {names[rule.conditions[0].gene]} is ")
    with pytest.raises(genejury.InputError, match="gene names are for IDs like 'TP53'"):
        genejury.train(expression, labels, gene_names={"TP53": "p53"})


def test_a_table_of_names_gives_symbols_before_descriptions(tmp_path):
    (table := tmp_path / "genes.csv").write_text("description,probe,symbol\nZyxin,p1,ZYX\nCystatin C,p2,NA\n,p3,\n")
    assert genejury.read_gene_names(table) == {"p1": "ZYX", "p2": "Cystatin C"}
