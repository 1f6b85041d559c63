"""Controls: samples of known content that show whether a run worked. A failed one holds back its run's sign-out."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import sqlalchemy as sa
from pydantic import BaseModel, Field

from genejury.errors import InputError, listed
from genejury.results import Outcome
from genejury_app.audit import service as audit
from genejury_app.cases.catalogue import get_result_codes
from genejury_app.cases.schemas import Identifier, required_reason
from genejury_app.cases.tables import accepted_controls, controls, result_states
from genejury_app.db.columns import new_id, now
from genejury_app.db.paging import screening
from genejury_app.predictions.service import get_predictions
from genejury_app.predictions.tables import predictions
from genejury_app.registry.schemas import MODEL_NAME
from genejury_app.runtime.errors import ConflictError, NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged, revision_of

_SHORTEST_PREFIX = 3
_IN_USE = controls.c.retired_at.is_(None)


class NewControl(BaseModel, extra="forbid"):
    model: str = Field(pattern=MODEL_NAME)
    sample: Annotated[Identifier, Field(description="Its sample ID. With * at the end, how its IDs begin.")]
    expected_outcome: Outcome = "called"
    expected_call: str | None = Field(default=None, description="The class, where the outcome is `called`.")


class Control(BaseModel):
    id: str
    model: str
    sample: str
    expected_outcome: Outcome
    expected_call: str | None
    created_by: str
    created_at: datetime
    retired_at: datetime | None

    def matches(self, sample: str) -> bool:
        """The trigger that fills `result_states` applies the same rule."""
        return sample.startswith(self.sample[:-1]) if self.sample.endswith("*") else sample == self.sample


class ControlResult(BaseModel):
    control: Control
    prediction: str
    sample: str
    run: str | None
    outcome: Outcome
    call: str | None
    passed: bool
    probability: float | None = Field(description="Of the expected class. Null if none is expected, or QC failed.")
    novelty: float | None
    created_at: datetime
    accepted_by: str | None = Field(description="Who let its run be signed out although it failed.")
    accepted_at: datetime | None
    reason: str | None

    @property
    def holds_its_run(self) -> bool:
        return not (self.passed or self.accepted_by)


def add_control(connection: sa.Connection, new: NewControl, *, by: str) -> Control:
    """Define a control. It also applies to the stored results that wait for a signature and have no order."""
    _check_definition(connection, new)
    control = Control(id=new_id(), **new.model_dump(), created_by=by, created_at=now(), retired_at=None)
    stem, is_prefix = new.sample.removesuffix("*"), new.sample.endswith("*")
    for other in find_controls(connection, controls.c.model == new.model, _IN_USE):
        if other.matches(stem) or control.matches(other.sample.removesuffix("*")):
            raise ConflictError(f"The control {other.sample!r} has some of the same sample IDs. Retire it first.")
    connection.execute(controls.insert(), control.model_dump() | {"sample": stem, "is_prefix": is_prefix})
    expected = new.model_dump(exclude={"sample"})
    audit.record(connection, "control.added", f"controls/{control.id}", by=by, **expected)
    compared = sa.func.substr(predictions.c.sample, 1, len(stem)) if is_prefix else predictions.c.sample
    its_results = sa.select(predictions.c.id).where(compared == stem, *screening(predictions, model=new.model))
    waiting = result_states.update().filter_by(status="preliminary", ordered=False)
    connection.execute(
        waiting.where(result_states.c.prediction.in_(its_results)).values(status="control", control=control.id)
    )
    return control


def _check_definition(connection: sa.Connection, new: NewControl) -> None:
    classes = get_result_codes(connection, new.model).classes
    if new.expected_outcome == "called" and new.expected_call not in classes:
        raise InputError(f"Say which class is expected. Those of {new.model} are {listed(list(classes), most=20)}.")
    if new.expected_outcome != "called" and new.expected_call is not None:
        raise InputError("A control that should get no call has no expected class.")
    if new.sample.endswith("*") and len(new.sample) <= _SHORTEST_PREFIX:
        raise InputError(f"Give at least {_SHORTEST_PREFIX} characters before the *, so that no patient's ID matches.")


def retire_control(connection: sa.Connection, control_id: str, *, by: str, reason: str | None = None) -> Control:
    """Stop treating new samples as this control. Its results so far stay as they are."""
    if connection.execute(controls.update().filter_by(id=control_id).where(_IN_USE).values(retired_at=now())).rowcount:
        audit.record(connection, "control.retired", f"controls/{control_id}", by=by, reason=reason)
    return get_control(connection, control_id)


def get_control(connection: sa.Connection, control_id: str) -> Control:
    if found := find_controls(connection, controls.c.id == control_id):
        return found[0]
    raise NotFoundError("There is no control with that ID.")


def controls_in_use(connection: sa.Connection) -> list[Control]:
    return find_controls(connection, _IN_USE)


def find_controls(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Control]:
    rows = connection.execute(controls.select().where(*conditions).order_by(controls.c.id)).mappings()
    return [Control.model_validate({**row, "sample": row["sample"] + "*" * row["is_prefix"]}) for row in rows]


def results_of_control(connection: sa.Connection, control_id: str, *, limit: int) -> list[ControlResult]:
    """The latest, oldest first."""
    return _find_results(connection, result_states.c.control == get_control(connection, control_id).id, limit=limit)


def controls_of_runs(connection: sa.Connection, run_ids: Sequence[str]) -> list[ControlResult]:
    in_the_runs = sa.select(predictions.c.id).where(predictions.c.run.in_(run_ids))
    return _find_results(connection, result_states.c.prediction.in_(in_the_runs))


def failed_controls(connection: sa.Connection, run_id: str) -> list[ControlResult]:
    """Those that hold back the run's sign-out."""
    return [each for each in controls_of_runs(connection, [run_id]) if each.holds_its_run]


def revision_of_controls(results: Sequence[ControlResult]) -> str:
    return revision_of([(each.prediction, each.accepted_by) for each in results])


def accept_failed_controls(
    connection: sa.Connection, run_id: str, *, reason: str, replaces: str | None = UNCHECKED, by: str
) -> None:
    """Let the run's results be signed out although these controls failed."""
    check_unchanged(replaces, revision_of_controls(controls_of_runs(connection, [run_id])), what="This run")
    acceptance = {"accepted_by": by, "accepted_at": now(), "reason": (reason := required_reason(reason))}
    for failed in failed_controls(connection, run_id):
        connection.execute(accepted_controls.insert(), {"prediction": failed.prediction, **acceptance})
        audit.record(
            connection, "control.accepted", f"runs/{run_id}", by=by, reason=reason, prediction=failed.prediction
        )


def _find_results(
    connection: sa.Connection, condition: sa.ColumnElement[bool], *, limit: int | None = None
) -> list[ControlResult]:
    query = (
        sa.select(
            *result_states.c["prediction", "control"], *accepted_controls.c["accepted_by", "accepted_at", "reason"]
        )
        .outerjoin(accepted_controls, accepted_controls.c.prediction == result_states.c.prediction)
        .where(condition, result_states.c.control.is_not(None))
        .order_by(result_states.c.prediction.desc())
    )
    if not (rows := connection.execute(query.limit(limit)).mappings().all()[::-1]):
        return []
    defined = {each.id: each for each in find_controls(connection, controls.c.id.in_({row["control"] for row in rows}))}
    results = []
    for row, prediction in zip(rows, get_predictions(connection, [row["prediction"] for row in rows]), strict=True):
        control = defined[row["control"]]
        facts = prediction.model_dump(include={"sample", "run", "outcome", "call", "novelty", "created_at"})
        passed = (prediction.outcome, prediction.call) == (control.expected_outcome, control.expected_call)
        probability = (prediction.probabilities or {}).get(control.expected_call or "")
        results.append(ControlResult(**{**row, "control": control}, **facts, passed=passed, probability=probability))
    return results
