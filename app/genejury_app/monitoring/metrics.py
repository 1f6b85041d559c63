"""Prometheus metrics. No label holds anything that a caller sent."""

from functools import cache

from prometheus_client import Histogram

_REQUEST_SECONDS = Histogram(
    "genejury_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=[0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
)
_request_seconds = cache(_REQUEST_SECONDS.labels)


def observe_request(method: str, route: str, status: int, seconds: float) -> None:
    _request_seconds(method, route, status).observe(seconds)
