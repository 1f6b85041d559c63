"""Releases as CSV files in the export folder: a plain table, or the layout of SENAITE's two-dimensional importer."""

import csv
import os
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from genejury.errors import InputError
from genejury.io.spreadsheet import format_table, safe_cell
from genejury_app.cases.schemas import UNSIGNED, OrderReference, Release
from genejury_app.lims.formats.findings import notes_of, probability_of, rule_of, votes_of
from genejury_app.lims.formats.transport import DeliveryFailure, OutboundMessage
from genejury_app.lims.schemas import NewDestination
from genejury_app.runtime.settings import Settings

_COLUMNS = (
    "message_id,status,accession,test_code,placer_order,outcome,class,code,probability,votes,fired_rule,"
    "model,version,issued_at,signed_by,supersedes,notes,family,family_code"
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
        rule_of(release) if called else None,
        release.model.name,
        release.model.version,
        release.issued_at.isoformat(timespec="seconds"),
        release.signed_by,
        release.supersedes,
        "\n".join(notes_of(release)),
        release.family,
        release.family_code,
    ]


def write_senaite(releases: Sequence[Release], test_code: str) -> str:
    """Signed releases of one test, oldest first. Of an accession's releases, only the last is written."""
    with_family = any(release.reports_family for release in releases)
    headings = [test_code + suffix for suffix in ["", "_PROB", "_VOTES", "_VERSION", *["_FAMILY"] * with_family]]
    lines = [",".join(["", *headings, "end"])]
    for release in {release.accession: release for release in releases}.values():
        _check_for_senaite(release)
        votes = (release.votes or {}).get(release.call or "", 0)
        values = [release.code, probability_of(release) or 0, votes, release.model.version, release.family_code or 0]
        lines.append(",".join(map(str, [release.accession, *values[: len(headings)], ""])))
    return "\n".join(lines) + "\n"


def _check_for_senaite(release: Release) -> None:
    if release.status in UNSIGNED:
        raise InputError(f"Release {release.id} is not signed, and SENAITE's layout has no status to say so.")
    # The importer trims each cell, and skips a row that starts with "end". No sample ID of its own needs quotes.
    accession = release.accession
    unfit = {",", '"'} & set(accession) or not accession.isprintable() or accession == "end"
    if unfit or accession != accession.strip() or accession != safe_cell(accession):
        raise InputError(f"SENAITE's layout cannot hold the accession {accession!r} of release {release.id}.")


async def send_csv(message: OutboundMessage) -> None:
    _export(message, write_csv([message.release]))


async def send_senaite(message: OutboundMessage) -> None:
    # A second file would leave the first class standing beside the new probability, votes and version.
    if message.earlier:
        raise DeliveryFailure(
            "SENAITE's file import never replaces a result. Change this one in SENAITE by hand, then give this "
            "message up.",
            permanent=True,
        )
    _export(message, write_senaite([message.release], message.release.test_code))


async def check_folder(destination: NewDestination, settings: Settings) -> str:
    with NamedTemporaryFile(dir=_folder_of(destination, settings), prefix=".", suffix=".part"):
        return "Its folder can be written to."


def _folder_of(destination: NewDestination, settings: Settings) -> Path:
    if not settings.export_folder:
        raise DeliveryFailure("The service has no export folder. Its administrator must set one.")
    folder = settings.export_folder / destination.name
    if not folder.exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        # The importer runs as another user, of our group. SENAITE's keeps its list of imported files in the folder.
        for_group = stat.S_IRWXG if destination.format == "senaite" else stat.S_IRGRP | stat.S_IXGRP
        with suppress(PermissionError):  # Some network shares have no modes.
            folder.chmod(folder.stat().st_mode | for_group)
    return folder


def _export(message: OutboundMessage, table: str) -> None:
    release, folder = message.release, _folder_of(message.destination, message.settings)
    _write_whole(folder / f"{release.issued_at:%Y%m%dT%H%M%S%f}-{release.id}.csv", table)


def find_exports(settings: Settings, release_ids: Collection[str]) -> list[Path]:
    """The files of those releases that are still in the export folder, finished or not."""
    files = settings.export_folder.glob("*/*-*.csv*") if settings.export_folder and release_ids else []
    return [file for file in files if file.name.rpartition("-")[2].partition(".")[0] in release_ids]


def rewrite_notes(file: Path, change: Callable[[str], str]) -> None:
    """Change an exported table's notes, which are its only free text. SENAITE's layout has none."""
    with suppress(FileNotFoundError):  # The importer has just taken it.
        with file.open(encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table))
        changed = [{**row, "notes": change(row["notes"])} if "notes" in row else row for row in rows]
        if changed != rows:
            _write_whole(file, format_table(list(rows[0]), (list(row.values()) for row in changed)))


def _write_whole(path: Path, table: str) -> None:
    """An importer that watches the folder never sees part of the file."""
    unfinished = path.with_name(f".{path.name}.part")
    with unfinished.open("wb") as file:
        with suppress(PermissionError):
            unfinished.chmod(0o640)
        file.write(table.encode())
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
    # The new name must outlast a power cut too. Not every system lets a folder be synced.
    with suppress(OSError):
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
