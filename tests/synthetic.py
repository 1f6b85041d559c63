"""Made-up cohorts with a known answer."""

import numpy as np
import pandas as pd


def synthetic_cohort(*, classes=("A", "B", "C"), per_class=12, genes=300, effect=3.0, tissue=0, seed=0):
    """Return (raw intensities, labels). Each class raises ten genes of its own by `effect` log2 units.

    Cohorts of one `tissue` share their baseline, so another seed gives new samples of the same population.
    """
    baseline = np.random.default_rng([1, tissue]).normal(8, 1.5, genes)
    labels = np.repeat(np.arange(len(classes)), per_class)
    logs = baseline + np.random.default_rng([2, seed]).normal(0, 0.5, (len(labels), genes))
    logs += effect * (np.arange(genes) // 10 == labels[:, None])
    samples = [f"S{seed}-{number:03}" for number in range(len(labels))]
    expression = pd.DataFrame(np.round(2**logs, 1), samples, [f"G{number:04}" for number in range(genes)])
    return expression, pd.Series(np.array(list(classes))[labels], samples, name="label")


def related_cohort(*, classes=None, per_class=15, effect=3.0, tissue=0, seed=0):
    """Like `synthetic_cohort`, but a class also raises the genes of each group that `classes` lists for it."""
    classes = classes or {"A": ("A", "AB", "ABC"), "B": ("B", "AB", "ABC"), "C": ("C", "ABC"), "D": ("D",)}
    expression, labels = synthetic_cohort(classes=classes, per_class=per_class, effect=0, tissue=tissue, seed=seed)
    groups = np.repeat(["A", "B", "C", "D", "AB", "AB", "ABC", "ABC", *[""] * 22], 10)
    raised = np.array([np.isin(groups, classes[label]) for label in labels])
    return expression * 2 ** (effect * raised), labels
