"""Take the default model to another laboratory's samples, on public cohorts (see docs/cohorts.md).

    python benchmarks/other_sites.py FOLDER [--trial NAME ...] [--draws N] [--gene-lengths FILE]

Prints one Markdown table for each trial. A cell is the right calls and then the wrong calls, per 100 samples. Where an
adaptation is refused, the laboratory keeps the model as it was. A trial whose cohorts FOLDER lacks is skipped.
"""

import argparse
import logging
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from public_cohorts import PublicCohort

import genejury

REFERENCES, ONE_CLASS_REFERENCES, FEW_LABELS, SMALLEST_CLASS, MOST_TESTED = 30, 20, 6, 6, 400


@dataclass(frozen=True)
class Pair:
    source: str
    site: str
    """A cohort, or one study of `source`, which is then left out of training."""
    column: str = "label"
    renamed: Mapping[str, str] = field(default_factory=dict)


BREAST_SITES = ("breast_tcga_readcounts", "breast_nki_agilent", "breast_vdx_affy")
PAIRS = (
    Pair("singh", "welsh"),
    *(Pair("breast_scanb", site) for site in BREAST_SITES),
    Pair("breast_scanb", "breast_metabric", column="er_ihc"),
    Pair("pancancer_tcga_11types", "tcga_agilent_6types", renamed={"READ": "COAD"}),
    Pair("tcga_paired_11types", "kidney_ffpe_pairs"),
    Pair("yeoh", "all_chiaretti"),
    *(Pair("brain_gliovis", study) for study in ("Phillips", "Kool_2011", "Lambert", "Paugh", "Ducray", "Vital")),
)
REVERSED = (
    Pair("welsh", "singh"),
    Pair("breast_nki_agilent", "breast_scanb"),
    Pair("breast_tcga_readcounts", "breast_scanb"),
    Pair("breast_tcga_readcounts", "breast_vdx_affy"),
    Pair("breast_vdx_affy", "breast_nki_agilent"),
    Pair("all_chiaretti", "yeoh"),
    Pair("tcga_agilent_6types", "pancancer_tcga_11types"),
)
FOREIGN = (
    *(Pair("golub", "pomeroy"), Pair("shipp", "pomeroy"), Pair("golub", "shipp")),
    *(Pair("pancancer_tcga_11types", site) for site in ("brain_gliovis", "tcga_agilent_6types", "kidney_ffpe_pairs")),
    Pair("brain_gliovis", "pancancer_tcga_11types"),
    Pair("yeoh", "all_chiaretti"),
)

Row = tuple[str, dict[str, Any]]
load = cache(PublicCohort.load)


@dataclass(frozen=True)
class Trials:
    folder: Path
    draws: int
    gene_lengths: Path | None

    def pairs(self, pairs: tuple[Pair, ...] = PAIRS) -> Iterator[Row]:
        """Samples of the model's classes: alone, and after adapting to other samples of their site."""
        for name, training, whole in self._loaded(pairs):
            site = whole[whole.labels.isin(training.labels).to_numpy()][:MOST_TESTED]
            model, commonest = train(training, site), np.flatnonzero(site.labels == site.labels.mode()[0])
            everyone, count = np.arange(len(site.labels)), min(REFERENCES, len(site.labels) // 2)
            columns = {
                "Alone": score(model, site),
                "Unlabelled references": self._adapted(model, site, everyone, count),
                f"{FEW_LABELS} of them labelled": self._adapted(model, site, everyone, count, labelled=FEW_LABELS),
                "References of one class": self._adapted(model, site, commonest, min(count, ONE_CLASS_REFERENCES)),
            }
            yield name, columns

    def reversed(self) -> Iterator[Row]:
        """The same, from the smaller or noisier study of a pair to the other."""
        return self.pairs(REVERSED)

    def foreign(self) -> Iterator[Row]:
        """Samples of none of the model's classes, for which every call is wrong."""
        for name, training, whole in self._loaded(FOREIGN):
            site = whole[~whole.labels.replace("READ", "COAD").isin(training.labels).to_numpy()]
            model, rows = train(training, site), np.arange(len(site.labels))
            count = int(np.clip(len(rows) // 2, 10, REFERENCES))
            yield name, {"Alone": score(model, site), "As references": self._adapted(model, site, rows, count)}

    def genes(self) -> Iterator[Row]:
        """A model of all of its cohort's genes, at a site that measures a twentieth of them."""
        for name, training, site in self._loaded(tuple(Pair("breast_scanb", each) for each in BREAST_SITES[1:])):
            adapted = partial(self._adapted, train(training), site, np.arange(len(site.labels)), REFERENCES)
            with_cohort = adapted(cohort=training.expression, cohort_labels=training.labels)
            yield name, {"Refitted from the bundle": adapted(), "Refitted on the cohort": with_cohort}

    def lengths(self) -> Iterator[Row]:
        """Counts and FPKM, converted through a table of gene lengths, with no adaptation."""
        if not self.gene_lengths:
            print("Skipped: it needs --gene-lengths.", file=sys.stderr)
            return
        table = genejury.read_gene_lengths(self.gene_lengths)
        for _, logs, counts in self._loaded((Pair("breast_scanb", "breast_tcga_readcounts"),)):
            fpkm = PublicCohort((2**logs.expression - 0.1).clip(lower=0), logs.sheet)
            lengths = pd.Series(table.gene_lengths, table.genes).reindex(fpkm.expression.columns)
            # A quantifier's lengths are not the table's, so these are off by a factor of about 1.4 either way.
            lengths *= 2 ** np.random.default_rng(0).normal(0, 0.5, len(lengths))
            simulated = PublicCohort((fpkm.expression * lengths / 50).round(), fpkm.sheet)
            for name, training, unit, site, site_unit in (
                ("SCAN-B's FPKM, its other half as they are", fpkm[::2], "fpkm", fpkm[1::2], "fpkm"),
                ("SCAN-B's FPKM, its other half as simulated counts", fpkm[::2], "fpkm", simulated[1::2], "counts"),
                ("SCAN-B's FPKM, TCGA's counts", fpkm, "fpkm", counts, "counts"),
                ("TCGA's counts, SCAN-B's FPKM", counts, "counts", fpkm, "fpkm"),
            ):
                yield name, {"Calls": score(train(training, site, unit=unit), site, unit=site_unit, gene_lengths=table)}

    def _adapted(
        self, model: genejury.Model, site: PublicCohort, pool: Any, count: int, *, labelled: int = 0, **options: Any
    ) -> Any:
        """Draw `count` references from the rows in `pool`, adapt to them, and classify the site's other samples."""
        rng, scores = np.random.default_rng(0), []
        for _ in range(self.draws):
            rows = rng.permutation(pool)[:count]
            references, others = site[rows], site[np.delete(np.arange(len(site.labels)), rows)]
            labels = references.labels[:labelled] if labelled else None
            try:
                scores.append(score(genejury.adapt(model, references.expression, labels, **options), others))
            except genejury.InputError:
                scores.append(score(model, others))
        return np.mean(scores, axis=0)

    def _loaded(self, pairs: tuple[Pair, ...]) -> Iterator[tuple[str, PublicCohort, PublicCohort]]:
        for pair in pairs:
            training = load(self.folder / pair.source) if (self.folder / pair.source).is_dir() else None
            if training and (at_site := np.asarray(training.sheet.get("study", "") == pair.site)).any():
                training, site = training[~at_site], training[at_site]
            elif training and (self.folder / pair.site).is_dir():
                site = load(self.folder / pair.site)
            else:
                print(f"Skipped: {pair.source}, {pair.site}.", file=sys.stderr)
                continue
            sizes = training.labels.map(training.labels.value_counts())
            site = PublicCohort(site.expression, site.sheet.assign(label=site.sheet[pair.column].replace(pair.renamed)))
            yield f"{pair.source}, {pair.site}", training[(sizes >= SMALLEST_CLASS).to_numpy()], site


def train(training: PublicCohort, site: PublicCohort | None = None, **options: Any) -> genejury.Model:
    """Train on the genes that the site measures too, if one is given."""
    expression = training.expression
    if site:
        expression = expression[
            expression.columns.intersection(site.expression.columns[site.expression.notna().mean() > 0.8])
        ]
    sites = training.sheet.get("study")
    return genejury.train(
        expression, training.labels, patients=training.patients, sites=sites, validate=False, **options
    )


def score(model: genejury.Model, site: PublicCohort, **options: Any) -> Any:
    calls = pd.Series([result.call for result in model.predict(site.expression, **options)], site.labels.index)
    right = calls == site.labels
    return 100 * np.array([right.mean(), (calls.notna() & ~right).mean()])


def show(rows: dict[str, dict[str, Any]], *, with_mean: bool) -> None:
    columns = list(next(iter(rows.values())))
    if with_mean:
        rows["**Mean**"] = {column: np.mean([row[column] for row in rows.values()], axis=0) for column in columns}
    print(f"| Trained on, site | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{right:.0f} / {wrong:.1f}' for right, wrong in row.values())} |", flush=True)


def main() -> None:
    names = ["pairs", "reversed", "foreign", "genes", "lengths"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trial", nargs="+", choices=names, default=names)
    parser.add_argument("--draws", type=int, default=5, help="how often references are drawn")
    parser.add_argument("--gene-lengths", type=Path, help="a table of them, for the trial `lengths`")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    trials = Trials(arguments.folder, arguments.draws, arguments.gene_lengths)
    for name in arguments.trial:
        print(f"\n## {name}\n")
        if rows := dict(getattr(trials, name)()):
            show(rows, with_mean=name != "lengths")


if __name__ == "__main__":
    main()
