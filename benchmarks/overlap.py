"""How well a bundle's fingerprints recognise its training samples: python -m benchmarks.overlap FOLDER

FOLDER has a subfolder for each cohort, with genes x samples in expression.tsv.gz. Two thirds of each are fingerprinted.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from genejury.bundle.fingerprints import Fingerprints
from genejury.data.arrays import Floats


def trials(learned: Floats, others: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    logged, noise = np.nanmax(learned) < 40, rng.normal(0, 0.05, learned.shape)
    return {
        "Other samples": others,
        "Rescaled": learned * 1.7,
        "Rounded": np.round(learned, 1 if logged else 0),
        "With 5% noise": learned + noise if logged else learned * np.exp(noise),
        "Without 5% of the genes": np.where(rng.random(learned.shape[1]) < 0.05, np.nan, learned),
    }


if __name__ == "__main__":
    rng, found, total = np.random.default_rng(0), Counter[str](), Counter[str]()
    files = sorted(Path(sys.argv[1]).glob("*/expression.tsv.gz"))
    for file in files:
        table = pd.read_table(file, index_col=0, engine="pyarrow").T
        values = rng.permutation(table.to_numpy(np.float32))
        learned, others = np.split(values, [len(values) * 2 // 3])
        fingerprints = Fingerprints.of("trained", [str(column) for column in range(values.shape[1])], learned)
        columns = list(map(int, fingerprints.genes))
        for name, samples in trials(learned[:, columns], others[:, columns], rng).items():
            found[name] += fingerprints.recognise(samples).sum()
            total[name] += len(samples)
    print(f"{len(files)} cohorts\n\n| Samples | Recognised |\n|---|---|")
    for name, count in total.items():
        print(f"| {name} | {found[name]:,} of {count:,} |")
