"""`genejury predict`: classify samples, and print or write the results."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import to_json

import genejury
from genejury.errors import InputError
from genejury.io.spreadsheet import format_table
from genejury.results import Outcome, Reason, Result
from genejury_app.cli.arguments import Inputs, ModelFile, check_output, takes_inputs
from genejury_app.cli.terminal import note, plain, progress_bar, say, show_table


@takes_inputs
def predict(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Give the full results, with votes and rules.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Give one row for each sample.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write to a .csv, .tsv or .json file.")] = None,
) -> None:
    """Classify samples, with no server."""
    form = _choose_form(out, as_json=as_json, as_csv=as_csv)
    if out:
        check_output(out, inputs=[model_file, *inputs.files])
    model = genejury.load(model_file)
    with progress_bar("Classifying"):
        reading = inputs.read(model)
        results = model.predict(reading, hgnc=inputs.hgnc, gene_lengths=inputs.gene_lengths)
    own_notes = {text for result in results for text in result.input.notes}
    note(text for text in reading.notes if text not in own_notes)
    if form is None:
        show_results(results)
        return
    text = f"{to_json({'results': results}).decode()}\n" if form == ".json" else _table(results, model.classes, form)
    if out:
        out.write_text(text, encoding="utf-8")
        say(f"Wrote {out}.", err=True)
    else:
        typer.echo(text, nl=False, color=not sys.stdout.isatty())  # escape codes in IDs: for a pipe, not a terminal


def _choose_form(out: Path | None, *, as_json: bool, as_csv: bool) -> str | None:
    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    if as_json or as_csv:
        return ".json" if as_json else ".csv"
    if out and out.suffix.lower() not in {".csv", ".tsv", ".json"}:
        raise InputError(f"Cannot tell what to write to {out}. End its name in .csv, .tsv or .json.")
    return out.suffix.lower() if out else None


def _table(results: Sequence[Result], classes: Sequence[str], form: str) -> str:
    header = ["sample", "outcome", "call", *(f"probability {name}" for name in classes)]
    rows = (
        [
            result.sample,
            result.outcome,
            result.call,
            *((result.probabilities or {}).get(name) for name in classes),
            result.novelty,
            result.input.genes_missing,
            " ".join(reason.message for reason in result.reasons),
            " ".join(result.input.notes),
        ]
        for result in results
    )
    return format_table(
        [*header, "novelty", "genes_missing", "reasons", "notes"], rows, delimiter="\t" if form == ".tsv" else ","
    )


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
