"""A release as a Standard Webhook."""

import re
from http import HTTPStatus

from pydantic_core import to_json
from standardwebhooks import Webhook

from genejury.errors import InputError
from genejury_app.cases.schemas import Release
from genejury_app.db.columns import now
from genejury_app.lims.formats.transport import DeliveryFailure, HttpClient, OutboundMessage, failure_of
from genejury_app.lims.schemas import NewDestination

_KEY = r"whsec_(?:[A-Za-z0-9+/]{4}){8,21}(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"  # 24 to 64 bytes.


def write_webhook(release: Release) -> str:
    data = release.model_dump(exclude={"superseded_by"})  # It could change between two tries.
    return to_json({"type": f"result.{release.status}", "timestamp": release.issued_at, "data": data}).decode()


async def send(message: OutboundMessage) -> None:
    """As the standard asks, any answer but 2xx is tried again, except 410, which disables the destination."""
    body, moment = write_webhook(message.release), now()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message.release.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(message.destination.plain_secret).sign(message.release.id, moment, body),
    }
    async with (
        HttpClient(message.destination, message.settings) as client,
        client.stream("POST", client.address, content=body, headers=headers) as response,
    ):
        if response.status_code == HTTPStatus.GONE:
            problem = "The receiver answered 410 Gone: it wants no more messages. The destination is now disabled."
            raise DeliveryFailure(problem, permanent=True, disables_destination=True)
        if not response.is_success:
            raise failure_of(response, always_retry=True)


def check_settings(destination: NewDestination) -> None:
    if not re.fullmatch(_KEY, destination.plain_secret):
        raise InputError("A webhook needs a `secret`: whsec_ and then what `openssl rand -base64 32` prints.")
