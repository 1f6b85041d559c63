"""Counts and times of requests, for Prometheus."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from prometheus_client import REGISTRY, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

REQUEST_SECONDS = Histogram(
    "genejury_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
)
SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
"""It names the folder in which a server's processes keep their counts. prometheus_client reads it on import."""


def request_metrics() -> bytes:
    """In Prometheus' format, summed over all of the server's processes."""
    if not (folder := os.environ.get(SHARED_METRICS_VARIABLE)):
        return generate_latest(REGISTRY)
    # Gauges are left out: each is set anew from the database by the process that answers.
    histograms = [str(file) for file in Path(folder).glob("histogram_*.db")]
    return generate_latest(_Collected(MultiProcessCollector.merge(histograms)))  # type: ignore[no-untyped-call]


class _Collected(NamedTuple):
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics
