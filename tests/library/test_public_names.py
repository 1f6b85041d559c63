"""Every public name works as a program's first, and the examples in its docstring run."""

import doctest
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import genejury
from tests.synthetic import synthetic_cohort

NAMES = [name for name in genejury.__all__ if not name.startswith("_")]

# An import cycle shows only when one module is the first. So the package is imported anew for each name.
EACH_FIRST = """
import importlib, sys
for name in sys.argv[1:]:
    for module in [module for module in sys.modules if module.partition(".")[0] == "genejury"]:
        del sys.modules[module]
    getattr(importlib.import_module("genejury"), name)
"""


def test_each_name_can_be_a_programs_first():
    one_of_each_module = {getattr(genejury, name).__module__: name for name in NAMES}.values()
    subprocess.run([sys.executable, "-c", EACH_FIRST, *one_of_each_module], check=True)


@pytest.fixture(scope="module")
def example_names():
    """What the examples take as given."""
    expression, labels = synthetic_cohort()
    model = genejury.train(expression, labels)
    return {"genejury": genejury, "np": np, "pd": pd, "expression": expression, "labels": labels, "model": model}


@pytest.mark.parametrize("name", NAMES)
def test_each_name_is_documented_and_its_examples_run(name, example_names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(genejury, name)
    assert public.__doc__
    tests = doctest.DocTestFinder().find(
        public, name, globs=example_names | {each: getattr(genejury, each) for each in NAMES}
    )
    if inspect.isfunction(public) or name.endswith("Classifier"):
        assert any(test.examples for test in tests)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert sum(runner.run(test).failed for test in tests) == 0
