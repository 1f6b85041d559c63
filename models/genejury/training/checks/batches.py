"""Batches that go with the labels."""

import re
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from genejury.data.annotations import Annotation, by_sample
from genejury.data.profiles import Reading
from genejury.errors import listed
from genejury.io import join_column
from genejury.io.headings import as_text
from genejury.training.checks.findings import Confounding

Batches: TypeAlias = "pd.DataFrame | Annotation"
"""Each sample's batch; or a table by sample ID, such as the labels table, whose columns may be batches."""

_NOT_BATCHES = {"label", "patient", "family", "parent", "background"}
_UNKNOWN = "NA"
_STRONG = 0.5
_CHANCE = 0.01
# A column with fewer samples to a value is an identifier or a measurement.
_SAMPLES_PER_BATCH = 2.5
# The numbers cannot tell a hospital that sent one class from a subtype of that class. Only the words can.
_TECHNICAL = re.compile(
    r"batch|hospital|institut|laborator|platform|protocol|instrument|sequencer|scan|flow.?cell|operator|technician"
    r"|(?<![a-z])(source|site|cent(re|er)|clinic|lab|study|cohort|dataset|plate|run|lane|chip|array|slide|kit|lot"
    r"|prep|library|extraction|date|day|month|year)(id)?(?![a-z])|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)


def check_batches(reading: Reading, batches: Batches, labels: "pd.Series[str]") -> tuple[list[Confounding], list[str]]:
    """Return the confounded batches, and notes."""
    stated = not isinstance(batches, pd.DataFrame)
    confounded, clinical = [], []
    for name, column in _columns(reading, batches).items():
        table = pd.crosstab(column, labels)
        if not stated and _SAMPLES_PER_BATCH * len(table) > column.count():
            continue
        if found := _confounding(name, table):
            if stated or _sounds_technical(found):
                confounded.append(found)
            elif not _renames_labels(found):
                clinical.append(name)
    note = (
        f"These columns go with the labels, and were taken to describe the disease: {listed(clinical)}. "
        "If one says how or where samples were processed, it is a confounded batch."
    )
    return confounded, [note] if clinical else []


def _columns(reading: Reading, batches: Batches) -> "dict[str, pd.Series[str]]":
    if isinstance(batches, pd.DataFrame):
        # `read_labels` gives a column `study` a second time, as `site`.
        skipped = _NOT_BATCHES | (set(batches.columns[batches.T.duplicated(keep="last")]) & {"site"})
        given = {str(name): column for name, column in batches.items() if str(name).casefold() not in skipped}
    else:
        column = by_sample(reading, batches, "batch")
        given = {str(column.name or "batch"): column}
    # A sample's batch may be unknown, but a join refuses an empty cell.
    filled = {
        name: pd.Series([cell or _UNKNOWN for cell in as_text(column)], column.index) for name, column in given.items()
    }
    joined = {name: join_column(reading, column, what="batch") for name, column in filled.items()}
    return {name: column.mask(column == _UNKNOWN) for name, column in joined.items()}


def _confounding(column: str, table: pd.DataFrame) -> Confounding | None:
    """Test each class against the rest: one class with a batch of its own would be lost in an overall figure."""
    counts = table.to_numpy(float)
    total, (batches, classes) = counts.sum(), counts.shape
    if min(batches, classes) < 2 or total == batches:
        return None
    sizes, shares = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / total
    chi_squared = ((counts - sizes * shares) ** 2 / sizes).sum(axis=0) / (shares * (1 - shares))
    worst = chi_squared.argmax()
    unexplained = (1 - chi_squared[worst] / total) * (total - 1) / (total - batches)
    strength = float(np.sqrt(np.clip(1 - unexplained, 0, 1)))
    if strength < _STRONG or chdtrc(batches - 1, chi_squared[worst]) * (classes - 1) > _CHANCE:
        return None
    return Confounding(column=column, label=table.columns[worst], strength=strength, counts=table.T.to_dict())


def _sounds_technical(found: Confounding) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", found.column)
    return bool(_TECHNICAL.search(words)) or all(_TECHNICAL.search(batch) for batch in found.counts)


def _renames_labels(found: Confounding) -> bool:
    """Whether each value is part of its samples' labels or the reverse, as ALL is of B-ALL and T-ALL."""
    pairs = [
        (value.casefold(), label.casefold())
        for value, counts in found.counts.items()
        for label, count in counts.items()
        if count
    ]
    return all(value in label or label in value for value, label in pairs)
