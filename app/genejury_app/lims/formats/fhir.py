"""A release as a FHIR R4 transaction Bundle.

Each entry is a conditional update, and a series of releases shares its identifiers. So a message that is sent twice
makes nothing twice, and a correction becomes the next version of the same resources.
"""

import json
import re
import uuid
from datetime import datetime
from typing import Any

from genejury_app.cases.schemas import OrderReference, Release
from genejury_app.lims.formats.findings import Finding, findings_of, headline, notes_of

Element = dict[str, Any]

_STATUSES = {"withdrawn": "entered-in-error"}  # The others have FHIR's own names.
_URI = "urn:ietf:rfc:3986"
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_RESEARCH = {"system": f"{_TERMINOLOGY}/v3-ActReason", "code": "HRESCH", "display": "healthcare research"}
_LABORATORY = {"system": f"{_TERMINOLOGY}/observation-category", "code": "laboratory"}
_NOT_APPLICABLE = {"system": f"{_TERMINOLOGY}/data-absent-reason", "code": "not-applicable"}
_NOT_IN_A_STRING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_fhir(release: Release) -> str:
    order = release.order or OrderReference(id="")
    subject = _logical("Patient", order.patient_id, order.patient_issuer)
    meta = {"security": [_RESEARCH]} if release.research_use else None
    device = _entry("Device", release.model.digest + release.model.name + str(release.model.version), _device(release))
    specimen = _entry(
        "Specimen", release.series, {"accessionIdentifier": {"value": release.accession}, "subject": subject}
    )
    shared = {
        "meta": meta,
        "basedOn": [_logical("ServiceRequest", order.placer_order, order.placer_issuer)],
        "status": _STATUSES.get(release.status, release.status),
        "subject": subject,
        "effectiveDateTime": order.collected_at and _date_time(order.collected_at),
        "issued": release.issued_at.isoformat(timespec="milliseconds"),
    }
    observed = {**shared, "category": [{"coding": [_LABORATORY]}], "specimen": _link(specimen), "device": _link(device)}
    observations = [
        _entry("Observation", f"{release.series} {finding.code}", {**observed, **_observation(finding, release)})
        for finding in findings_of(release)
    ]
    report = {
        **shared,
        "code": _test_concept(release.test_code, release.test_name),
        "resultsInterpreter": [{"display": release.signed_by}],
        "specimen": [_link(specimen)],
        "result": [_link(observation) for observation in observations],
        "conclusion": "\n".join([headline(release), *notes_of(release)]),
        "conclusionCode": [_class_concept(release)] if release.call is not None else None,
    }
    bundle = {
        "resourceType": "Bundle",
        "meta": meta,
        "identifier": {"system": "urn:genejury:release", "value": release.id},
        "type": "transaction",
        "timestamp": shared["issued"],
        "entry": [_entry("DiagnosticReport", release.series, report), *observations, specimen, device],
    }
    return json.dumps(_tidy(bundle), ensure_ascii=False)


def _date_time(moment: str) -> str:
    """FHIR takes a time only with its zone."""
    parsed = datetime.fromisoformat(moment)
    return (parsed if parsed.tzinfo else parsed.date()).isoformat()


def _observation(finding: Finding, release: Release) -> Element:
    value: Element
    if finding.code == release.test_code:
        value = {"dataAbsentReason" if release.call is None else "valueCodeableConcept": _class_concept(release)}
    elif finding.value is None:
        value = {"dataAbsentReason": {"coding": [_NOT_APPLICABLE]}}
    elif isinstance(finding.value, float):
        value = {"valueQuantity": {"value": finding.value, "system": "http://unitsofmeasure.org", "code": "1"}}
    else:
        value = {"valueString" if isinstance(finding.value, str) else "valueInteger": finding.value}
    return {"code": _test_concept(finding.code, finding.name), **value}


def _class_concept(release: Release) -> Element:
    if release.call is None:
        codings = [{"system": "urn:genejury:refusal", "code": str(release.code)}, _NOT_APPLICABLE]
    else:
        system = f"urn:genejury:class:{release.model.name}"
        codings = [{"system": system, "code": str(release.code), "display": release.call}]
    return {"coding": codings, "text": headline(release)}


def _test_concept(code: str, name: str) -> Element:
    return {"coding": [{"system": "urn:genejury:test", "code": code}], "text": name}


def _device(release: Release) -> Element:
    return {
        "deviceName": [{"name": release.model.name, "type": "model-name"}],
        "type": {"text": "GeneJury gene expression classifier"},
        "version": [{"value": str(release.model.version)}, {"type": {"text": "digest"}, "value": release.model.digest}],
    }


def _entry(kind: str, key: str, content: Element) -> Element:
    urn = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:genejury:{kind}:{key}").urn
    return {
        "fullUrl": urn,
        "resource": {"resourceType": kind, "identifier": [{"system": _URI, "value": urn}], **content},
        "request": {"method": "PUT", "url": f"{kind}?identifier={_URI}%7C{urn}"},
    }


def _link(entry: Element) -> Element:
    return {"reference": entry["fullUrl"]}


def _logical(kind: str, value: str | None, issuer: str | None) -> Element | None:
    """A reference to something that only the LIMS holds."""
    return {"type": kind, "identifier": {"value": value, "assigner": {"display": issuer}}} if value else None


def _tidy(element: Any) -> Any:
    """FHIR's JSON allows nothing null or empty, and no control character. Such a character is spelled out."""
    if isinstance(element, dict):
        return {name: tidy for name, part in element.items() if (tidy := _tidy(part)) is not None} or None
    if isinstance(element, list):
        return [tidy for part in element if (tidy := _tidy(part)) is not None] or None
    if isinstance(element, str):
        return _NOT_IN_A_STRING.sub(lambda found: ascii(found[0])[1:-1], element) if element.strip() else None
    return element
