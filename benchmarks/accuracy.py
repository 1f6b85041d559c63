"""Compare the default model with tuned scikit-learn classifiers on public cohorts (see docs/cohorts.md).

    python benchmarks/accuracy.py FOLDER [--trial NAME ...] [--cohort NAME ...]

Prints one Markdown table for each trial, in percent of samples. A cohort that FOLDER lacks is skipped, and named.
"""

import argparse
import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import platformdirs
import sklearn
import tuned_peers
from joblib import Memory, Parallel, delayed
from public_cohorts import PublicCohort
from sklearn.model_selection import StratifiedGroupKFold
from tuned_peers import PEERS, peer_answers

import genejury

CROSS_VALIDATED = (
    *("golub", "alon", "alizadeh", "chen", "khan", "shipp", "singh", "yeoh", "ramaswamy"),
    *("breast_scanb", "colorectal_tcga_cms", "pancancer_tcga_11types"),
)
FOREIGN = (("golub", "shipp"), ("golub", "pomeroy"), ("shipp", "golub"), ("khan", "khan"))
WITH_SUBTYPES = ("golub", "khan", "yeoh")
TRANSFERS = (("golub", "golub"), ("khan", "khan"), ("singh", "welsh"))
FOLDS, REPEATS = 5, 2

# The peers take minutes. Their answers are kept until their code or scikit-learn changes.
_PEER_VERSION = hashlib.sha256(Path(tuned_peers.__file__).read_bytes() + sklearn.__version__.encode()).hexdigest()
cached_answers = Memory(platformdirs.user_cache_path("genejury") / _PEER_VERSION[:12], verbose=0).cache(peer_answers)

Round = tuple[PublicCohort, PublicCohort]
"""Samples to train on, and samples to classify."""


@dataclass(frozen=True)
class Shelf:
    """The cohorts at hand."""

    folder: Path
    only: list[str] | None

    def has(self, *names: str) -> bool:
        if self.only and not set(names) <= set(self.only):
            return False
        absent = {name for name in names if not (self.folder / name).is_dir()}
        if absent:
            print(f"Skipped: {self.folder} has no {', '.join(sorted(absent))}", file=sys.stderr)
        return not absent

    def __getitem__(self, name: str) -> PublicCohort:
        return PublicCohort.load(self.folder / name)


def jury_marks(known: PublicCohort, unseen: PublicCohort) -> pd.DataFrame:
    training = genejury.run_training(known.expression, known.labels, patients=known.patients, validate=False)
    return marks_of(training.model, unseen)


def marks_of(model: genejury.Model, unseen: PublicCohort) -> pd.DataFrame:
    """One row of true or false for each unseen sample."""
    return pd.DataFrame(
        {
            "called": result.outcome == "called",
            "unfamiliar": result.outcome == "unfamiliar",
            "forced error: jury": result.most_probable != label,
            "wrong calls: jury": result.call not in {None, label},
        }
        for result, label in zip(model.predict(unseen.expression), unseen.labels, strict=True)
    )


def all_marks(known: PublicCohort, unseen: PublicCohort) -> pd.DataFrame:
    """Add the peers, each of which may withhold its least sure answers, as many as the jury withheld."""
    marks = jury_marks(known, unseen)
    lessons = known.expression.to_numpy(float), known.labels.to_numpy(str), known.patients.to_numpy(str)
    questions = unseen.expression.reindex(columns=known.expression.columns).to_numpy(float)
    for peer in PEERS:
        answers, leads = cached_answers(peer, *lessons, questions)
        wrong = answers != unseen.labels.to_numpy(str)
        given = np.argsort(-leads, kind="stable").argsort() < marks["called"].sum()
        marks[f"forced error: {peer}"], marks[f"wrong calls: {peer}"] = wrong, wrong & given
    return marks[sorted(marks, key=lambda column: (":" in column, column.split(":")[0]))]


def percentages(mark: Callable[..., pd.DataFrame], rounds: list[Round]) -> "pd.Series[float]":
    return 100 * pd.concat(Parallel(n_jobs=-1)(delayed(mark)(*pair) for pair in rounds)).mean()


def folds(cohort: PublicCohort, repeats: int) -> list[Round]:
    splitters = (StratifiedGroupKFold(FOLDS, shuffle=True, random_state=repeat) for repeat in range(repeats))
    return [
        (cohort[known], cohort[unseen])
        for splitter in splitters
        for known, unseen in splitter.split(cohort.expression, cohort.labels, cohort.patients)
    ]


Rows = Iterator[tuple[str, "pd.Series[float]"]]


def accuracy(shelf: Shelf) -> Rows:
    """Five folds, stratified and grouped by patient, twice over."""
    for name in filter(shelf.has, CROSS_VALIDATED):
        yield name, percentages(all_marks, folds(shelf[name].without_foreign(), REPEATS))


def transfer(shelf: Shelf) -> Rows:
    """The publications' own test sets, and another laboratory's samples with no adaptation."""
    for source, target in TRANSFERS:
        if shelf.has(source, target):
            known, unseen = shelf[source], shelf[target]
            pair = (known.split("train"), unseen.split("test")) if source == target else (known, unseen)
            yield f"{source} to {target}", percentages(all_marks, [pair])


def foreign(shelf: Shelf) -> Rows:
    """Tissue of none of the model's classes. Every call is wrong, and the peers call every sample."""
    rounds = {}
    for source, target in FOREIGN:
        if shelf.has(source, target):
            known, others = shelf[source].without_foreign(), shelf[target]
            rounds[f"{target} to a model of {source}"] = known, others[~others.labels.isin(known.labels).to_numpy()]
    for name, pair in rounds.items():
        yield name, pd.Series({"samples": len(pair[1].labels), "called": percentages(jury_marks, [pair])["called"]})


def small_cohort(shelf: Shelf) -> Rows:
    """Lymphomas to a model of Golub's 38 training samples alone, whose limits are rough. Ten seeds."""
    if shelf.has("golub", "shipp"):
        known, lymphomas = shelf["golub"].split("train"), shelf["shipp"]
        for seed in range(10):
            model = genejury.run_training(known.expression, known.labels, seed=seed, validate=False).model
            yield f"seed {seed}", 100 * marks_of(model, lymphomas)[["called"]].mean()


def subtypes(shelf: Shelf) -> Rows:
    """A class left out of training. Every call is wrong, and the peers call every sample."""
    for name in filter(shelf.has, WITH_SUBTYPES):
        cohort = shelf[name].without_foreign()
        for label in sorted(set(cohort.labels)):
            left_out = (cohort.labels == label).to_numpy()
            marks = percentages(jury_marks, [(cohort[~left_out], cohort[left_out])])
            yield f"{name} without {label}", marks[["called"]]


def shuffled(shelf: Shelf) -> Rows:
    """Labels dealt at random, over five folds. There is nothing to learn, so nothing should be called."""
    for name in filter(shelf.has, CROSS_VALIDATED):
        cohort = shelf[name].without_foreign()
        dealt = cohort.sheet.assign(label=np.random.default_rng(0).permutation(cohort.labels))
        marks = percentages(jury_marks, folds(PublicCohort(cohort.expression, dealt), repeats=1))
        yield name, marks[["called", "forced error: jury"]]


def with_totals(table: pd.DataFrame) -> pd.DataFrame:
    """Add the mean of the rows or, where rows count their samples, the figure over all samples."""
    if "samples" in table:
        pooled = [table["samples"].sum(), np.average(table["called"], weights=table["samples"])]
        return pd.concat([table, pd.DataFrame([pooled], ["all"], table.columns)])
    return pd.concat([table, table.mean().to_frame("mean").T])


def print_table(table: pd.DataFrame) -> None:
    print("| |", " | ".join(table.columns), "|\n|---|" + "---:|" * len(table.columns))
    for name, row in table.iterrows():
        cells = (f"{value:.{0 if column == 'samples' else 2}f}" for column, value in row.items())
        print(f"| {name} |", " | ".join(cells), "|")
    for measure in ("forced error", "wrong calls"):
        if f"{measure}: {PEERS[0]}" in table:
            best = min(PEERS, key=lambda peer: table.iloc[-1][f"{measure}: {peer}"])
            ours, theirs = table.iloc[-1][[f"{measure}: jury", f"{measure}: {best}"]]
            ratio = f", a ratio of {ours / theirs:.2f}" if theirs else ""
            print(f"\nMean {measure}: {ours:.2f} against {theirs:.2f} for the best peer ({best}){ratio}.")


def main() -> None:
    trials = {trial.__name__: trial for trial in (accuracy, foreign, small_cohort, subtypes, transfer, shuffled)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds one folder for each cohort")
    parser.add_argument("--trial", nargs="+", choices=trials, default=list(trials), help="default: all")
    parser.add_argument("--cohort", nargs="+", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.trial:
        if rows := dict(trials[name](Shelf(arguments.folder, arguments.cohort))):
            print(f"\n## {name}\n\n{trials[name].__doc__}\n")
            print_table(with_totals(pd.DataFrame(rows).T))


if __name__ == "__main__":
    main()
