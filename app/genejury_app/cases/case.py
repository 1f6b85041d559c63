"""One specimen and one test, as seen from one of its results, and the rules on what may be done with that result.

A case has no row of its own. It is put together from the records that share an accession and a model:

- A result or a release that has an order belongs to that order's test.
- A release with no order, and its result, belong to the model's first test, even if that code was added later.
- Any other result belongs to the test that is ordered for its sample, or with no order to the model's first test.
"""

from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from genejury_app.cases.access import check_result, releases_of, results_of
from genejury_app.cases.catalogue import default_test_code
from genejury_app.cases.controls import failed_controls
from genejury_app.cases.copies import find_copies
from genejury_app.cases.orders import find_orders
from genejury_app.cases.profiles import find_profiles
from genejury_app.cases.releases import describe, find_releases
from genejury_app.cases.schemas import (
    SIGNED,
    UNSIGNED,
    Action,
    CaseResult,
    Order,
    OtherAction,
    Profile,
    Release,
    Standing,
)
from genejury_app.cases.tables import orders, profiles, releases, result_states
from genejury_app.db.paging import screening
from genejury_app.predictions.schemas import Prediction
from genejury_app.predictions.service import get_prediction
from genejury_app.predictions.tables import predictions
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ForbiddenError
from genejury_app.runtime.revisions import check_unchanged, revision_of

_RESULTS = (
    sa.select(
        result_states,
        *predictions.c[
            "outcome", "call", "family", "version", "research_use", "created_by", "created_at", "run", "sketch"
        ],
        versions.c.state.label("version_state"),
    )
    .join_from(predictions, result_states, result_states.c.prediction == predictions.c.id)
    .join(versions)
    .order_by(predictions.c.id.desc())
)


@dataclass(frozen=True, kw_only=True)
class Case:
    prediction: Prediction
    """The result that the case was opened from. The rules below are about it."""
    result: CaseResult
    test_code: str
    order: Order | None
    """The order that the result answers. If it was made for one that was since cancelled, that one."""
    has_several_orders: bool
    """Whether it could answer any of several orders, so that it can answer none."""
    results: list[CaseResult]
    """The case's clinical results, newest first."""
    other_tests_results: list[CaseResult]
    releases: list[Release]
    """Newest first."""
    profiles: list[Profile]
    """The accession's, which all of its tests share."""
    has_failed_control: bool

    @cached_property
    def latest_releases(self) -> list[Release]:
        """What the LIMS holds: one release at most, except in a case that an earlier GeneJury signed out twice."""
        order_id = self.order and self.order.id
        current = [each for each in self.releases if not each.superseded_by]
        return [each for each in current if not each.order or each.order.id == order_id]

    @property
    def signed_releases(self) -> list[Release]:
        return [release for release in self.latest_releases if release.is_signed]

    @property
    def current(self) -> Release | None:
        """The release that the next one supersedes."""
        return next(iter(self.signed_releases or self.latest_releases), None)

    @property
    def own_release(self) -> Release | None:
        return next((each for each in self.releases if each.prediction == self.prediction.id), None)

    @property
    def was_signed(self) -> bool:
        """Whether the LIMS has had a signed result for this case, which only a correction can change."""
        return self.current is not None and self.current.status not in UNSIGNED

    @property
    def stands(self) -> bool:
        return self.result.status in SIGNED

    @property
    def unsigned(self) -> list[CaseResult]:
        return [each for each in self.results if each.status == "preliminary"]

    @property
    def rivals(self) -> list[CaseResult]:
        """The unsigned results that give another answer, and that could be signed in this one's place."""
        usable = (each for each in self.unsigned if each.version_state != "retired")
        return [each for each in usable if not each.agrees_with(self.result)]

    @property
    def withdrawn_twins(self) -> list[CaseResult]:
        """The sample's other results of the same profile that were withdrawn."""
        others = (each for each in self.results + self.other_tests_results if each != self.result)
        same = (each for each in others if each.sketch and each.sketch == self.result.sketch)
        return [each for each in same if each.status == "withdrawn"]

    @property
    def would_be_brought_back(self) -> bool:
        """Whether signing it restores what someone took back: itself, or the same result made again.

        A result of a withdrawn result's own profile is none such, as someone had to choose to use that profile again.
        """
        result = self.result
        repeats = [each for each in self.withdrawn_twins if each.version == result.version]
        unchosen = [each for each in repeats if not result.profile or each.profile != result.profile]
        return result.status in {"withdrawn", "superseded"} or (bool(unchosen) and not self.stands)

    @property
    def revision(self) -> str:
        return revision_of(
            self.order and self.order.revision,
            [(each.prediction, each.status) for each in self.results],
            [release.id for release in self.latest_releases],
            [profile.id for profile in self.profiles if profile.state == "waiting"],
        )

    def check_unchanged(self, replaces: str | None) -> None:
        seen: list[str | None] = [release.id for release in self.signed_releases] or [
            self.current.id if self.current else None
        ]
        check_unchanged(replaces, self.revision, *seen, what="This case")

    def check_may_change_order(self, owner: str | None) -> None:
        if owner and self.result.order_id and self.order and self.order.created_by != owner:
            raise ForbiddenError("That would change another account's order, which also needs the role read.")

    @property
    def obstacle(self) -> str | None:
        """Why the result can be neither signed out nor issued as a correction."""
        if len(self.signed_releases) > 1:
            return "This case has more than one signed result. Withdraw those that should not stand."
        return None if self.stands else self._lasting_obstacle or self._passing_obstacle

    @property
    def _lasting_obstacle(self) -> str | None:
        status = self.result.status
        causes = {
            "This result is for research use: its version was not the active one.": self.result.research_use,
            "This is the result of a control, and not of a patient's sample.": status == "control",
            "This result's order was cancelled.": self.order and self.order.state == "cancelled",
            "This result was dismissed.": status == "dismissed",
            "A later result for this accession has replaced this one.": status == "superseded" and not self.was_signed,
            f"Version {self.result.version} of the model has been retired. Classify the sample again.": (
                self.result.version_state == "retired"
            ),
        }
        return next((message for message, holds in causes.items() if holds), None)

    @property
    def _passing_obstacle(self) -> str | None:
        order, result = self.order, self.result
        waiting = [profile for profile in self.profiles if profile.state == "waiting"] if order else []
        has_new_profile = any(not profile.held for profile in waiting)
        causes = {
            "Several orders for this sample use this model. Send its profile for the orders, which answers each.": (
                self.has_several_orders
            ),
            "Another profile was chosen for this accession. Its result will replace this one.": self._is_being_replaced,
            "A different profile has arrived for this accession. Use it or discard it first.": has_new_profile,
            "Another result of this profile was taken back. Use the profile or discard it first.": (
                result.status != "withdrawn" and any(each.held and each.id == result.profile for each in waiting)
            ),
            "Another unsigned result for this sample gives a different answer. Choose between them first.": self.rivals,
            "A control of its run failed. Someone must accept that, with a reason, first.": self.has_failed_control,
        }
        return next((message for message, holds in causes.items() if holds), None)

    @property
    def _is_being_replaced(self) -> bool:
        return bool(self.order and self.order.state == "waiting" and self.order.prediction == self.result.prediction)

    @property
    def cautions(self) -> list[str]:
        result = self.result
        sent_as = next((each.sent_as for each in self.profiles if each.id == result.profile), None)
        signed_elsewhere = [each for each in self.other_tests_results if each.status in SIGNED]
        cautions = {
            "It was signed out before its order came. Only a correction answers that order.": (
                self.stands and self.order and not result.order_id
            ),
            "A result of this same profile was withdrawn.": self.withdrawn_twins,
            f"Its profile came as sample {sent_as!r}, and was attached to this order by hand.": sent_as,
            "Another test of this specimen was signed out with a different answer.": any(
                not each.agrees_with(result) for each in signed_elsewhere
            ),
            f"Version {result.version} of the model is no longer the active one.": (
                result.status == "preliminary" and result.version_state == "approved"
            ),
        }
        return [message for message, holds in cautions.items() if holds]

    @property
    def actions(self) -> list[Action]:
        if self.stands:
            return ["withdraw"] if self.obstacle else ["correct", "withdraw"]
        if self.obstacle:
            return []
        return ["correct"] if self.was_signed else ["sign_out"]

    @property
    def other_actions(self) -> list[OtherAction]:
        result = self.result
        is_usable = self.stands or (result.status == "preliminary" and result.version_state != "retired")
        offered: dict[OtherAction, object] = {
            "choose": is_usable and self.rivals,
            "dismiss": result.status in {"preliminary", "research_use", "control"},
            "reclassify": result.status in {"preliminary", *SIGNED}
            and result.version_state != "active"
            and result.sketch  # It goes when the stored input expires.
            and not self._is_being_replaced,
        }
        return [action for action, holds in offered.items() if holds]


def open_case(connection: sa.Connection, prediction_id: str) -> Case:
    prediction = get_prediction(connection, prediction_id)
    accession, model = prediction.sample, prediction.model.name
    rows = connection.execute(_RESULTS.where(predictions.c.sample == accession, *screening(predictions, model=model)))
    results = {row["prediction"]: CaseResult.model_validate(row) for row in rows.mappings()}
    result = results[prediction_id]
    is_clinical = _is_clinical(result)
    ordered = find_orders(connection, orders.c.accession == accession, *screening(orders, model=model))
    issued = [each for each in find_releases(connection, releases.c.accession == accession) if each.model.name == model]

    default_test = default_test_code(connection, model)
    live = {order.test_code: order for order in ordered if order.state != "cancelled"}
    orders_by_id, released = {order.id: order for order in ordered}, {release.prediction for release in issued}

    def tests_of(each: CaseResult) -> list[str]:
        if each.order_id:
            return [orders_by_id[each.order_id].test_code]
        return list(live) if live and each.prediction not in released else [default_test]

    test_code, *other_tests = tests_of(result)
    order = orders_by_id[result.order_id] if result.order_id else live.get(test_code)
    clinical = [each for each in results.values() if _is_clinical(each)] if is_clinical else []
    return Case(
        prediction=prediction,
        result=result,
        test_code=test_code,
        order=order if is_clinical and not other_tests else None,
        has_several_orders=bool(other_tests),
        results=[each for each in clinical if test_code in tests_of(each)] or [result],
        other_tests_results=[each for each in clinical if test_code not in tests_of(each)],
        releases=[
            each for each in issued if is_clinical and (each.test_code if each.order else default_test) == test_code
        ],
        profiles=find_profiles(connection, profiles.c.accession == accession),
        has_failed_control=bool(result.run and failed_controls(connection, result.run)),
    )


def _is_clinical(result: CaseResult) -> bool:
    return not result.research_use and result.status != "control"


def standing(connection: sa.Connection, case: Case, *, owner: str | None = None, with_copies: bool = True) -> Standing:
    """The case as its reader may see it. With an `owner`, other accounts' orders, results and releases are left out."""
    prediction = case.prediction
    check_result(connection, owner, prediction.id)
    own_results = sa.select(predictions.c.id).where(predictions.c.sample == prediction.sample, *results_of(owner))
    own_releases = sa.select(releases.c.id).where(releases.c.accession == prediction.sample, *releases_of(owner))
    visible = {*connection.scalars(own_results), *connection.scalars(own_releases)}

    def shown(release: Release | None) -> Release | None:
        return release if release and release.id in visible else None

    return Standing(
        status=case.result.status,
        test_code=case.test_code,
        order=case.order if case.order and owner in {None, case.order.created_by} else None,
        release=shown(case.own_release),
        current=shown(case.current),
        history=list(filter(shown, case.releases)),
        results=[each for each in case.results if each.prediction in visible],
        actions=case.actions,
        other_actions=case.other_actions,
        obstacle=case.obstacle,
        cautions=case.cautions,
        copies=find_copies(connection, [prediction.id], owner=owner).get(prediction.id, []) if with_copies else [],
        revision=case.revision,
    )


def as_release(connection: sa.Connection, prediction_id: str, *, owner: str | None = None) -> Release:
    """Any stored result: its latest release or, if it has had none, what a preliminary one would say."""
    case = open_case(connection, prediction_id)
    seen = standing(connection, case, owner=owner, with_copies=False)
    order = seen.order if case.result.order_id else None
    release = case.own_release or describe(connection, case.prediction, case.test_code, order)
    if release.status == "preliminary" and not release.superseded_by and seen.status in {"dismissed", "superseded"}:
        release = release.taken_back("cancelled").model_copy(update={"reason": f"This result was {seen.status}."})
    return release if seen.release or order else release.model_copy(update={"order": None})
