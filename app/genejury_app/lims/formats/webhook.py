"""A release as a Standard Webhook."""

from datetime import datetime

from pydantic_core import to_json
from standardwebhooks import Webhook

from genejury_app.cases.schemas import Release


def write_webhook(release: Release) -> str:
    data = release.model_dump(exclude={"superseded_by"})  # It could change between two tries.
    return to_json({"type": f"result.{release.status}", "timestamp": release.issued_at, "data": data}).decode()


def signing_headers(message_id: str, body: str, secret: str, moment: datetime) -> dict[str, str]:
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, moment, body),
    }
