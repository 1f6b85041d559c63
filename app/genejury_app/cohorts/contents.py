"""A cohort's files, read. Uploads and jobs read them alike, so what was checked is what is learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import genejury
from genejury.errors import InputError, listed
from genejury.genes import Hgnc
from genejury.profiles import Reading
from genejury.reading.options import ReadOptions
from genejury_app.cohorts.chunks import read_file
from genejury_app.cohorts.schemas import CohortDetail
from genejury_app.database import Database

if TYPE_CHECKING:
    import pandas as pd

    from genejury.training import CohortOptions


@dataclass(frozen=True, kw_only=True)
class Source:
    """A cohort as files on this machine, and how to read them."""

    files: Sequence[Path]
    labels: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    batch: str | None = None
    """The labels table's batch column. If none is named, every column is looked at."""


@dataclass(frozen=True)
class Contents:
    reading: Reading
    sheet: "pd.DataFrame"
    """By sample: `label`, maybe `patient`, and any other columns. Empty if there are no labels."""
    batch: str | None = None

    @property
    def labels(self) -> "pd.Series[str]":
        return self.sheet["label"]

    def options(self, hgnc: Hgnc | None) -> "CohortOptions":
        batches = self.sheet if self.batch is None else self.sheet[self.batch]
        return {"patients": self.sheet.get("patient"), "batches": batches, "hgnc": hgnc}


def read_source(source: Source, hgnc: Hgnc | None) -> Contents:
    import pandas as pd

    reading = genejury.read(source.files, options=source.options, hgnc=hgnc)
    sheet = genejury.read_labels(source.labels, samples=reading) if source.labels else pd.DataFrame()
    if source.batch is not None and source.batch not in sheet:
        columns = f"It has {listed(sheet.columns, most=20)}" if source.labels else "None was uploaded"
        raise InputError(f"The labels table has no column {source.batch!r}. {columns}.")
    return Contents(reading, sheet, source.batch)


def read_stored(database: Database, cohort: CohortDetail, hgnc: Hgnc | None) -> Contents:
    with TemporaryDirectory(prefix="genejury-") as scratch:
        paths = [Path(scratch, str(number), file.name) for number, file in enumerate(cohort.files)]
        for number, path in enumerate(paths):
            path.parent.mkdir()
            with path.open("wb") as copy:
                copy.writelines(read_file(database, cohort, number))
        labels = paths.pop() if cohort.files[-1].role == "labels" else None
        return read_source(Source(files=paths, labels=labels, options=cohort.options, batch=cohort.batch), hgnc)
