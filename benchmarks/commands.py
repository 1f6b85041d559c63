"""Time each command as a whole process, on a small and a large cohort.

    python benchmarks/commands.py FOLDER

FOLDER holds the public cohorts (see docs/cohorts.md). Prints a Markdown table of median wall times.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from public_cohorts import PublicCohort

import genejury

COHORTS = ("chen", "breast_scanb")
ROUNDS = 3
LABELLED = "cohort.tsv.gz --labels labels.tsv"
# In this order, since those after `train` use its bundle.
COMMANDS = {
    "`inspect`": "inspect cohort.tsv.gz",
    "`train --no-validate`": f"train {LABELLED} --no-validate --out model.gjb",
    "`train`": f"train {LABELLED} --out model.gjb",
    "`predict`, one sample": "predict model.gjb 1.tsv",
    "`validate`, half of the samples": "validate half.gjb other-half.tsv --labels labels.tsv",
    "`adapt`": f"adapt model.gjb {LABELLED} --out adapted.gjb",
    "`panels`": f"panels {LABELLED}",
    "`explore`": f"explore {LABELLED} --out figures",
    "`report`, the dossier": "report model.gjb --out dossier.pdf",
    "`report`, one sample": "report model.gjb 1.tsv --out sample.pdf",
    "`report`, 20 samples": "report model.gjb 20.tsv --out reports",
    "`models add`": "models add model.gjb --name tumours",
    "`keys create`": "keys create lims --role predict",
}


def time_commands(source: Path) -> list[str]:
    """A column of the table: the cohort, and then each command's seconds."""
    cohort = PublicCohort.load(source)
    expression, learned = cohort.expression, cohort.patients.factorize()[0] % 2 == 0
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "cohort.tsv.gz").symlink_to(source / "expression.tsv.gz")
        Path(scratch, "labels.tsv").symlink_to(source / "labels.tsv")
        for count in 1, 20:
            expression[:count].T.to_csv(Path(scratch, f"{count}.tsv"), sep="\t")
        # A model cannot be validated on the samples that it learned from.
        half = genejury.run_training(expression[learned], cohort.labels[learned], validate=False)
        half.model.save(Path(scratch, "half.gjb"))
        expression[~learned].T.to_csv(Path(scratch, "other-half.tsv"), sep="\t")
        times = [f"{median_seconds(command, scratch):.2f}" for command in COMMANDS.values()]
    return ["{}, {} x {:,} (s)".format(source.name, *expression.shape), *times]


def median_seconds(command: str, folder: str) -> float:
    arguments = [Path(sys.executable).with_name("genejury"), *command.split()]
    variables = os.environ | {"GENEJURY_DATABASE_URL": "sqlite:///genejury.db"}
    run = partial(subprocess.run, arguments, cwd=folder, env=variables, capture_output=True, check=True)
    return statistics.median(timeit.repeat(run, number=1, repeat=ROUNDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    header, *rows = zip(["Command", *COMMANDS], *(time_commands(folder / name) for name in COHORTS), strict=True)
    for cells in header, ["---"] * len(header), *rows:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
