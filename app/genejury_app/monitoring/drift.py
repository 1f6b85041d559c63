"""A version's newest results against its validation. Read from the database, so every replica says the same."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import Any, get_args

import sqlalchemy as sa

from genejury.bundle.validation import Distribution, Rate, Validation
from genejury.results import Outcome
from genejury_app.cases.tables import STATUS_OF_RESULT
from genejury_app.db.paging import along_index
from genejury_app.monitoring.schemas import Drift, Share
from genejury_app.predictions.tables import predictions
from genejury_app.registry.schemas import Version
from genejury_app.registry.service import Served, find_versions, get_served
from genejury_app.registry.tables import versions
from genejury_app.runtime.errors import ConflictError

WINDOW = 200

_RESULTS = sa.select(
    *predictions.c["sample", "outcome", "call", "novelty", "genes_missing"], STATUS_OF_RESULT.label("status")
)
_RESULTS_SEARCHED_PER_SAMPLE = 10
_FEWEST_FOR_AN_ALERT = 20
_REFUSALS: dict[Outcome, str] = {
    "indeterminate": "are indeterminate",
    "unfamiliar": "are unfamiliar",
    "qc_failed": "failed QC",
}
_MEDIAN, _NINETIETH = 10, 18  # Places among the percentiles 0, 5 ... 100.


def measure_drift(connection: sa.Connection, served: Served, *, window: int = WINDOW) -> Drift:
    """Compare the version's newest `window` samples with its validation.

    A sample counts once, with its newest result. Controls are left out, since some are meant to be refused, and so are
    dismissed results, such as those of a wrong file.
    """
    version, validation = served.version, served.model.validation
    filters = {"model": version.name, "version": version.version}
    query = _RESULTS.add_columns(predictions.c.family) if version.families else _RESULTS  # no index holds the family
    newest_first = along_index(connection, query, predictions.c.id, filters, descending=True)
    newest: dict[str, sa.Row[Any]] = {}
    with connection.execute(newest_first.limit(window * _RESULTS_SEARCHED_PER_SAMPLE)) as rows:
        for row in rows:
            if row.status not in {"control", "dismissed"}:
                newest.setdefault(row.sample, row)
            if len(newest) == window:
                break
    recent = list(newest.values())
    counts = Counter(row.outcome for row in recent)
    outcomes = {
        outcome: Share(
            recent=Rate.of(counts[outcome], len(recent)), validation=validation and validation.outcomes[outcome]
        )
        for outcome in get_args(Outcome)
    }
    families = _families(recent, version.families, validation)
    novelties = [row.novelty for row in recent if row.novelty is not None]
    baseline = validation.novelty if validation and validation.novelty.count else None
    unusual = _unusual(novelties, baseline) if baseline else None
    return Drift(
        model=version.name,
        version=version.version,
        samples=len(recent),
        outcomes=outcomes,
        calls=_calls(Counter(row.call for row in recent if row.call is not None), version.classes, validation),
        families=families,
        median_novelty=median(novelties) if novelties else None,
        validation_median_novelty=baseline and baseline.percentiles[_MEDIAN],
        unusual=unusual,
        missing_genes=Rate.of(sum(row.genes_missing > 0 for row in recent), len(recent)),
        mean_genes_missing=fmean(row.genes_missing for row in recent) if recent else None,
        alerts=list(_alerts(outcomes, families, unusual)),
    )


def measure_active(connection: sa.Connection) -> list[tuple[Version, Drift | None]]:
    """Each active version with its drift. One whose bundle does not load has none, and does not stop the others."""
    measured: list[tuple[Version, Drift | None]] = []
    for version in find_versions(connection, versions.c.state == "active"):
        try:
            measured.append((version, measure_drift(connection, get_served(connection, version.name, version.version))))
        except ConflictError:
            measured.append((version, None))
    return measured


def find_drifting(connection: sa.Connection) -> list[Drift]:
    """The drift of each active version that has an alert."""
    return [drift for _, drift in measure_active(connection) if drift and drift.alerts]


def _calls(recent: Counter[str], classes: Sequence[str], validation: Validation | None) -> dict[str, Share]:
    then = sum((Counter(row.calls) for row in validation.confusion.values()), Counter[str]()) if validation else None
    return {
        name: Share(
            recent=Rate.of(recent[name], recent.total()),
            validation=None if then is None else Rate.of(then[name], then.total()),
        )
        for name in classes
    }


def _families(recent: Sequence[sa.Row[Any]], names: Sequence[str], validation: Validation | None) -> dict[str, Share]:
    """A rise in one family's results without a class may mean a subtype that the model was not taught."""
    then = validation.families.per_family if validation and validation.families else {}
    return {
        name: Share(
            recent=Rate.among(row.call is None and row.family == name for row in recent),
            validation=Rate.of(then[name].right_without_call.total, validation.outcomes["called"].total)
            if validation and then
            else None,
        )
        for name in names
    }


def _unusual(novelties: Sequence[float], baseline: Distribution) -> Share:
    above = sum(novelty > baseline.percentiles[_NINETIETH] for novelty in novelties)
    return Share(recent=Rate.of(above, len(novelties)), validation=Rate.of(round(baseline.count / 10), baseline.count))


def _alerts(outcomes: Mapping[Outcome, Share], families: Mapping[str, Share], unusual: Share | None) -> Iterator[str]:
    """A share has risen when its interval lies wholly above that of validation."""
    watched = {words: outcomes[outcome] for outcome, words in _REFUSALS.items()}
    watched |= {f"have the family {name} and no class": share for name, share in families.items()}
    for what, share in {**watched, "are unusually far from the training cohort": unusual}.items():
        if share is None or share.validation is None or share.recent.total < _FEWEST_FOR_AN_ALERT:
            continue
        if (share.recent.low or 0) > (share.validation.high or 1):
            yield f"{share.recent} of recent samples {what}, against {share.validation} in validation."
