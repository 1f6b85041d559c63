"""What a pathologist does with a result. Each is safe to ask for twice."""

import sqlalchemy as sa

from genejury.errors import InputError
from genejury_app.cases.orders.schemas import OrderState
from genejury_app.cases.orders.service import move_order
from genejury_app.cases.releases.cases import Case, open_case
from genejury_app.cases.releases.schemas import LONGEST_REMARK, Release, Status
from genejury_app.cases.releases.service import describe, issue
from genejury_app.runtime.errors import ConflictError


def sign_out(connection: sa.Connection, prediction_id: str, *, comment: str | None = None, by: str) -> Release:
    """Make a clinical result final. It answers its sample's order if there is one, and needs none."""
    case, comment = _open_signable(connection, prediction_id), _remark(comment)
    if case.stands and case.own and comment in {None, case.own.comment}:
        if case.own.order:  # A rerun may wait to be signed, which this turns down.
            _settle_order(connection, case, "signed", by=by)
        return case.own
    if case.was_signed:
        raise ConflictError("A result for this accession and test has been signed out. Issue a correction.")
    return _sign(connection, case, "final", comment=comment, reason=None, by=by)


def correct(
    connection: sa.Connection, prediction_id: str, *, comment: str | None = None, reason: str, by: str
) -> Release:
    """Supersede the signed result with this one: itself with a new comment, or another result for the sample."""
    case, comment, reason = _open_signable(connection, prediction_id), _remark(comment), _required(reason)
    if not case.was_signed:
        raise ConflictError("No result for this accession and test has been signed out, so none can be corrected.")
    if case.stands and case.own and (case.own.comment, case.own.reason) == (comment, reason):
        return case.own
    return _sign(connection, case, "corrected", comment=comment, reason=reason, by=by)


def withdraw(connection: sa.Connection, prediction_id: str, *, reason: str, by: str) -> Release:
    """Tell the LIMS that a signed result is wrong and has no replacement, as after a swap of samples."""
    case, reason = open_case(connection, prediction_id), _required(reason)
    if case.own and case.own.status == "withdrawn":
        return case.own
    if not (case.stands and case.own):
        raise ConflictError("Only the signed result that the LIMS has now can be withdrawn.")
    if case.order and case.order.state == "signed":
        _settle_order(connection, case, "withdrawn", by=by)
    return issue(connection, case.own.taken_back("withdrawn"), replaces=case.own, by=by, reason=reason)


def _open_signable(connection: sa.Connection, prediction_id: str) -> Case:
    case = open_case(connection, prediction_id)
    if case.obstacle:
        raise ConflictError(case.obstacle)
    return case


def _sign(
    connection: sa.Connection, case: Case, status: Status, *, comment: str | None, reason: str | None, by: str
) -> Release:
    draft = describe(connection, case.prediction, case.test_code, case.order)
    signed = draft.model_copy(update={"status": status, "comment": comment})
    _settle_order(connection, case, "signed", by=by)
    return issue(connection, signed, replaces=case.current, by=by, reason=reason)


def _settle_order(connection: sa.Connection, case: Case, state: OrderState, *, by: str) -> None:
    if case.order and (case.order.state, case.order.prediction) != (state, case.prediction.id):
        move_order(connection, case.order, state, by=by, prediction=case.prediction.id)


def _remark(text: str | None) -> str | None:
    if text and len(text) > LONGEST_REMARK:
        raise InputError(f"A comment or a reason has at most {LONGEST_REMARK:,} characters.")
    return (text or "").strip() or None


def _required(reason: str) -> str:
    if stated := _remark(reason):
        return stated
    raise InputError("Give the reason. The LIMS shows it to those who had the earlier result.")
