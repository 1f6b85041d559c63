from dataclasses import dataclass
from enum import StrEnum

from genejury_app.runtime.errors import ForbiddenError


class Role(StrEnum):
    READ = "read"
    PREDICT = "predict"
    TRAIN = "train"
    APPROVE = "approve"
    MONITOR = "monitor"
    ADMIN = "admin"


COHORT_READERS = (Role.READ, Role.TRAIN, Role.APPROVE)
"""What is known about a cohort names its samples, which a key that only predicts has no need of."""


@dataclass(frozen=True)
class Caller:
    """An account that has proved who it is, and the roles that it acts with."""

    account: str
    roles: frozenset[Role]

    def may(self, *roles: Role) -> bool:
        """Whether the caller has one of the roles. An admin has them all."""
        return Role.ADMIN in self.roles or not self.roles.isdisjoint(roles)

    def require(self, *roles: Role) -> None:
        if not self.may(*roles):
            raise ForbiddenError(f"This needs the role {' or '.join(roles)}, which {self.account} does not have here.")
