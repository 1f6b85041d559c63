"""Prometheus metrics. No label holds a sample ID, or anything else that a caller can choose freely."""

from collections.abc import Sequence

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from genejury_app.monitoring.schemas import Drift, Share
from genejury_app.registry.schemas import Version
from genejury_app.training.schemas import UNFINISHED
from genejury_app.training.service import count_trainings
from genejury_app.web.middleware import request_metrics


def exposition(drifts: Sequence[tuple[Version, Drift | None]]) -> bytes:
    """The requests' metrics, then those of the given versions. One whose bundle does not load has no drift."""
    registry = CollectorRegistry()

    def gauge(name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"genejury_{name}", text, ["model", "version", *labels], registry=registry)

    usable = gauge("version_usable", "Whether the active version's bundle loads.")
    samples = gauge("recent_samples", "Results that the version's other metrics cover.")
    outcomes = gauge("outcome_ratio", "Share of samples by outcome.", "outcome", "period")
    unusual = gauge("unusual_ratio", "Share of samples more novel than nine in ten were in validation.", "period")
    novelty = gauge("median_novelty", "Median novelty; above 1 is unfamiliar.", "period")
    missing = gauge("missing_genes_ratio", "Share of recent samples that lacked any gene.")
    alerts = gauge("drift_alerts", "Shares that have risen beyond chance since validation.")
    for active, drift in drifts:
        version = (active.name, active.version)
        _set(usable, version, drift is not None)
        if not drift:
            continue
        _set(samples, version, drift.samples)
        for outcome, share in drift.outcomes.items():
            _set_share(outcomes, (*version, outcome), share)
        if drift.unusual:
            _set_share(unusual, version, drift.unusual)
        _set(novelty, (*version, "recent"), drift.median_novelty)
        _set(novelty, (*version, "validation"), drift.validation_median_novelty)
        _set(missing, version, drift.missing_genes.value)
        _set(alerts, version, len(drift.alerts))
    return request_metrics() + generate_latest(registry)


def queue_exposition(connection: sa.Connection) -> bytes:
    """The queue of trainings, so that a site with no live worker raises an alarm."""
    registry = CollectorRegistry()
    gauge = Gauge("genejury_trainings", "Trainings that are queued or running.", ["state"], registry=registry)
    for state in UNFINISHED:
        gauge.labels(state).set(count_trainings(connection, state))
    return generate_latest(registry)


def _set_share(gauge: Gauge, labels: tuple[object, ...], share: Share) -> None:
    _set(gauge, (*labels, "recent"), share.recent.value)
    _set(gauge, (*labels, "validation"), share.validation.value if share.validation else None)


def _set(gauge: Gauge, labels: tuple[object, ...], value: float | None) -> None:
    if value is not None:
        gauge.labels(*labels).set(value)
