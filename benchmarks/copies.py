"""How well the service's check for copies tells a copy from another specimen, on real cohorts.

    python -m benchmarks.copies FOLDER

FOLDER has a subfolder for each cohort, with genes x samples in expression.tsv.gz.
"""

from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from genejury_app.cases.copies import LEAST_CORRELATION, MOST_DIFFERING_BITS, rank_correlation
from genejury_app.predictions.sketches import sketches_of

SAMPLES = 100


def is_flagged(first: np.ndarray, second: np.ndarray, sketches: list[str]) -> bool:
    distance = (int(sketches[0], 16) ^ int(sketches[1], 16)).bit_count()
    return distance <= MOST_DIFFERING_BITS and rank_correlation(first, second) >= LEAST_CORRELATION


def altered(values: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    is_logged, noise = np.nanmax(values) < 40, random.normal(0, 0.02, values.shape)
    return {
        "rescaled": values + 1 if is_logged else values * 1.7,
        "rounded": values.round(2 if is_logged else 0),
        "1% of genes missing": np.where(random.random(values.shape) < 0.01, np.nan, values),
        "2% noise": values + noise / np.log(2) if is_logged else values * np.exp(noise),
    }


def main(folder: Path) -> None:
    random, flagged, tried = np.random.default_rng(0), Counter(), Counter()
    for path in sorted(folder.glob("*/expression.tsv.gz")):
        table = pd.read_csv(path, sep="\t", index_col=0).T[:SAMPLES]
        values = table.to_numpy(np.float32)
        sketches = sketches_of(values)
        for first, second in combinations(range(len(values)), 2):
            tried["another sample"] += 1
            if is_flagged(values[first], values[second], [sketches[first], sketches[second]]):
                flagged["another sample"] += 1
                correlation = rank_correlation(values[first], values[second])
                print(f"{path.parent.name}: {table.index[first]} and {table.index[second]}, {correlation:.4f}")
        for kind, copies in altered(values, random).items():
            tried[kind] += len(values)
            for own, copy, *pair in zip(values, copies, sketches, sketches_of(copies), strict=True):
                flagged[kind] += is_flagged(own, copy.astype(np.float32), pair)
    for kind, count in tried.items():
        print(f"{kind}: {flagged[kind]:,} of {count:,} flagged")


if __name__ == "__main__":
    typer.run(main)
