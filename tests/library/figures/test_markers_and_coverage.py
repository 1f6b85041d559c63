import numpy as np
import pytest

import genejury
from genejury.exploration.markers import map_markers
from genejury.figures import coverage_figure, markers_figure, render
from tests.synthetic import synthetic_cohort


@pytest.fixture(scope="module")
def model():
    return genejury.train(*synthetic_cohort(classes=("A", "B", "子"), genes=100))


def test_training_samples_lie_about_the_mean_that_is_drawn_for_their_class(model):
    expression, labels = synthetic_cohort(classes=("A", "B", "子"), genes=100)
    maps = [map_markers(model, model.align(expression.loc[[sample]])) for sample in labels.index[labels == "B"]]
    assert {each.axes[0] for each in maps} == {1}
    assert np.mean([each.sample[0] for each in maps]) == pytest.approx(1, abs=1e-4)
    own, rival = maps[0].axes
    assert (maps[0].means[own][0], maps[0].means[rival][1]) == (1, 1)
    assert maps[0].means[rival][0] < 0.5


def test_the_figure_shows_the_sample_however_far_off_and_spells_a_letter_that_the_font_lacks(model):
    marker_map = map_markers(model, model.align(synthetic_cohort(genes=100)[0][-1:]))
    figure = markers_figure(marker_map.model_copy(update={"sample": (-4.0, 7.0)}))
    render(figure)
    assert figure.axes[0].get_xlim()[0] < -4 < 7 < figure.axes[0].get_ylim()[1]
    assert figure.axes[0].get_xlabel().endswith("markers of [U+5B50]")


def test_a_sample_that_fails_qc_has_no_place(model):
    with pytest.raises(genejury.InputError, match="quality control"):
        map_markers(model, model.align(synthetic_cohort(genes=100)[0][:1] * 0))


def test_coverage_draws_the_validations_points_even_if_there_are_none(model):
    validation = model.validation
    drawn = coverage_figure(validation).axes[0].lines[0].get_xydata().tolist()
    assert drawn == [[point.coverage, point.error.value] for point in validation.coverage if point.error.total]
    assert render(coverage_figure(validation.model_copy(update={"coverage": []})))
