"""What an OML^O21 or an ORM^O01 asks for. All else in it, such as the patient's name, is never decoded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from genejury_app.lims.hl7.acknowledgements import Fault, RefusalError
from genejury_app.lims.hl7.encoding import Segment, to_iso
from genejury_app.settings import Settings

_ORDER_MESSAGES = {("OML", "O21"), ("ORM", "O01")}
_CANCELLATIONS = {"CA", "OC", "DC"}
_PRIOR_RESULT = "PR"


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
    groups = [group for group in _groups(segments) if group["ORC"].get(1) != _PRIOR_RESULT]
    if not groups:
        raise RefusalError(Fault.SEGMENTS, "The message has no ORC segment, and so no order.")
    return [_request(group, patient, settings) for group in groups]


def _groups(segments: Sequence[Segment]) -> Iterator[dict[str, Segment]]:
    """The segments of each order by name. A further OBR under one ORC is a further order."""
    group: dict[str, Segment] = {}
    for each in segments:
        if group and (each.name == "ORC" or (each.name == "OBR" and "OBR" in group)):
            yield group
            group = {} if each.name == "ORC" else {"ORC": group["ORC"]}
        if each.name == "SPM" and "SPM" in group and each.get(2) != group["SPM"].get(2):
            raise RefusalError(Fault.SEGMENTS, "An order has several specimens. Send one order for each.")
        if group or each.name == "ORC":
            group.setdefault(each.name, each)
    if group:
        yield group


def _request(group: dict[str, Segment], patient: dict[str, str], settings: Settings) -> OrderRequest:
    def first_of(*places: str, component: int = 1) -> str:
        named = (place.split("-") for place in places)
        texts = (group[name].get(int(field), component).strip() for name, field in named if name in group)
        return next(filter(None, texts), "")

    control = group["ORC"].get(1)
    if control != "NW" and control not in _CANCELLATIONS:
        raise RefusalError(Fault.UNKNOWN_VALUE, "ORC-1 must be NW, or CA to cancel. To change an order, send both.")
    places = settings.hl7_accession_fields.split(",")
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
