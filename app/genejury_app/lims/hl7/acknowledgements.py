"""The replies to messages that arrive, as chapter 2 of HL7 v2.5.1 has them."""

import secrets
from contextlib import suppress
from enum import Enum

from genejury.errors import InputError
from genejury_app.db.columns import now
from genejury_app.lims.hl7.encoding import Segment, components, escape, header, segment

_RESPONSES = {"OML": "ORL^O22^ORL_O22", "ORM": "ORR^O02^ORR_O02"}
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


def acknowledge(msh: Segment | None, refusal: RefusalError | None = None) -> str:
    """The reply to the message with that header. A sender that asks for a commit's acknowledgement gets that kind."""

    def asked(field: int, component: int = 1) -> str:
        with suppress(InputError):
            return msh.get(field, component) if msh else ""
        return ""

    code, text, original, enhanced = refusal.fault.value if refusal else ("", "", "AA", "CA")
    status = enhanced if asked(15) in {"AL", "SU", "ER"} else original
    general = components("ACK", asked(9, 2), "ACK")
    kind = _RESPONSES.get(asked(9), general) if status in {"AA", "AE"} else general
    application, facility = (components(*(asked(field, part) for part in (1, 2, 3))) for field in (3, 4))
    processing_id = escape(asked(11)) or "P"
    reply = header(
        kind, secrets.token_hex(10).upper(), now(), receiver=(application, facility), processing_id=processing_id
    )
    reply += segment("MSA", {1: status, 2: escape(asked(10)) or '""'})
    if refusal:
        explanation = escape(str(refusal)[:_LONGEST_EXPLANATION])
        reply += segment("ERR", {3: components(code, text, "HL70357"), 4: "E", 8: explanation})
    return reply
