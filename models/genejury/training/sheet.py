"""The training options that a labels table can carry. The command, the API and the console all read them here."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from genejury.data.labels import collect_families
from genejury.errors import InputError, listed

if TYPE_CHECKING:
    from genejury.training.train import CohortOptions

_NO_SITE = "not stated"
_NO = {"", "no", "n", "false", "f", "0"}
_YES = {"yes", "y", "true", "t", "1", "x", "background"}


def sheet_options(
    sheet: pd.DataFrame,
    samples: Iterable[str],
    *,
    families: Mapping[str, str] | None = None,
    background: Iterable[str] | None = None,
    batch: str | None = None,
    sites: str | None = None,
) -> "CohortOptions":
    """Turn the columns `patient`, `family`, `background` and `site` into options of `train`.

    `sheet` is from `read_labels`, and only its rows for `samples` give families and background. `families` and
    `background` add to what the columns say. `batch` and `sites` name columns; an empty `sites` means no sites.
    """
    used = sheet[sheet.index.isin(list(samples))]
    used = used if len(used) else sheet  # The join will match the IDs, or say why it cannot.
    if sites is None and "site" in sheet:
        sites = "site"
    return {
        "patients": sheet.get("patient"),
        "batches": sheet if batch is None else _column(sheet, batch),
        "families": _families(used) | dict(families or {}),
        "background": sorted({*_background_labels(used), *(background or ())}),
        "sites": _column(sheet, sites).fillna("").replace("", _NO_SITE) if sites else None,
    }


def _column(sheet: pd.DataFrame, name: str) -> "pd.Series[str]":
    """`read_labels` renames a column `study` to `site`."""
    name = "site" if name.casefold() in {"site", "study"} and name not in sheet else name
    if name not in sheet:
        raise InputError(f"The labels table has no column {name!r}. It has {listed(sheet.columns, most=20)}.")
    return sheet[name]


def _families(sheet: pd.DataFrame) -> dict[str, str]:
    try:
        return (
            collect_families(zip(sheet["label"], sheet["family"].fillna(""), strict=True)) if "family" in sheet else {}
        )
    except InputError as error:
        advice = "If the labels table's column 'family' or 'parent' does not group the classes, rename it."
        raise InputError(f"{error} {advice}") from None


def _background_labels(sheet: pd.DataFrame) -> set[str]:
    if "background" not in sheet:
        return set()
    answers = sheet["background"].fillna("").str.strip().str.casefold()
    if unclear := sorted(set(answers) - _YES - _NO):
        raise InputError(f"The column 'background' must say yes or no for each sample, not {listed(unclear)}.")
    marked = set(sheet["label"][answers.isin(_YES)])
    if both := sorted(marked & set(sheet["label"][answers.isin(_NO - {""})])):
        raise InputError(f"The column 'background' says both yes and no for {listed(both)}. Mark whole labels.")
    return marked
