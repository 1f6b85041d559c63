import matplotlib as mpl
import pytest

import genejury
from genejury.figures import exploration_figures, model_figures, panel_figure, projection_figure, render, rules_figure
from genejury.figures.style import class_style
from genejury.panels.report import PanelScatter
from tests.synthetic import synthetic_cohort

NAMES = (r"$\frac$", "_hidden", "<b>x</b>", "long " * 40)


@pytest.fixture(scope="module")
def explored():
    expression, labels = synthetic_cohort(classes=NAMES, per_class=5, genes=40, effect=1.5)
    expression = expression.add_prefix(r"$\oops$").add_suffix(r"$\no$", axis=0)
    labels.index = expression.index
    training = genejury.run_training(expression, labels)
    return training.model, genejury.explore(expression, labels, held_out=training.findings.held_out)


def as_text(figure):
    with mpl.rc_context({"svg.fonttype": "none"}):
        return render(figure, "svg").decode()


def test_every_figure_draws_with_users_text_as_text(explored):
    model, exploration = explored
    drawn = {name: as_text(draw()) for name, draw in (exploration_figures(exploration) | model_figures(model)).items()}
    assert len(drawn) == 10
    for name in "top-genes", "class-genes", "clustering", "pca", "panel", "rules":
        for text in r"$\frac$<", "_hidden<", "&lt;b&gt;x&lt;/b&gt;<", "long long long long…":
            assert text in drawn[name], name


def test_a_new_sample_is_shown_among_the_cohort(explored):
    figure = projection_figure(explored[1].projection, sample=(40.0, -3.0))
    assert "This sample" in as_text(figure)
    assert figure.axes[0].get_xlim()[1] > 40


@pytest.mark.parametrize(("genes", "plots"), [(1, 1), (2, 1), (3, 3), (5, 6)])
def test_a_panel_has_a_plot_for_each_pair_and_room_for_thirty_classes(genes, plots):
    names = tuple(f"Name {number}" for number in range(30))
    levels = [[float(sample * gene % 7) for sample in range(30)] for gene in range(1, genes + 1)]
    figure = panel_figure(
        PanelScatter(genes=names[:genes], classes=names, samples=names, labels=[*range(30)], levels=levels)
    )
    assert render(figure).startswith(b"\x89PNG")
    assert [sum(len(dots.get_offsets()) for dots in axes.collections) for axes in figure.axes] == [30] * plots


def test_a_rule_with_no_condition_to_show_still_draws(explored):
    assert "Rule 1" in as_text(rules_figure(explored[0].rules(min_degree=1)))


def test_no_two_of_fifty_classes_look_alike():
    assert len({tuple(class_style(label).values()) for label in range(50)}) == 50
