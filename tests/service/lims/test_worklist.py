"""The results to sign, against the plain join that defines them."""

from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command, config
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from genejury_app.cases.catalogue import tables as catalogue
from genejury_app.cases.orders.tables import orders
from genejury_app.cases.releases.tables import releases
from genejury_app.cases.releases.worklist import list_results_to_sign
from genejury_app.db.columns import now
from genejury_app.db.database import Database, wait_for_turn
from genejury_app.db.paging import Paging
from genejury_app.predictions.tables import predictions
from genejury_app.registry.service import add_version

RESULTS = """
    SELECT p.id, p.sample, o.test_code FROM predictions p LEFT JOIN orders o ON o.prediction = p.id
    WHERE {} ORDER BY p.id DESC
"""
ORDERED = "o.state = 'resulted'"
UNORDERED = "o.id IS NULL AND NOT p.research_use AND NOT EXISTS (SELECT 1 FROM releases r WHERE r.prediction = p.id)"

KINDS = ["result", "result", "research", "release", "resulted", "signed", "cancelled"]
STEPS = st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 9), st.integers(0, 2)), min_size=10, max_size=30)


def upgrade(connection, revision):
    alembic = config.Config(attributes={"connection": connection})
    alembic.set_main_option("script_location", "genejury_migrations:.")
    command.upgrade(alembic, revision)


def insert(connection, table, **row):
    """The other columns that need a value get any."""
    blanks = {sa.Text: "", sa.Integer: 0, sa.Boolean: False, sa.DateTime: now(), sa.JSON: [], sa.LargeBinary: b""}
    kinds = {each.name: type(getattr(each.type, "impl", each.type)) for each in table.c if not each.nullable}
    connection.execute(table.insert(), {name: blanks.get(kind) for name, kind in kinds.items()} | row)


def take(connection, step, number):
    """Store a result, release one, or move an order to one: which leaves the order's earlier result with none."""
    kind, choice, order = step
    stored = connection.scalars(sa.select(predictions.c.id).order_by(predictions.c.id)).all()
    if kind in {"result", "research"} or not stored:
        own = {"id": f"{choice}{number:02}", "sample": f"S{number}", "research_use": kind == "research"}
        insert(connection, predictions, model="tumours", version=1, outcome="called", **own)
    elif kind == "release":
        insert(connection, releases, number=number, id=str(number), prediction=stored[choice % len(stored)])
    else:
        result = stored[choice % len(stored)]
        is_taken = sa.exists().where(orders.alias().c.prediction == result)
        move = orders.update().where(orders.c.id == str(order), (orders.c.prediction == result) | ~is_taken)
        connection.execute(move.values(state=kind, prediction=result))


def all_pages(connection, *, ordered):
    found, cursor = [], None
    while True:
        page = list_results_to_sign(connection, Paging(2, cursor), ordered=ordered)
        found += [(each.prediction, each.accession, each.test_code) for each in page.items]
        if not (cursor := page.next_cursor):
            return found


@pytest.fixture
def released_database(empty_database_url, model):
    """At the revision of 0.1.0, with a model and three waiting orders."""
    with closing(Database(empty_database_url)) as database:
        with database.write() as connection:
            upgrade(connection, "0004")
            add_version(connection, "tumours", model, by="tests")
            insert(connection, catalogue.test_codes, code="TUM")
            for order in "012":
                insert(connection, orders, id=order, accession=order, test_code="TUM", state="waiting")
        yield database


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])  # Each example is rolled back.
@given(before=STEPS, after=STEPS)
def test_both_lists_hold_what_the_join_finds_whatever_came_before_and_after_the_migration(
    released_database, before, after
):
    with released_database.engine.connect() as connection:
        wait_for_turn(connection)
        for number, step in enumerate([*before, *after]):
            if number == len(before):
                upgrade(connection, "head")
            take(connection, step, number)
        for ordered, condition in {True: ORDERED, False: UNORDERED}.items():
            assert (
                all_pages(connection, ordered=ordered) == connection.execute(sa.text(RESULTS.format(condition))).all()
            )


def test_an_unsigned_result_is_listed_without_an_order_once_its_order_has_another(lab):
    def listed():
        return [[each["prediction"] for each in lab.items("results-to-sign", ordered=kind)] for kind in (True, False)]

    def classify_again(label):
        lab.post(f"profiles/{lab.profile('S1', label)['id']}/use")
        return lab.prediction_of(lab.order("S1"))

    lab.sign(lab.result("S1", "A"))
    second = classify_again("B")
    assert listed() == [[second], []]
    third = classify_again("C")
    assert listed() == [[third], [second]]
