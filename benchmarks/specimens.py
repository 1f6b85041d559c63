"""Score the default model on samples that are not one pure class, simulated from public cohorts (docs/cohorts.md).

    python benchmarks/specimens.py FOLDER [--trial NAME ...] [--cohort NAME ...]

Prints one Markdown table for each trial, in percent of samples. A cohort that FOLDER lacks is skipped, and named.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import Rows, Shelf, print_table
from public_cohorts import PublicCohort
from sklearn.model_selection import StratifiedGroupKFold

import genejury

PAIRED, HOST_ORGAN = "tcga_paired_11types", "liver"
MIXED = ("yeoh", "golub", "singh", "khan", "breast_scanb", "pancancer_tcga_11types")
LOGGED = {PAIRED, "breast_scanb", "pancancer_tcga_11types"}
CLOSE_RELATIVES = ("LUAD", "LUSC", "HNSC", "KIRC", "KIRP", "COAD", "STAD")
FOREIGN_TO_PANELS = (("golub", "pomeroy"), ("golub", "shipp"), ("shipp", "pomeroy"), ("shipp", "golub"))


def per_million(shelf: Shelf, name: str) -> PublicCohort:
    """The cohort on the linear scale, where the RNA of two tissues adds up."""
    cohort = shelf[name].without_foreign()
    amounts = 2**cohort.expression if name in LOGGED else cohort.expression.clip(lower=0)
    amounts = amounts.fillna(amounts.median())
    return PublicCohort(1e6 * amounts.div(amounts.sum(axis=1), axis=0), cohort.sheet)


def three_folds(cohort: PublicCohort) -> Iterator[tuple[PublicCohort, PublicCohort]]:
    splitter = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    for known, unseen in splitter.split(cohort.expression, cohort.labels, cohort.patients):
        yield cohort[known], cohort[unseen]


def train(cohort: PublicCohort, background: Iterable[str] = ()) -> genejury.Model:
    options = {"patients": cohort.patients, "background": background, "validate": False}
    return genejury.run_training(cohort.expression, cohort.labels, **options).model  # type: ignore[arg-type]


def diluted(main: PublicCohort, others: PublicCohort, allowed: np.ndarray, share: float) -> PublicCohort:
    """Each of `main` as `share` of the RNA. The rest is from one of `others` that `allowed` (main x others) marks."""
    partners = (np.random.default_rng(round(100 * share)).random(allowed.shape) * allowed).argmax(axis=1)
    return PublicCohort(share * main.expression + (1 - share) * others.expression.to_numpy()[partners], main.sheet)


def marks(model: genejury.Model, samples: PublicCohort, share: float | None = None) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "right": result.call == label,
            "wrong": result.call not in {None, label},
            "error of share": abs(result.composition.tumour_share - share) if result.composition and share else np.nan,
        }
        for result, label in zip(model.predict(samples.expression), samples.labels, strict=True)
    )


def percentages(parts: dict[str, list[pd.DataFrame]]) -> Rows:
    for name, frames in parts.items():
        yield name, 100 * pd.concat(frames).mean().dropna()


def biopsies(shelf: Shelf) -> Rows:
    """Held-out tumours, diluted with held-out normal tissue of their own organ or of the liver. Three folds."""
    if not shelf.has(PAIRED):
        return
    parts = defaultdict(list)
    for known, unseen in three_folds(per_million(shelf, PAIRED)):
        known_normal, normal = (each.labels.str.startswith("normal_").to_numpy() for each in (known, unseen))
        tumours, normals = unseen[~normal], unseen[normal]
        own_organ = np.equal.outer(tumours.sheet["organ"].to_numpy(), normals.sheet["organ"].to_numpy())
        spread = tumours[(tumours.sheet["organ"] != HOST_ORGAN).to_numpy()]
        host = np.tile(normals.sheet["organ"] == HOST_ORGAN, (len(spread.labels), 1))
        cases = [
            ("pure", tumours, 1.0),
            *(("in its own organ", diluted(tumours, normals, own_organ, share), share) for share in (0.5, 0.3)),
            *(("liver metastasis", diluted(spread, normals, host, share), share) for share in (0.7, 0.5, 0.3)),
            ("normal tissue", normals, None),
        ]
        models = {"default": train(known[~known_normal]), "background": train(known, set(known.labels[known_normal]))}
        for name, model in models.items():
            for case, samples, share in cases:
                parts[f"{name}: {case}"].append(marks(model, samples, share))
    yield from percentages(parts)


def mixtures(shelf: Shelf) -> Rows:
    """Held-out samples as they are, and with 20 or 30% of their RNA from another class. Calling that one is wrong."""
    rows = []
    for name in filter(shelf.has, MIXED):
        parts = defaultdict(list)
        for known, unseen in three_folds(per_million(shelf, name)):
            model, other_class = train(known), np.not_equal.outer(*[unseen.labels.to_numpy()] * 2)
            parts["pure"].append(marks(model, unseen))
            parts["mixed"] += [marks(model, diluted(unseen, unseen, other_class, share)) for share in (0.8, 0.7)]
        rows.append(pd.Series({f"{case}: {k}": v for case, row in percentages(parts) for k, v in row.items()}))
        yield name, rows[-1]
    if rows:
        yield "mean", pd.DataFrame(rows).mean()


def close_relatives(shelf: Shelf) -> Rows:
    """A tumour type that is left out of training while a close relative stays in. Every call is wrong."""
    if shelf.has("pancancer_tcga_11types"):
        cohort, rows = shelf["pancancer_tcga_11types"], []
        for label in CLOSE_RELATIVES:
            left_out = (cohort.labels == label).to_numpy()
            rows.append(100 * marks(train(cohort[~left_out]), cohort[left_out])[["wrong"]].mean())
            yield f"without {label}", rows[-1]
        yield "mean", pd.DataFrame(rows).mean()


def swapped_dyes(shelf: Shelf) -> Rows:
    """Held-out two-colour samples with their log ratios negated. Three folds."""
    for name in filter(shelf.has, ("alizadeh", "chen")):
        folds = three_folds(shelf[name])
        yield from percentages({name: [marks(train(a), PublicCohort(-b.expression, b.sheet)) for a, b in folds]})


def panels(shelf: Shelf) -> Rows:
    """Another tissue, sent to the model of the recommended panel. Every call is wrong."""
    for source in filter(shelf.has, dict(FOREIGN_TO_PANELS)):
        known = shelf[source]
        options = {"no tissue genes": {"tissue_genes": 0}, "default": {}}
        models = {
            name: genejury.find_panels(known.expression, known.labels, **each).train(validate=False)  # type: ignore[arg-type]
            for name, each in options.items()
        }
        for target in (target for each, target in FOREIGN_TO_PANELS if each == source and shelf.has(target)):
            called = {name: marks(model, shelf[target])["wrong"].mean() for name, model in models.items()}
            yield f"{target} to a panel of {source}", 100 * pd.Series(called)


def main() -> None:
    trials = {trial.__name__: trial for trial in (biopsies, mixtures, close_relatives, swapped_dyes, panels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds one folder for each cohort")
    parser.add_argument("--trial", nargs="+", choices=trials, default=list(trials), help="default: all")
    parser.add_argument("--cohort", nargs="+", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.trial:
        if rows := dict(trials[name](Shelf(arguments.folder, arguments.cohort))):
            print(f"\n## {name}\n\n{trials[name].__doc__}\n")
            print_table(pd.DataFrame(rows.values(), list(rows)))


if __name__ == "__main__":
    main()
