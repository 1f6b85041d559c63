"""The three published recipes, through the public interface. benchmarks/replicate.py runs their full experiments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneOut, StratifiedShuffleSplit

import genejury
from genejury.preprocessing.levels import Levels
from genejury.training.train import assemble_cohort
from tests.synthetic import synthetic_cohort

METHODS = ["committee", "efunn", "melm"]


@pytest.mark.parametrize("name", METHODS)
def test_four_samples_a_class_train_and_only_that_method_speaks(name):
    model = genejury.train(*synthetic_cohort(classes=("A", "B"), per_class=4, effect=5), recipe=name, validate=False)
    expression, labels = synthetic_cohort(classes=("A", "B"), effect=5, seed=1)
    results = genejury.load(model.to_bytes()).predict(expression)
    assert np.equal([result.most_probable for result in results], labels.tolist()).mean() > 0.9
    assert [method for method in METHODS if getattr(results[0], method)] == [name]


def test_the_committees_filters_drop_controls_absent_genes_and_steady_genes():
    expression, labels = synthetic_cohort(classes=("A", "B"), genes=60)
    varied = np.linspace(100, 1000, len(labels))
    extra = {
        "AFFX-BioB": varied,
        "absent": varied,
        "steady": varied + 1000,
        "clipped": varied / 25,
        "kept": varied * 20,
    }
    table = expression.assign(**extra)
    present = np.tile(table.columns != "absent", (len(table), 1))
    reading = genejury.Reading(
        samples=(*table.index,), genes=(*table.columns,), values=table.to_numpy(), present=present
    )
    levels = Levels.of(assemble_cohort(reading, labels), genejury.load_recipe("committee").preprocessing)
    prepared = levels.prepared(np.arange(len(table)))
    assert set(prepared.genes) & set(extra) == {"kept"}
    assert prepared.values.max() == 16_000


def held_out(expression, labels, splitter, recipe):
    """The share of samples whose most probable class is right, and the models."""
    right, models = [], []
    for seed, (training, test) in enumerate(splitter.split(expression, labels)):
        models.append(
            genejury.train(expression.iloc[training], labels.iloc[training], recipe=recipe, seed=seed, validate=False)
        )
        answers = pd.Series([result.most_probable for result in models[-1].predict(expression.iloc[test])])
        right.extend(answers.to_numpy() == labels.iloc[test].to_numpy())
    return np.mean(right), models


def test_efunn_tells_all_from_aml_with_about_two_rules(public_cohort):
    expression, sheet = public_cohort("golub")
    accuracy, models = held_out(expression, sheet["label"].str[-3:], LeaveOneOut(), "efunn")
    assert accuracy >= 0.94
    assert np.mean([len(model.rules()) for model in models]) <= 3


def test_efunn_on_colon(public_cohort):
    expression, sheet = public_cohort("alon")
    assert held_out(expression, sheet["label"], LeaveOneOut(), "efunn")[0] >= 0.85


@pytest.mark.parametrize(
    ("recipe", "cohort", "test_size", "floor"),
    [("committee", "golub", 27, 0.87), ("melm", "alizadeh", 0.5, 0.88), ("melm", "chen", 0.5, 0.82)],
)
def test_a_few_of_the_published_splits(public_cohort, recipe, cohort, test_size, floor):
    expression, sheet = public_cohort(cohort)
    splitter = StratifiedShuffleSplit(2, test_size=test_size, random_state=0)
    assert held_out(expression, sheet["label"], splitter, recipe)[0] >= floor
