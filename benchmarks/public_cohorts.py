"""The public cohorts, in the layout that docs/cohorts.md describes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd


@dataclass(frozen=True)
class PublicCohort:
    expression: pd.DataFrame
    """Samples x genes."""
    sheet: pd.DataFrame
    """By sample: `label`, `patient`, `split`, and whatever else its authors gave."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        sheet = pd.read_table(folder / "labels.tsv", dtype=str, keep_default_na=False).set_index("sample")
        by_gene = pd.read_table(folder / "expression.tsv.gz", index_col=0, dtype={"gene": str})
        defaults = {"patient": sheet.index, "split": ""}
        return cls(by_gene[sheet.index].T, sheet.assign(**{k: v for k, v in defaults.items() if k not in sheet}))

    @property
    def labels(self) -> "pd.Series[str]":
        return self.sheet["label"]

    @property
    def patients(self) -> "pd.Series[str]":
        return self.sheet["patient"]

    def __getitem__(self, rows: Any) -> Self:
        """Select samples by a mask or by position."""
        return type(self)(self.expression.iloc[rows], self.sheet.iloc[rows])

    def split(self, name: str) -> Self:
        return self[(self.sheet["split"] == name).to_numpy()]

    def without_foreign(self) -> Self:
        """Leave out the samples that the authors added as belonging to none of their classes."""
        return self[(self.sheet["split"] != "foreign").to_numpy()]
