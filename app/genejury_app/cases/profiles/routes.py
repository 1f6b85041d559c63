from anyio import to_thread
from fastapi import Request

from genejury_app.accounts.access import Predictor
from genejury_app.audit.schemas import Because
from genejury_app.cases.access import Bench, WorklistReader
from genejury_app.cases.profiles import inbox_files, service
from genejury_app.cases.profiles.parcels import Arrival, Parcel, unwrap
from genejury_app.cases.profiles.schemas import InboxFile, Profile, ProfileState, ReceivedProfiles
from genejury_app.db.paging import Page
from genejury_app.predictions.inputs import check_sample_count
from genejury_app.predictions.requests import DESCRIBED_FORMS, Upload
from genejury_app.runtime.context import Context
from genejury_app.web.idempotency import Idempotent, once
from genejury_app.web.routing import Db, Paged, api_router
from genejury_app.web.uploads import is_upload, saved

router = api_router("/v1", tag="Orders and profiles")

_FORMS = {**DESCRIBED_FORMS, "application/json": {"schema": {"$ref": "#/components/schemas/PredictRequest"}}}


@router.post("/profiles", status_code=201, openapi_extra={"requestBody": {"required": True, "content": _FORMS}})
async def send_profiles(caller: Predictor, attempt: Idempotent, request: Request) -> ReceivedProfiles:
    """Keep each sample for the order whose accession is its ID. The body is a prediction's, with its genes named."""
    context: Context = request.app.state.context

    def receive(sent: Upload | bytes) -> ReceivedProfiles:
        arrivals = _unwrap_all(sent, context)
        with context.database.write() as connection:
            return once(
                connection,
                attempt,
                ReceivedProfiles,
                lambda: service.receive_profiles(connection, *arrivals, by=caller.account),
            )

    slots = request.app.state.reading_slots
    if not is_upload(request.headers.get("content-type", "")):
        return await to_thread.run_sync(receive, await request.body(), limiter=slots)
    async with request.form() as form:
        return await to_thread.run_sync(receive, Upload.parse(form), limiter=slots)


def _unwrap_all(sent: Upload | bytes, context: Context) -> list[Arrival]:
    if isinstance(sent, bytes):
        return [unwrap(Parcel(sent), "request", context)]
    with saved(sent.files) as paths:
        arrivals = [unwrap(Parcel.of_file(path, context.settings, sent.options), path.name, context) for path in paths]
    check_sample_count(sum(len(arrival.digests) for arrival in arrivals), context.settings)
    return arrivals


@router.get("/profiles")
def list_profiles(
    _: WorklistReader, database: Db, paging: Paged, state: ProfileState | None = None, accession: str | None = None
) -> Page[Profile]:
    with database.read() as connection:
        return service.list_profiles(connection, paging, state=state, accession=accession)


@router.post("/profiles/{profile_id}/use")
def use_profile(caller: Bench, database: Db, profile_id: str, why: Because) -> Profile:
    """Discard the accession's other profiles, and classify its orders with this one."""
    with database.write() as connection:
        return service.use_profile(connection, profile_id, by=caller.account, reason=why.reason)


@router.post("/profiles/{profile_id}/discard")
def discard_profile(caller: Bench, database: Db, profile_id: str, why: Because) -> Profile:
    with database.write() as connection:
        return service.discard_profile(connection, profile_id, by=caller.account, reason=why.reason)


@router.get("/unreadable-files")
def list_unreadable_files(_: WorklistReader, database: Db, paging: Paged) -> Page[InboxFile]:
    """What could not be read in the watched folder, and why."""
    with database.read() as connection:
        return inbox_files.list_unreadable_files(connection, paging)


@router.post("/unreadable-files/{file_id}/dismiss")
def dismiss_unreadable_file(caller: Bench, database: Db, file_id: str, why: Because) -> InboxFile:
    """Take the file off the list, until it changes."""
    with database.write() as connection:
        return inbox_files.dismiss_file(connection, file_id, by=caller.account, reason=why.reason)
