"""Orders that arrive as HL7 messages. All of a message's orders are stored, or none.

Only the fields that an order needs are decoded. A patient's name or date of birth never is.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import sqlalchemy as sa
from pydantic import BaseModel

from genejury.errors import InputError
from genejury_app.cases.catalogue import find_test
from genejury_app.cases.decisions import cancel_order
from genejury_app.cases.orders import UnknownTestError, find_orders, place_order
from genejury_app.cases.schemas import NewOrder, Order
from genejury_app.cases.tables import orders
from genejury_app.db.paging import matching
from genejury_app.lims.hl7.acknowledgements import ORDER_MESSAGES, Fault, RefusalError, acknowledge
from genejury_app.lims.hl7.encoding import Segment, parse, to_iso
from genejury_app.runtime.context import Context
from genejury_app.runtime.errors import ConflictError
from genejury_app.runtime.settings import Settings
from genejury_app.web.bodies import validated
from genejury_app.web.idempotency import Attempt, once

logger = logging.getLogger(__name__)

HEADER_BYTES = 4096

_ACCOUNT = "(mllp)"
_FAULTS = {UnknownTestError: Fault.UNKNOWN_VALUE, ConflictError: Fault.CONFLICT}
_CANCELLATIONS = {"CA", "OC", "DC"}
_PRIOR_RESULT = "PR"
_HAS_RESULTS = {"A", "P", "C", "R", "F"}  # OBR-25, from table 0123.
_PLACER_NUMBER = ("OBR-2", "ORC-2")
# The fields that go back in the result as they came, and where an order may have each.
_RETURNED = {
    "PID-3": ("PID-3",),
    "ORC-2": _PLACER_NUMBER,
    "ORC-3": ("OBR-3", "ORC-3"),
    "ORC-4": ("ORC-4",),
    "OBR-4": ("OBR-4",),
    "SPM-2": ("SPM-2",),
    "SPM-4": ("SPM-4",),
}


class _Group(dict[str, list[Segment]]):
    """The segments of one order, by name. A place is a field or a part of one, such as SPM-2 or SPM-2.2."""

    def texts(self, *places: str) -> set[str]:
        """What is in the first of the places that is not empty. Several specimens can give several texts."""
        for name, _, numbers in (place.partition("-") for place in places):
            if texts := {each.get(*map(int, numbers.split("."))).strip() for each in self.get(name, [])} - {""}:
                return texts
        return set()

    def text(self, *places: str) -> str:
        """The text, if there is just one."""
        texts = self.texts(*places)
        return texts.pop() if len(texts) == 1 else ""

    def whole_field(self, *places: str) -> str:
        """The first of the fields that is not empty, with all its parts. Nothing, if specimens differ in it."""
        for name, _, number in (place.partition("-") for place in places):
            if copies := {each.copy(int(number)) for each in self.get(name, [])} - {""}:
                return copies.pop() if len(copies) == 1 else ""
        return ""


@dataclass(frozen=True)
class _Request:
    cancels: bool
    fields: dict[str, str]
    """Those of a `NewOrder` that the message has, but for the test code."""
    test_codes: list[str]
    """OBR-4's identifier and its alternate identifier, where it has them."""
    returned: dict[str, str]


class _Receipt(BaseModel):
    orders: list[str]


def answer(message: bytes, context: Context) -> list[str]:
    """Store what the message asks for, and return the replies. A positive one comes only after the commit."""
    msh = _header_of(message)
    try:
        segments = parse(message)
        if segments[0].get(9) == "ACK":
            return []  # An acknowledgement of ours is being acknowledged.
        _take(segments, context)
    except InputError as error:
        fault = error.fault if isinstance(error, RefusalError) else _FAULTS.get(type(error), Fault.DATA)
        logger.warning("order message refused", extra={"fault": fault.name.lower()})
        return acknowledge(msh, RefusalError(fault, str(error)))
    except Exception:
        logger.exception("order message failed")
        return acknowledge(msh, RefusalError(Fault.INTERNAL, "Nothing was stored. Send the message again later."))
    return acknowledge(msh)


def refuse_as_too_large(beginning: bytes, limit: int) -> list[str]:
    logger.warning("order message refused", extra={"fault": "too_large"})
    refusal = RefusalError(Fault.DATA, f"The message is larger than {limit:,} bytes. Leave out its attachments.")
    return acknowledge(_header_of(beginning), refusal)


def _header_of(message: bytes) -> Segment | None:
    """Read apart from the rest, so that a refusal can quote the message's ID whatever else is wrong with it."""
    try:
        return parse(message[:HEADER_BYTES])[0]
    except InputError:
        return None


def _take(segments: list[Segment], context: Context) -> None:
    msh, settings = segments[0], context.settings
    _check_header(msh, settings)
    requests = _read_requests(segments, settings)
    if len(requests) > settings.max_samples:
        raise InputError(f"A message may hold {settings.max_samples:,} orders (GENEJURY_MAX_SAMPLES).")
    # A late repeat must not bring back an order that was cancelled since. The content counts too, as IDs get reused.
    identity = hashlib.sha256(ascii([msh.get(3), msh.get(4), msh.get(10), requests]).encode()).hexdigest()
    with context.database.write() as connection:
        once(
            connection,
            Attempt(_ACCOUNT, identity, identity),
            _Receipt,
            lambda: _Receipt(orders=[order.id for each in requests for order in _carry_out(connection, each)]),
        )


def _check_header(msh: Segment, settings: Settings) -> None:
    if (msh.get(9), msh.get(9, 2)) not in ORDER_MESSAGES:
        raise RefusalError(
            Fault.MESSAGE_TYPE, f"The messages that are taken: {', '.join(map(' '.join, ORDER_MESSAGES))}."
        )
    if not msh.get(12).startswith("2."):
        raise RefusalError(Fault.VERSION, "MSH-12 must be a version 2, such as 2.5.1.")
    if msh.get(11) not in {settings.hl7_processing_id, ""}:  # Oracle Health can leave it empty.
        raise RefusalError(Fault.PROCESSING_ID, f"MSH-11 must be {settings.hl7_processing_id} on this system.")
    if not msh.get(10):
        raise RefusalError(Fault.MISSING, "MSH-10, the message's ID, is empty.")


def _read_requests(segments: Sequence[Segment], settings: Settings) -> list[_Request]:
    patients = [each for each in segments if each.name == "PID"]
    if len({pid.get(3) for pid in patients} - {""}) > 1 or sum(each.name == "MSH" for each in segments) > 1:
        raise RefusalError(Fault.SEGMENTS, "Send one message in a frame, and one patient in a message.")
    groups = list(_groups_by_specimen(segments) if segments[0].get(9, 2) == "O33" else _groups(segments))
    groups = [group for before, group in pairwise([_Group(), *groups]) if not _is_prior_result(group, before)]
    if not groups:
        raise RefusalError(Fault.SEGMENTS, "The message has no ORC segment, and so no order.")
    return [_read_request(_Group(group, PID=patients[:1]), settings) for group in groups]


def _groups(segments: Sequence[Segment]) -> Iterator[_Group]:
    """An order starts with its ORC. A further OBR under one ORC is a further order."""
    group = _Group()
    for each in segments:
        if group and (each.name == "ORC" or (each.name == "OBR" and "OBR" in group)):
            yield group
            group = _Group() if each.name == "ORC" else _Group(ORC=group["ORC"])
        if group or each.name == "ORC":
            group.setdefault(each.name, []).append(each)
    if group:
        yield group


def _groups_by_specimen(segments: Sequence[Segment]) -> Iterator[_Group]:
    """In an OML^O33 a specimen and its containers come first, and then its orders."""
    starts = [number for number, each in enumerate(segments) if each.name in {"MSH", "SPM"}]
    for start, end in pairwise([*starts, len(segments)]):
        specimen = {name: [each for each in segments[start:end] if each.name == name] for name in ("SPM", "SAC")}
        yield from (_Group(group, **specimen) for group in _groups(segments[start:end]))


def _is_prior_result(group: _Group, before: _Group) -> bool:
    """An OML may quote earlier results, with an ORC of their own or with none."""
    shares_orc = group["ORC"] is before.get("ORC")
    return group.text("ORC-1") == _PRIOR_RESULT or (shares_orc and group.text("OBR-25") in _HAS_RESULTS)


def _read_request(group: _Group, settings: Settings) -> _Request:
    control = group.text("ORC-1")
    if control != "NW" and control not in _CANCELLATIONS:
        raise RefusalError(Fault.UNKNOWN_VALUE, "ORC-1 must be NW, or CA to cancel. To change an order, send both.")
    places = settings.hl7_accession_fields.split(",")
    if len(group.texts(*places)) > 1:
        raise RefusalError(Fault.SEGMENTS, "An order's specimens have different accessions. Send one order for each.")
    # An authority has a local name, an OID, or both.
    fields = {
        "accession": group.text(*places),
        "placer_order": group.text(*_PLACER_NUMBER),
        "placer_issuer": group.text("OBR-2.2", "ORC-2.2", "OBR-2.3", "ORC-2.3"),
        "patient_id": group.text("PID-3"),
        "patient_issuer": group.text("PID-3.4", "PID-3.4.2"),
    }
    test_codes = [code for code in (group.text("OBR-4"), group.text("OBR-4.4")) if code]
    returned = {}
    if control == "NW":
        if not (fields["accession"] and test_codes):
            problem = f"An order needs a test code in OBR-4 and an accession in {' or '.join(places)}."
            raise RefusalError(Fault.MISSING, problem)
        fields["collected_at"] = to_iso(group.text("SPM-17", "OBR-7"))
        returned = {name: field for name, sources in _RETURNED.items() if (field := group.whole_field(*sources))}
    return _Request(control != "NW", {name: text for name, text in fields.items() if text}, test_codes, returned)


def _carry_out(connection: sa.Connection, request: _Request) -> list[Order]:
    fields = dict(request.fields)
    if request.test_codes:
        known = (code for code in request.test_codes if find_test(connection, code))
        fields["test_code"] = next(known, request.test_codes[0])
    if not request.cancels:
        return [place_order(connection, validated(NewOrder, {**fields, "hl7_fields": request.returned}), by=_ACCOUNT)]
    try:
        return [cancel_order(connection, order.id, by=_ACCOUNT) for order in _to_cancel(connection, fields)]
    except ConflictError as error:
        raise RefusalError(Fault.LOCKED, str(error)) from None


def _to_cancel(connection: sa.Connection, fields: dict[str, str]) -> list[Order]:
    """The orders that contradict nothing in the message, which may name them by the placer's number alone."""
    stated = dict(fields)
    accession, placer_order = stated.get("accession"), stated.get("placer_order")
    named = sa.or_(sa.false(), *matching(orders, accession=accession, placer_order=placer_order))
    if accession == placer_order:
        stated.pop("accession", None)  # The number only stood in for it.
    found = [
        order
        for order in find_orders(connection, named)
        if all(getattr(order, name) in {None, text} for name, text in stated.items())
    ]
    if not found:
        raise RefusalError(Fault.UNKNOWN_ORDER, "No order has that accession or placer's number, test and patient.")
    return found
