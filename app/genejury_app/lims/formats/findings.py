"""A release as named values and sentences, which every format is written from."""

from typing import NamedTuple

from genejury_app.cases.schemas import UNSIGNED, Release
from genejury_app.lims.schemas import FormatOptions

RESEARCH_USE = "FOR RESEARCH USE ONLY. Not for a patient's care."
_METHODS = {"committee": "the committee", "efunn": "EFuNN", "melm": "MELM"}


class Finding(NamedTuple):
    code: str
    name: str
    value: str | float | None


def headline(release: Release) -> str:
    """The class or else, in words that nobody can take for a class, why there is none."""
    if release.call is not None:
        return release.call
    causes = ", ".join(reason.code for reason in release.reasons)
    family = f"; FAMILY: {release.family}" if release.family else ""
    return f"NO CLASS: {release.outcome or release.status}" + (f" ({causes})" if causes else "") + family


def votes_of(release: Release) -> str | None:
    if release.votes is None:
        return None
    counts = sorted(release.votes.items(), key=lambda vote: -vote[1])
    return "; ".join(f"{name}: {count}" for name, count in [*counts, ("abstained", release.abstained)])


def rule_of(release: Release) -> str | None:
    """The rule of a call. A receiver may show it without the notes, so it says itself if it names another class."""
    if release.fired_rule and not release.fired_rule.endswith(f" THEN {release.call}"):
        return f"DISAGREES with the call, and was outweighed: {release.fired_rule}"
    return release.fired_rule


def findings_of(release: Release) -> list[Finding]:
    """The class first. Every release has the same findings, so a correction leaves none of the earlier values behind.

    A refusal's votes and rule name classes, and go in its notes, out of reach of a receiver that files values.
    """
    code, name, called = release.test_code, release.test_name, release.call is not None
    # The receivers of a model that has no families need not know of these two.
    family = [
        Finding(f"{code}_FAMILY", "Family", release.family),
        Finding(f"{code}_FAMILY_CODE", "Family code", release.family_code),
    ]
    return [
        Finding(code, name, headline(release)),
        Finding(f"{code}_CODE", "Class code", release.code),
        Finding(f"{code}_OUTCOME", "Outcome", release.outcome),
        Finding(f"{code}_PROB", "Probability of the class", probability_of(release)),
        Finding(f"{code}_VOTES", "Votes of the committee", votes_of(release) if called else None),
        Finding(f"{code}_RULE", "Fired rule", rule_of(release) if called else None),
        Finding(f"{code}_MODEL", "Model", f"{release.model.name} version {release.model.version}"),
        *(family if release.reports_family else []),
    ]


def findings_for(release: Release, options: FormatOptions) -> list[Finding]:
    """The findings as that receiver needs them. OpenELIS skips an empty value, and would keep the earlier one."""
    findings = findings_of(release)
    if options.preset != "openelis":
        return findings
    placeholder = "WITHDRAWN" if release.status == "withdrawn" else "NONE"
    return [finding._replace(value=placeholder) if finding.value is None else finding for finding in findings]


def probability_of(release: Release) -> float | None:
    return None if release.probability is None else round(release.probability, 4)


def notes_of(release: Release) -> list[str]:
    notes = [RESEARCH_USE] if release.research_use else []
    if release.reason:
        notes.append(f"{release.status.capitalize()}: {release.reason}")
    notes += [f"No class ({reason.code}): {reason.message}" for reason in release.reasons]
    if release.call is None:
        evidence = {
            "Cannot be ruled out": "; ".join(release.differential),
            "Votes": votes_of(release),
            "Rule": release.fired_rule,
        }
        notes += [f"{name}, not a call: {text}" for name, text in evidence.items() if text]
    if release.dissent:
        choices = "; ".join(f"{_METHODS.get(method, method)} chose {call}" for method, call in release.dissent.items())
        notes.append(f"The methods disagreed: {choices}. Weighed together, they give {release.call}.")
    if release.composition:
        notes.append(release.composition.description)
    notes += release.limitations
    if release.status == "preliminary":  # To HL7 and FHIR, that status alone means an early result that is verified.
        notes.append("Nobody has signed this result out yet.")
    if release.comment:
        notes.append(release.comment)
    return notes


def marked_if_superseded(release: Release) -> Release:
    """For a release that is looked up later. One that is delivered must read the same on every try.

    Filed by mistake, it must not bring back the old class. So that goes in a note, and the series is left.
    """
    if not release.superseded_by:
        return release
    reason = f"SUPERSEDED by message {release.superseded_by}. It had said: {headline(release)}"
    void = release.taken_back("cancelled" if release.status in UNSIGNED else "withdrawn")
    return void.model_copy(update={"reason": reason, "series": release.id, "signed_by": None})
