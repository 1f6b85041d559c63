from typing import Annotated

from fastapi import Query

from genejury_app.accounts.access import Admin
from genejury_app.audit.schemas import Verification
from genejury_app.compliance import erasure, retention
from genejury_app.compliance.erasure import Erasure, ErasureRequest, ErasureTarget
from genejury_app.compliance.retention import Retention, RetentionChange
from genejury_app.compliance.specimens import TrailEntry, search_trail
from genejury_app.compliance.verification import verify_trail
from genejury_app.db.paging import Page
from genejury_app.web.routing import AppContext, Db, Paged, api_router

router = api_router("/v1", tag="Audit, erasure and retention")


@router.get("/audit")
def list_audit_entries(
    _: Admin,
    database: Db,
    paging: Paged,
    *,
    case: Annotated[str | None, Query(max_length=255, description="An accession, patient ID or order number.")] = None,
    account: str | None = None,
    action: str | None = None,
    subject: str | None = None,
) -> Page[TrailEntry]:
    """Every change of state and every read of a patient's data, newest first."""
    with database.read() as connection:
        return search_trail(connection, paging, case=case, account=account, action=action, subject=subject)


@router.get("/audit/verification")
def verify_audit_trail(
    _: Admin,
    database: Db,
    head: Annotated[str | None, Query(description="A head noted earlier, which the trail must still hold.")] = None,
) -> Verification:
    """Recompute the chain of hashes, and hold the accounts, keys and versions against it."""
    with database.read() as connection:
        return verify_trail(connection, known_head=head)


@router.post("/erasures/preview")
def preview_erasure(_: Admin, context: AppContext, target: ErasureTarget) -> Erasure:
    """What an erasure would take. It changes nothing, and is a POST to keep the identifier out of the address."""
    return erasure.preview_erasure(context, target)


@router.post("/erasures")
def erase(caller: Admin, context: AppContext, request: ErasureRequest) -> Erasure:
    """Erase a specimen or a patient everywhere, for good."""
    return erasure.erase(context, request, by=caller.account)


@router.get("/retention")
def get_retention(_: Admin, database: Db) -> Retention:
    with database.read() as connection:
        return retention.get_retention(connection)


@router.put("/retention")
def set_retention(caller: Admin, database: Db, change: RetentionChange) -> Retention:
    """Set how long inputs and identifiers are kept. It applies to what is stored already, within the hour."""
    with database.write() as connection:
        return retention.set_retention(connection, change, by=caller.account)
