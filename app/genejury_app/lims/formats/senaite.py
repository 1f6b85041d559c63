"""SENAITE's JSON API, and filing a release through it.

SENAITE can keep the writes of a request that fails, and refuses an identical retry of one that worked. So each step
starts from what SENAITE holds now, and a release counts as delivered only when it has been read back.
"""

import html
import json
import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import httpx

from genejury_app.cases.schemas import Release
from genejury_app.lims.formats.findings import findings_of, headline, notes_of
from genejury_app.lims.formats.transport import DeliveryFailure, HttpClient, OutboundMessage, failure_of
from genejury_app.lims.schemas import NewDestination
from genejury_app.runtime.settings import Settings

Item = dict[str, Any]

OPEN_STATES = ["unassigned", "assigned"]
_VERIFIED_STATES = {"verified", "published"}
_ENDED_STATES = {"retracted", "rejected", "cancelled"}
_SUBMITTING_ROLES = {"Analyst", "LabManager", "Manager"}
_PAGE_SIZE = 500
_NO_CALL = "No call"
_EARLIER_REMARKS = "\nEarlier remarks: "
_MARKER = re.compile(r"GeneJury \w+ result, message (\w+)")


class Senaite(HttpClient):
    """The destination's address is the site's, such as https://lims.example.org/senaite."""

    async def check_user(self) -> None:
        """With a wrong password, or too few rights, every search succeeds and finds nothing."""
        [user] = await self.find("users/current")
        if not user.get("authenticated"):
            raise DeliveryFailure("SENAITE does not accept the destination's user name and password.")
        if not _SUBMITTING_ROLES & set(user.get("roles", [])):
            raise DeliveryFailure("The destination's user cannot submit results. In SENAITE, add it to the Analysts.")

    async def check_services(self, keywords: list[str]) -> None:
        known = {service["getKeyword"] for service in await self.find("analysisservice", getKeyword=keywords)}
        if missing := [keyword for keyword in keywords if keyword not in known]:
            raise DeliveryFailure(f"SENAITE has no analysis service with the keyword {', '.join(missing)}.")

    async def find(self, path: str, **filters: str | list[str]) -> list[Item]:
        """The items of all pages. The link to the next one is not followed, as it could lead to another host."""
        items: list[Item] = []
        while True:
            query = httpx.QueryParams({**filters, "limit": _PAGE_SIZE, "b_start": len(items)})
            response, body = await self.exchange(self.build_request("GET", self._api(path, query)))
            if not response.is_success:
                raise failure_of(response, always_retry=True)
            try:
                page = json.loads(body)
                items += page["items"]
            except (ValueError, KeyError, TypeError):
                raise DeliveryFailure(
                    "The answer is not from SENAITE's API. The address usually ends in /senaite."
                ) from None
            if not (page.get("next") and page["items"]):
                return items

    async def find_sample(self, sample_id: str) -> Item | None:
        found = await self.find("analysisrequest", getId=sample_id, complete="true")
        return next((sample for sample in found if sample["id"] == sample_id), None)

    async def find_analyses(self, sample_id: str, keyword: str) -> list[Item]:
        """With their stored fields, which can be newer than the catalogue's copy."""
        found = await self.find("analysis", getRequestID=sample_id, getKeyword=keyword, complete="true")
        # SENAITE ignores a filter that it does not know.
        return [each for each in found if (each["getRequestID"], each["getKeyword"]) == (sample_id, keyword)]

    async def update(self, analysis: Item, **fields: str) -> Item:
        """Try to change the analysis, and return it as it is stored afterwards. A refusal shows only in that."""
        response, _ = await self.exchange(
            self.build_request("POST", self._api(f"update/{analysis['uid']}"), json=fields)
        )
        if response.status_code > HTTPStatus.INTERNAL_SERVER_ERROR:
            raise failure_of(response)
        [stored] = await self.find(f"analysis/{analysis['uid']}")
        return stored

    def _api(self, path: str, query: httpx.QueryParams | None = None) -> httpx.URL:
        return self.url_of(f"@@API/senaite/v1/{path}", query)


async def check_connection(destination: NewDestination, settings: Settings) -> str:
    async with Senaite(destination, settings) as senaite:
        await senaite.check_user()
        await senaite.check_services(destination.test_codes)
    return (
        f"SENAITE accepts the user, who can submit results, and has a service for {', '.join(destination.test_codes)}."
    )


async def send(message: OutboundMessage) -> None:
    async with Senaite(message.destination, message.settings) as senaite:
        await senaite.check_user()
        await _Filing(senaite, message, await _current_sample(senaite, message.release.accession)).file()


async def _current_sample(senaite: Senaite, sample_id: str) -> str:
    """The sample's ID or, if it was invalidated, that of the retest sample which took its place."""
    if not (sample := await senaite.find_sample(sample_id)):
        raise DeliveryFailure("SENAITE has no sample with this accession as its ID.", permanent=True)
    while sample["review_state"] == "invalid":
        earlier = re.fullmatch(r"(.+)-R(\d+)", sample["id"]) if sample.get("Invalidated") else None
        base, count = (earlier[1], int(earlier[2])) if earlier else (sample["id"], 0)
        retest = await senaite.find_sample(f"{base}-R{count + 1:02d}")
        if not retest or (retest.get("Invalidated") or {}).get("uid") != sample["uid"]:
            raise DeliveryFailure(
                "The sample is invalid in SENAITE, and no retest sample was found. Enter this result by hand, then "
                "give this message up.",
                permanent=True,
            )
        sample = retest
    return str(sample["id"])


@dataclass(frozen=True)
class _Filing:
    """Brings one sample's analysis to the state that a release asks for."""

    senaite: Senaite
    message: OutboundMessage
    sample_id: str

    @property
    def release(self) -> Release:
        return self.message.release

    async def file(self) -> None:
        analysis = await self._current_analysis()
        if analysis and analysis["review_state"] == "to_be_verified" and self._holds_earlier_release(analysis):
            await self._retract(analysis)
            analysis = await self._current_analysis()
        if analysis is None:
            if self.release.is_signed:
                raise self._needs_person(
                    f"has no open {self.release.test_code} analysis. Add or reinstate it there, then send this again."
                )
        elif analysis["review_state"] in OPEN_STATES:
            await self._fill_in(analysis)
        elif analysis["review_state"] == "registered":
            if self.release.is_signed:
                raise DeliveryFailure(f"In SENAITE, sample {self.sample_id} has not been received yet.")
        elif self._submitted_release(analysis) != self.release.id:
            raise self._needs_person(
                "has a result that is not this case's. If that one is wrong, retract it there and send this again. "
                "If it is right, give this message up."
            )

    async def _current_analysis(self) -> Item | None:
        analyses = await self.senaite.find_analyses(self.sample_id, self.release.test_code)
        if any(each["review_state"] in _VERIFIED_STATES and self._holds_earlier_release(each) for each in analyses):
            raise self._needs_person(
                "has the earlier result verified, which cannot be changed. A lab manager must invalidate the sample "
                "there. Then send this again, and it goes to the retest sample."
            )
        retested = {each["getRetestOfUID"] for each in analyses}
        current = [
            each for each in analyses if each["review_state"] not in _ENDED_STATES and each["uid"] not in retested
        ]
        if len(current) > 1:
            raise self._needs_person(f"has several {self.release.test_code} analyses. Leave one, then send this again.")
        return current[0] if current else None

    def _submitted_release(self, analysis: Item) -> str | None:
        """The ID of the release that we submitted there. A retest inherits the remarks, so the user counts too."""
        marker = _MARKER.match(analysis.get("Remarks") or "")
        is_ours = marker and analysis.get("getSubmittedBy") == self.message.destination.username
        return marker[1] if marker and is_ours else None

    def _holds_earlier_release(self, analysis: Item) -> bool:
        return self._submitted_release(analysis) in {release.id for release in self.message.earlier}

    async def _retract(self, analysis: Item) -> None:
        if (await self.senaite.update(analysis, transition="retract"))["review_state"] != "retracted":
            raise DeliveryFailure(f"SENAITE did not retract the earlier result of sample {self.sample_id}.")

    async def _fill_in(self, analysis: Item) -> None:
        """An analyst may have saved a value without submitting it. That is never overwritten."""
        signed = [release for release in (self.release, *self.message.earlier) if release.is_signed]
        if not analysis["Result"] or analysis["Result"] in {self._result_for(each, analysis) for each in signed}:
            await (self._submit(analysis) if self.release.is_signed else self._clear(analysis))
        elif self.release.is_signed:
            raise self._needs_person(
                "has another value that someone has entered and not submitted. If that one is wrong, clear it there "
                "and send this again. If it is right, give this message up."
            )

    async def _submit(self, analysis: Item) -> None:
        if (result := self._result_for(self.release, analysis)) is None:
            raise self._needs_person(
                f"has no result option with the text {self._option_name(self.release)!r} or the value "
                f"{self.release.code}. An admin can name the option to use in the destination's settings. "
                "Then send this again."
            )
        remarks = _remarks(self.release, analysis)
        stored = await self.senaite.update(analysis, Result=result, Remarks=remarks, transition="submit")
        if stored["review_state"] in OPEN_STATES:
            raise DeliveryFailure(
                f"SENAITE did not submit the result of sample {self.sample_id}. Its analysis may need an interim value "
                "or an attachment, or be assigned to another analyst."
            )
        if (stored["Result"], self._submitted_release(stored)) != (result, self.release.id):
            raise self._needs_person("now has another result than the one sent. Retract it, then send this again.")

    async def _clear(self, analysis: Item) -> None:
        """The open analysis that replaces a result inherits its remarks and, on a retest sample, its value."""
        stored = await self.senaite.update(analysis, Result="", Remarks=_remarks(self.release, analysis))
        if stored["Result"] or self.release.id not in (stored["Remarks"] or ""):
            raise DeliveryFailure(f"SENAITE did not clear the result of sample {self.sample_id}.")

    def _result_for(self, release: Release, analysis: Item) -> str | None:
        """The value of the matching result option. SENAITE itself would store any value, and show it as another's."""
        if not (options := analysis.get("ResultOptions")):
            is_text = analysis.get("ResultType") in {"string", "text"} or analysis.get("StringResult")
            return headline(release) if is_text else str(release.code)
        for field, wanted in [
            *([("ResultValue", str(release.family_code))] if release.family and release.call is None else []),
            ("ResultText", self._option_name(release)),
            ("ResultValue", str(release.code)),
            *([("ResultText", _NO_CALL)] if release.call is None else []),
        ]:
            values = [
                each["ResultValue"] for each in options if str(each[field]).strip().casefold() == wanted.casefold()
            ]
            if len(values) == 1:
                return str(values[0])
        return None

    def _option_name(self, release: Release) -> str:
        texts = self.message.destination.result_options
        name = release.call or (release.family if release.family in texts else str(release.outcome))
        return texts.get(name, name)

    def _needs_person(self, problem: str) -> DeliveryFailure:
        return DeliveryFailure(f"In SENAITE, sample {self.sample_id} {problem}", permanent=True)


def _remarks(release: Release, analysis: Item) -> str:
    """Ours take the place of our earlier ones. Remarks that the staff had written first are kept below them."""
    stored = analysis.get("Remarks") or ""
    theirs = stored.partition(_EARLIER_REMARKS)[2] if _MARKER.match(stored) else stored
    findings = [f"{finding.name}: {finding.value}" for finding in findings_of(release) if finding.value is not None]
    marker = f"GeneJury {release.status} result, message {release.id}, signed by {release.signed_by}"
    # SENAITE reads remarks as HTML, and drops whatever looks like a tag.
    ours = html.escape("\n".join([marker, *findings, *notes_of(release)]), quote=False)
    return ours + (theirs and _EARLIER_REMARKS + theirs)
