"""Find results under different sample IDs whose profiles are the same, or nearly so.

Sketches narrow the stored results down to a few candidates, and the stored values decide.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from genejury.data.arrays import Floats
from genejury.preprocessing.normaliser import normal_scores
from genejury_app.cases.access import results_of
from genejury_app.cases.schemas import Copy
from genejury_app.cases.tables import STATUS_OF_RESULT
from genejury_app.predictions.service import get_input
from genejury_app.predictions.sketches import SKETCH_BYTES
from genejury_app.predictions.tables import predictions
from genejury_app.registry.tables import versions

_RESULTS_SEARCHED = 100_000
_CANDIDATES = 5
MOST_DIFFERING_BITS = 20
LEAST_CORRELATION = 0.995
"""Different specimens stay below it: see benchmarks/copies.py."""
_FEWEST_GENES_RANKED = 50
_ENOUGH_GENES_RANKED = 1000

_IS_A_PATIENTS = STATUS_OF_RESULT.not_in(["research_use", "control", "dismissed"])
_COMPARED = (predictions.c.outcome != "qc_failed") & predictions.c.sketch.is_not(None)


def find_copies(
    connection: sa.Connection, prediction_ids: Sequence[str], *, owner: str | None = None
) -> dict[str, list[Copy]]:
    """For each of the results that has copies, up to five of them. Results for research use and controls have none."""
    wanted = (
        sa.select(*predictions.c["id", "sample", "sketch"], versions.c.gene_order)
        .join(versions)
        .where(predictions.c.id.in_(prediction_ids), _COMPARED, _IS_A_PATIENTS)
    )
    by_gene_order = defaultdict(list)
    for result in connection.execute(wanted):
        by_gene_order[result.gene_order].append(result)
    values_of = cache(lambda prediction_id: get_input(connection, prediction_id).values[0])
    copies = defaultdict(list)
    for gene_order, results in by_gene_order.items():
        candidates_for = _find_candidates(connection, gene_order, {result.sketch for result in results}, owner)
        for result in results:
            others = [other for other in candidates_for[result.sketch] if other.sample != result.sample]
            for other in others[:_CANDIDATES]:
                own, its = values_of(result.id), values_of(other.id)
                identical = np.array_equal(own, its, equal_nan=True)
                if identical or rank_correlation(own, its) >= LEAST_CORRELATION:
                    copy = Copy(
                        prediction=other.id, sample=other.sample, identical=identical, created_at=other.created_at
                    )
                    copies[result.id].append(copy)
    return dict(copies)


def _find_candidates(
    connection: sa.Connection, gene_order: str, sketches: set[str], owner: str | None
) -> dict[str, list[sa.Row[*tuple[Any, ...]]]]:
    """For each sketch, the results with a close one, the closest first."""
    alike = connection.execute(sa.select(versions.c.name, versions.c.version).filter_by(gene_order=gene_order))
    same_genes = sa.or_(*((predictions.c.model == name) & (predictions.c.version == number) for name, number in alike))
    searched = (
        sa.select(*predictions.c["id", "sample", "created_at", "sketch"])
        .where(same_genes.is_(True), _COMPARED)  # IS TRUE keeps it on the index that holds all these columns.
        .order_by(predictions.c.id.desc())
        .limit(_RESULTS_SEARCHED)
        .subquery()
    )
    # As one string, they reach Python several times faster than as rows.
    stored = _as_words(connection.scalar(sa.select(sa.func.aggregate_strings(searched.c.sketch, ""))) or "")
    close = {sketch: _closest(stored, sketch) for sketch in sketches}
    with_close_sketch = sa.select(searched.c.id).where(searched.c.sketch.in_(set().union(*close.values())))
    found = sa.select(*predictions.c["id", "sample", "created_at", "sketch"]).where(
        predictions.c.id.in_(with_close_sketch), _IS_A_PATIENTS, *results_of(owner)
    )
    by_sketch = defaultdict(list)
    for row in connection.execute(found.order_by(predictions.c.id)):
        by_sketch[row.sketch].append(row)
    return {sketch: [row for other in others for row in by_sketch[other]] for sketch, others in close.items()}


def _as_words(sketches: str) -> NDArray[np.uint64]:
    """Words x sketches, which NumPy compares faster than the other way round."""
    return np.frombuffer(bytes.fromhex(sketches), np.uint64).reshape(-1, SKETCH_BYTES // 8).T.copy()


def _closest(stored: NDArray[np.uint64], sketch: str) -> list[str]:
    distances = np.bitwise_count(stored ^ _as_words(sketch)).sum(axis=0, dtype=np.uint16)
    close = np.flatnonzero(distances <= MOST_DIFFERING_BITS)
    in_order = (stored[:, column].tobytes().hex() for column in close[np.argsort(distances[close], kind="stable")])
    return list(dict.fromkeys(in_order))[: _CANDIDATES + 1]


def rank_correlation(first: Floats, second: Floats) -> float:
    """Over genes that both have. It is 0 where they are so few that ranks could agree by chance."""
    both = np.stack([first, second])[:, ~np.isnan(first + second)]
    both = both[:, :: max(1, both.shape[1] // _ENOUGH_GENES_RANKED)]
    if both.shape[1] < _FEWEST_GENES_RANKED:
        return 0
    return float(np.asarray(np.corrcoef(normal_scores(both)))[0, 1])
