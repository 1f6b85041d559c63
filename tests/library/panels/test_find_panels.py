import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import genejury
from genejury import InputError, LimitError
from genejury.panels import PanelReport
from genejury.panels.comparator import Comparator
from genejury.panels.finding import plan_search
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort

QUICK = {"top": 8, "size": 2, "keep": 3}


def loaded_unevenly(seed=0, **options):
    """Each sample has its own overall level, as if more or less RNA had been loaded."""
    expression, labels = synthetic_cohort(seed=seed, **{"effect": 4} | options)
    return expression.mul(2 ** np.random.default_rng(seed).normal(0, 1, len(labels)), axis=0), labels


def marked_class(gene):
    return int(gene[1:]) // 10


@pytest.fixture(scope="module")
def panels():
    return genejury.find_panels(*loaded_unevenly(), top=12, keep=4)


@pytest.fixture(scope="module")
def noise_panels():
    return genejury.find_panels(*synthetic_cohort(classes=("A", "B"), per_class=15, genes=1000, effect=0), top=10)


def test_the_best_panels_of_each_size_come_best_first(panels):
    assert sorted(len(panel.genes) for panel in panels) == [1] * 4 + [2] * 4 + [3] * 4
    order = [(-panel.accuracy, len(panel.genes)) for panel in panels]
    assert order == sorted(order)
    assert [each.tried for each in panels.report.sizes] == [12, 66, 220]
    assert PanelReport.model_validate_json(panels.report.model_dump_json()) == panels.report


def test_three_classes_need_the_markers_of_two(panels):
    single, pair, _ = panels.report.sizes
    assert single.nested.accuracy.value < 0.8
    assert pair.nested.accuracy.value > 0.95
    assert len(panels.report.recommended.genes) == len({*map(marked_class, panels.report.recommended.genes)}) == 2


def test_recurrence_counts_each_outer_folds_best_panel(panels):
    for each in panels.report.sizes:
        assert sum(each.recurrence.values()) == each.size * panels.report.outer_folds
        assert max(map(marked_class, each.recurrence)) <= 2


def test_accuracy_is_followed_as_genes_are_added(panels):
    curve = panels.report.curve
    assert [point.genes for point in curve] == list(range(1, 13))
    assert curve[0].nested.accuracy.value < 0.8
    assert curve[-1].nested.accuracy.value > 0.95


def test_on_noise_the_best_of_all_looks_good_and_the_nested_figure_does_not(noise_panels):
    triples = noise_panels.report.sizes[2]
    assert triples.best_accuracy > 0.85
    assert triples.nested.accuracy.low < 0.5


def test_a_panels_model_needs_only_its_genes_and_references_at_any_loading(panels):
    model = genejury.load(panels.train(validate=False).to_bytes())
    report = panels.report
    assert model.genes == report.recommended.genes + report.reference_genes + report.tissue_genes
    assert len(panels.report.reference_genes) == 3
    expression, labels = loaded_unevenly(seed=1)
    assay = expression[list(model.genes)]
    results, brighter = model.predict(assay), model.predict(assay * 3)
    calls = [(result.call, label) for result, label in zip(results, labels, strict=True) if result.call]
    assert len(calls) > 18
    assert all(call == label for call, label in calls)
    assert brighter[0].probabilities == pytest.approx(results[0].probabilities, abs=1e-4)
    assert model.predict(assay.drop(columns=report.reference_genes[-1]))[0].outcome == "qc_failed"


def test_a_model_of_a_panel_found_in_noise_calls_nothing_and_says_so(noise_panels):
    model = noise_panels.train(noise_panels[0])
    strangers, _ = synthetic_cohort(classes=("A", "B"), genes=1000, effect=0, seed=1)
    assert not any(result.call for result in model.predict(strangers))
    assert model.validation.forced_accuracy.low < 0.5


def test_held_out_samples_take_no_part_in_a_search():
    expression, labels = loaded_unevenly()
    training, search = np.arange(0, 36, 2), plan_search(**QUICK)
    spoiled = expression.copy()
    spoiled.iloc[1::2] = loaded_unevenly(seed=2, tissue=1)[0].to_numpy()[1::2]
    first, second = (search.run(assemble_cohort(table, labels), training) for table in (expression, spoiled))
    assert (first.steps, first.candidates.genes) == (second.steps, second.candidates.genes)
    np.testing.assert_array_equal(first.search.sizes[1].error, second.search.sizes[1].error)


def test_named_references_are_used_and_never_become_markers():
    expression, labels = loaded_unevenly()
    found = genejury.find_panels(expression, labels, references=["G0200", "G0201"], nested=False, **QUICK)
    scatter = found.scatter(found[0])
    logs = np.log2(expression.clip(lower=1))
    expected = logs[list(found[0].genes)].sub(logs[["G0200", "G0201"]].mean(axis=1), axis=0)
    np.testing.assert_allclose(scatter.levels, expected.T, atol=1e-3)


def test_log_ratios_with_gaps_need_no_references():
    expression, labels = synthetic_cohort(genes=80)
    ratios = np.log2(expression / expression.median()).mask(np.random.default_rng(0).random(expression.shape) < 0.03)
    report = genejury.find_panels(ratios, labels, unit="log_ratio", recipe="melm", nested=False, **QUICK).report
    assert report.reference_genes == ()
    assert report.recommended.accuracy > 0.95


def test_the_exhaustive_search_validates_every_panel():
    report = genejury.find_panels(*loaded_unevenly(), exhaustive=True, nested=False).report
    assert [each.validated for each in report.sizes] == [20, 190, 1140]
    assert (report.outer_folds, report.curve, report.sizes[0].nested) == (0, [], None)


def test_the_svm_is_scored_on_the_same_folds():
    cohort = assemble_cohort(*loaded_unevenly(effect=1))
    search = plan_search(**QUICK).run(cohort, np.arange(36)).search
    comparator, values, labels = Comparator.tuned(search), search.machines.values[:, [0, 3]], cohort.labels
    svm = SVC(C=comparator.cost, gamma=comparator.width / 2, class_weight="balanced")
    right = sum((svm.fit(values[a], labels[a]).predict(values[b]) == labels[b]).sum() for a, b in search.folds)
    assert comparator.validate(np.array([0, 3])) == right / 36


def test_fewer_genes_than_asked_for_and_four_samples_a_class():
    expression, labels = synthetic_cohort(classes=("A", "B"), per_class=4)
    found = genejury.find_panels(expression[["G0000", "G0100"]], labels, svm=True)
    assert [each.size for each in found.report.sizes] == [1, 2]
    assert found.report.sizes[0].nested.svm_accuracy.value == 1
    model = found.train(validate=False)
    assert model.genes == ("G0000",)
    assert model.predict(pd.DataFrame({"G0000": [expression["G0000"].iloc[0]]}, ["new"]))[0].most_probable == "A"


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"top": 0}, InputError, "top"),
        ({"size": -1}, InputError, "size"),
        ({"seed": -1}, InputError, "seed"),
        ({"recipe": "efunn"}, InputError, r"\[melm\]"),
        ({"references": ["ACTB"]}, InputError, "ACTB"),
        ({"top": 200, "size": 4, "exhaustive": True}, LimitError, "Lower"),
    ],
)
def test_bad_options_are_named(options, error, named):
    with pytest.raises(error, match=named):
        genejury.find_panels(*synthetic_cohort(), **options)


def test_tissue_genes_let_a_panel_notice_another_tissue():
    """The other tissue has the classes' markers and the reference genes, so the panel alone cannot tell."""
    expression, labels = synthetic_cohort(classes="AB", per_class=20)
    own, other = synthetic_cohort(classes="AB", seed=1)[0], synthetic_cohort(classes="AB", seed=1, tissue=1)[0]
    called = {}
    for count in 0, 16:
        panels = genejury.find_panels(expression, labels, top=4, size=2, nested=False, tissue_genes=count)
        shared = [*own.columns[:20], *panels.report.reference_genes]
        model = panels.train(validate=False)
        assert set(model.method_genes) == set(panels.report.recommended.genes)
        assert sum(result.call is not None for result in model.predict(own)) >= 18
        called[count] = sum(result.call is not None for result in model.predict(other.assign(**own[shared])))
    assert called[0] >= 18
    assert called[16] <= 2
