"""What was read from the files that a person dropped, and which results came of it."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel

from genejury.data.profiles import Reading
from genejury_app.console.tables import uploads
from genejury_app.db.columns import new_id
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import get_prediction
from genejury_app.runtime.errors import NotFoundError


class Upload(BaseModel):
    id: str
    files: list[str]
    format: str
    genes: int
    unit: str | None
    notes: list[str]
    model: str
    version: int
    created_by: str
    created_at: datetime
    predictions: list[str]

    @property
    def title(self) -> str:
        return self.files[0] + (f" and {len(self.files) - 1:,} more" if len(self.files) > 1 else "")


def add_upload(
    connection: sa.Connection, files: Sequence[str], reading: Reading, results: Sequence[Prediction]
) -> Upload:
    first = results[0]
    upload = Upload(
        id=new_id(),
        files=list(files),
        format=reading.format,
        genes=len(reading.genes),
        unit=reading.unit,
        notes=list(reading.notes),
        model=first.model.name,
        version=first.model.version,
        created_by=first.created_by,
        created_at=first.created_at,
        predictions=[result.id for result in results],
    )
    connection.execute(uploads.insert().values(upload.model_dump()))
    return upload


def get_upload(connection: sa.Connection, upload_id: str) -> tuple[Upload, list[Prediction]]:
    row = connection.execute(uploads.select().where(uploads.c.id == upload_id)).mappings().first()
    if not row:
        raise NotFoundError("There is no upload with that ID.")
    upload = Upload.model_validate(row)
    return upload, [get_prediction(connection, prediction_id) for prediction_id in upload.predictions]


def list_uploads(connection: sa.Connection, paging: Paging) -> Page[Upload]:
    return fetch_page(connection, uploads.select(), paging, key=uploads.c.id, item=Upload.model_validate)
