"""A cohort's files, read. Uploads and jobs read them alike, so what was checked is what is learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import genejury
from genejury import io
from genejury.data.genes import Hgnc
from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.limits import MAX_VALUES
from genejury.io.options import ReadOptions
from genejury_app.cohorts.schemas import CohortDetail, LabelOptions
from genejury_app.cohorts.service import read_file
from genejury_app.db.database import Database
from genejury_app.runtime.scratch import scratch_folder
from genejury_app.runtime.settings import Settings, hgnc_of, tx2gene_of

if TYPE_CHECKING:
    import pandas as pd

    from genejury.training.train import CohortOptions


@dataclass(frozen=True, kw_only=True)
class Source:
    """A cohort as files on this machine, and how to read them."""

    files: Sequence[Path]
    notes: tuple[str, ...] = ()
    """On the files that were uploaded with these, and passed over."""
    labels: Path | None
    options: ReadOptions = field(default_factory=ReadOptions)
    label_column: str | None = None
    batch: str | None = None
    """The labels table's batch column. If none is named, every column is looked at."""
    drop_unlabelled: bool = False
    keep_unlabelled: bool = False
    """Samples with no label are references for an adaptation. With no labels file, all of them are."""


@dataclass(frozen=True)
class Contents:
    reading: Reading
    sheet: "pd.DataFrame"
    """By sample: `label`, maybe `patient`, and any other columns."""
    batch: str | None = None

    @property
    def labels(self) -> "pd.Series[str]":
        return self.sheet["label"]

    def options(self, hgnc: Hgnc | None, stated: LabelOptions | None = None) -> "CohortOptions":
        """What the labels table's columns say, with what a training request adds."""
        from genejury.training.sheet import sheet_options  # pandas is slow to import

        added = stated.model_dump(include=set(LabelOptions.model_fields)) if stated else {}
        return sheet_options(self.sheet, self.reading.samples, batch=self.batch, **added) | {"hgnc": hgnc}


def read_source(source: Source, settings: Settings, *, max_values: int = MAX_VALUES) -> Contents:
    """Read the expression files and the labels table, and drop or keep the unlabelled samples as asked."""
    hgnc, tx2gene = hgnc_of(settings), tx2gene_of(settings)
    reading = genejury.read(source.files, options=source.options, hgnc=hgnc, tx2gene=tx2gene, max_values=max_values)
    reading = reading.with_notes(*source.notes)
    if source.labels is None:
        return Contents(reading, io.join_some_labels(reading, {}).to_frame("label"))
    if source.drop_unlabelled and source.keep_unlabelled:
        raise InputError("Either leave out the samples that have no label, or keep them, but not both.")
    sheet = genejury.read_labels(source.labels, samples=reading, column=source.label_column)
    if source.keep_unlabelled:
        labels = io.join_some_labels(reading, sheet["label"])
        sheet = sheet.reindex(labels.index, fill_value="").assign(label=labels)
    elif source.drop_unlabelled:
        reading = genejury.drop_unlabelled(reading, sheet["label"])
    if source.batch is not None and source.batch not in sheet:
        raise InputError(f"The labels table has no column {source.batch!r}. It has {listed(sheet.columns, most=20)}.")
    return Contents(reading, sheet, source.batch)


def read_stored(database: Database, cohort: CohortDetail, settings: Settings) -> Contents:
    """Read a stored cohort as it was read at its upload, from copies in a scratch folder."""
    if not cohort.files:
        raise InputError(f"All samples of the {cohort} have been erased.")
    with scratch_folder() as scratch:
        paths = [Path(scratch, str(number), file.folder, file.name) for number, file in enumerate(cohort.files)]
        for number, path in enumerate(paths):
            path.parent.mkdir(parents=True)
            with path.open("wb") as copy:
                copy.writelines(read_file(database, cohort, number))
        files, labels = (paths[:-1], paths[-1]) if cohort.files[-1].role == "labels" else (paths, None)
        source = Source(
            files=files,
            labels=labels,
            options=cohort.options,
            label_column=cohort.label_column,
            batch=cohort.batch,
            drop_unlabelled=not cohort.unlabelled,  # Otherwise the upload would have been refused.
            keep_unlabelled=bool(cohort.unlabelled),
        )
        return read_source(source, settings)
