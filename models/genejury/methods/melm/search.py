"""Search the panels of one gene, then of two, and so on."""

from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from genejury.data.arrays import Floats, Ints
from genejury.errors import LimitError
from genejury.methods.melm.machines import Machines, Merit

MOST_PANELS = 200_000


class Standings(NamedTuple):
    """The panels of one size, the best first."""

    panels: Ints
    accuracy: Floats
    error: Floats
    tried: int


def search_panels(machines: Machines, folds: Sequence[tuple[Ints, Ints]]) -> Iterator[Standings]:
    """Yield each size's standings, until one is good enough. `folds` is used only where there is a shortlist."""
    settings, genes = machines.settings, machines.values.shape[1]
    largest = min(settings.size, genes)
    _check_size(genes, largest, None if settings.beam == "all" else settings.beam)
    parents: Ints = np.empty((1, 0), np.intp)
    for _ in range(largest):
        panels = _grown(parents, genes)
        merit = machines.screen(panels)
        standings = screened = _in_order(panels, merit, merit.error.argsort(kind="stable"), len(panels))
        if settings.shortlist:
            shortlist = screened.panels if settings.shortlist == "all" else screened.panels[: settings.shortlist]
            merit = machines.validate(shortlist, folds)
            standings = _in_order(shortlist, merit, np.lexsort((merit.error, -merit.accuracy)), len(panels))
        yield standings
        if settings.good_enough is not None and standings.accuracy[0] >= settings.good_enough:
            return
        parents = screened.panels if settings.beam == "all" else screened.panels[: settings.beam]


def _in_order(panels: Ints, merit: Merit, order: Ints, tried: int) -> Standings:
    return Standings(panels[order], merit.accuracy[order], merit.error[order], tried)


def _grown(parents: Ints, genes: int) -> Ints:
    """Every distinct panel that is a parent and one more gene, with its genes in ascending order."""
    panels = np.column_stack([parents.repeat(genes, axis=0), np.tile(np.arange(genes), len(parents))])
    panels = np.sort(panels[(panels[:, :-1] != panels[:, -1:]).all(axis=1)], axis=1)
    panels = panels[np.lexsort(panels.T[::-1])]
    distinct: Ints = panels[np.diff(panels, axis=0, prepend=-1).any(axis=1)]
    return distinct


def _check_size(genes: int, largest: int, beam: int | None) -> None:
    counts = (comb(genes, size) for size in range(1, largest + 1))
    panels = sum(count if beam is None else min(count, beam * genes) for count in counts)
    if panels > MOST_PANELS:
        raise LimitError(
            f"Panels of up to {largest} of {genes:,} genes are more than the {MOST_PANELS:,} that a search may try. "
            "Lower `top` or `size`, or set `beam` so that only the best panels of each size grow."
        )
