import sqlalchemy as sa

from genejury_app.audit import service as audit
from genejury_app.cohorts.chunks import check_stored
from genejury_app.cohorts.schemas import Cohort, CohortDetail
from genejury_app.cohorts.tables import cohorts
from genejury_app.db.columns import now
from genejury_app.db.paging import Page, Paging, fetch_page, matching
from genejury_app.runtime.errors import NotFoundError


def add_cohort(connection: sa.Connection, cohort: CohortDetail, *, reason: str | None = None) -> CohortDetail:
    """Make a cohort visible, once its files are stored."""
    check_stored(connection, cohort)
    connection.execute(cohorts.insert(), {**cohort.model_dump(mode="json"), "created_at": (added_at := now())})
    details = cohort.model_dump(include={"digest", "samples", "genes"})
    audit.record(connection, "cohort.added", cohort.subject, by=cohort.created_by, reason=reason, **details)
    return cohort.model_copy(update={"created_at": added_at})


def get_cohort(connection: sa.Connection, cohort_id: str) -> CohortDetail:
    row = connection.execute(cohorts.select().where(cohorts.c.id == cohort_id)).mappings().first()
    if not row:
        raise NotFoundError(f"There is no cohort with the ID {cohort_id!r}. GET /v1/cohorts lists them.")
    return CohortDetail.model_validate(row)


def list_cohorts(connection: sa.Connection, paging: Paging, *, digest: str | None = None) -> Page[Cohort]:
    query = sa.select(*(cohorts.c[field] for field in Cohort.model_fields)).where(*matching(cohorts, digest=digest))
    return fetch_page(connection, query, paging, key=cohorts.c.id, item=Cohort.model_validate)
