"""The audit trail."""

from fastapi import Request, Response

from genejury_app.audit import service
from genejury_app.compliance.verification import verify_trail
from genejury_app.console.access import Admin
from genejury_app.console.rendering import page
from genejury_app.console.routing import console_router
from genejury_app.web.routing import Db, Paged

router = console_router("/admin/audit")


@router.get("")
def show_audit_trail(
    _: Admin,
    request: Request,
    database: Db,
    paging: Paged,
    *,
    account: str = "",
    action: str = "",
    subject: str = "",
    verify: bool = False,
) -> Response:
    wanted = {"account": account, "action": action, "subject": subject}
    filters = {name: text.strip() or None for name, text in wanted.items()}
    with database.read() as connection:
        found = service.list_entries(connection, paging, **filters)
        verification = verify_trail(connection) if verify else None
    return page(request, "audit.html", found=found, wanted=wanted, verification=verification)
