import sqlalchemy as sa

from genejury_app.lims.orders.tables import orders
from genejury_app.lims.releases.schemas import ResultToSign
from genejury_app.lims.releases.tables import releases
from genejury_app.paging import Page, Paging, fetch_page
from genejury_app.predictions.tables import predictions

_RESULTS = sa.select(
    predictions.c.sample.label("accession"),
    orders.c.test_code,
    *predictions.c["id", "model", "outcome", "call", "created_at"],
).outerjoin_from(predictions, orders, orders.c.prediction == predictions.c.id)
_IS_RELEASED = sa.exists().where(releases.c.prediction == predictions.c.id)


def list_results_to_sign(connection: sa.Connection, paging: Paging, *, ordered: bool = True) -> Page[ResultToSign]:
    """The results that orders wait for or, if not `ordered`, the unsigned clinical results that have no order."""
    unordered = orders.c.prediction.is_(None) & ~predictions.c.research_use & ~_IS_RELEASED
    query = _RESULTS.where(orders.c.state == "resulted" if ordered else unordered)
    return fetch_page(
        connection, query, paging, key=predictions.c.id, item=lambda row: ResultToSign(prediction=row["id"], **row)
    )
