from typing import Annotated

from fastapi import Query

from genejury_app.accounts.access import Admin
from genejury_app.audit import service
from genejury_app.audit.schemas import AuditEntry, Verification
from genejury_app.compliance.verification import verify_trail
from genejury_app.db.paging import Page
from genejury_app.web.routing import Db, Paged, api_router

router = api_router("/v1/audit", tag="Audit")


@router.get("")
def list_audit_entries(
    _: Admin,
    database: Db,
    paging: Paged,
    *,
    account: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> Page[AuditEntry]:
    """Every change of state, newest first."""
    with database.read() as connection:
        return service.list_entries(connection, paging, account=account, action=action, subject=subject)


@router.get("/verification")
def verify_audit_trail(
    _: Admin,
    database: Db,
    head: Annotated[str | None, Query(description="A head noted earlier, which the trail must still hold.")] = None,
) -> Verification:
    """Recompute the chain of hashes, and hold the accounts, keys and versions against it."""
    with database.read() as connection:
        return verify_trail(connection, known_head=head)
