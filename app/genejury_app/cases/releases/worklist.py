"""The results that wait for a signature."""

import sqlalchemy as sa

from genejury_app.cases.orders.tables import orders
from genejury_app.cases.releases.schemas import ResultToSign
from genejury_app.cases.releases.tables import unreleased_results
from genejury_app.db.paging import Page, Paging, fetch_page
from genejury_app.predictions.tables import predictions

# No joins: PostgreSQL can merge a join's two sides, which passes over every result between two that wait.
_ITS_ORDER = sa.select(orders.c.id).where(orders.c.prediction == unreleased_results.c.prediction).limit(1)
_UNORDERED = sa.select(unreleased_results, sa.null().label("test_code")).where(_ITS_ORDER.scalar_subquery().is_(None))
_ORDERED = sa.select(orders.c.prediction, orders.c.test_code)
_RESULTS = sa.select(
    predictions.c.sample.label("accession"), *predictions.c["id", "model", "outcome", "call", "created_at"]
)


def list_results_to_sign(connection: sa.Connection, paging: Paging, *, ordered: bool = True) -> Page[ResultToSign]:
    """The results that orders wait for or, if not `ordered`, the unsigned clinical results that have no order."""
    if ordered:
        page = fetch_page(
            connection, _ORDERED, paging, key=orders.c.prediction, item=dict, filters={"state": "resulted"}
        )
    else:
        page = fetch_page(connection, _UNORDERED, paging, key=unreleased_results.c.prediction, item=dict)
    listed = _RESULTS.where(predictions.c.id.in_([each["prediction"] for each in page.items]))
    results = {row["id"]: row for row in connection.execute(listed).mappings()}
    items = [ResultToSign(**each, **results[each["prediction"]]) for each in page.items]
    return Page(items=items, next_cursor=page.next_cursor)
