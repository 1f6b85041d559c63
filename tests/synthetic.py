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
