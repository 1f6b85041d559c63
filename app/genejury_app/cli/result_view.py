"""Results as a table."""

from collections.abc import Sequence

from genejury.results import Outcome, Reason, Result
from genejury_app.cli.terminal import note, plain, say, show_table

_STYLES: dict[Outcome, str] = {
    "called": "green",
    "indeterminate": "yellow",
    "unfamiliar": "magenta",
    "qc_failed": "red",
}


def show_results(results: Sequence[Result]) -> None:
    """A sample with no call shows its reasons, and not its most probable class, which could be taken for one."""
    rows = (
        (result.sample, plain(result.outcome, _STYLES[result.outcome]), plain(result.call or "", "bold"), _why(result))
        for result in results
    )
    show_table(["Sample", "Outcome", "Call", "Why"], rows)
    say()
    say(f"{sum(result.call is not None for result in results):,} of {len(results):,} called.")
    note(dict.fromkeys(text for result in results for text in result.input.notes))


def _explain(reason: Reason) -> str:
    if reason.value is None or reason.threshold is None:
        return reason.message
    return f"{reason.message} ({reason.value:.4g}; the limit is {reason.threshold:.4g})"


def _why(result: Result) -> str:
    if result.call is None or result.probabilities is None:
        return " ".join(map(_explain, result.reasons))
    evidence = [f"probability {result.probabilities[result.call]:.3f}"]
    if committee := result.committee:
        evidence.append(f"votes {committee.votes[result.call]}/{len(committee.members)}")
    for method, verdict in {"EFuNN": result.efunn, "MELM": result.melm}.items():
        if verdict:
            evidence.append(f"{method} {verdict.call or 'undecided'}")
    if missing := result.input.genes_missing:
        evidence.append(f"genes missing {missing:,}")
    return ", ".join(evidence)
