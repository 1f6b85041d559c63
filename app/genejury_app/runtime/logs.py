"""Logs as one JSON object a line. They hold no key, sample ID or expression value."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic_core import to_json

from genejury_app.db.database import DatabaseUnavailableError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_NOT_EXTRAS = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        facts = {name: value for name, value in vars(record).items() if name not in _NOT_EXTRAS}
        if record.exc_info and record.exc_info[1]:
            facts["error"] = _describe(record.exc_info[1])
        heading = {"time": datetime.now(UTC), "level": record.levelname.lower(), "message": record.getMessage()}
        return to_json(heading | {"request_id": request_id.get()} | facts, fallback=str).decode()


def _describe(error: BaseException) -> dict[str, object]:
    """An error's kind and place. Its message is left out, since most can quote the input."""
    if isinstance(error, DatabaseUnavailableError):
        return {"type": type(error).__name__, "message": str(error)}
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    cause = {"cause": _describe(error.__cause__)} if error.__cause__ else {}
    system = {"message": error.strerror} if isinstance(error, OSError) else {}
    return {"type": type(error).__name__, **system, "stack": frames, **cause}


def configure_logs() -> None:
    """Send this process's logs to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("genejury_app", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
