"""Time a validated training on one core and on two, and measure its peak memory, on a made-up cohort.

python benchmarks/validation_cores.py [--samples 6000] [--genes 60000] [--classes 30]
"""

import argparse
import resource
import time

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"samples": 6000, "genes": 60_000, "classes": 30}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    genejury.train(*made_up_cohort(40, 100, 2))  # imports are not timed
    expression, labels = made_up_cohort(size.samples, size.genes, size.classes)
    seconds = {}
    for workers in (1, 2):
        start, cpu_start = time.perf_counter(), time.process_time()
        with joblib.parallel_config(n_jobs=workers):
            genejury.run_training(expression, labels)
        seconds[workers] = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(
            f"{workers} at once: {seconds[workers]:.1f} s, {time.process_time() - cpu_start:.1f} s of CPU; "
            f"the whole process peaked at {peak / (4 * expression.size):.2f} x the float32 matrix"
        )
    print(f"Two cores are {seconds[1] / seconds[2]:.2f} x as fast as one.")


if __name__ == "__main__":
    main()
