"""A run as a laboratory sees it: its results, its controls and the copies among its profiles."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import Field, computed_field

from genejury.results import Outcome
from genejury_app.cases.access import results_of, sent_by
from genejury_app.cases.controls import ControlResult, controls_of_runs, revision_of_controls
from genejury_app.cases.copies import find_copies
from genejury_app.cases.decisions import dismiss
from genejury_app.cases.schemas import Copy, ResultStatus, required_reason
from genejury_app.cases.search import contains
from genejury_app.cases.tables import profiles, result_states
from genejury_app.db.paging import Page, Paging, fetch_page, screening
from genejury_app.predictions.runs import Run, Source
from genejury_app.predictions.tables import predictions, runs
from genejury_app.runtime.errors import NotFoundError
from genejury_app.runtime.revisions import UNCHECKED, check_unchanged, revision_of

_WITH_STATES = predictions.join(result_states, result_states.c.prediction == predictions.c.id)


class RunSummary(Run):
    outcomes: dict[Outcome, int] = Field(description="How many of its results have each outcome.")
    statuses: dict[ResultStatus, int]
    waiting_profiles: int = Field(description="Its profiles that no order has used yet.")
    controls: list[ControlResult]
    held: bool = Field(description="Whether a failed control holds back its sign-out.")
    controls_revision: str = Field(description="Pass it as `replaces` when you accept its failed controls.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def revision(self) -> str:
        """Pass it as `replaces` when you dismiss its unsigned results."""
        return revision_of(sorted(self.statuses.items()))


class RunDetail(RunSummary):
    copies: dict[str, list[Copy]] = Field(description="For each of its results that has any, by the result's ID.")


def list_runs(
    connection: sa.Connection,
    paging: Paging,
    *,
    search: str | None = None,
    source: Source | None = None,
    owner: str | None = None,
) -> Page[RunSummary]:
    """Newest first. `search` is part of its name, or of the name of one of its files."""
    query = runs.select().where(*screening(runs, source=source, created_by=owner))
    if search:
        query = query.where(contains(runs.c.name, search) | contains(runs.c.files, search))
    page = fetch_page(connection, query, paging, key=runs.c.id, item=Run.model_validate)
    return Page(items=_summarise(connection, page.items), next_cursor=page.next_cursor)


def get_run(connection: sa.Connection, run_id: str, *, owner: str | None = None) -> RunSummary:
    if row := connection.execute(runs.select().where(runs.c.id == run_id, *sent_by(runs, owner))).mappings().first():
        return _summarise(connection, [Run.model_validate(row)])[0]
    raise NotFoundError("There is no run with that ID.")


def describe_run(connection: sa.Connection, run_id: str, *, owner: str | None = None) -> RunDetail:
    run = get_run(connection, run_id, owner=owner)
    copies = find_copies(connection, results_in(connection, run_id, owner=owner), owner=owner)
    return RunDetail(**dict(run), copies=copies)


def results_in(connection: sa.Connection, run_id: str, *statuses: ResultStatus, owner: str | None) -> list[str]:
    """The IDs of the run's results, or of those with one of the statuses, oldest first."""
    query = sa.select(predictions.c.id, result_states.c.status).select_from(_WITH_STATES)
    rows = connection.execute(query.where(predictions.c.run == run_id, *results_of(owner)).order_by(predictions.c.id))
    return [row.id for row in rows if not statuses or row.status in statuses]


def dismiss_run(
    connection: sa.Connection,
    run_id: str,
    *,
    reason: str,
    replaces: str | None = UNCHECKED,
    by: str,
    owner: str | None = None,
) -> RunSummary:
    """Dismiss all of the run's results that wait for a signature."""
    check_unchanged(replaces, get_run(connection, run_id, owner=owner).revision, what="This run")
    reason = required_reason(reason)
    for prediction_id in results_in(connection, run_id, "preliminary", owner=owner):
        dismiss(connection, prediction_id, reason=reason, by=by, owner=owner)
    return get_run(connection, run_id)


def _summarise(connection: sa.Connection, listed: Sequence[Run]) -> list[RunSummary]:
    run_ids = [run.id for run in listed]
    outcomes, statuses = defaultdict[str, Counter[Outcome]](Counter), defaultdict[str, Counter[ResultStatus]](Counter)
    kinds = (predictions.c.run, predictions.c.outcome, result_states.c.status)
    counts = sa.select(*kinds, sa.func.count()).select_from(_WITH_STATES).group_by(*kinds)
    for run_id, outcome, status, count in connection.execute(counts.where(predictions.c.run.in_(run_ids))):
        outcomes[run_id][outcome] += count
        statuses[run_id][status] += count
    unused = sa.select(profiles.c.run).where(profiles.c.run.in_(run_ids), *screening(profiles, state="waiting"))
    waiting, all_controls = Counter(connection.scalars(unused)), controls_of_runs(connection, run_ids)
    summaries = []
    for run in listed:
        controls = [each for each in all_controls if each.run == run.id]
        summary = RunSummary(
            **dict(run),
            outcomes=outcomes[run.id],
            statuses=statuses[run.id],
            waiting_profiles=waiting[run.id],
            controls=controls,
            held=any(each.holds_its_run for each in controls),
            controls_revision=revision_of_controls(controls),
        )
        summaries.append(summary)
    return summaries
