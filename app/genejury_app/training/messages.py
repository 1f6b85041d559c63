"""What a training's process tells its worker: any number of `Status`, then one `Ending`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    stage: str
    share: float


@dataclass(frozen=True, kw_only=True)
class Done:
    bundle: bytes
    warnings: list[str]
    findings: str
    exploration: str | None
    """Like `findings` it is JSON, which the worker stores without looking into it."""


@dataclass(frozen=True)
class Failed:
    """Another try would end the same way."""

    error: str


@dataclass(frozen=True)
class Interrupted:
    """Another try may succeed. The cause goes into the audit trail, so it names no sample."""

    cause: str


@dataclass(frozen=True)
class Released:
    """The worker is shutting down, or the database was away. It says nothing about the training."""


Ending = Done | Failed | Interrupted | Released
