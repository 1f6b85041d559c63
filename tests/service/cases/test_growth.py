"""Lists and the loops' queries do no more work for a long history. The database counts the work, not a clock."""

from functools import partial
from itertools import count, product

import pytest
import sqlalchemy as sa

from genejury_app.audit.service import list_entries
from genejury_app.cases import copies
from genejury_app.cases.inbox import list_unreadable_files, record_file
from genejury_app.cases.matching import classify_ready_orders
from genejury_app.cases.orders import list_orders
from genejury_app.cases.profiles import list_profiles
from genejury_app.cases.releases import poll
from genejury_app.cases.runs import list_runs
from genejury_app.cases.worklist import list_results_to_sign, next_to_sign
from genejury_app.db.paging import Paging, matching
from genejury_app.lims.dispatcher import deliver_due_messages
from genejury_app.lims.metrics import backlog_exposition
from genejury_app.lims.outbox import list_deliveries
from genejury_app.lims.tables import deliveries
from genejury_app.registry.service import add_version
from tests.service.helpers import refusal
from tests.service.history import Era, States

ERA = 3000
MOST_ROWS = 1000
STEPS_FOR_A_ROW = 3  # The fewest of SQLite's instructions that pass over one.
ROWS_READ = (
    "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'public'::regnamespace"
)
WHOLE_SCAN = sa.text("SELECT max(created_by) FROM orders")

# Each filter has values that are common long ago, common lately, and rare. Some pairs of common ones never meet.
FILTERS = {
    list_results_to_sign: {"ordered": [True, False]},
    list_orders: {"state": [None, "cancelled", "signed", "resulted", "waiting"], "accession": [None, "S100"]},
    list_profiles: {"state": [None, "discarded", "used", "waiting"], "accession": [None, "S100"]},
    list_unreadable_files: {},
    list_deliveries: {
        "state": [None, "dropped", "delivered", "pending", "failed"],
        "destination": [None, "old", "new", "idle", "unused"],
        "accession": [None, "S100"],
        "troubled": [False, True],
    },
    poll: {"test_code": [None, "OLD", "TUM", "UNUSED"], "preliminary": [False, True]},
    list_entries: {
        "account": [None, "old", "new", "unused"],
        "action": [None, "order.cancelled", "release.final", "unused"],
        "subject": [None, "unused"],
    },
}
OLD = States("OLD", "cancelled", "discarded", "withdrawn", "old", "dropped", "old", "order.cancelled")
NEW = States("TUM", "signed", "used", "final", "new", "delivered", "new", "release.final")
BACKLOG = NEW._replace(order="resulted", profile="waiting", destination="idle", delivery="pending")


@pytest.fixture(params=["settled", "backlog"])
def history(request, lab, database, receiver, model):
    """Gives the ID of its one real result."""
    lab.post("test-codes/OLD", {"model": "tumours", "name": "Given up"}, method="PUT")
    for name, state in {"old": "active", "new": "active", "idle": "disabled"}.items():
        lab.destination(receiver.address, name=name, state=state)
    lab.sign(real := lab.result("REAL"))
    lab.work()
    with database.write() as connection:
        record_file(connection, "real.csv", "", problem=None, by="tests")
        eras = (Era(connection, first, ERA) for first in count(100, ERA))
        next(eras).add_results(model=add_version(connection, "former", model, by="tests").name)
        next(eras).add_cases(OLD)
        next(eras).add_results(research_use=True)
        next(eras).add_cases(NEW)
        if request.param == "backlog":
            next(eras).add_cases(BACKLOG)
    if database.engine.dialect.name == "postgresql":
        with database.engine.connect() as connection:  # As its autovacuum would.
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM ANALYZE")
    return real


@pytest.fixture
def rows_read(history, database):
    """`rows_read(action)` is about how many rows and index entries the database reads for it."""
    counts = []

    @sa.event.listens_for(database.engine, "checkout")
    def start(driver, *_):
        if database.engine.dialect.name == "sqlite":
            driver.set_progress_handler(partial(counts.append, 10), 10 * STEPS_FOR_A_ROW)

    def tally(sign, connection, *_):
        counts.append(sign * connection.connection.execute(ROWS_READ).fetchone()[0])

    if database.engine.dialect.name == "postgresql":
        sa.event.listen(database.engine, "before_cursor_execute", partial(tally, -1))
        sa.event.listen(database.engine, "after_cursor_execute", partial(tally, 1))

    def measure(action):
        counts.clear()
        action()
        return sum(counts)

    return measure


def read(database, look_up, *arguments, **filters):
    with database.read() as connection:
        return look_up(connection, *arguments, **filters)


def test_no_list_and_no_step_of_a_case_reads_through_the_history(request, rows_read, lab, history, monkeypatch):
    database, has_backlog = lab.context.database, request.node.callspec.params["history"] == "backlog"
    if has_backlog:
        check_that_walking_an_index_finds_what_plain_conditions_find(database)
    monkeypatch.setattr(copies, "NEIGHBOURS", 50)
    actions = {
        "a case": partial(lab.get, f"predictions/{history}/standing"),
        "the next to sign": partial(read, database, next_to_sign),
        "runs": partial(read, database, list_runs, Paging(5)),
        "drift": partial(lab.get, "models/former/versions/1/drift", window=20),
        "order": partial(lab.order, "NEXT"),
        "profile": partial(lab.profile, "NEXT"),
        "matching": partial(classify_ready_orders, lab.context),
        "sign-out": lambda: lab.sign(lab.items("orders", accession="NEXT")[0]["prediction"]),
        "dispatcher": partial(deliver_due_messages, lab.context),
        "refused discard": lambda: refusal(lab.attempt(f"profiles/{lab.profile('NEXT')['id']}/discard"), 409),
    }
    for look_up, filters in FILTERS.items():
        for values in product(*filters.values()):
            wanted = dict(zip(filters, values, strict=True))
            if wanted.get("troubled") and has_backlog:
                continue  # It looks at each message that is still owed.
            actions[f"{look_up.__name__} {wanted}"] = partial(read, database, look_up, Paging(5), **wanted)
    late = Paging(5, lab.items("orders", accession=f"S{ERA + 110}")[0]["id"])
    actions["a late page"] = partial(read, database, list_deliveries, late, destination="old", state="dropped")
    if not has_backlog:
        actions["metrics"] = partial(read, database, backlog_exposition)
    assert {name: rows for name, action in actions.items() if (rows := rows_read(action)) > MOST_ROWS} == {}
    assert rows_read(partial(read, database, sa.Connection.scalar, WHOLE_SCAN)) > MOST_ROWS


def check_that_walking_an_index_finds_what_plain_conditions_find(database):
    filters = {name: FILTERS[list_deliveries][name] for name in ("state", "destination")}
    filters["accession"] = [None, f"S{ERA + 110}"]
    for values in product(*filters.values()):
        wanted = dict(zip(filters, values, strict=True))
        plain = sa.select(deliveries.c.id).where(*matching(deliveries, **wanted)).order_by(deliveries.c.id.desc())
        with database.read() as connection:
            pages = [list_deliveries(connection, Paging(3), **wanted)]
            if cursor := pages[0].next_cursor:
                pages.append(list_deliveries(connection, Paging(3, cursor), **wanted))
            assert [each.id for page in pages for each in page.items] == connection.scalars(plain.limit(6)).all()
