"""Time and memory of training as a made-up cohort grows, and validation on one core and on two.

    python benchmarks/growth.py [--samples 6000] [--genes 60000] [--classes 30]

Prints a Markdown table. Each row is a process of its own, whose peak memory includes the cohort and Python itself.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import joblib
import numpy as np
import pandas as pd

import genejury


def made_up_cohort(samples: int, genes: int, classes: int) -> tuple[pd.DataFrame, list[str]]:
    """Logged values in which each class raises twenty genes, built in place so that only one matrix is held."""
    rng = np.random.default_rng(0)
    labels = np.arange(samples) % classes
    values = rng.standard_normal((samples, genes), dtype=np.float32)
    values += rng.normal(10, 1.5, genes).astype(np.float32)
    for label in range(classes):
        values[label::classes, 20 * label : 20 * (label + 1)] += 1.5
    expression = pd.DataFrame(values, columns=[f"G{gene}" for gene in range(genes)], copy=False)
    return expression, [f"class {label}" for label in labels]


def measure(shape: tuple[int, int, int], *, validate: bool, cores: int) -> tuple[float, float]:
    """Seconds, and the peak memory as a multiple of the float32 matrix."""
    genejury.train(*made_up_cohort(40, 100, 2))  # imports are not timed
    expression, labels = made_up_cohort(*shape)
    start = time.perf_counter()
    # With no setting, training itself chooses how many fits to run at once.
    with joblib.parallel_config(n_jobs=1 if cores == 1 else None):
        genejury.run_training(expression, labels, validate=validate)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return time.perf_counter() - start, peak / (4 * expression.size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"samples": 6000, "genes": 60_000, "classes": 30}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    runs = [(4, False, 1), (2, False, 1), (1, False, 1), (1, True, 1), (1, True, joblib.cpu_count())]
    print("| Samples | Validation | Cores | Seconds | Peak memory / matrix |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for part, validate, cores in runs:
            shape = size.samples // part, size.genes, size.classes
            seconds, peak = processes.submit(measure, shape, validate=validate, cores=cores).result()
            print(
                f"| {shape[0]:,} | {'yes' if validate else 'no'} | {cores} | {seconds:.1f} | {peak:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
