"""Results as a table: a data frame, CSV text, or a section of a MultiQC report."""

from __future__ import annotations

import html
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from genejury.io.spreadsheet import format_table
from genejury.results import Result

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, str | float | None]

_FLOAT_COLUMNS = ("novelty", "probability", "tumour_share")
_MULTIQC_COLUMNS = {
    "outcome": {"title": "Outcome", "description": "called, indeterminate, unfamiliar or qc_failed"},
    "call": {"title": "Call", "description": "The class, if one was called"},
    "probability": {"title": "Probability", "description": "Of the call", "min": 0, "max": 1, "format": "{:.3f}"},
    "family": {"title": "Family", "description": "The narrowest family that is sure enough"},
    "differential": {"title": "Differential", "description": "The classes that cannot be ruled out"},
    "tumour_share": {"title": "Tumour share", "description": "Of the RNA", "min": 0, "max": 1, "format": "{:.2f}"},
    "novelty": {"title": "Novelty", "description": "Above 1 is unlike the training cohort", "format": "{:.2f}"},
    "genes_missing": {"title": "Genes missing", "description": "Of the model's genes", "format": "{:,.0f}"},
    "reason_codes": {"title": "Reasons", "description": "Why no class was called"},
}


def to_frame(results: Iterable[Result]) -> pd.DataFrame:
    """Turn results into a data frame with one row for each sample.

    Parameters
    ----------
    results : iterable of Result
        From `Model.predict` or `Client.predict`.

    Returns
    -------
    DataFrame
        Indexed by sample ID, so that it joins to a table of labels or to an AnnData's `obs`. The columns are `sample`,
        `outcome`, `call`, `probability CLASS` for each class, `novelty`, `genes_missing`, `reasons`, `notes`,
        `reason_codes`, `probability` (of the call), `family`, `differential`, `tumour_share` and `limitations`.
        Lists are joined with semicolons, and what a result lacks is missing.

    Examples
    --------
    >>> genejury.to_frame(model.predict(expression[:2]))[["outcome", "call"]]
           outcome call
    S0-000  called    A
    S0-001  called    A
    """
    import pandas as pd

    results = list(results)
    classes = list(dict.fromkeys(name for result in results for name in result.probabilities or ()))
    rows = [to_row(result, classes) for result in results]
    frame = pd.DataFrame(rows, index=[result.sample for result in results])
    # A column in which every value is missing would otherwise have no type.
    types = {name: float if name.startswith(_FLOAT_COLUMNS) else "str" for name in frame.columns.map(str)}
    return frame.astype(types | {"genes_missing": int}) if rows else frame


def to_table(results: Sequence[Result], classes: Sequence[str], *, provenance: Row, delimiter: str = ",") -> str:
    """The columns of `to_frame`, and then those of `provenance`, as CSV or TSV that a spreadsheet opens safely."""
    rows = [to_row(result, classes) | provenance for result in results]
    return format_table(list(rows[0]), (list(row.values()) for row in rows), delimiter=delimiter)


def to_multiqc(results: Sequence[Result], *, source: str) -> str:
    """A table of the results as MultiQC's custom content, in JSON. `source` says which model gave them."""
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in Counter(r.outcome for r in results).items())
    # MultiQC puts names and values into its page as they are.
    data = {
        html.escape(result.sample): {
            column: html.escape(value) if isinstance(value, str) else value
            for column, value in to_row(result, ()).items()
            if column in _MULTIQC_COLUMNS and value is not None
        }
        for result in results
    }
    content = {
        "id": "genejury",
        "section_name": "GeneJury",
        "description": html.escape(f"Tumour type from gene expression: {outcomes}. {source}."),
        "plot_type": "table",
        "pconfig": {"id": "genejury_results", "title": "GeneJury: results", "no_violin": True},
        "headers": {name: header for name, header in _MULTIQC_COLUMNS.items() if any(name in r for r in data.values())},
        # Outside a list, MultiQC would trim the IDs, and merge `S1.sorted` into `S1`.
        "data": [data],
    }
    return json.dumps(content, indent=1)


def to_row(result: Result, classes: Sequence[str]) -> Row:
    """One result as a row, with a probability for each of `classes`.

    New columns go at the end, as programs may read the earlier ones by position.
    """
    probabilities = result.probabilities or {}
    return {
        "sample": result.sample,
        "outcome": result.outcome,
        "call": result.call,
        **{f"probability {name}": probabilities.get(name) for name in classes},
        "novelty": result.novelty,
        "genes_missing": result.input.genes_missing,
        "reasons": " ".join(reason.message for reason in result.reasons) or None,
        "notes": " ".join(result.input.notes) or None,
        "reason_codes": "; ".join(reason.code for reason in result.reasons) or None,
        "probability": probabilities[result.call] if result.call else None,
        "family": result.family,
        "differential": "; ".join(result.differential) or None,
        "tumour_share": result.composition.tumour_share if result.composition else None,
        "limitations": " ".join(result.limitations) or None,
    }
