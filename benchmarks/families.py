"""Measure families, the differential and the evidence, in three folds of public cohorts.

    python benchmarks/families.py FOLDER

The deletion test moves five genes to the rival class's mean level. It divides the mean shift of the log odds for the
evidence's top five by that for five others, drawn from the 500 best genes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort
from sklearn.model_selection import StratifiedGroupKFold

import genejury

B_ALL = dict.fromkeys(["TEL-AML", "Hyperdip>50", "E2A-PBX1", "MLL", "BCR-ABL"], "B-ALL")
ORGANS = {"LUAD": "lung", "LUSC": "lung", "KIRC": "kidney", "KIRP": "kidney", "COAD": "gut", "STAD": "gut"}
COHORTS = {
    "yeoh": {"families": B_ALL},
    "pancancer_tcga_11types": {"families": ORGANS},
    "all_chiaretti": {},
    "brain_gliovis": {},
    "ball_allsorts_scaled": {"unit": "zscore"},
}
"""Where no families are given here, the labels table has them."""


def train(cohort: PublicCohort, options: dict) -> genejury.Model:
    families = options.get("families") or cohort.sheet.groupby("label")["parent"].first().to_dict()
    options = options | {"families": {name: families.get(name) for name in set(cohort.labels)}}
    return genejury.run_training(
        cohort.expression, cohort.labels, patients=cohort.patients, validate=False, **options
    ).model


def answers(model: genejury.Model, results: list[genejury.Result], labels: pd.Series) -> pd.DataFrame:
    rows = [
        {
            "Called": result.call is not None,
            "Class or family": bool(result.call or result.family),
            "Wrong": result.call != label
            if result.call
            else result.family not in {None, *model.label_set.families_of(label)},
            "Truth in the differential": label in result.differential if result.outcome == "indeterminate" else None,
            "Its length": len(result.differential) / 100 if result.outcome == "indeterminate" else None,
        }
        for result, label in zip(results, labels, strict=True)
    ]
    return 100 * pd.DataFrame(rows, dtype=float)


def deletion_shifts(model: genejury.Model, results: list[genejury.Result], expression: pd.DataFrame) -> pd.DataFrame:
    scored = [result for result in results if result.evidence]
    levels = model.normaliser.apply(model.align(expression.loc[[result.sample for result in scored]]).values)
    ensemble, rows, rng = model.classifier.ensemble, np.arange(len(scored)), np.random.default_rng(0)
    own = np.array([model.classes.index(result.evidence.for_class) for result in scored])
    rival = np.array([model.classes.index(result.evidence.against_class) for result in scored])
    top = [[model.level_genes.index(gene.gene) for gene in result.evidence.genes[:5]] for result in scored]
    others = [rng.choice(np.setdiff1d(ensemble.selected[:500], columns), 5, replace=False) for columns in top]

    def log_odds(columns: object) -> np.ndarray:
        moved = levels.copy()
        moved[rows[:, None], columns] = ensemble.profiles.statistics.centroids[rival[:, None], columns]
        logs = np.log(model.classifier.score(moved).probabilities)
        return logs[rows, own] - logs[rows, rival]

    before = log_odds(np.empty((len(rows), 0), int))
    return pd.DataFrame({"top": before - log_odds(top), "others": before - log_odds(others)}).abs()


def measure(cohort: PublicCohort, options: dict) -> pd.Series:
    said, shifts = [], []
    for training, testing in StratifiedGroupKFold(3, shuffle=True, random_state=0).split(
        cohort.labels, cohort.labels, cohort.patients
    ):
        model, unseen = train(cohort[training], options), cohort[testing]
        results = model.predict(unseen.expression)
        said.append(answers(model, results, unseen.labels))
        shifts.append(deletion_shifts(model, results, unseen.expression))
    top, others = pd.concat(shifts).mean()
    return pd.concat([pd.concat(said).mean(), pd.Series({"Deletion ratio": top / others})])


def untaught(cohort: PublicCohort, options: dict) -> pd.DataFrame:
    """Leave each class out of training in turn, and see what its samples get."""
    rows, families = [], train(cohort, options).label_set.families
    for label in sorted(set(cohort.labels)):
        model = train(cohort[(cohort.labels != label).to_numpy()], options)
        family = families.get(label) if families.get(label) in model.label_set.family_names else None
        for result in model.predict(cohort.expression[cohort.labels == label]):
            given = None if result.call else result.family
            rows.append(
                (bool(family), result.call is not None, bool(given) and given == family, given not in {None, family})
            )
    table = pd.DataFrame(rows, columns=["Its family was taught", "Called", "Right family", "Wrong family"])
    return 100 * table.groupby("Its family was taught").mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder, cohorts = parser.parse_args().folder, {}
    for name in COHORTS:
        cohort = PublicCohort.load(folder / name).without_foreign()
        cohorts[name] = cohort[(cohort.labels.map(cohort.labels.value_counts()) >= 6).to_numpy()]
    table = pd.DataFrame({name: measure(cohort, COHORTS[name]) for name, cohort in cohorts.items()})
    print(table.assign(Mean=table.mean(axis=1)).T.round(1).to_string())
    for name in ("yeoh", "pancancer_tcga_11types"):
        print(f"\n{name}, with each class left out\n{untaught(cohorts[name], COHORTS[name]).round().to_string()}")


if __name__ == "__main__":
    main()
