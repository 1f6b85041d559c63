"""Releases as CSV: a plain table, and the layout of SENAITE's two-dimensional importer."""

from collections.abc import Sequence

from genejury.errors import InputError
from genejury.io.spreadsheet import format_table, safe_cell
from genejury_app.cases.schemas import UNSIGNED, OrderReference, Release
from genejury_app.lims.formats.findings import notes_of, probability_of, votes_of

_COLUMNS = (
    "message_id,status,accession,test_code,placer_order,outcome,class,code,probability,votes,fired_rule,"
    "model,version,issued_at,signed_by,supersedes,notes"
)


def write_csv(releases: Sequence[Release]) -> str:
    return format_table(_COLUMNS.split(","), map(_row, releases))


def _row(release: Release) -> list[object]:
    called = release.call is not None
    return [
        release.id,
        release.status,
        release.accession,
        release.test_code,
        (release.order or OrderReference(id="")).placer_order,
        release.outcome,
        release.call,
        release.code,
        probability_of(release),
        votes_of(release) if called else None,
        release.fired_rule if called else None,
        release.model.name,
        release.model.version,
        release.issued_at.isoformat(timespec="seconds"),
        release.signed_by,
        release.supersedes,
        "\n".join(notes_of(release)),
    ]


def write_senaite(releases: Sequence[Release], test_code: str) -> str:
    """Signed releases of one test, oldest first. Of an accession's releases, only the last is written."""
    lines = [f",{test_code},{test_code}_PROB,{test_code}_VOTES,{test_code}_VERSION,end"]
    for release in {release.accession: release for release in releases}.values():
        _check_for_senaite(release)
        votes = (release.votes or {}).get(release.call or "", 0)
        lines.append(
            f"{release.accession},{release.code},{probability_of(release) or 0},{votes},{release.model.version},"
        )
    return "\n".join(lines) + "\n"


def _check_for_senaite(release: Release) -> None:
    if release.status in UNSIGNED:
        raise InputError(f"Release {release.id} is not signed, and SENAITE's layout has no status to say so.")
    # The importer splits at every comma and trims each cell, so such a result could land on another sample.
    accession = release.accession
    unfit = {",", '"'} & set(accession) or not accession.isprintable() or accession == "end"
    if unfit or accession != accession.strip() or accession != safe_cell(accession):
        raise InputError(f"SENAITE's layout cannot hold the accession {accession!r} of release {release.id}.")
