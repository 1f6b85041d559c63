"""The audit trail."""

from urllib.parse import quote, urlencode

from fastapi import Request, Response

from genejury_app.compliance.specimens import TrailEntry, search_trail
from genejury_app.compliance.verification import verify_trail
from genejury_app.console.access import Admin
from genejury_app.console.rendering import page
from genejury_app.console.routing import console_router
from genejury_app.web.routing import Db, Paged

router = console_router("/admin/audit")

# The page for each kind of subject that is not part of a case.
_PAGES = {
    "accounts": "/admin/accounts/{}",
    "cohorts": "/train/cohorts/{}",
    "controls": "/runs/controls",
    "destinations": "/admin/destinations/{}",
    "files": "/worklist",
    "keys": "/admin/keys",
    "models": "/models/{}",
    "retention": "/admin/patient-data",
    "runs": "/runs/{}",
    "test-codes": "/admin/test-codes",
    "trainings": "/train/trainings/{}",
}


@router.get("")
def show_audit_trail(
    _: Admin,
    request: Request,
    database: Db,
    paging: Paged,
    *,
    case: str = "",
    account: str = "",
    action: str = "",
    subject: str = "",
    verify: bool = False,
) -> Response:
    wanted = {"case": case, "account": account, "action": action, "subject": subject}
    filters = {name: text.strip() or None for name, text in wanted.items()}
    with database.read() as connection:
        found = search_trail(connection, paging, **filters)
        verification = verify_trail(connection) if verify else None
    return page(request, "audit.html", found=found, wanted=wanted, verification=verification, page_of=_page_of)


def _page_of(entry: TrailEntry) -> str | None:
    if entry.prediction:
        return f"/results/{entry.prediction}"
    if entry.accession:
        return f"/results?{urlencode({'search': entry.accession})}"
    kind, _, name = entry.subject.partition("/")
    return _PAGES[kind].format(quote(name)) if kind in _PAGES and entry.action != "cohort.deleted" else None
