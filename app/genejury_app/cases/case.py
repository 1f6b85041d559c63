"""One specimen and one test, as seen from one of its results, and the rules on what may be done with that result.

A case has no row of its own. It is put together from the records that share an accession and a model:

- A result or a release that has an order belongs to that order's test.
- A release with no order, and its result, belong to the model's first test, even if that code was added later.
- Any other result belongs to the test that is ordered for its sample, or with no order to the model's first test.
"""

from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from genejury.errors import listed
from genejury_app.cases.catalogue import default_test_code
from genejury_app.cases.controls import failed_controls
from genejury_app.cases.orders import find_orders
from genejury_app.cases.profiles import find_profiles
from genejury_app.cases.releases import find_releases
from genejury_app.cases.schemas import (
    SIGNED,
    UNSIGNED,
    Action,
    CaseResult,
    Order,
    OtherAction,
    Profile,
    Release,
)
from genejury_app.cases.tables import IS_LIVE, folded, orders, profiles, releases, result_states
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
    cancelled_orders: list[Order]
    """The accession's, for any test."""
    similar_accessions: list[str]
    """Those with an order or a signed result that differ from this one only in letter case or spaces."""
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
    def is_filed(self) -> bool:
        """Whether it is signed and no later order waits for it, so that correcting it changes only its comment."""
        return self.stands and bool(self.result.order_id or not self.order)

    @property
    def unsigned(self) -> list[CaseResult]:
        return [each for each in self.results if each.status == "preliminary"]

    @property
    def rivals(self) -> list[CaseResult]:
        """The unsigned results that give another answer, and that could be signed in this one's place."""
        usable = (each for each in self.unsigned if each.version_state != "retired")
        return [each for each in usable if not each.agrees_with(self.result)]

    @property
    def _twins(self) -> list[CaseResult]:
        """The sample's other results of the same profile."""
        others = (each for each in self.results + self.other_tests_results if each != self.result)
        return [each for each in others if each.sketch and each.sketch == self.result.sketch]

    @property
    def withdrawn_twins(self) -> list[CaseResult]:
        return [each for each in self._twins if each.status == "withdrawn"]

    @property
    def would_be_brought_back(self) -> bool:
        """Whether signing it restores what someone took back: itself, or another result of the same values.

        A stored profile is held after a withdrawal. If it has a new result, someone has already chosen to use it again.
        """
        result = self.result
        unchosen = [each for each in self.withdrawn_twins if not result.profile or each.profile != result.profile]
        return result.status in {"withdrawn", "superseded"} or (bool(unchosen) and not self.stands)

    @property
    def revision(self) -> str:
        return revision_of(
            self.order and self.order.revision,
            [(each.prediction, each.status) for each in self.results],
            [release.id for release in self.latest_releases],
            [profile.id for profile in self.profiles if profile.state == "waiting"],
            self.concerns,
        )

    def check_unchanged(self, replaces: str | None) -> None:
        current = self.current.id if self.current else None
        signed = (release.id for release in self.signed_releases)
        check_unchanged(replaces, self.revision, current, *signed, what="This case")

    def check_may_change_order(self, owner: str | None) -> None:
        if owner and self.result.order_id and self.order and self.order.created_by != owner:
            raise ForbiddenError("That would change another account's order, which also needs the role read.")

    @property
    def obstacle(self) -> str | None:
        """Why the result can be neither signed out nor issued as a correction."""
        if len(self.signed_releases) > 1:
            return "This case has more than one signed result. Withdraw those that should not stand."
        if self.stands:
            return None if self.is_filed else self._lasting_obstacle
        return self._lasting_obstacle or self._passing_obstacle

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
    def concerns(self) -> list[str]:
        """Signs of a mix-up, which whoever signs the result must acknowledge."""
        call = self.result.call
        concerns = {
            "Its profile came before this order, when the accession was ordered for another patient.": (
                self._came_for_another_patient
            ),
            self._similar_accessions_message: self.similar_accessions and not self.order,
            "Another test of this specimen was signed out with a different class.": call
            and any(each.call not in {None, call} for each in self._signed_for_other_tests),
        }
        return [] if self.is_filed else [message for message, holds in concerns.items() if holds]

    @property
    def cautions(self) -> list[str]:
        """What whoever reads or signs the result should know, and need not acknowledge."""
        result, is_unsigned = self.result, self.result.status == "preliminary"
        sent_as = next((each.sent_as for each in self.profiles if each.id == result.profile), None)
        cautions = {
            "It was signed out before its order came. Only a correction answers that order.": (
                self.stands and not self.is_filed
            ),
            "A result of this same profile was withdrawn.": self.withdrawn_twins,
            f"Its profile came as sample {sent_as!r}, and was attached to this order by hand.": sent_as,
            "The order for this sample was cancelled.": is_unsigned
            and not self.order
            and any(each.model == self.prediction.model.name for each in self.cancelled_orders),
            self._similar_accessions_message: self.similar_accessions and (self.order or self.is_filed),
            "Another test of this specimen was signed out with a different answer.": any(
                not each.agrees_with(result) and (self.is_filed or not (each.call and result.call))
                for each in self._signed_for_other_tests
            ),
            "A control of its run has failed since it was signed out.": self.stands and self.has_failed_control,
            f"Version {result.version} of the model has been retired since this result was signed out.": (
                self.stands and result.version_state == "retired"
            ),
            f"Version {result.version} of the model is no longer the active one.": (
                is_unsigned and result.version_state == "approved"
            ),
        }
        return [message for message, holds in cautions.items() if holds]

    @property
    def _signed_for_other_tests(self) -> list[CaseResult]:
        return [each for each in self.other_tests_results if each.status in SIGNED]

    @property
    def _similar_accessions_message(self) -> str:
        return (
            f"There is an order or a signed result for {listed(self.similar_accessions)}, which differs from this "
            "sample's ID only in letter case or spaces."
        )

    @property
    def _came_for_another_patient(self) -> bool:
        """A profile whose result was withdrawn is no concern, as it takes someone's choice to use it again."""
        if not (order := self.order) or self.withdrawn_twins:
            return False
        came_earlier = any(each.created_at < order.created_at for each in [self.result, *self._twins])
        return came_earlier and any(order.is_for_another_patient(each) for each in self.cancelled_orders)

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
    all_orders = find_orders(connection, orders.c.accession == accession)
    ordered = [order for order in all_orders if order.model == model]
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
        cancelled_orders=[each for each in all_orders if each.state == "cancelled"],
        similar_accessions=_find_similar_accessions(connection, accession),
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


def _find_similar_accessions(connection: sa.Connection, accession: str) -> list[str]:
    """A LIMS that ignores letter case or spaces would file their results in one place."""
    wanted = folded(sa.literal(accession))
    ordered = sa.select(orders.c.accession).where(folded(orders.c.accession) == wanted, IS_LIVE.is_(True))
    signed = sa.select(releases.c.accession).where(
        folded(releases.c.accession) == wanted, releases.c.status.in_(SIGNED), releases.c.superseded_by.is_(None)
    )
    return sorted(set(connection.scalars(sa.union_all(ordered, signed))) - {accession})
