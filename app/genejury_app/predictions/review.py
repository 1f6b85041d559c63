"""Stored inputs, judged again: by the same version to check it, or by another to see what it would change."""

from collections.abc import Iterator
from functools import cache
from math import isclose
from typing import Any

import sqlalchemy as sa

from genejury.data.profiles import Profiles, Reading
from genejury.results import Result
from genejury_app.db.paging import Paging
from genejury_app.predictions.schemas import Answer, ChangedCall, Comparison, Replay
from genejury_app.predictions.service import find_input, get_input, get_prediction, list_newest_results
from genejury_app.registry.service import Served, get_served
from genejury_app.runtime.settings import Settings, hgnc_of

_TOLERANCE = 1e-5


def replay(connection: sa.Connection, prediction_id: str) -> Replay:
    stored = get_prediction(connection, prediction_id)
    served = get_served(connection, stored.model.name, stored.model.version)
    [replayed] = served.model.judge(get_input(connection, prediction_id))
    differences = list(
        _differences(stored.model_dump(include=set(Result.model_fields), exclude_unset=True), replayed.model_dump(), "")
    )
    return Replay(same=not differences, differences=differences, stored=stored, replayed=replayed)


def _differences(stored: Any, replayed: Any, path: str) -> Iterator[str]:
    """A later release may add fields to a result, and word its messages anew. Neither counts as a difference."""
    if isinstance(stored, list) and isinstance(replayed, list) and len(stored) == len(replayed):
        stored, replayed = dict(enumerate(stored)), dict(enumerate(replayed))
    if isinstance(stored, dict) and isinstance(replayed, dict) and stored.keys() <= replayed.keys():
        for key in stored:
            if key != "message":
                yield from _differences(stored[key], replayed[key], f"{path}/{key}")
    elif isinstance(stored, float) and isinstance(replayed, float):
        if not isclose(stored, replayed, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield path
    elif stored != replayed:
        yield path


def compare(connection: sa.Connection, name: str, number: int, paging: Paging, settings: Settings) -> Comparison:
    """Put a page of the model's stored samples, newest first and each once, to that version and to the active one."""
    candidate, active = get_served(connection, name, number), get_served(connection, name)
    genes_of = cache(lambda version: get_served(connection, name, version).model.genes)
    lacks_genes = cache(lambda stored, judging: not set(genes_of(judging)) <= set(genes_of(stored)))
    page, compared, changes = list_newest_results(connection, paging, model=name), 0, []
    for stored in page.items:
        if not (profile := find_input(connection, stored.id)):
            continue
        reading = _as_reading(profile, genes_of(stored.model.version))
        before, after = (
            _answer(served, reading, settings, partial=lacks_genes(stored.model.version, served.version.version))
            for served in (active, candidate)
        )
        if before and after:
            compared += 1
            if before.differs_from(after):
                changes.append(ChangedCall(prediction=stored.id, sample=stored.sample, active=before, candidate=after))
    return Comparison(
        active=active.version.version,
        candidate=number,
        compared=compared,
        not_comparable=len(page.items) - compared,
        new_genes=len(set(candidate.model.genes) - set(active.model.genes)),
        changes=changes,
        next_cursor=page.next_cursor,
    )


def _as_reading(profiles: Profiles, genes: tuple[str, ...]) -> Reading:
    return Reading(samples=profiles.samples, genes=genes, values=profiles.values, unit=profiles.unit)


def _answer(served: Served, reading: Reading, settings: Settings, *, partial: bool) -> Answer | None:
    """A stored input has only its own version's genes. A QC failure of such a `partial` input is not the sample's."""
    [result] = served.model.predict(reading, hgnc=hgnc_of(settings))
    return None if partial and result.outcome == "qc_failed" else Answer.model_validate(result, from_attributes=True)
