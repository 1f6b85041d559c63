from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from genejury.data.profiles import Profiles, SampleDetails
from genejury.results import Outcome
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.predictions.schemas import ModelReference, Prediction
from genejury_app.predictions.tables import predictions
from genejury_app.registry.service import Served
from genejury_app.runtime.errors import NotFoundError

_STORED_FLOAT = np.dtype("<f4")


class Judged(NamedTuple):
    """A result that is not stored yet, and so must reach nobody."""

    prediction: Prediction
    row: dict[str, Any]


def classify(connection: sa.Connection, served: Served, profiles: Profiles, *, by: str) -> list[Prediction]:
    """Judge the profiles, and store each result with its input. Pass none on before the transaction has committed."""
    return store(connection, judge(served, profiles, by=by))


def store(connection: sa.Connection, judged: Sequence[Judged]) -> list[Prediction]:
    connection.execute(predictions.insert(), [each.row for each in judged])
    return [each.prediction for each in judged]


def judge(served: Served, profiles: Profiles, *, by: str) -> list[Judged]:
    """Every interface's results come from here."""
    version = served.version
    shared = {
        "model": ModelReference(name=version.name, version=version.version, digest=version.digest),
        "research_use": version.state != "active",
        "created_by": by,
        "created_at": now(),
    }
    made = [Prediction(id=new_id(), **shared, **vars(result)) for result in served.model.judge(profiles)]
    rows = [
        {
            **shared,
            "id": prediction.id,
            "model": version.name,
            "version": version.version,
            "sample": prediction.sample,
            "outcome": prediction.outcome,
            "call": prediction.call,
            "novelty": prediction.novelty,
            "genes_missing": prediction.input.genes_missing,
            "document": prediction.document,
            "input_unit": profiles.unit,
            "input_notes": details.notes,
            "input_values": np.ascontiguousarray(values, _STORED_FLOAT).data,
        }
        for prediction, values, details in zip(made, profiles.values, profiles.details, strict=True)
    ]
    return list(map(Judged, made, rows))


def get_prediction(connection: sa.Connection, prediction_id: str) -> Prediction:
    return _prediction_of(_get_row(connection, prediction_id, predictions.c.document))


def get_input(connection: sa.Connection, prediction_id: str) -> Profiles:
    """The one profile that a result was judged on, in the gene order of its version."""
    row = _get_row(connection, prediction_id, *predictions.c["sample", "input_unit", "input_notes", "input_values"])
    values = np.frombuffer(row["input_values"], _STORED_FLOAT).astype(np.float32)[np.newaxis]
    details = SampleDetails(notes=tuple(row["input_notes"]))
    return Profiles(samples=(row["sample"],), values=values, unit=row["input_unit"], details=(details,))


def list_predictions(
    connection: sa.Connection,
    paging: Paging,
    *,
    model: str | None = None,
    version: int | None = None,
    sample: str | None = None,
    outcome: Outcome | None = None,
) -> Page[Prediction]:
    query = sa.select(predictions.c.id, predictions.c.document)
    filters = {"sample": sample, "model": model, "version": version, "outcome": outcome}
    return fetch_page(connection, query, paging, key=predictions.c.id, item=_prediction_of, filters=filters)


def _get_row(connection: sa.Connection, prediction_id: str, *columns: sa.ColumnElement[Any]) -> sa.RowMapping:
    if row := connection.execute(sa.select(*columns).where(predictions.c.id == prediction_id)).mappings().first():
        return row
    raise NotFoundError("There is no prediction with that ID.")


def _prediction_of(row: sa.RowMapping) -> Prediction:
    return Prediction.model_validate_json(row["document"])
