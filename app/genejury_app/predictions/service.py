"""Judge samples, and store and fetch their results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from genejury.data.profiles import Profiles, SampleDetails
from genejury.results import ModelReference
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.predictions.runs import Run, add_runs
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.sketches import sketches_of
from genejury_app.predictions.tables import predictions
from genejury_app.registry.service import Served
from genejury_app.runtime.errors import ConflictError, NotFoundError

_STORED_FLOAT = np.dtype("<f4")
_READ = predictions.c["id", "document", "input_notes", "run"]


class InputExpiredError(ConflictError):
    """The result is stored, and its expression values are not."""


class Judged(NamedTuple):
    """A result that is not stored yet, and so must reach nobody."""

    prediction: Prediction
    row: dict[str, Any]
    new_run: Run | None


def store(connection: sa.Connection, judged: Sequence[Judged]) -> list[Prediction]:
    """Store each result with its input, and the runs that are new."""
    add_runs(connection, list({each.new_run.id: each.new_run for each in judged if each.new_run}.values()))
    connection.execute(predictions.insert(), [each.row for each in judged])
    return [each.prediction for each in judged]


def judge(served: Served, profiles: Profiles, *, by: str, runs: Sequence[Run | str | None]) -> list[Judged]:
    """Every interface's results come from here. `runs` has, for each sample, a new run or a stored one's ID."""
    version = served.version
    model = ModelReference(name=version.name, version=version.version, digest=version.digest)
    shared = {"research_use": version.state != "active", "created_by": by, "created_at": now()}
    run_ids = [run.id if isinstance(run, Run) else run for run in runs]
    made = [
        Prediction(id=new_id(), model=model, **shared, run=run_id, file=details.file or None, **vars(result))
        for result, run_id, details in zip(served.model.judge(profiles), run_ids, profiles.details, strict=True)
    ]
    sketches = sketches_of(profiles.values)
    rows = [
        {
            **shared,
            "id": prediction.id,
            "model": version.name,
            "version": version.version,
            "sample": prediction.sample,
            "outcome": prediction.outcome,
            "call": prediction.call,
            "family": prediction.family,
            "novelty": prediction.novelty,
            "genes_missing": prediction.input.genes_missing,
            "document": prediction.document,
            "input_unit": profiles.unit,
            "input_notes": details.notes,
            "input_values": np.ascontiguousarray(values, _STORED_FLOAT).data,
            "run": prediction.run,
            "sketch": sketch,
        }
        for prediction, values, details, sketch in zip(made, profiles.values, profiles.details, sketches, strict=True)
    ]
    return list(map(Judged, made, rows, [run if isinstance(run, Run) else None for run in runs]))


def get_prediction(connection: sa.Connection, prediction_id: str) -> Prediction:
    return _prediction_of(_get_row(connection, prediction_id, *_READ))


def get_predictions(connection: sa.Connection, prediction_ids: Sequence[str]) -> list[Prediction]:
    """In the order of the IDs, without any that has been erased."""
    rows = connection.execute(sa.select(*_READ).where(predictions.c.id.in_(prediction_ids))).mappings()
    found = {row["id"]: _prediction_of(row) for row in rows}
    return [found[each] for each in prediction_ids if each in found]


def get_input(connection: sa.Connection, prediction_id: str) -> Profiles:
    """The one profile that a result was judged on, in the gene order of its version."""
    row = _get_row(connection, prediction_id, *_READ, *predictions.c["sample", "input_unit", "input_values"])
    if not row["input_values"]:
        raise InputExpiredError("The result's input is no longer kept, as its retention period has ended.")
    values = np.frombuffer(row["input_values"], _STORED_FLOAT).astype(np.float32)[np.newaxis]
    result = _prediction_of(row)
    notes = tuple(note for note in row["input_notes"] if note in result.input.notes)
    assigned = next((reason.value for reason in result.reasons if reason.code == "too_few_assigned_reads"), None)
    details = SampleDetails(file=result.file or "", notes=notes, assigned_share=assigned)
    return Profiles(samples=(row["sample"],), values=values, unit=row["input_unit"], details=(details,))


def find_input(connection: sa.Connection, prediction_id: str) -> Profiles | None:
    """Like `get_input`, but None once the input has expired."""
    try:
        return get_input(connection, prediction_id)
    except InputExpiredError:
        return None


def list_newest_results(connection: sa.Connection, paging: Paging, *, model: str) -> Page[Prediction]:
    """Each sample's newest result of the model, newest first."""
    later = predictions.alias()
    is_later = (later.c.sample == predictions.c.sample) & (later.c.id > predictions.c.id)
    query = sa.select(*_READ).where(~sa.exists().where(is_later, (later.c.model == model).is_(True)))
    return fetch_page(connection, query, paging, key=predictions.c.id, item=_prediction_of, filters={"model": model})


def _get_row(connection: sa.Connection, prediction_id: str, *columns: sa.ColumnElement[Any]) -> sa.RowMapping:
    if row := connection.execute(sa.select(*columns).where(predictions.c.id == prediction_id)).mappings().first():
        return row
    raise NotFoundError("There is no result with that ID.")


def _prediction_of(row: sa.RowMapping) -> Prediction:
    prediction = Prediction.model_validate_json(row["document"])
    if "run" in prediction.model_fields_set:
        return prediction
    # Before there were runs, each result got the notes on its whole upload, which can name other patients' samples.
    own_notes = [note for note in prediction.input.notes if note not in row["input_notes"]]
    summary = prediction.input.model_copy(update={"notes": own_notes})
    return prediction.model_copy(update={"input": summary, "run": row["run"]})
