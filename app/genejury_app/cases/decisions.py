"""What a person decides about a case. Call each inside `Database.write`.

Each takes `replaces`, which says what its author saw, and changes nothing if the case has changed since.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cases.access import check_result
from genejury_app.cases.case import Case, open_case
from genejury_app.cases.orders import get_order, move_order
from genejury_app.cases.profiles import move_profile, supports_a_result
from genejury_app.cases.releases import describe, issue, set_status, supersede
from genejury_app.cases.schemas import (
    SIGNED,
    CaseResult,
    Order,
    OrderState,
    ProfileState,
    Release,
    Status,
    optional_remark,
    required_reason,
)
from genejury_app.cases.tables import double_finals
from genejury_app.db.columns import now
from genejury_app.predictions.service import get_prediction
from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged


def sign_out(
    connection: sa.Connection,
    prediction_id: str,
    *,
    comment: str | None = None,
    acknowledge: bool = False,
    replaces: str | None = UNCHECKED,
    by: str,
) -> Release:
    """Make a clinical result final. It answers its sample's order if there is one, and needs none."""
    case, comment = _open_to_sign(connection, prediction_id, replaces), optional_remark(comment)
    own = case.own_release
    if case.stands and own and comment in {None, own.comment}:
        # Signing the same result again is a way to turn down the rerun that its order waits with.
        if reruns := [each for each in case.unsigned if own.order and each.order_id == own.order.id]:
            _dismiss(connection, case, reruns, reason="The earlier result was signed out again.", by=by)
        return own
    if case.was_signed:
        raise ConflictError("A result for this accession and test has been signed out. Issue a correction.")
    _check_concerns(connection, case, acknowledge=acknowledge, by=by)
    return _sign(connection, case, "final", comment=comment, reason=None, by=by)


def correct(
    connection: sa.Connection,
    prediction_id: str,
    *,
    comment: str | None = None,
    reason: str,
    acknowledge: bool = False,
    replaces: str | None = UNCHECKED,
    by: str,
) -> Release:
    """Supersede the signed result with this one: itself with a new comment, or another result for the sample."""
    case = _open_to_sign(connection, prediction_id, replaces)
    own, comment, reason = case.own_release, optional_remark(comment), required_reason(reason)
    if not case.was_signed:
        raise ConflictError("No result for this accession and test has been signed out, so none can be corrected.")
    if case.stands and own and (own.comment, own.reason) == (comment, reason):
        return own
    _check_concerns(connection, case, acknowledge=acknowledge, by=by)
    return _sign(connection, case, "corrected", comment=comment, reason=reason, by=by)


def withdraw(
    connection: sa.Connection, prediction_id: str, *, reason: str, replaces: str | None = UNCHECKED, by: str
) -> Release:
    """Tell the LIMS that a signed result is wrong and has no replacement, as after a swap of samples.

    The accession's profile is held, so that it answers no other order until someone has looked at it.
    """
    case, reason = open_unchanged(connection, prediction_id, replaces), required_reason(reason)
    own = case.own_release
    if own and own.status == "withdrawn":
        return own
    if not (case.stands and own):
        raise ConflictError("Only the signed result that the LIMS has now can be withdrawn.")
    withdrawal = issue(connection, own.taken_back("withdrawn"), replaces=own, by=by, reason=reason)
    still_signed = [release.prediction for release in case.signed_releases if release != own]
    settled = [prediction_id, *still_signed] if len(still_signed) == 1 else [prediction_id]
    connection.execute(double_finals.delete().where(double_finals.c.prediction.in_(settled)))
    if case.order and (case.order.state, case.order.prediction) == ("signed", prediction_id):
        _point_order(connection, case.order, "withdrawn", prediction_id, by=by)
    for profile in case.profiles:
        # A result that was classified directly may be of the same values as a profile that nothing else rests on.
        may_be_its_own = profile.state != "discarded" and not supports_a_result(connection, profile)
        if profile.id == case.result.profile or (may_be_its_own and not case.result.profile):
            state: ProfileState = "discarded" if profile.state == "discarded" else "waiting"
            move_profile(connection, profile, state, by=by, reason=reason, held=True)
    return withdrawal


def dismiss(
    connection: sa.Connection,
    prediction_id: str,
    *,
    reason: str,
    replaces: str | None = UNCHECKED,
    by: str,
    owner: str | None = None,
) -> None:
    """Set an unsigned result aside for good. A signed result of the same case stays as it is."""
    check_result(connection, owner, prediction_id)
    case, reason = open_unchanged(connection, prediction_id, replaces), required_reason(reason)
    if case.result.status == "dismissed":
        return
    if "dismiss" not in case.other_actions:
        raise ConflictError(f"Only an unsigned result can be dismissed, and this one is {case.result.status}.")
    case.check_may_change_order(owner)
    _dismiss(connection, case, [case.result], reason=reason, by=by)


def choose(
    connection: sa.Connection, prediction_id: str, *, reason: str, replaces: str | None = UNCHECKED, by: str
) -> None:
    """Keep this result, and dismiss the case's unsigned results that give another answer."""
    case, reason = open_unchanged(connection, prediction_id, replaces), required_reason(reason)
    if not case.rivals:
        return
    if "choose" not in case.other_actions:
        raise ConflictError("This result cannot be signed out, so it cannot be chosen over another.")
    _dismiss(connection, case, case.rivals, reason=reason, by=by)


def cancel_order(
    connection: sa.Connection,
    order_id: str,
    *,
    by: str,
    reason: str | None = None,
    replaces: str | None = UNCHECKED,
    owner: str | None = None,
) -> Order:
    """Cancel an order that has no signed result. Whoever was sent its preliminary result is told."""
    order = get_order(connection, order_id, owner=owner)
    check_unchanged(replaces, order.revision, what="This order")
    if order.state == "cancelled":
        return order
    if order.prediction:
        case = open_case(connection, order.prediction)
        if any(release.order for release in case.signed_releases):
            raise ConflictError(
                f"The result for accession {order.accession!r} is signed out, so its order cannot be cancelled. "
                "A pathologist can withdraw the result."
            )
        for result in case.unsigned:
            if result.order_id == order.id:
                set_status(connection, result.prediction, "cancelled")
        if case.current and case.current.status == "preliminary":
            issue(connection, case.current.taken_back("cancelled"), replaces=case.current, by=by, reason=reason)
    move_order(connection, order, "cancelled", by=by, reason=reason)
    return get_order(connection, order_id)


def open_unchanged(connection: sa.Connection, prediction_id: str, replaces: str | None) -> Case:
    case = open_case(connection, prediction_id)
    case.check_unchanged(replaces)
    return case


def _open_to_sign(connection: sa.Connection, prediction_id: str, replaces: str | None) -> Case:
    case = open_unchanged(connection, prediction_id, replaces)
    if case.obstacle:
        raise ConflictError(case.obstacle)
    if case.would_be_brought_back and replaces == UNCHECKED:
        raise ConflictError(
            "This would bring back a result that was withdrawn or superseded. "
            "If you mean to, give the ID of the case's current release as `replaces`."
        )
    return case


def _check_concerns(connection: sa.Connection, case: Case, *, acknowledge: bool, by: str) -> None:
    """Refuse to sign in spite of a sign of a mix-up, unless the signer acknowledges it. That is then recorded."""
    if not (concerns := " ".join(case.concerns)):
        return
    if not acknowledge:
        raise ConflictError(f"{concerns} Check that nothing was mixed up. To sign it all the same, acknowledge this.")
    # A concern may name a sample, so it goes in the reason, which can be erased.
    audit.record(connection, "result.acknowledged", f"predictions/{case.prediction.id}", by=by, reason=concerns)


def _sign(
    connection: sa.Connection, case: Case, status: Status, *, comment: str | None, reason: str | None, by: str
) -> Release:
    current, result = case.current, case.result
    # The LIMS files by test code, so without an order a case keeps the code that it first went out under.
    test_code = current.test_code if current and not case.order else case.test_code
    if current and current.is_signed and current.test_code != test_code:
        moved = f"It is reported under the test code {test_code} instead."
        current = issue(connection, current.taken_back("withdrawn"), replaces=current, by=by, reason=moved)
    draft = describe(connection, case.prediction, test_code, case.order)
    signed = draft.model_copy(update={"status": status, "comment": comment})
    # A new comment on the signed result leaves a rerun waiting. Any other signature ends the case's wait.
    waits = case.unsigned if case.stands else []
    if case.order and not any(each.prediction == case.order.prediction for each in waits):
        _point_order(connection, case.order, "signed", result.prediction, by=by)
    release = issue(connection, signed, replaces=current, by=by, reason=reason)
    if not case.stands:
        others = [each for each in case.results if each != result and each.status in {"preliminary", *SIGNED}]
        supersede(connection, [each.prediction for each in others])
        rejected = [each for each in others if not each.agrees_with(result)]
        _settle_profiles(connection, case, kept=result, rejected=rejected, by=by)
    return release


def _dismiss(connection: sa.Connection, case: Case, results: Sequence[CaseResult], *, reason: str, by: str) -> None:
    """Dismiss the results, and leave neither the order, its profile nor a preliminary release resting on one."""
    dismissed = {each.prediction for each in results}
    remaining = [each for each in case.unsigned if each.prediction not in dismissed]
    kept = next(iter(remaining or [each for each in case.results if each.status in SIGNED]), None)
    current, order = case.current, case.order
    if current and current.status == "preliminary" and current.prediction in dismissed:
        draft = current.taken_back("cancelled")
        if kept and kept.version_state != "retired" and all(each.agrees_with(kept) for each in remaining):
            draft = describe(connection, get_prediction(connection, kept.prediction), case.test_code, order)
        issue(connection, draft, replaces=current, by=by, reason=reason)
    for each in results:
        set_status(connection, each.prediction, "dismissed", dismissed_by=by, dismissed_at=now(), reason=reason)
        audit.record(connection, "result.dismissed", f"predictions/{each.prediction}", by=by, reason=reason)
    if order and order.prediction in dismissed:
        _point_order(connection, order, *_order_without(case, remaining), by=by)
    _settle_profiles(connection, case, kept=kept, rejected=results, by=by)


def _order_without(case: Case, remaining: Sequence[CaseResult]) -> tuple[OrderState, str | None]:
    """The state and the result that an order goes back to once its result is dismissed."""
    if case.order and case.order.state == "waiting":  # For a new profile, which is still to be classified.
        return "waiting", case.current.prediction if case.current and case.current.order else None
    if remaining:
        return "resulted", remaining[0].prediction
    if case.was_signed and case.current and case.current.order:
        return "signed" if case.current.is_signed else "withdrawn", case.current.prediction
    return "waiting", None


def _point_order(
    connection: sa.Connection, order: Order, state: OrderState, prediction_id: str | None, *, by: str
) -> None:
    if (order.state, order.prediction) != (state, prediction_id):
        move_order(connection, order, state, by=by, prediction=prediction_id)


def _settle_profiles(
    connection: sa.Connection, case: Case, *, kept: CaseResult | None, rejected: Sequence[CaseResult], by: str
) -> None:
    """See that later orders take the profile of the result that was kept, and never one of a result that was not."""
    kept_profile = kept and kept.profile
    unwanted = {each.profile for each in rejected} - {kept_profile}
    for profile in case.profiles:
        if profile.id in unwanted and profile.state == "used":
            # Another test's result may rest on it. Whether that one is wrong too is for a person to say.
            state: ProfileState = "waiting" if supports_a_result(connection, profile) else "discarded"
            move_profile(connection, profile, state, by=by, reason="Its result was set aside.", held=True)
        elif profile.id == kept_profile and profile.state != "used" and (unwanted - {None} or kept == case.result):
            move_profile(connection, profile, "used", by=by, reason="Its result was kept.", held=False)
