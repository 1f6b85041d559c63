"""A release as an HL7 v2.5.1 ORU^R01, and sending it over MLLP."""

import asyncio

from genejury_app.cases.schemas import OrderReference, Release
from genejury_app.lims.formats.findings import Finding, findings_for, notes_of
from genejury_app.lims.formats.transport import DeliveryFailure, OutboundMessage, connect
from genejury_app.lims.hl7.acknowledgements import read_acknowledgement
from genejury_app.lims.hl7.encoding import (
    await_frame,
    components,
    escape,
    escape_lines,
    frame,
    from_iso,
    header,
    read_rest,
    segment,
    timestamp,
    to_ascii,
)
from genejury_app.lims.schemas import DestinationSettings

# OBR-25 from table 0123, and OBX-11 from table 0085.
_STATUSES = {
    "preliminary": ("P", "P"),
    "final": ("F", "F"),
    "corrected": ("C", "C"),
    "cancelled": ("X", "X"),
    "withdrawn": ("C", "W"),
}
_LONGEST_STRING = 199
_UNSPECIFIED_NAME = "^^^^^^U"  # PID-5 is required, and no name is stored.
_UNKNOWN_SPECIMEN_TYPE = "UNK^Unknown^NULLFL"  # SPM-4 is required too.


def write_oru(release: Release, destination: DestinationSettings | None = None, *, processing_id: str = "P") -> str:
    destination = destination or DestinationSettings()
    order = release.order or OrderReference(id="")
    fields = _order_fields(release, order, destination)
    numbers = {2: fields["ORC-2"], 3: fields["ORC-3"]}
    segments = [
        header(
            "ORU^R01^ORU_R01",
            release.id,
            release.issued_at,
            receiver=(components(destination.application), components(destination.facility)),
            processing_id=processing_id,
            acknowledgements="AL" if destination.acknowledgement == "enhanced" else "",
        )
    ]
    if order.patient_id:
        segments.append(segment("PID", {1: "1", 3: fields["PID-3"], 5: _UNSPECIFIED_NAME}))
    request = {
        4: fields["OBR-4"],
        7: from_iso(order.collected_at) if order.collected_at else timestamp(release.analysed_at),  # Required.
        22: timestamp(release.issued_at),
        25: _STATUSES[release.status][0],
        32: escape(release.signed_by or ""),
    }
    segments.append(segment("ORC", {1: "RE", **numbers, 4: fields.get("ORC-4", "")}))
    segments.append(segment("OBR", {1: "1", **numbers, **request}))
    for number, note in enumerate(notes_of(release), start=1):
        segments.append(segment("NTE", {1: str(number), 2: "L", 3: escape_lines(note)}))
    for number, finding in enumerate(findings_for(release, destination), start=1):
        segments.append(_observation(number, finding, release, destination))
    if "SPM-2" in fields:
        segments.append(segment("SPM", {1: "1", 2: fields["SPM-2"], 4: fields.get("SPM-4", _UNKNOWN_SPECIMEN_TYPE)}))
    return to_ascii("".join(segments)) if destination.ascii_only else "".join(segments)


def _order_fields(release: Release, order: OrderReference, destination: DestinationSettings) -> dict[str, str]:
    """The identifiers as the order's sender wrote them or, if it came another way, from what is stored."""
    own = {
        "PID-3": components(order.patient_id, None, None, order.patient_issuer),
        "ORC-2": components(order.placer_order, order.placer_issuer),
        "ORC-3": escape(release.accession),
        "OBR-4": components(release.test_code, release.test_name, "L"),
    }
    sent = dict(order.hl7_fields or {})
    for name in sent.keys() & {"PID-3", "ORC-2"}:
        if sent[name].partition("^")[0] != own[name].partition("^")[0]:
            del sent[name]  # The result must go to the patient and the order that its signer saw.
    if destination.preset == "openelis":
        sent.pop("ORC-3", None)  # Its bridge takes the whole field as the accession.
    if sent.get("OBR-4") == release.test_code:
        del sent["OBR-4"]  # Ours has the name too.
    return own | sent


def _observation(number: int, finding: Finding, release: Release, destination: DestinationSettings) -> str:
    value, status = finding.value, _STATUSES[release.status][1]
    if value is None:
        kind, text, status = "", "", "W" if status == "W" else "X"
    elif isinstance(value, str):
        text = escape(value)
        kind = "ST" if len(text) <= _LONGEST_STRING else "TX"
    else:
        kind, text = "NM", str(value)
    fields = {1: str(number), 2: kind, 3: components(finding.code, finding.name, "L"), 5: text, 11: status}
    analysed_at = release.issued_at if destination.preset == "openelis" else release.analysed_at
    return segment("OBX", {**fields, 16: escape(release.signed_by or ""), 19: timestamp(analysed_at)})


async def send(message: OutboundMessage) -> None:
    """Each message has a connection of its own, so that a late acknowledgement is never taken for the next one's."""
    destination = message.destination
    async with connect(destination, message.settings) as (reader, writer):
        writer.write(frame(write_oru(message.release, destination, processing_id=message.settings.hl7_processing_id)))
        status = await _await_acceptance(reader, message.release.id)
        while status == "CA" and destination.acknowledgement == "enhanced":
            status = await _await_acceptance(reader, message.release.id)


async def _await_acceptance(reader: asyncio.StreamReader, message_id: str) -> str:
    """AA or CA. Any other reply is a `DeliveryFailure`."""
    await await_frame(reader)
    if not (reply := read_acknowledgement(await read_rest(reader))):
        raise DeliveryFailure("The receiver's answer is not an HL7 acknowledgement.")
    # A receiver that cannot read a message cannot quote its ID.
    if reply.message_id != message_id and (reply.message_id or reply.accepts):
        raise DeliveryFailure("The receiver acknowledged another message than the one sent.")
    if not reply.accepts:
        quoted = f"{reply.status[:2]} {reply.explanation}".strip()
        raise DeliveryFailure(f"The receiver answered {quoted!r}.", permanent=reply.refuses_for_good)
    return reply.status
