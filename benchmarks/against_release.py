"""Time `model.predict` and `explore` against an earlier release, which is installed in an environment of its own.

    python benchmarks/against_release.py FOLDER PYTHON

FOLDER holds the public cohorts (see docs/cohorts.md), and PYTHON is that environment's interpreter. The releases take
turns, each time in a new process, and each trains its own model. Prints a Markdown table.
"""

import argparse
import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort

import genejury

BATCH = 10_000
EXPLORED = {"chen": "Chen", "breast_scanb": "SCAN-B"}


def measure(folder: Path) -> dict[str, float]:
    """Seconds for each piece of work, with the release that this interpreter has."""
    golub, rng = PublicCohort.load(folder / "golub"), np.random.default_rng(0)
    model = genejury.run_training(golub.expression, golub.labels, validate=False).model
    values = golub.expression.to_numpy(np.float32)[rng.integers(len(golub.labels), size=BATCH)]
    batch = pd.DataFrame(values + rng.normal(0, 20, values.shape).astype(np.float32).round(), columns=model.genes)
    predicting = timeit.repeat(lambda: model.predict(batch), setup="import gc; gc.enable()", number=1, repeat=2)
    seconds = {f"`model.predict`, {BATCH:,} Golub samples": min(predicting)}
    for source, name in EXPLORED.items():
        seconds |= time_exploring(folder / source, name)
    return seconds


def time_exploring(source: Path, name: str) -> dict[str, float]:
    cohort, explore = PublicCohort.load(source), genejury.explore
    size = "{}, {} x {:,}".format(name, *cohort.expression.shape)
    with TemporaryDirectory() as out:
        files = [source / "expression.tsv.gz", "--labels", source / "labels.tsv", "--out", out]
        command = [Path(sys.executable).with_name("genejury"), "explore", *files]
        work = {
            f"`genejury.explore`, {size}": lambda: explore(cohort.expression, cohort.labels),
            f"The command `explore`, with its figures, {name}": lambda: subprocess.run(
                command, check=True, capture_output=True
            ),
        }
        return {row: timeit.timeit(each, setup="import gc; gc.enable()", number=1) for row, each in work.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python", nargs="?", help="left out, this release's seconds are printed as JSON")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not options.python:
        print(json.dumps(measure(options.folder)))
        return
    rounds = [
        [
            json.loads(subprocess.check_output([python, __file__, options.folder]))
            for python in (sys.executable, options.python)
        ]
        for _ in range(options.rounds)
    ]
    print("| Work | Earlier release (s) | Now (s) | Times as fast |\n|---|--:|--:|--:|")
    for work in rounds[0][0]:
        now, earlier = (statistics.median(each[work] for each in side) for side in zip(*rounds, strict=True))
        print(f"| {work} | {earlier:.2f} | {now:.2f} | {earlier / now:.1f} |")


if __name__ == "__main__":
    main()
