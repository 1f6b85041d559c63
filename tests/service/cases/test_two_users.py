"""Two people work on one case from pages that may be out of date, while orders, reruns and rollbacks arrive."""

from contextlib import suppress
from itertools import count

import sqlalchemy as sa
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from genejury_app.cases import decisions, matching, profiles
from genejury_app.cases.case import open_case
from genejury_app.cases.orders import find_orders, place_order
from genejury_app.cases.releases import find_releases
from genejury_app.cases.schemas import SIGNED, NewOrder
from genejury_app.cases.tables import IS_LIVE, orders, releases, result_states
from genejury_app.cases.tables import profiles as profile_table
from genejury_app.lims.tables import deliveries
from genejury_app.predictions.tables import predictions
from genejury_app.registry import lifecycle
from genejury_app.registry.service import get_served, get_version
from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.revisions import UNCHECKED
from tests.service.helpers import store_results

USERS, PICKS = st.sampled_from(["ada", "ben"]), st.integers(0, 2)
ACTIONS = ["withdraw", "sign_out", "choose", "reclassify", "correct", "dismiss"]
EVENTS = [
    *(("classify_directly", label) for label in "BA"),
    *(("send_profile", label, use) for label in "BA" for use in (True, False)),
    *((name,) for name in ("place_order", "cancel_order", "discard_waiting_profiles", "roll_back_or_forward")),
]
RELEASING = ["correct", "sign_out", "withdraw"]


class TwoUsers(RuleBasedStateMachine):
    def __init__(self, lab, accession, done):
        super().__init__()
        self.lab, self.database, self.accession, self.done = lab, lab.context.database, accession, done
        self.pages, self.changes = {}, count()

    def facts(self):
        """The case as the tables have it, read without the code under test: orders, results and releases."""
        live = sa.select(orders.c.id, orders.c.state).where(orders.c.accession == self.accession, IS_LIVE)
        results = sa.select(predictions.c.id, result_states.c.status).where(
            predictions.c.sample == self.accession, result_states.c.prediction == predictions.c.id
        )
        issued = sa.select(releases.c.id).where(releases.c.accession == self.accession)
        with self.database.read() as connection:
            return [dict(connection.execute(query).all()) for query in (live, results)], set(connection.scalars(issued))

    @initialize(ordered=st.booleans(), signed=st.booleans())
    def begin(self, ordered, signed):
        if ordered:
            self.place_order()
        self.send_profile("A", use=False) if ordered else self.classify_directly("A")
        if signed:
            self.open_page("ada", 0)
            self.press("ada", ["sign_out"])
        for user in "ada", "ben":
            self.open_page(user, 0)

    @rule(event=st.sampled_from(EVENTS))
    def something_happens(self, event):
        name, *arguments = event
        getattr(self, name)(*arguments)

    def place_order(self):
        with self.database.write() as connection:
            place_order(connection, NewOrder(accession=self.accession, test_code="TUM"), by="lims")
        self.work()

    def cancel_order(self):
        with suppress(ConflictError), self.database.write() as connection:
            for order in find_orders(connection, orders.c.accession == self.accession, IS_LIVE):
                decisions.cancel_order(connection, order.id, by="lims")

    def send_profile(self, label, use):
        profile = self.lab.profile(self.accession, label)
        with suppress(ConflictError), self.database.write() as connection:
            if use:
                profiles.use_profile(connection, profile["id"], by="bench")
        self.work()

    def discard_waiting_profiles(self):
        with self.database.write() as connection:
            for profile in profiles.find_profiles(connection, profile_table.c.accession == self.accession):
                if profile.state == "waiting":
                    profiles.discard_profile(connection, profile.id, by="bench")
        self.work()

    def classify_directly(self, label):
        with self.database.write() as connection:
            served = get_served(connection, "tumours")
            store_results(
                connection, served, served.model.align(self.lab.expression(self.accession, label)), by="bench"
            )

    def roll_back_or_forward(self):
        with self.database.write() as connection:
            if get_version(connection, "tumours").version == 2:
                lifecycle.roll_back(connection, "tumours", 2, by="director")
            else:
                lifecycle.approve(connection, "tumours", 2, by="director")
                lifecycle.activate(connection, "tumours", 2, by="director")

    def work(self):
        while matching.classify_ready_orders(self.lab.context):
            pass

    def open_page(self, user, pick):
        facts = self.facts()
        results = sorted(facts[0][1], reverse=True)
        with self.database.read() as connection:
            self.pages[user] = open_case(connection, results[pick % len(results)]), facts

    @rule(user=USERS, pick=PICKS, liked=st.permutations(ACTIONS))
    def open_page_and_press(self, user, pick, liked):
        self.open_page(user, pick)
        assert self.press(user, liked), "a button was offered, and then refused"

    @rule(user=USERS, liked=st.permutations(ACTIONS))
    def press_on_an_old_page(self, user, liked):
        self.press(user, liked)

    def press(self, user, liked):
        """Press the button that the user likes best of those on their page. Return False if it is refused."""
        case, seen = self.pages[user]
        if not (offered := [action for action in liked if action in case.actions + case.other_actions]):
            return True
        before = self.facts()
        succeeded = self.attempt(offered[0], case.prediction.id, user, case.revision)
        assert before == seen or self.facts() == before, f"{user} changed a state that they had not seen"
        return succeeded

    @rule(user=USERS, action=st.sampled_from(RELEASING))
    def send_without_saying_what_was_seen(self, user, action):
        result = self.pages[user][0].prediction.id
        status = self.facts()[0][1][result]
        if self.attempt(action, result, user, UNCHECKED) and status not in {"preliminary", *SIGNED}:
            assert self.facts()[0][1][result] == status

    def attempt(self, action, result, user, replaces):
        before = self.facts()
        reason = {} if action == "sign_out" else {"reason": f"Change {next(self.changes)}."}
        try:
            if action == "reclassify":
                matching.reclassify(self.lab.context, result, replaces=replaces, by=user)
            else:
                with self.database.write() as connection:
                    getattr(decisions, action)(connection, result, replaces=replaces, by=user, **reason)
                    if action in {"sign_out", "correct"} and before[0][1][result] not in SIGNED:
                        assert open_case(connection, result).result.version_state != "retired"
            succeeded = True
        except ConflictError:
            succeeded = False
            assert self.facts() == before
        self.done.add((action, succeeded))
        return succeeded

    @invariant()
    def at_most_one_result_stands_and_the_lims_has_it(self):
        (live_orders, statuses), _ = self.facts()
        owed = releases.c.id.in_(sa.select(deliveries.c.release).where(deliveries.c.accession == self.accession))
        with self.database.read() as connection:
            newest_first = find_releases(connection, owed)
        standing = [result for result, status in statuses.items() if status in SIGNED]
        assert standing == [release.prediction for release in newest_first[:1] if release.is_signed]
        # A LIMS keeps the last message of each series.
        kept = {release.series: release for release in reversed(newest_first)}.values()
        assert {each.prediction: statuses[each.prediction] for each in kept if each.outcome} == {
            each.prediction: each.status for each in kept if each.outcome
        }
        assert sum(each.is_signed for each in kept) == len(standing)
        if "resulted" in live_orders.values():
            assert "preliminary" in statuses.values()


def test_a_case_stays_sound_whatever_two_users_do(lab, second_version, receiver):
    lab.destination(receiver.address, state="paused", preliminary=True)
    accessions, done = (f"S{number}" for number in count()), set()
    limits = settings(max_examples=10, stateful_step_count=20, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: TwoUsers(lab, next(accessions), done), settings=limits)
    assert done >= {(action, succeeded) for action in RELEASING for succeeded in (True, False)}
