"""What an OML^O21 or an ORM^O01 asks for. All else in it, such as the patient's name, is never decoded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from genejury_app.lims.hl7.acknowledgements import Fault, RefusalError
from genejury_app.lims.hl7.encoding import Segment, to_iso
from genejury_app.runtime.settings import Settings

_ORDER_MESSAGES = {("OML", "O21"), ("ORM", "O01")}
_CANCELLATIONS = {"CA", "OC", "DC"}
_PRIOR_RESULT = "PR"
_HAS_RESULTS = {"A", "P", "C", "R", "F"}  # OBR-25, from table 0123.

_Group = dict[str, list[Segment]]


@dataclass(frozen=True)
class OrderRequest:
    cancels: bool
    fields: dict[str, str]
    """Those of a `NewOrder` that the message has."""


def check_header(msh: Segment, settings: Settings) -> None:
    if (msh.get(9), msh.get(9, 2)) not in _ORDER_MESSAGES:
        raise RefusalError(Fault.MESSAGE_TYPE, "Only OML O21 and ORM O01 are taken.")
    if not msh.get(12).startswith("2."):
        raise RefusalError(Fault.VERSION, "MSH-12 must be a version 2, such as 2.5.1.")
    if msh.get(11) != settings.hl7_processing_id:
        raise RefusalError(Fault.PROCESSING_ID, f"MSH-11 must be {settings.hl7_processing_id} on this system.")
    if not msh.get(10):
        raise RefusalError(Fault.MISSING, "MSH-10, the message's ID, is empty.")


def read_requests(segments: Sequence[Segment], settings: Settings) -> list[OrderRequest]:
    patients = [each for each in segments if each.name == "PID"]
    if len({pid.get(3) for pid in patients} - {""}) > 1 or sum(each.name == "MSH" for each in segments) > 1:
        raise RefusalError(Fault.SEGMENTS, "Send one message in a frame, and one patient in a message.")
    patient = {"patient_id": patients[0].get(3), "patient_issuer": patients[0].get(3, 4)} if patients else {}
    groups = [group for before, group in pairwise([{}, *_groups(segments)]) if not _is_prior_result(group, before)]
    if not groups:
        raise RefusalError(Fault.SEGMENTS, "The message has no ORC segment, and so no order.")
    return [_request(group, patient, settings) for group in groups]


def _groups(segments: Sequence[Segment]) -> Iterator[_Group]:
    """The segments of each order by name. A further OBR under one ORC is a further order."""
    group: _Group = {}
    for each in segments:
        if group and (each.name == "ORC" or (each.name == "OBR" and "OBR" in group)):
            yield group
            group = {} if each.name == "ORC" else {"ORC": group["ORC"]}
        if group or each.name == "ORC":
            group.setdefault(each.name, []).append(each)
    if group:
        yield group


def _is_prior_result(group: _Group, before: _Group) -> bool:
    """An OML may quote earlier results, with an ORC of their own or with none."""
    shares_orc = group["ORC"] is before.get("ORC")
    return _first_of(group, "ORC-1") == _PRIOR_RESULT or (shares_orc and _first_of(group, "OBR-25") in _HAS_RESULTS)


def _values(group: _Group, places: Sequence[str], component: int = 1) -> set[str]:
    """What is in the first of the places that is not empty. Several specimens can give several values."""
    for name, field in (place.split("-") for place in places):
        if texts := {each.get(int(field), component).strip() for each in group.get(name, [])} - {""}:
            return texts
    return set()


def _first_of(group: _Group, *places: str, component: int = 1) -> str:
    """The value, if there is just one."""
    texts = _values(group, places, component)
    return texts.pop() if len(texts) == 1 else ""


def _request(group: _Group, patient: dict[str, str], settings: Settings) -> OrderRequest:
    first_of = partial(_first_of, group)
    control = first_of("ORC-1")
    if control != "NW" and control not in _CANCELLATIONS:
        raise RefusalError(Fault.UNKNOWN_VALUE, "ORC-1 must be NW, or CA to cancel. To change an order, send both.")
    places = settings.hl7_accession_fields.split(",")
    if len(_values(group, places)) > 1:
        raise RefusalError(Fault.SEGMENTS, "An order's specimens have different accessions. Send one order for each.")
    fields = {
        "accession": first_of(*places),
        "test_code": first_of("OBR-4"),
        "placer_order": first_of("OBR-2", "ORC-2"),
        "placer_issuer": first_of("OBR-2", "ORC-2", component=2),
        "collected_at": to_iso(first_of("SPM-17", "OBR-7")) if control == "NW" else "",
        **patient,
    }
    if control == "NW" and not (fields["accession"] and fields["test_code"]):
        raise RefusalError(
            Fault.MISSING, f"An order needs a test code in OBR-4 and an accession in {' or '.join(places)}."
        )
    return OrderRequest(control != "NW", {name: text.strip() for name, text in fields.items() if text.strip()})
