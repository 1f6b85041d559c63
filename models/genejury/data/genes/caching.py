"""Every file of one pipeline lists the same genes, so what is worked out about a list is kept for the next file."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, wraps
from typing import Any, Generic, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Ids = TypeVar("Ids")
Result = TypeVar("Result")


class RecentLists(Generic[Ids, Result]):
    """A function of a list of IDs, with its last few results. Safe to share between threads.

    Unlike `lru_cache` it compares the lists, which is many times as quick as hashing them.
    """

    def __init__(self, work_out: Callable[[Ids], Result], *, most: int) -> None:
        self._work_out = work_out
        self._recent: deque[tuple[Ids, Result]] = deque(maxlen=most)

    def __call__(self, ids: Ids) -> Result:
        for earlier, result in tuple(self._recent):
            if earlier is ids or earlier == ids:
                return result
        self._recent.appendleft((ids, result := self._work_out(ids)))
        return result


class IdList(tuple[str, ...]):
    """A column of IDs that holds the results of the `remembered` functions."""

    @cached_property
    def facts(self) -> dict[Hashable, object]:
        return {}


def remembered(work_out: Function) -> Function:
    """Keep a function's result with the `IdList` that is its first argument. Nobody may change that result."""

    @wraps(work_out)
    def recall(ids: Sequence[str], /, *others: Hashable) -> object:
        if not isinstance(ids, IdList):
            return work_out(ids, *others)
        if (key := (work_out, others)) not in ids.facts:
            ids.facts[key] = work_out(ids, *others)
        return ids.facts[key]

    return cast("Function", recall)
