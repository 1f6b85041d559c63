"""Expression files with their labels table, as every command that needs both reads them."""

from pathlib import Path
from typing import TYPE_CHECKING

import genejury
from genejury_app.cli.arguments import Inputs

if TYPE_CHECKING:
    import pandas as pd


def read_labelled(
    inputs: Inputs, labels: Path, column: str | None, *, drop_unlabelled: bool, model: "genejury.Model | None" = None
) -> tuple[genejury.Reading, "pd.DataFrame"]:
    """Return the samples and the labels table. Samples that are dropped for lack of a label leave both."""
    reading = inputs.read(model)
    sheet = genejury.read_labels(labels, samples=reading, column=column)
    if not drop_unlabelled:
        return reading, sheet
    kept = genejury.drop_unlabelled(reading, sheet["label"])
    return kept, sheet[~sheet.index.isin(set(reading.samples) - set(kept.samples))]
