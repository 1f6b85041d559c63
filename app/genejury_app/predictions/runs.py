"""Runs: the samples that came together, in one upload, one request or one folder."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field, StringConstraints

from genejury.data.profiles import Reading
from genejury_app.db.columns import new_id, now
from genejury_app.predictions.tables import IS_FOLDER, runs

Source = Literal["upload", "request", "folder"]
RunName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$"),
    Field(description="A name for the run that these samples form. By default, that of their file."),
]

# A folder's name may be used again, and a failed control should not hold back its successor's samples for ever.
_FOLDER_IS_ONE_RUN_FOR = timedelta(days=3)


class RunNaming(BaseModel):
    """For a form, whose other fields have schemas of their own."""

    run: RunName | None = None


class Run(BaseModel):
    id: str = Field(default_factory=new_id)
    name: str
    source: Source = Field(description="An `upload` in the console, a `request` to the API, or the watched `folder`.")
    created_by: str
    created_at: datetime = Field(default_factory=now)
    files: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list, description="How the files were read. It can name any sample.")

    @classmethod
    def of_readings(
        cls, readings: Sequence[Reading], *, by: str, name: str | None = None, source: Source = "request"
    ) -> Self:
        files = list(dict.fromkeys(each.file for reading in readings for each in reading.details if each.file))
        name = name or default_name(files, sum(len(reading.samples) for reading in readings))
        notes = [note for reading in readings for note in notes_on(reading)] if files else []
        return cls(name=name, source=source, created_by=by, files=files, notes=notes)


def notes_on(reading: Reading) -> list[str]:
    """What a run says of how a file was read."""
    unit = f"The unit is {reading.unit}." if reading.unit else "The unit is inferred from the values."
    return [f"The format is {reading.format}, with {len(reading.genes):,} genes. {unit}", *reading.notes]


def default_name(files: Sequence[str], sample_count: int) -> str:
    """It is shown with each of the run's results, so it names no single sample or file among several."""
    if len(files) == 1:
        return files[0]
    return f"{len(files):,} files" if files else f"Request with {sample_count:,} sample{'s' * (sample_count != 1)}"


def add_runs(connection: sa.Connection, new_runs: Sequence[Run]) -> None:
    if new_runs:
        connection.execute(runs.insert(), [vars(run) for run in new_runs])


def save_run(connection: sa.Connection, run: Run) -> None:
    """Store a run that may be stored already, with fewer files."""
    if not connection.execute(runs.update().filter_by(id=run.id).values(files=run.files, notes=run.notes)).rowcount:
        add_runs(connection, [run])


def find_folder_run(connection: sa.Connection, name: str) -> Run | None:
    """The run that further files in that subfolder of the watched folder belong to."""
    recent = runs.select().where(IS_FOLDER, runs.c.name == name, runs.c.created_at > now() - _FOLDER_IS_ONE_RUN_FOR)
    row = connection.execute(recent).mappings().first()
    return Run.model_validate(row) if row else None
