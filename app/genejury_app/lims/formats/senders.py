"""One try at getting a release to a destination."""

import asyncio
import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx

from genejury.errors import InputError
from genejury_app.cases.schemas import Release
from genejury_app.db.columns import now
from genejury_app.lims.formats.fhir import write_fhir
from genejury_app.lims.formats.files import write_csv, write_senaite
from genejury_app.lims.formats.oru import write_oru
from genejury_app.lims.formats.transport import (
    Setback,
    explain_failure,
    judge_acknowledgement,
    judge_fhir_response,
    judge_response,
)
from genejury_app.lims.formats.webhook import signing_headers, write_webhook
from genejury_app.lims.hl7 import mllp
from genejury_app.lims.schemas import NewDestination
from genejury_app.runtime.settings import MIB, Settings


@dataclass(frozen=True)
class Consignment:
    release: Release
    target: NewDestination
    settings: Settings

    def send(self) -> Setback | None:
        """Return what went wrong, if anything."""
        try:
            if self.target.format in {"csv", "senaite"}:
                return self._export()
            exchange = self._send_hl7() if self.target.format == "hl7" else self._post()
            return asyncio.run(asyncio.wait_for(exchange, self.settings.delivery_timeout_seconds))
        except InputError as error:
            return Setback(str(error), lasting=True)
        except (OSError, httpx.HTTPError, asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
            return Setback(explain_failure(error, self.settings.delivery_timeout_seconds))

    async def _send_hl7(self) -> Setback | None:
        target, url = self.target, httpx.URL(self.target.address or "")
        message = write_oru(
            self.release,
            application=target.application,
            facility=target.facility,
            processing_id=self.settings.hl7_processing_id,
        )
        tls = self._tls if url.scheme == "mllps" else None
        # A connection for each message, so that a late acknowledgement can never be taken for the next one's.
        reader, writer = await asyncio.open_connection(url.host, url.port, ssl=tls, limit=MIB)
        try:
            writer.write(mllp.frame(message))
            await mllp.await_frame(reader)
            return judge_acknowledgement(await mllp.read_rest(reader), self.release.id)
        finally:
            writer.transport.abort()  # A polite close would wait for a receiver that hangs.

    async def _post(self) -> Setback | None:
        secret = self.target.secret.get_secret_value() if self.target.secret else ""
        if self.target.format == "webhook":
            body = write_webhook(self.release)
            headers = {"Content-Type": "application/json", **signing_headers(self.release.id, body, secret, now())}
        else:
            body = write_fhir(self.release)
            headers = dict.fromkeys(["Content-Type", "Accept"], "application/fhir+json")
            headers |= {"Authorization": f"Bearer {secret}"} if secret else {}
        async with (
            httpx.AsyncClient(verify=self._tls, follow_redirects=False, trust_env=False, timeout=None) as client,  # noqa: S113
            client.stream("POST", self.target.address or "", content=body, headers=headers) as response,
        ):
            return judge_response(response) if self.target.format == "webhook" else judge_fhir_response(response)

    def _export(self) -> Setback | None:
        if not self.settings.export_folder:
            return Setback("GENEJURY_EXPORT_FOLDER is not set for the worker.")
        release, folder = self.release, self.settings.export_folder / self.target.name
        table = write_csv([release]) if self.target.format == "csv" else write_senaite([release], release.test_code)
        folder.mkdir(exist_ok=True)
        _write_whole(folder / f"{release.issued_at:%Y%m%dT%H%M%S%f}-{release.id}.csv", table)
        return None

    @property
    def _tls(self) -> ssl.SSLContext:
        return _client_tls(self.settings.delivery_ca, self.settings.delivery_certificate)


@cache
def _client_tls(authorities: Path | None, certificate: Path | None) -> ssl.SSLContext:
    tls = ssl.create_default_context()
    if authorities:
        tls.load_verify_locations(authorities)
    if certificate:
        tls.load_cert_chain(certificate)
    return tls


def _write_whole(path: Path, text: str) -> None:
    """An importer that watches the folder never sees part of the file."""
    unfinished = path.with_name(f".{path.name}.part")
    with unfinished.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
    # The new name must outlast a power cut too. Not every system lets a folder be synced.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
