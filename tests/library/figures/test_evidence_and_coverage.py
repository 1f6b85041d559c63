import pytest

import genejury
from genejury.figures import coverage_figure, evidence_figure, render
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def model():
    return genejury.train(*synthetic_cohort(classes=("A", "B", "子"), genes=100))


def test_the_evidence_is_drawn_as_it_is_and_a_letter_that_the_font_lacks_is_spelt(model):
    evidence = model.predict(synthetic_cohort(genes=100)[0][-1:])[0].evidence
    figure = evidence_figure(evidence)
    levels, effects = figure.axes
    assert [bar.get_width() for bar in effects.patches] == [gene.effect for gene in evidence.genes]
    assert levels.collections[1].get_offsets()[:, 0].tolist() == [gene.level for gene in evidence.genes]
    assert figure.legends[0].get_texts()[1].get_text() == "Usual in [U+5B50]"
    assert render(evidence_figure(evidence.model_copy(update={"genes": []})))


def test_coverage_draws_the_validations_points_even_if_there_are_none(model):
    validation = model.validation
    drawn = coverage_figure(validation).axes[0].lines[0].get_xydata().tolist()
    assert drawn == [[point.coverage, point.error.value] for point in validation.coverage if point.error.total]
    assert render(coverage_figure(validation.model_copy(update={"coverage": []})))
