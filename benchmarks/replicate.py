"""Repeat the three publications' experiments on the public cohorts (see docs/cohorts.md and docs/replication.md).

    python benchmarks/replicate.py FOLDER [--only committee|efunn|melm ...]

Prints a Markdown table for each publication. Every step is learned from the training samples of each split.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort

import genejury
from genejury.data.cohort import Cohort
from genejury.exploration.cross_validation import accuracy_by_step
from genejury.exploration.projection import project
from genejury.exploration.views import gene_stability, top_genes
from genejury.panels.comparator import Comparator
from genejury.panels.finding import plan_search
from genejury.preprocessing.levels import Levels
from genejury.runtime.parallel import one_blas_thread
from genejury.training.train import assemble_cohort

SPLITS = 20
Row = tuple[str, str, str]
Split = tuple[np.ndarray, np.ndarray]


def load(folder: Path) -> Cohort:
    """With the absent calls, where the folder has them. As in the publications, each sample counts as a patient."""
    public = PublicCohort.load(folder)
    cohort = assemble_cohort(public.expression, public.labels)
    if not (calls := folder / "calls.tsv.gz").exists():
        return cohort
    table = pd.read_table(calls, index_col=0).loc[list(cohort.genes), list(cohort.samples)]
    return replace(cohort, present=(table != "A").to_numpy().T)


def all_against_aml(golub: Cohort) -> Cohort:
    return replace(golub, classes=("ALL", "AML"), labels=np.equal(golub.label_names, "AML").astype(int))


def random_splits(cohort: Cohort, test_sizes: dict[str, int]) -> list[Split]:
    """One split for each of the seeds 0 to 19, with this many test samples of each class."""
    splits = []
    for rng in map(np.random.default_rng, range(SPLITS)):
        rows = {name: np.flatnonzero(np.equal(cohort.label_names, name)) for name in test_sizes}
        test = np.concatenate([rng.choice(rows[name], size, replace=False) for name, size in test_sizes.items()])
        splits.append((np.delete(np.arange(len(cohort.samples)), test), test))
    return splits


def leave_one_out(groups: Sequence[object]) -> list[Split]:
    masks = (np.equal(groups, group) for group in np.unique(groups))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]


def trials(cohort: Cohort, splits: list[Split], recipe: genejury.Recipe) -> Iterator[tuple[genejury.Model, list, list]]:
    """Each split's model, its results on the test samples, and their labels. This is all the public interface."""
    for seed, rows in enumerate(splits):
        training, test = parts = [cohort.take(each) for each in rows]
        seen, unseen = (
            genejury.Reading(samples=part.samples, genes=part.genes, values=part.values, present=part.present)
            for part in parts
        )
        labels = pd.Series(training.label_names, training.samples)
        model = genejury.train(seen, labels, recipe=recipe, seed=seed, validate=False)
        yield model, model.predict(unseen), test.label_names


def right(answers: Sequence[object], labels: Sequence[object]) -> np.ndarray:
    return np.array([answer == label for answer, label in zip(answers, labels, strict=True)])


def forced(results: list[genejury.Result], labels: list[str]) -> np.ndarray:
    return right([result.most_probable for result in results], labels)


def spread(shares: Sequence[float]) -> str:
    return f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"


def counts(found: Sequence[int]) -> str:
    return f"{np.mean(found):,.0f} ({min(found):,} to {max(found):,})"


def ties(accuracies: Sequence[float]) -> int:
    return int(np.equal(accuracies, max(accuracies)).sum())


def committee(folder: Path) -> Iterator[Row]:
    golub, recipe = load(folder / "golub"), genejury.load_recipe("committee")
    splits = random_splits(golub, {"B-ALL": 17, "T-ALL": 2, "AML": 8})
    levels = Levels.of(golub, recipe.preprocessing)
    of_37 = random_splits(golub, {"B-ALL": 19, "T-ALL": 4, "AML": 12})
    removed = [len(golub.genes) - len(levels.prepared(training).genes) for training, _ in of_37]
    yield "Genes that the filters remove, on 37 samples", "2,334", counts(removed)
    five = recipe.committee.recruiting.model_copy(update={"members": 5})
    small = recipe.committee.model_copy(update={"networks": 36, "recruiting": five})
    for name, cohort, settings, published in [
        ("ALL/AML, 5 of 36 networks", all_against_aml(golub), small, "100%"),
        ("ALL/AML, 11 of 115", all_against_aml(golub), recipe.committee, ""),
        ("Three classes, 11 of 115", golub, recipe.committee, "96.3%"),
    ]:
        tried = list(trials(cohort, splits, recipe.model_copy(update={"committee": settings})))
        yield name, published, spread([forced(results, labels).mean() for _, results, labels in tried])
    members = [
        right(votes, labels).mean()
        for _, results, labels in tried
        for votes in zip(*(result.committee.members for result in results), strict=True)
    ]
    yield "Three classes, a member alone", "74.1% to 100%", spread(members)


def efunn(folder: Path) -> Iterator[Row]:
    recipe = genejury.load_recipe("efunn")
    golub, alon = all_against_aml(load(folder / "golub")), load(folder / "alon")
    for name, cohort, published in [("Golub", golub, "97.2%, 2.0 rules"), ("Alon", alon, "90.3%")]:
        yield name, published, rule_figures(cohort, leave_one_out(cohort.samples), recipe)
        yield from efunn_variants(name, cohort, recipe)
        steps = accuracy_by_step(cohort, recipe, np.random.default_rng(0), folds=len(cohort.samples))
        yield f"{name}, after each step", "", ", ".join(f"{step.step} {step.accuracy.value:.1%}" for step in steps)
    patients = PublicCohort.load(folder / "alon").patients.to_numpy(str)
    yield "Alon, leaving a whole patient out", "", rule_figures(alon, leave_one_out(patients), recipe)
    prepared = Levels.of(golub, recipe.preprocessing).prepared(np.arange(len(golub.samples)))
    ranking = top_genes(prepared.values, prepared.labels, recipe)
    yield "Golub, variance in two components", "63.3%", f"{sum(project(prepared, ranking[:100], []).explained):.1%}"
    stability = gene_stability(prepared, ranking, recipe, np.random.default_rng(0), count=100, logged=True)
    yield "Golub, genes chosen in every round", "", f"{[*stability.chosen.values()].count(stability.rounds)} of 100"


def rule_figures(cohort: Cohort, splits: list[Split], recipe: genejury.Recipe) -> str:
    outcomes, rules = [], []
    for model, results, labels in trials(cohort, splits, recipe):
        outcomes.extend(forced(results, labels))
        rules.append(len(model.rules()))
    return f"{np.mean(outcomes):.1%}, {np.mean(rules):.1f} rules"


def efunn_variants(name: str, cohort: Cohort, recipe: genejury.Recipe) -> Iterator[Row]:
    """Through the estimator, which spares the inner validation that a model needs for its probabilities."""
    variants = {
        "field 0.3": {"max_field": 0.3},
        "field 0.3, tuned": {"max_field": 0.3, "tuning": True},
        "field 0.3, best of 5 orders": {"max_field": 0.3, "orders": 5},
        "tuned": {"tuning": True},
        "shaved": {"shaving": True},
    }
    published = {"Golub, field 0.3": "6.1 rules", "Alon, shaved": "above 90.3%"}
    levels, labels = Levels.of(cohort, recipe.preprocessing), cohort.labels
    for variant, changes in variants.items():
        figures = []
        for seed, (training, test) in enumerate(leave_one_out(cohort.samples)):
            values = levels.prepared(training).values
            estimator = genejury.EFuNNClassifier(**recipe.efunn.model_dump() | changes, random_state=seed)
            network = estimator.fit(values[training], labels[training]).network_
            outside = estimator.decide(values[test])[0] is None
            accuracy = estimator.score(values[test], labels[test])
            figures.append((accuracy, len(network.nodes.classes), len(network.genes), outside))
        summary = "{:.1%}, {:.1f} rules of {:.0f} genes, {:.0%} outside the fields".format(*np.mean(figures, axis=0))
        yield f"{name}, {variant}", published.get(f"{name}, {variant}", ""), summary


def melm(folder: Path) -> Iterator[Row]:
    recipe = genejury.load_recipe("melm")
    published = {
        "Alizadeh, MELM, pairs that tie in training": "45",
        "Alizadeh, SVM, pairs that tie in training": "31",
        "Chen, MELM, best pair on the test half": "100%",
        "Chen, SVM, best pair on the test half": "85.8% to 90.3%",
    }
    for name, test_sizes in ("Alizadeh", {"DLBCL": 21, "FL": 4, "CLL": 6}), ("Chen", {"HCC": 52, "non-tumour": 37}):
        cohort = load(folder / name.lower())
        splits = random_splits(cohort, test_sizes)
        tried = list(trials(cohort, splits, recipe))
        yield f"{name}, the recipe", "", spread([forced(results, labels).mean() for _, results, labels in tried])
        table = pd.DataFrame([panel_figures(cohort, split, recipe, seed) for seed, split in enumerate(splits)])
        for figure, column in table.items():
            yield (
                f"{name}, {figure}",
                published.get(f"{name}, {figure}", ""),
                (spread if column.dtype == float else counts)(column),
            )
        gain = 100 * (table["its best panel alone"] - table["the same from a random start"])
        yield f"{name}, gain from AHP", "", f"{gain.mean():+.1f} points (standard error {gain.sem():.1f})"
        expression = pd.DataFrame(cohort.values, cohort.samples, cohort.genes)
        curve = genejury.find_panels(expression, cohort.label_names, recipe=recipe, size=1).report.curve
        points = (f"{point.nested.accuracy.value:.0%}" for point in curve if point.genes in {1, 2, 3, 5, 10, 20})
        yield f"{name}, the first 1, 2, 3, 5, 10 and 20 genes", "", ", ".join(points)


def panel_figures(cohort: Cohort, split: Split, recipe: genejury.Recipe, seed: int) -> dict[str, float]:
    """The panel that the training half chooses, and then the pairs that the test half would have chosen."""
    training, test = split
    found = plan_search(recipe=recipe, seed=seed).run(cohort, training)
    search, unseen = found.search, found.candidates.take(test)
    svm = Comparator.tuned(search)
    chosen = max(search.sizes, key=lambda standings: standings.accuracy[0])
    alone = search.train(chosen.panels[:1]).predict(unseen.values).scores.argmax(axis=1)
    seen = found.candidates.take(training)
    plain = genejury.MELMClassifier(**recipe.melm.model_dump() | {"start": "random", "panels": 1}, random_state=seed)
    pairs = np.transpose(np.triu_indices(len(unseen.genes), 1))
    by_melm = (search.train(pairs).outputs(unseen.values).argmax(axis=2) == unseen.labels).mean(axis=1)
    by_svm = np.array([(svm.classify(pair, unseen.values) == unseen.labels).mean() for pair in pairs])
    return {
        "best of all panels in training": chosen.accuracy[0],
        "its best panel alone": (alone == unseen.labels).mean(),
        "the same from a random start": plain.fit(seen.values, seen.labels).score(unseen.values, unseen.labels),
        "SVM on that panel": (svm.classify(chosen.panels[0], unseen.values) == unseen.labels).mean(),
        "MELM, best pair on the test half": by_melm.max(),
        "SVM, best pair on the test half": by_svm.max(),
        "MELM, pairs that tie in training": ties(search.machines.validate(pairs, search.folds).accuracy),
        "SVM, pairs that tie in training": ties([svm.validate(pair) for pair in pairs]),
    }


def main() -> None:
    experiments = {"committee": committee, "efunn": efunn, "melm": melm}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="Holds golub, alon, alizadeh and chen.")
    parser.add_argument("--only", nargs="+", choices=experiments, default=experiments)
    arguments = parser.parse_args()
    with one_blas_thread():
        for name in arguments.only:
            print(f"\n| {name} | Published | Ours |\n|---|---|---|")
            for row in experiments[name](arguments.folder):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
