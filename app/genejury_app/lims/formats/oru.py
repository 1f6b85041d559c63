"""A release as an HL7 v2.5.1 ORU^R01."""

from genejury_app.cases.schemas import OrderReference, Release
from genejury_app.lims.formats.findings import Finding, findings_of, notes_of
from genejury_app.lims.hl7.encoding import components, escape, escape_lines, from_iso, header, segment, timestamp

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


def write_oru(
    release: Release, *, application: str | None = None, facility: str | None = None, processing_id: str = "P"
) -> str:
    order = release.order or OrderReference(id="")
    numbers = {2: components(order.placer_order, order.placer_issuer), 3: escape(release.accession)}
    receiver = (components(application), components(facility))
    segments = [
        header("ORU^R01^ORU_R01", release.id, release.issued_at, receiver=receiver, processing_id=processing_id)
    ]
    if order.patient_id:
        patient = components(order.patient_id, None, None, order.patient_issuer)
        segments.append(segment("PID", {1: "1", 3: patient, 5: _UNSPECIFIED_NAME}))
    request = {
        4: components(release.test_code, release.test_name, "L"),
        7: from_iso(order.collected_at) if order.collected_at else timestamp(release.analysed_at),  # Required.
        22: timestamp(release.issued_at),
        25: _STATUSES[release.status][0],
        32: escape(release.signed_by or ""),
    }
    segments += [segment("ORC", {1: "RE", **numbers}), segment("OBR", {1: "1", **numbers, **request})]
    for number, note in enumerate(notes_of(release), start=1):
        segments.append(segment("NTE", {1: str(number), 2: "L", 3: escape_lines(note)}))
    segments += [_observation(number, finding, release) for number, finding in enumerate(findings_of(release), start=1)]
    return "".join(segments)


def _observation(number: int, finding: Finding, release: Release) -> str:
    value, status = finding.value, _STATUSES[release.status][1]
    if value is None:
        kind, text, status = "", "", "W" if status == "W" else "X"
    elif isinstance(value, str):
        text = escape(value)
        kind = "ST" if len(text) <= _LONGEST_STRING else "TX"
    else:
        kind, text = "NM", str(value)
    fields = {1: str(number), 2: kind, 3: components(finding.code, finding.name, "L"), 5: text, 11: status}
    return segment("OBX", {**fields, 16: escape(release.signed_by or ""), 19: timestamp(release.analysed_at)})
