"""Compare with TALLSorts on the same folds of cohorts of read counts.

    uv venv --python 3.11 tallsorts && uv pip install --python tallsorts TALLSorts==0.3
    python benchmarks/against_tallsorts.py FOLDER --command tallsorts/bin/tallsorts [--cohort NAME ...] [--genes N]

Both are run as commands, on the same files, and timed by the processor time of their processes. For equal coverage,
TALLSorts calls its surest samples, as many as GeneJury called.
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort
from sklearn.model_selection import StratifiedGroupKFold

import genejury

COHORTS = ["breast_tcga_readcounts", "colorectal_tcga_cms"]
SMALLEST_CLASS = 9


def load_counts(folder: Path, genes: int | None) -> PublicCohort:
    cohort = PublicCohort.load(folder).without_foreign()
    cohort = cohort[(cohort.labels.map(cohort.labels.value_counts()) >= SMALLEST_CLASS).to_numpy()]
    counts = cohort.expression.dropna(axis=1).round().astype(int)
    if genes:  # The labels play no part in this choice, and both tools get the same genes.
        counts = counts[np.log2(counts + 10).var().nlargest(genes).index]
    return PublicCohort(counts, cohort.sheet)


def processor_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_ours(folder: Path, training: PublicCohort) -> tuple[pd.DataFrame, float, float]:
    command, model, out = Path(sys.executable).with_name("genejury"), folder / "model.gjb", folder / "results.json"
    training.sheet[["label", "patient"]].to_csv(labels := folder / "labels.csv")
    options = ["--labels", labels, "--out", model, "--no-validate"]
    fitting = processor_seconds(command, "train", folder / "training.csv", *options)
    predicting = processor_seconds(command, "predict", model, folder / "testing.csv", "--out", out)
    results = [genejury.Result.model_validate(each) for each in json.loads(out.read_text())["results"]]
    said = {each.sample: {"best": each.most_probable, "called": each.call is not None} for each in results}
    return pd.DataFrame.from_dict(said, orient="index"), fitting, predicting


def run_theirs(folder: Path, training: PublicCohort, command: Path) -> tuple[pd.DataFrame, float, float]:
    pd.get_dummies(training.labels, dtype=int).to_csv(sheet := folder / "one_hot.csv")
    pd.DataFrame({"Label": sorted(set(training.labels)), "Parent": ""}).to_csv(tree := folder / "tree.csv", index=False)
    options = ["--ss", sheet, "--hierarchy", tree, "-d", folder / "model"]
    fitting = processor_seconds(command, "-m", "train", "-s", folder / "training.csv", *options)
    options = ["--mp", folder / "model" / "custom.pkl.gz", "-d", folder / "out"]
    predicting = processor_seconds(command, "-m", "test", "-s", folder / "testing.csv", *options)
    [table] = (folder / "out").glob("*/probabilities.csv")
    probabilities = pd.read_csv(table, index_col=0)
    said = pd.DataFrame({"best": probabilities.idxmax(axis=1), "probability": probabilities.max(axis=1)})
    return said, fitting, predicting


def compare(cohort: PublicCohort, command: Path) -> str:
    """One row of the table."""
    ours, theirs = [], []
    splitter = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    for training, testing in splitter.split(cohort.labels, cohort.labels, cohort.patients):
        with TemporaryDirectory() as scratch:
            for name, rows in {"training": training, "testing": testing}.items():
                cohort[rows].expression.rename_axis(index="sample", columns=None).to_csv(Path(scratch, f"{name}.csv"))
            ours.append(run_ours(Path(scratch), cohort[training]))
            theirs.append(run_theirs(Path(scratch), cohort[training], command))
    we, they = (pd.concat(said for said, _, _ in side).loc[cohort.labels.index] for side in (ours, theirs))
    our_errors, their_errors = we["best"] != cohort.labels, they["best"] != cohort.labels
    surest = they["probability"].nlargest(we["called"].sum()).index
    times = [" / ".join(f"{np.mean([fold[step] for fold in side]):.1f}" for side in (ours, theirs)) for step in (1, 2)]
    errors, wrong = f"{our_errors.sum()} / {their_errors.sum()}", our_errors[we["called"]].sum()
    return f"{len(we)} | {errors} | {len(surest)} | {wrong} / {their_errors[surest].sum()} | {' | '.join(times)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--command", type=Path, required=True, help="TALLSorts' command, in its own environment")
    parser.add_argument("--cohort", action="append")
    parser.add_argument("--genes", type=int, help="keep only the most variable, as TALLSorts is slow to train on all")
    arguments = parser.parse_args()
    print("Each pair is GeneJury / TALLSorts. Times are for one fold.\n")
    print(
        "| Cohort | Samples | Errors if forced | Called | Wrong calls | Training (s) | Predicting (s) |\n"
        + "|---" * 7
        + "|"
    )
    for name in arguments.cohort or COHORTS:
        print(
            f"| `{name}` | {compare(load_counts(arguments.folder / name, arguments.genes), arguments.command)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
