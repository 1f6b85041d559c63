"""The ways in which the service refuses, besides the library's own. `web.problems` gives each its status."""

from genejury.errors import InputError, LimitError


class UnauthenticatedError(InputError):
    """The caller is not known."""


class ForbiddenError(InputError):
    """The caller is known, and may not do this."""


class NotFoundError(InputError):
    """There is no such record."""


class ConflictError(InputError):
    """The record's state does not allow this."""


class BusyError(InputError):
    """Too much work is waiting. The same request can succeed later."""


class TooManySamplesError(LimitError):
    """A request has more samples than the service allows, whatever their size."""
