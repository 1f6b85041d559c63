"""Small things that many of the service's tests do."""

import time

import pytest
import sqlalchemy as sa

from genejury_app.predictions.runs import Run
from genejury_app.predictions.service import judge, store

on_sqlite_only = pytest.mark.parametrize("backend", ["sqlite"])
"""For a test that has nothing to do with the kind of database."""


def eventually(condition, *, seconds=90):
    """Wait until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return found


def body_of(expression):
    """A predict request for a table of samples x genes."""
    samples = [{"id": sample, "values": values.tolist()} for sample, values in expression.iterrows()]
    return {"genes": list(expression.columns), "samples": samples}


def refusal(response, status):
    """Check that the response is a problem document with that status, and return its detail."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def new_run(by):
    return Run(name="A run", source="request", created_by=by)


def store_results(connection, served, profiles, *, by):
    """Classify the profiles and store them as a new run, with no request."""
    return store(connection, judge(served, profiles, by=by, runs=[new_run(by)] * len(profiles.samples)))


def count_rows(database, table):
    with database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))
