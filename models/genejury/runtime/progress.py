"""How long work says how far it is."""

from collections.abc import Callable
from functools import partial

Progress = Callable[[str, float], None]
"""Called with a stage and the share of it that is done. Raising from it cancels the work."""


def of_stage(progress: Progress | None, stage: str) -> Callable[[float], None]:
    """The reporter of one stage's share, which does nothing if nobody listens."""
    return partial(progress, stage) if progress else lambda _share: None
