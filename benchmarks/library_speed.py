"""Time training, classifying and the command's start beside their peers, on one core.

    python benchmarks/library_speed.py FOLDER

FOLDER holds the public cohorts (see docs/cohorts.md). Prints a Markdown table.
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort
from scipy import special, stats
from side_by_side import Row, print_rows, race
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tuned_peers import analysts_logs, tuned_peer

import genejury
from genejury.runtime.parallel import one_blas_thread

TRAINED_ON = ("golub", "breast_scanb", "pancancer_tcga_11types", "chen", "yeoh")
BATCH = 10_000


def training(folder: Path) -> Iterator[Row]:
    for name in TRAINED_ON:
        cohort = PublicCohort.load(folder / name)
        ours = partial(genejury.run_training, cohort.expression, cohort.labels, validate=False)
        work = "`train(validate=False)`, {}, {} x {:,}".format(name, *cohort.expression.shape)
        yield race(work, "Tuned logistic regression", ours, partial(tune_logistic, cohort), rounds=5)


def tune_logistic(cohort: PublicCohort) -> None:
    values = cohort.expression.to_numpy(float)
    search = tuned_peer("logistic", values.shape[1])
    search.fit(analysts_logs(values, like=values), cohort.labels.to_numpy(str), groups=cohort.patients.to_numpy(str))


def classifying(golub: PublicCohort, model: genejury.Model) -> Iterator[Row]:
    """The peers return three arrays of classes. We also check each sample, and explain it."""
    rng = np.random.default_rng(0)
    values = golub.expression.to_numpy(np.float32)[rng.integers(len(golub.labels), size=BATCH)]
    values += rng.normal(0, 20, values.shape).round()
    batch = pd.DataFrame(values, columns=golub.expression.columns, copy=False)

    def scipy_ranks(profiles: np.ndarray) -> np.ndarray:
        return special.ndtri(stats.rankdata(profiles, axis=1) / (profiles.shape[1] + 1))

    ours, work = partial(model.predict, batch), f"`model.predict`, {BATCH:,} Golub samples"
    for ranking, normalise in {"SciPy's ranks": scipy_ranks, "our own ranking code": model.normaliser.apply}.items():
        estimators = counterparts(normalise(golub.expression.to_numpy(np.float32)), golub.labels.to_numpy(str))

        def theirs(normalise=normalise, estimators=estimators) -> object:
            levels = normalise(batch.to_numpy())
            return [estimator.predict(levels) for estimator in estimators]

        yield race(work, f"Three scikit-learn counterparts behind {ranking}", ours, theirs, rounds=3)


def counterparts(levels: np.ndarray, labels: np.ndarray) -> list:
    """Ten networks on 25 genes each, a centroid for each class on 100, and 15 networks on 3."""
    shapes = {
        250: BaggingClassifier(MLPClassifier(14), 10, max_features=25, bootstrap=False),
        100: NearestCentroid("manhattan"),
        20: BaggingClassifier(MLPClassifier(8), 15, max_features=3, bootstrap=False),
    }
    return [make_pipeline(SelectKBest(k=k), StandardScaler(), each).fit(levels, labels) for k, each in shapes.items()]


def starting(golub: PublicCohort, model: genejury.Model) -> Iterator[Row]:
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    imports = "import pandas, sklearn.linear_model"
    with tempfile.TemporaryDirectory() as scratch:
        bundle, sample = Path(scratch, "golub.gjb"), Path(scratch, "sample.tsv")
        model.save(bundle)
        golub.expression[:1].T.to_csv(sample, sep="\t")
        ours = partial(run, [Path(sys.executable).with_name("genejury"), "predict", bundle, sample])
        theirs = partial(run, [sys.executable, "-c", imports])
        yield race("`genejury predict`, one sample, whole process", f'`python -c "{imports}"`', ours, theirs, rounds=9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    golub = PublicCohort.load(folder / "golub")
    model = genejury.train(golub.expression, golub.labels)
    with one_blas_thread(), warnings.catch_warnings(action="ignore"):  # the peers' constant genes and iteration limits
        print_rows(chain(training(folder), classifying(golub, model), starting(golub, model)))


if __name__ == "__main__":
    main()
