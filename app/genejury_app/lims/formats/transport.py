"""What a receiver's answer means: delivered, worth another try, or not worth one."""

import asyncio
import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

import httpx

from genejury.errors import InputError
from genejury_app.lims.hl7.encoding import Segment, parse
from genejury_app.lims.hl7.mllp import FramingError, tls_fault

_PASSING_STATUSES = {408, 409, 425, 429}
_UNSUPPORTED = {"200", "201", "202", "203"}  # From table 0357: the message's type, event, processing ID or version.
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Setback:
    problem: str
    lasting: bool = False
    """Whether the same message would only meet the same refusal."""
    wait_seconds: float = 0
    """How long the receiver asked to be left alone."""


def judge_acknowledgement(reply: bytes, message_id: str) -> Setback | None:
    try:
        segments = {each.name: each for each in reversed(parse(reply))}
        msa, err = segments["MSA"], segments.get("ERR")
        status, answered, fault = msa.get(1), msa.get(2), err.get(3) if err else ""
    except (InputError, KeyError):
        return Setback("The receiver's answer is not an HL7 acknowledgement.")
    accepted = status in {"AA", "CA"}
    if answered != message_id and (answered or accepted):  # One that cannot read a message cannot quote its ID.
        return Setback("The receiver acknowledged another message than the one sent.")
    if accepted:
        return None
    # AR and CE also stand for trouble that has nothing to do with the message, such as a database that is down.
    lasting = status in {"AE", "CR"} or fault in _UNSUPPORTED
    quoted = f"{status} {_explanation(msa, err)}".strip()[:_LONGEST_QUOTE]
    return Setback(f"The receiver answered {quoted!r}.", lasting=lasting)


def _explanation(msa: Segment, err: Segment | None) -> str:
    with suppress(InputError):
        return (err and (err.get(8) or err.get(7))) or msa.get(3) or (err.get(3, 2) if err else "")
    return ""


def judge_response(response: httpx.Response) -> Setback | None:
    """Only the status is kept. A body can echo the request's headers, and with them the secret."""
    if response.is_success:
        return None
    status = response.status_code
    problem = f"The receiver answered {status} {httpx.codes.get_reason_phrase(status)}".strip() + "."
    if response.is_redirect:
        return Setback(f"{problem} Redirects are not followed: change the destination's address.", lasting=True)
    wait = response.headers.get("retry-after", "")
    passing = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _PASSING_STATUSES
    return Setback(problem, lasting=not passing, wait_seconds=float(wait) if wait.isdecimal() else 0)


def judge_fhir_response(response: httpx.Response) -> Setback | None:
    """A portal or a sign-in page answers 200 to anything, and files nothing."""
    if response.is_success and response.headers.get("content-type", "").lower().startswith("text/html"):
        return Setback("The receiver answered with a web page. The address must be a FHIR server's base.", lasting=True)
    return judge_response(response)


def explain_failure(error: Exception, timeout_seconds: float) -> str:
    """Why there was no answer to judge. A library's own message is never quoted, as it can hold the address."""
    match error:
        case TimeoutError():
            return f"No answer came within {timeout_seconds:g} seconds."
        case asyncio.IncompleteReadError() | httpx.RemoteProtocolError():
            return "The receiver closed the connection without a proper answer."
        case FramingError() | asyncio.LimitOverrunError():
            return "The receiver's answer is not an MLLP frame."
        case _:
            return f"It could not be sent: {_root_cause(error)}."


def _root_cause(error: BaseException) -> str:
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({tls_fault(error)})"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else "the host's name is not known"
    deeper = error.__cause__ or error.__context__
    return _root_cause(deeper) if deeper else "the connection failed"
