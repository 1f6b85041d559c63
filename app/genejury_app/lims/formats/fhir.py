"""A release as a FHIR R4 transaction Bundle.

Each entry is a conditional update, and a series of releases shares its identifiers. So a message that is sent twice
makes nothing twice, and a correction becomes the next version of the same resources.
"""

import json
import re
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from genejury_app.cases.schemas import OrderReference, Release
from genejury_app.lims.formats.findings import Finding, findings_for, headline, notes_of
from genejury_app.lims.schemas import FormatOptions

Element = dict[str, Any]

TEST_SYSTEM = "urn:genejury:test"

_STATUSES = {"withdrawn": "entered-in-error"}  # The others have FHIR's own names.
_URI = "urn:ietf:rfc:3986"
_OID = re.compile(r"[0-2](\.(0|[1-9][0-9]*))+")
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_RESEARCH = {"system": f"{_TERMINOLOGY}/v3-ActReason", "code": "HRESCH", "display": "healthcare research"}
_LABORATORY = {"system": f"{_TERMINOLOGY}/observation-category", "code": "laboratory"}
_NOT_APPLICABLE = {"system": f"{_TERMINOLOGY}/data-absent-reason", "code": "not-applicable"}
_NOT_IN_A_STRING = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_fhir(release: Release) -> str:
    return json.dumps(build_bundle(release, FormatOptions(), {}), ensure_ascii=False)


def build_bundle(release: Release, options: FormatOptions, links: Mapping[str, str]) -> Element:
    """`links` has the server's own references to the "Patient" and the "ServiceRequest", where they are known."""
    order, for_openelis = release.order or OrderReference(id=""), options.preset == "openelis"
    subject = _reference("Patient", order.patient_id, options.patient_system, order.patient_issuer, links)
    request = _reference("ServiceRequest", order.placer_order, options.order_system, order.placer_issuer, links)
    meta = {"security": [_RESEARCH]} if release.research_use else None
    device = _entry("Device", release.model.digest + release.model.name + str(release.model.version), _device(release))
    accession = {"system": options.specimen_system, "value": release.accession}
    specimen = _entry("Specimen", release.series, {"accessionIdentifier": accession, "subject": subject})
    shared = {
        "meta": meta,
        "basedOn": [request],
        "status": _STATUSES.get(release.status, release.status),
        "subject": subject,
        "effectiveDateTime": order.collected_at and _date_time(order.collected_at),
        "issued": issued(release),
    }
    if for_openelis:
        # It takes the first identifier as the accession, and drops a result whose time is that of an earlier one.
        specimen["resource"]["identifier"].insert(0, accession)
        shared["effectiveDateTime"] = issued(release)
    observed = {**shared, "category": [{"coding": [_LABORATORY]}], "specimen": _link(specimen), "device": _link(device)}
    observations = []
    for finding in findings_for(release, options):
        value = _plain_value(finding) if for_openelis else _value(finding, release)
        content = {**observed, "code": _test_concept(finding.code, finding.name), **value}
        observations.append(_entry("Observation", f"{release.series} {finding.code}", content))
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
    return dict(_tidy(bundle))


def issued(release: Release) -> str:
    return release.issued_at.isoformat(timespec="milliseconds")


def _date_time(moment: str) -> str:
    """FHIR takes a time only with its zone."""
    parsed = datetime.fromisoformat(moment)
    return (parsed if parsed.tzinfo else parsed.date()).isoformat()


def _value(finding: Finding, release: Release) -> Element:
    if finding.code == release.test_code:
        return {"dataAbsentReason" if release.call is None else "valueCodeableConcept": _class_concept(release)}
    if finding.value is None:
        return {"dataAbsentReason": {"coding": [_NOT_APPLICABLE]}}
    return {"valueInteger": finding.value} if isinstance(finding.value, int) else _plain_value(finding)


def _plain_value(finding: Finding) -> Element:
    """A string or a quantity. OpenELIS skips an integer, and a reason for having no value."""
    if isinstance(finding.value, str):
        return {"valueString": finding.value}
    return {"valueQuantity": {"value": finding.value, "system": "http://unitsofmeasure.org", "code": "1"}}


def _class_concept(release: Release) -> Element:
    if release.call is None:
        codings = [{"system": "urn:genejury:refusal", "code": str(release.code)}, _NOT_APPLICABLE]
    else:
        system = f"urn:genejury:class:{release.model.name}"
        codings = [{"system": system, "code": str(release.code), "display": release.call}]
    return {"coding": codings, "text": headline(release)}


def _test_concept(code: str, name: str) -> Element:
    return {"coding": [{"system": TEST_SYSTEM, "code": code}], "text": name}


def _device(release: Release) -> Element:
    return {
        "deviceName": [{"name": release.model.name, "type": "model-name"}],
        "type": {"text": "GeneJury gene expression classifier"},
        "version": [{"value": str(release.model.version)}, {"type": {"text": "digest"}, "value": release.model.digest}],
    }


def _entry(kind: str, key: str, content: Element) -> Element:
    """The identifier finds what was sent before, so the way that it is made must never change."""
    name = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:genejury:{kind}:{key}")
    return {
        # A server may rewrite a fullUrl wherever it occurs in the bundle, so it must differ from the identifier.
        "fullUrl": uuid.uuid5(name, "fullUrl").urn,
        "resource": {"resourceType": kind, "identifier": [{"system": _URI, "value": name.urn}], **content},
        "request": {"method": "PUT", "url": f"{kind}?identifier={_URI}%7C{name.urn}"},
    }


def _link(entry: Element) -> Element:
    return {"reference": entry["fullUrl"]}


def _reference(
    kind: str, value: str | None, system: str | None, issuer: str | None, links: Mapping[str, str]
) -> Element | None:
    """A reference to something that only the LIMS holds."""
    if not value:
        return None
    if not system and issuer and _OID.fullmatch(issuer):
        system = f"urn:oid:{issuer}"
    identifier = {"system": system, "value": value, "assigner": {"display": issuer}}
    return {"reference": links.get(kind), "type": kind, "identifier": identifier}


def _tidy(element: Any) -> Any:
    """FHIR's JSON allows nothing null or empty, and no control character. Such a character is spelled out."""
    if isinstance(element, dict):
        return {name: tidy for name, part in element.items() if (tidy := _tidy(part)) is not None} or None
    if isinstance(element, list):
        return [tidy for part in element if (tidy := _tidy(part)) is not None] or None
    if isinstance(element, str):
        return _NOT_IN_A_STRING.sub(lambda found: ascii(found[0])[1:-1], element) if element.strip() else None
    return element
