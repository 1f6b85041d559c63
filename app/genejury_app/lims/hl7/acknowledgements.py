"""Acknowledgements, in the original and the enhanced mode: those that we send, and those that we get."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

from genejury.errors import InputError
from genejury_app.db.columns import now
from genejury_app.lims.hl7.encoding import Segment, components, escape, header, parse, segment

ORDER_MESSAGES = {
    ("OML", "O21"): "ORL^O22^ORL_O22",
    ("OML", "O33"): "ORL^O34^ORL_O34",
    ("ORM", "O01"): "ORR^O02^ORR_O02",
}
"""The type and event of each message that is taken, and the type of its application acknowledgement."""

_UNSUPPORTED = {"200", "201", "202", "203"}  # From table 0357: the message's type, event, processing ID or version.
_LONGEST_EXPLANATION = 250


class Fault(Enum):
    """From table 0357: the code, its text, and MSA-1 in the original and in the enhanced mode."""

    SEGMENTS = ("100", "Segment sequence error", "AE", "CE")
    MISSING = ("101", "Required field missing", "AE", "CE")
    DATA = ("102", "Data type error", "AE", "CE")
    UNKNOWN_VALUE = ("103", "Table value not found", "AE", "CE")
    MESSAGE_TYPE = ("200", "Unsupported message type", "AR", "CR")
    PROCESSING_ID = ("202", "Unsupported processing id", "AR", "CR")
    VERSION = ("203", "Unsupported version id", "AR", "CR")
    UNKNOWN_ORDER = ("204", "Unknown key identifier", "AE", "CE")
    CONFLICT = ("205", "Duplicate key identifier", "AE", "CE")
    LOCKED = ("206", "Application record locked", "AE", "CE")
    INTERNAL = ("207", "Application internal error", "AR", "CE")


class RefusalError(InputError):
    def __init__(self, fault: Fault, explanation: str) -> None:
        super().__init__(explanation)
        self.fault = fault


def acknowledge(msh: Segment | None, refusal: RefusalError | None = None) -> list[str]:
    """The replies that the message with this header asks for, in order: none, one or two."""
    *_, application, accept = refusal.fault.value if refusal else ("AA", "CA")
    accept_when, application_when = _condition(msh, 15), _condition(msh, 16)
    if accept_when in {"", "NE"} and not application_when:
        return [_reply(msh, application, refusal)]

    wants_application = _is_wanted(application_when, success=refusal is None)
    # A sender repeats a message after CE. A fault of the content is the application's to report, if it may.
    if application == "AE" and wants_application:
        accept = "CA"
    replies = []
    if _is_wanted(accept_when, success=accept == "CA"):
        replies.append(_reply(msh, accept, None if accept == "CA" else refusal))
    if wants_application and (accept == "CA" or not replies):
        replies.append(_reply(msh, application, refusal, acknowledgements="NE"))
    return replies


def _condition(msh: Segment | None, field: int) -> str:
    """A value that is not in table 0155 counts as empty, so that a sender's slip does not silence every reply."""
    value = _read(msh, field)
    return value if value in {"AL", "NE", "ER", "SU"} else ""


def _is_wanted(condition: str, *, success: bool) -> bool:
    """Table 0155: always, never, on an error only, or on success only."""
    return condition in {"AL", "SU" if success else "ER"}


def _reply(msh: Segment | None, status: str, refusal: RefusalError | None, *, acknowledgements: str = "") -> str:
    kind = components("ACK", _read(msh, 9, 2), "ACK")
    if status in {"AA", "AE"}:
        kind = ORDER_MESSAGES.get((_read(msh, 9), _read(msh, 9, 2)), kind)
    application, facility = (components(*(_read(msh, field, part) for part in (1, 2, 3))) for field in (3, 4))
    reply = header(
        kind,
        secrets.token_hex(10).upper(),
        now(),
        receiver=(application, facility),
        processing_id=escape(_read(msh, 11)) or "P",
        acknowledgements=acknowledgements,
    )
    reply += segment("MSA", {1: status, 2: escape(_read(msh, 10)) or '""'})
    if refusal:
        code, text, *_ = refusal.fault.value
        explanation = escape(str(refusal)[:_LONGEST_EXPLANATION])
        reply += segment("ERR", {3: components(code, text, "HL70357"), 4: "E", 8: explanation})
    return reply


def _read(source: Segment | None, field: int, component: int = 1) -> str:
    """That text, or nothing where it is missing or cannot be decoded."""
    with suppress(InputError):
        return source.get(field, component) if source else ""
    return ""


@dataclass(frozen=True)
class Acknowledgement:
    """A receiver's reply to a message of ours."""

    status: str
    message_id: str
    error_code: str
    explanation: str

    @property
    def accepts(self) -> bool:
        return self.status in {"AA", "CA"}

    @property
    def refuses_for_good(self) -> bool:
        """AR and CE also stand for trouble such as a database that is down. From HAPI, so does AE with 207."""
        is_internal = self.error_code == Fault.INTERNAL.value[0]
        return (self.status in {"AE", "CR"} and not is_internal) or self.error_code in _UNSUPPORTED


def read_acknowledgement(reply: bytes) -> Acknowledgement | None:
    """None if the reply is something else."""
    try:
        segments = {each.name: each for each in reversed(parse(reply))}
        msa, err = segments["MSA"], segments.get("ERR")
        explanation = _read(err, 8) or _read(err, 7) or _read(msa, 3) or _read(err, 3, 2)
        error_code = _read(err, 3) or _read(err, 1, 4)  # Before version 2.5 it was in ERR-1.
        return Acknowledgement(msa.get(1), msa.get(2), error_code, explanation[:_LONGEST_EXPLANATION])
    except (InputError, KeyError):
        return None
