"""How the check for copied samples grows with the cohort: python -m benchmarks.cohort_copies"""

import time

import numpy as np

from genejury.data.cohort import Cohort
from genejury.data.labels import LabelSet
from genejury.training.checks.copies import merge_copies

GENES, CLASSES, COPIES = 1000, 10, 200


def cohort_with_copies(samples: int) -> Cohort:
    """The last samples are the first ones again, with a fifth of the noise that lies between samples of a class."""
    rng = np.random.default_rng(0)
    labels = np.arange(samples) % CLASSES
    logs = rng.normal(8, 1.5, GENES) + rng.normal(0, 0.5, (CLASSES, GENES))[labels]
    logs += rng.normal(0, 0.5, logs.shape)
    logs[-COPIES:] = logs[:COPIES] + rng.normal(0, 0.1, (COPIES, GENES))
    return Cohort(
        samples=tuple(map(str, range(samples))),
        genes=tuple(map(str, range(GENES))),
        values=logs.astype(np.float32),
        label_set=LabelSet(classes=tuple(map(str, range(CLASSES)))),
        labels=labels,
        patients=np.arange(samples),
    )


if __name__ == "__main__":
    print("| Samples | CPU seconds | Copies found |\n|---|---|---|")
    for size in (2500, 5000, 10_000, 20_000, 40_000):
        cohort = cohort_with_copies(size)
        started = time.process_time()
        found = merge_copies(cohort)[1]
        print(f"| {size:,} | {time.process_time() - started:.2f} | {len(found)} of {COPIES} |")
