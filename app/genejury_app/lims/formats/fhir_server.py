"""Filing a release on a FHIR server: find its patient and order there, post the bundle, and check every entry."""

import json
import re
from datetime import timedelta
from http import HTTPStatus

import httpx

from genejury_app.cases.schemas import VOID, OrderReference, Release
from genejury_app.lims.formats.fhir import TEST_SYSTEM, Element, build_bundle, issued
from genejury_app.lims.formats.transport import DeliveryFailure, HttpClient, OutboundMessage, check_port, failure_of
from genejury_app.lims.schemas import NewDestination
from genejury_app.runtime.settings import Settings

_MEDIA_TYPE = "application/fhir+json"
_SEARCH_SYNTAX = re.compile(r"[\\|,$]")
_REFERENCE = re.compile(r"[A-Za-z]+/[A-Za-z0-9][A-Za-z0-9.-]{0,63}")


class _Server(HttpClient):
    def __init__(self, destination: NewDestination, settings: Settings) -> None:
        super().__init__(destination, settings)
        self.headers.update({"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE})
        self.headers["Cache-Control"] = "no-cache"  # HAPI would answer a repeated search from its cache.
        if destination.plain_secret and not destination.username:
            self.headers["Authorization"] = f"Bearer {destination.plain_secret}"

    async def call(self, method: str, url: httpx.URL, resource: Element | None = None) -> Element:
        """The resource in the reply, or an empty one if there is none."""
        response, body = await self.exchange(self.build_request(method, url, json=resource))
        if resource and resource.get("type") == "transaction" and _has_too_many_entries(response, body):
            return await self.call(method, url, {**resource, "type": "batch"})
        if not response.is_success:
            raise failure_of(response)
        # A portal or a sign-in page answers 200 to anything, and files nothing.
        if response.headers.get("content-type", "").lower().startswith("text/html"):
            problem = "The receiver answered with a web page. The address must be a FHIR server's base."
            raise DeliveryFailure(problem, permanent=True)
        try:
            return dict(json.loads(body))
        except (ValueError, TypeError):
            return {}

    async def search(self, kind: str, **query: str | list[str]) -> list[Element]:
        found = await self.call("GET", self.url_of(kind, httpx.QueryParams(query)))
        resources = (entry.get("resource", {}) for entry in found.get("entry", []))
        return [resource for resource in resources if resource.get("resourceType") == kind]

    async def read(self, reference: Element) -> Element:
        path = reference.get("reference", "")
        return await self.call("GET", self.url_of(path)) if _REFERENCE.fullmatch(path) else {}

    async def update(self, resource: Element) -> None:
        await self.call("PUT", self.url_of(_path_of(resource)), resource)


def _has_too_many_entries(response: httpx.Response, body: bytes) -> bool:
    """Medplum takes only eight conditional updates in a transaction. In a batch it takes more, and links them too."""
    return response.status_code == HTTPStatus.BAD_REQUEST and b"too many entries" in body


def _path_of(resource: Element) -> str:
    return f"{resource['resourceType']}/{resource['id']}"


async def send(message: OutboundMessage) -> None:
    async with _Server(message.destination, message.settings) as server:
        links = await _find_links(server, message.release, message.destination)
        bundle = build_bundle(message.release, message.destination, links)
        if message.earlier and not message.destination.preset:  # OpenELIS's route cannot be searched.
            await _restore_identifiers(server, [message.release, *message.earlier], bundle)
        reply = await server.call("POST", server.address, bundle)
    # A server that runs the entries one by one answers 200 even if some of them fail.
    for entry in reply.get("entry", []):
        status = str(entry.get("response", {}).get("status", "200"))[:3]
        if not status.startswith("2"):
            raise failure_of(httpx.Response(int(status)))


async def _find_links(server: _Server, release: Release, destination: NewDestination) -> dict[str, str]:
    """The server's references to the patient and the order. Few servers can search by an identifier in a reference.

    An ID is looked up only in the system that the destination names. In another, it could be another patient's.
    """
    order, found = release.order or OrderReference(id=""), {}
    takes_back = release.status in VOID  # That must wait for nothing.
    for kind, system, value in [
        ("Patient", destination.patient_system, order.patient_id),
        ("ServiceRequest", destination.order_system, order.placer_order),
    ]:
        if not (system and value):
            continue
        token = "|".join(_SEARCH_SYNTAX.sub(r"\\\g<0>", part) for part in (system, value))
        matches = [each for each in await server.search(kind, identifier=token) if _is_known_as(each, system, value)]
        if len(matches) == 1:
            found[kind] = matches[0]
        elif not takes_back:
            raise DeliveryFailure(
                f"The server has {len(matches) or 'no'} {kind} resources with this order's identifier."
            )
    links = {kind: _path_of(resource) for kind, resource in found.items()}
    ordered_for = found.get("ServiceRequest", {}).get("subject", {}).get("reference", "").split("/_history/")[0]
    if "Patient" in links and "Patient/" in ordered_for and not ordered_for.endswith(links["Patient"]):
        if takes_back:
            return {}
        raise DeliveryFailure("On the server, the order with this number is for another patient.", permanent=True)
    return links


def _is_known_as(resource: Element, system: str, value: str) -> bool:
    """A server may ignore letter case in a search, or the whole parameter."""
    return any((each.get("system"), each.get("value")) == (system, value) for each in resource.get("identifier", []))


async def _restore_identifiers(server: _Server, releases: list[Release], bundle: Element) -> None:
    """Let the bundle find what GeneJury 0.2.0 filed on a server that rewrote its identifiers, as Medplum does.

    There, every try of every release made a new report. The newest gets the identifiers back, to be updated in place,
    and the others are marked as entered in error. Each report is changed last, so that this can be interrupted.
    """
    ours = {_role_of(entry["resource"]): entry["resource"]["identifier"] for entry in bundle["entry"]}
    for report, specimen in await _reports_without_identifier(server, releases):
        resources = [specimen, *[await server.read(result) for result in report.get("result", [])], report]
        for resource in resources:
            identifier = ours.get(_role_of(resource))
            if identifier and not await server.search(resource["resourceType"], identifier=_token(identifier[0])):
                await server.update({**resource, "identifier": identifier})
            elif _lost_identifier(resource) and resource is not specimen:
                await server.update({**resource, "status": "entered-in-error"})


async def _reports_without_identifier(server: _Server, releases: list[Release]) -> list[tuple[Element, Element]]:
    """The reports of those releases that still stand, each with its specimen. They are known by their time of issue."""
    found = []
    for release in releases:
        # Medplum finds no instant equal to another, so the search is for a short span.
        end = (release.issued_at + timedelta(milliseconds=1)).isoformat(timespec="milliseconds")
        span = [f"ge{issued(release)}", f"le{end}"]
        try:
            reports = await server.search("DiagnosticReport", code=f"{TEST_SYSTEM}|{release.test_code}", issued=span)
        except DeliveryFailure as failure:
            if failure.permanent:
                return []  # This server, or this account, cannot search.
            raise
        for report in filter(_lost_identifier, reports):
            if report.get("issued") == issued(release) and report.get("status") != "entered-in-error":
                specimen = await server.read(report["specimen"][0])
                if specimen.get("accessionIdentifier", {}).get("value") == release.accession:
                    found.append((report, specimen))
    return found


def _lost_identifier(resource: Element) -> bool:
    return [each.get("value") for each in resource.get("identifier", [])] == [_path_of(resource)]


def _role_of(resource: Element) -> tuple[str, str]:
    """What tells a bundle's resources apart: the type and, for the observations, the code."""
    return resource["resourceType"], resource.get("code", {}).get("coding", [{}])[0].get("code", "")


def _token(identifier: Element) -> str:
    return f"{identifier['system']}|{identifier['value']}"


async def check_connection(destination: NewDestination, settings: Settings) -> str:
    if destination.preset:
        return await check_port(destination, settings)
    async with _Server(destination, settings) as server:
        # Unlike /metadata, a search needs the credentials.
        query = httpx.QueryParams(code=f"{TEST_SYSTEM}|", _count=1)
        found = await server.call("GET", server.url_of("DiagnosticReport", query))
    if found.get("resourceType") != "Bundle":
        raise DeliveryFailure(
            "It does not answer a search as a FHIR server does. The address must be the server's base."
        )
    if destination.patient_system or destination.order_system:
        return "It answers a search for reports."
    return "It answers a search for reports. With no identifier systems set, they are linked to no patient or order."
