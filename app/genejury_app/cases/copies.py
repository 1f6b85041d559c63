"""Find results under different sample IDs whose profiles are the same, or nearly so.

Sketches narrow the stored results down to a few candidates, and the stored values decide. An index finds an equal
sketch among results of any age. A close one takes a scan, so only results stored around the same time are searched.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from genejury.data.arrays import Floats
from genejury.preprocessing.normaliser import normal_scores
from genejury_app.cases.access import results_of
from genejury_app.cases.schemas import Copy
from genejury_app.cases.tables import STATUS_OF_RESULT
from genejury_app.db.paging import along_index
from genejury_app.predictions.service import get_input
from genejury_app.predictions.sketches import SKETCH_BYTES
from genejury_app.predictions.tables import predictions
from genejury_app.registry.tables import versions

NEIGHBOURS = 10_000
"""How many of the results stored before a result, and how many after, are searched for a sketch that is only close."""
_CANDIDATES = 5
_MOST_WITH_ONE_SKETCH = 40
MOST_DIFFERING_BITS = 20
LEAST_CORRELATION = 0.995
"""Different specimens stay below it: see benchmarks/copies.py."""
_FEWEST_GENES_RANKED = 50
_ENOUGH_GENES_RANKED = 1000

_Row = sa.Row[*tuple[Any, ...]]
_COMPARED = (
    sa.select(*predictions.c["id", "sample", "sketch", "created_at"], versions.c.gene_order)
    .join_from(predictions, versions)
    .where(predictions.c.outcome != "qc_failed", STATUS_OF_RESULT.not_in(["research_use", "control", "dismissed"]))
)
_others = predictions.alias("others")
_SHARES_ITS_SKETCH = sa.exists().where(
    _others.c.sketch == predictions.c.sketch, _others.c.sample != predictions.c.sample
)


def find_copies(
    connection: sa.Connection, prediction_ids: Sequence[str], *, owner: str | None = None
) -> dict[str, list[Copy]]:
    """For each of the results that has copies, up to five of them. Results for research use and controls have none."""
    wanted = _COMPARED.add_columns(_SHARES_ITS_SKETCH.label("is_shared")).where(predictions.c.id.in_(prediction_ids))
    if not (results := [result for result in connection.execute(wanted) if result.sketch]):
        return {}
    neighbours = _sketches_around(connection, [result.id for result in results])
    values_of = cache(lambda prediction_id: get_input(connection, prediction_id).values[0])
    copies = defaultdict(list)
    for result in results:
        sketches = ([result.sketch] if result.is_shared else []) + _close_to(neighbours, result.sketch)
        found = (_find_with_sketch(connection, sketch, result, owner) for sketch in sketches)
        for other in islice(chain.from_iterable(found), _CANDIDATES):
            own, its = values_of(result.id), values_of(other.id)
            identical = np.array_equal(own, its, equal_nan=True)
            if identical or rank_correlation(own, its) >= LEAST_CORRELATION:
                copy = Copy(prediction=other.id, sample=other.sample, identical=identical, created_at=other.created_at)
                copies[result.id].append(copy)
    return dict(copies)


def _sketches_around(connection: sa.Connection, prediction_ids: Sequence[str]) -> NDArray[np.uint64]:
    key, first, last = predictions.c.id, min(prediction_ids), max(prediction_ids)
    sketches = sa.select(predictions.c.sketch)
    spans = (
        sketches.where(key < first).order_by(key.desc()).limit(NEIGHBOURS),
        sketches.where(key.between(first, last)),
        sketches.where(key > last).order_by(key).limit(NEIGHBOURS),
    )
    # As one string, they reach Python several times faster than as rows.
    joined = (sa.select(sa.func.aggregate_strings(span.subquery().c.sketch, "")) for span in spans)
    return _as_words("".join(connection.scalar(query) or "" for query in joined))


def _find_with_sketch(connection: sa.Connection, sketch: str, result: _Row, owner: str | None) -> Sequence[_Row]:
    """The newest results of other samples that have the sketch, and the same list of genes as `result`."""
    key = predictions.c.id
    with_sketch = along_index(connection, sa.select(key), key, {"sketch": sketch}, descending=True)
    newest = connection.scalars(with_sketch.limit(_MOST_WITH_ONE_SKETCH)).all()
    others = _COMPARED.where(
        key.in_(newest),
        predictions.c.sample != result.sample,
        (versions.c.gene_order == result.gene_order).is_(True),
        *results_of(owner),
    )
    return connection.execute(others.order_by(key.desc()).limit(_CANDIDATES)).all()


def _as_words(sketches: str) -> NDArray[np.uint64]:
    """Words x sketches, which NumPy compares faster than the other way round."""
    return np.frombuffer(bytes.fromhex(sketches), np.uint64).reshape(-1, SKETCH_BYTES // 8).T.copy()


def _close_to(stored: NDArray[np.uint64], sketch: str) -> list[str]:
    """The stored sketches that differ from this one in a few bits, the closest first."""
    distances = np.bitwise_count(stored ^ _as_words(sketch)).sum(axis=0, dtype=np.uint16)
    close = np.flatnonzero((distances > 0) & (distances <= MOST_DIFFERING_BITS))
    in_order = (stored[:, column].tobytes().hex() for column in close[np.argsort(distances[close], kind="stable")])
    return list(dict.fromkeys(in_order))[:_CANDIDATES]


def rank_correlation(first: Floats, second: Floats) -> float:
    """Over genes that both have. It is 0 where they are so few that ranks could agree by chance."""
    both = np.stack([first, second])[:, ~np.isnan(first + second)]
    both = both[:, :: max(1, both.shape[1] // _ENOUGH_GENES_RANKED)]
    if both.shape[1] < _FEWEST_GENES_RANKED:
        return 0
    return float(np.asarray(np.corrcoef(normal_scores(both)))[0, 1])
