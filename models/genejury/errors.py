"""The errors that a caller can cause and cure."""

from collections.abc import Collection
from itertools import islice


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the cure."""


class LimitError(InputError):
    """The input is larger than a documented limit."""


class BundleError(InputError):
    """The file is not a bundle, is damaged, or has a format that this release does not know."""


class ServerError(OSError):
    """A server could not be reached, or refused a request for another reason than its data."""

    def __init__(self, message: str, *, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if the server answered."""


def listed(names: Collection[object], *, most: int = 5) -> str:
    """Quote the first few names for a message, and count the rest."""
    shown = ", ".join(repr(str(name)) for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
