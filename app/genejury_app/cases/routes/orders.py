"""Orders, profiles and the watched folder's unreadable files."""

from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Annotated

from anyio import to_thread
from fastapi import Body, Request

from genejury_app.accounts.access import Predictor
from genejury_app.accounts.roles import Role
from genejury_app.audit import service as audit
from genejury_app.audit.parameters import OptionalReason
from genejury_app.cases import decisions, inbox, intake, orders, profiles
from genejury_app.cases.access import CaseReader, ResultReader, Submitter, owner_of
from genejury_app.cases.intake import Arrival, ProfileFile, examine
from genejury_app.cases.schemas import (
    Attachment,
    Change,
    InboxFile,
    NewOrder,
    Order,
    OrderState,
    Profile,
    ProfileState,
    ReceivedProfiles,
)
from genejury_app.db.paging import Page
from genejury_app.predictions.inputs import DESCRIBED_FORMS, PredictRequest, check_sample_count, parse_samples
from genejury_app.predictions.runs import Run, default_name
from genejury_app.runtime.context import Context
from genejury_app.web import bodies
from genejury_app.web.bodies import named_files
from genejury_app.web.idempotency import Attempt, IdempotencyKey, Idempotent, attempt_of, once
from genejury_app.web.routing import AppContext, Db, Paged, api_router

router = api_router("/v1", tag="Orders and profiles")

OptionalChange = Annotated[Change, Body(default_factory=Change)]


@router.post("/orders", status_code=201)
def place_order(caller: Predictor, database: Db, attempt: Idempotent, new: NewOrder) -> Order:
    """An order that is sent again gives the stored one. If it differs from that, it is refused."""
    by, owner = caller.account, owner_of(caller)
    with database.write() as connection:
        return once(connection, attempt, Order, lambda: orders.place_order(connection, new, by=by, owner=owner))


@router.get("/orders")
def list_orders(
    caller: ResultReader, database: Db, paging: Paged, state: OrderState | None = None, accession: str | None = None
) -> Page[Order]:
    with database.read() as connection:
        found = orders.list_orders(connection, paging, state=state, accession=accession, owner=owner_of(caller))
    audit.record_listed(database, "orders", [each.id for each in found.items], by=caller.account)
    return found


@router.get("/orders/{order_id}")
def get_order(caller: ResultReader, database: Db, order_id: str) -> Order:
    with database.read() as connection:
        order = orders.get_order(connection, order_id, owner=owner_of(caller))
    audit.record_read(database, "order.read", order.subject, by=caller.account)
    return order


@router.post("/orders/{order_id}/cancel")
def cancel_order(caller: Submitter, database: Db, order_id: str, body: OptionalChange) -> Order:
    """An order can be cancelled until its result is signed out."""
    with database.write() as connection:
        return decisions.cancel_order(connection, order_id, **dict(body), by=caller.account, owner=owner_of(caller))


@router.post(
    "/profiles", status_code=201, openapi_extra={"requestBody": {"required": True, "content": DESCRIBED_FORMS}}
)
async def send_profiles(
    caller: Predictor, request: Request, context: AppContext, idempotency_key: IdempotencyKey = None
) -> ReceivedProfiles:
    """Keep each sample for the order whose accession is its ID. The body is a prediction's, with its genes named."""

    def receive(body: bodies.Body, attempt: Attempt | None) -> ReceivedProfiles:
        read, max_values = partial(_examine_all, body, context), context.settings.max_values
        with context.memory.reading(read, file_bytes=body.size, max_values=max_values) as (name, arrivals):
            run = Run(name=name, source="request", created_by=caller.account)
            with context.database.write() as connection:
                return once(
                    connection, attempt, ReceivedProfiles, lambda: intake.receive_profiles(connection, arrivals, run)
                )

    async with bodies.receive_body(request) as body:
        return await to_thread.run_sync(receive, body, await attempt_of(request, body))


def _examine_all(body: bodies.Body, context: Context, max_values: int) -> tuple[str, list[Arrival]]:
    """The run's name, and what it holds."""
    sent = parse_samples(body)
    if isinstance(sent, PredictRequest):
        arrival = examine(ProfileFile(body.read()), "request", context)
        return sent.run or default_name([], len(arrival.digests)), [arrival]
    arrivals = []
    for upload, named in zip(sent.files, named_files(sent.files), strict=True):
        file = ProfileFile.of_stream(upload.file, named.name, context.settings, sent.options)
        arrivals.append(examine(replace(file, max_values=max_values), PureWindowsPath(named.name).name, context))
    check_sample_count(sample_count := sum(len(arrival.digests) for arrival in arrivals), context.settings)
    return sent.run or default_name([arrival.source for arrival in arrivals], sample_count), arrivals


@router.get("/profiles")
def list_profiles(
    caller: ResultReader,
    database: Db,
    paging: Paged,
    *,
    state: ProfileState | None = None,
    accession: str | None = None,
    run: str | None = None,
) -> Page[Profile]:
    with database.read() as connection:
        owner = owner_of(caller)
        found = profiles.list_profiles(connection, paging, state=state, accession=accession, run=run, owner=owner)
    audit.record_listed(database, "profiles", [each.id for each in found.items], by=caller.account)
    return found


@router.post("/profiles/{profile_id}/use")
def use_profile(caller: Submitter, database: Db, profile_id: str, body: OptionalChange) -> Profile:
    """Discard the accession's other profiles, and classify its orders with this one."""
    with database.write() as connection:
        return profiles.use_profile(connection, profile_id, **dict(body), by=caller.account, owner=owner_of(caller))


@router.post("/profiles/{profile_id}/discard")
def discard_profile(caller: Submitter, database: Db, profile_id: str, body: OptionalChange) -> Profile:
    with database.write() as connection:
        return profiles.discard_profile(connection, profile_id, **dict(body), by=caller.account, owner=owner_of(caller))


@router.post("/profiles/{profile_id}/attach")
def attach_profile(caller: Submitter, database: Db, profile_id: str, body: Attachment) -> Profile:
    """Give a profile whose ID was mistyped to a waiting order. The reply is its copy under that order's accession."""
    with database.write() as connection:
        return profiles.attach_profile(connection, profile_id, **dict(body), by=caller.account, owner=owner_of(caller))


@router.get("/unreadable-files")
def list_unreadable_files(_: CaseReader, database: Db, paging: Paged) -> Page[InboxFile]:
    """What could not be read in the watched folder, and why."""
    with database.read() as connection:
        return inbox.list_unreadable_files(connection, paging)


@router.post("/unreadable-files/{file_id}/dismiss")
def dismiss_unreadable_file(caller: Submitter, database: Db, file_id: str, why: OptionalReason) -> InboxFile:
    """Take the file off the list, until it changes. With the role predict, it also needs the role read."""
    caller.require(Role.READ, Role.APPROVE)
    with database.write() as connection:
        return inbox.dismiss_file(connection, file_id, by=caller.account, reason=why.reason)
