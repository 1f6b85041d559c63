"""Every file of one pipeline lists the same genes, so what is worked out about a list is kept for the next."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

Others = ParamSpec("Others")
Fact = TypeVar("Fact")
OfIds = Callable[Concatenate[Sequence[str], Others], Fact]

_LISTS = 4
_LENGTHS = range(500, 100_000)  # shorter lists take no time, and longer ones would hold much memory
_LONGEST_TEXT = 2**21


class _TooLongToKeepError(Exception):
    """A cache keeps nothing of a call that fails."""


def remembered(work_out: OfIds[Others, Fact]) -> OfIds[Others, Fact]:
    """For a function that depends on its arguments alone, and whose result nobody changes."""

    def work_out_to_keep(ids: Sequence[str], /, *others: Others.args, **named: Others.kwargs) -> Fact:
        if sum(map(len, ids)) >= _LONGEST_TEXT:  # Measured only here, so that a list which is found costs nothing.
            raise _TooLongToKeepError
        return work_out(ids, *others, **named)

    recall: Callable[..., Fact] = lru_cache(_LISTS)(work_out_to_keep)

    @wraps(work_out)
    def find(ids: Sequence[str], /, *others: Others.args, **named: Others.kwargs) -> Fact:
        if len(ids) in _LENGTHS:
            with suppress(_TooLongToKeepError):
                return recall(tuple(ids), *others, **named)
        return work_out(ids, *others, **named)

    return find


def lines_of(text: str) -> tuple[str, ...]:
    """The lines without the spaces around them. The same text gives the very same tuple, which compares at once."""
    return _recall_lines(text) if len(text) < _LONGEST_TEXT else _split_lines(text)


def _split_lines(text: str) -> tuple[str, ...]:
    return tuple(map(str.strip, text.split("\n")[:-1]))


_recall_lines = lru_cache(_LISTS)(_split_lines)
