"""`genejury predict`: classify samples, and print or write the results."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer
from pydantic_core import to_json

import genejury
from genejury.errors import InputError, listed
from genejury.io.export import Row, to_multiqc, to_table
from genejury.results import Outcome, Reason, Result
from genejury_app.cli.arguments import Inputs, check_output, takes_inputs
from genejury_app.cli.terminal import note, plain, progress_bar, say, show_table

_KEY_VARIABLE = "GENEJURY_API_KEY"
_FAILED_SAMPLES_STATUS = 3
_GENES_SHOWN = 3


class NoCall(StrEnum):
    QC_FAILED = "qc_failed"
    UNFAMILIAR = "unfamiliar"
    INDETERMINATE = "indeterminate"


class _Classified(NamedTuple):
    results: Sequence[Result]
    classes: Sequence[str]
    provenance: Row
    """Which bundle and software gave the results."""


def _server_option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="On a server")


@takes_inputs
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A bundle; or with --server, NAME or NAME/VERSION.")],
    inputs: Inputs,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Give the full results, with all their evidence.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Give one row for each sample.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write to a .csv, .tsv or .json file.")] = None,
    multiqc: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a table for MultiQC, named like run_mqc.json.")
    ] = None,
    fail_on: Annotated[
        list[NoCall] | None, typer.Option(help="Write the results, but exit with status 3 if any has this outcome.")
    ] = None,
    server: Annotated[str | None, _server_option(f"Classify there, with the key in {_KEY_VARIABLE}.", "URL")] = None,
    run: Annotated[str | None, _server_option("A name for the run.", "NAME")] = None,
    idempotency_key: Annotated[str | None, _server_option("With the same one, a repeat stores nothing.", "KEY")] = None,
) -> None:
    """Classify samples with a bundle, or on a server."""
    form = _choose_form(out, as_json=as_json, as_csv=as_csv)
    if multiqc and not multiqc.name.endswith("_mqc.json"):
        raise InputError(f"MultiQC would not find {multiqc}. End its name in _mqc.json.")
    if out and multiqc and out.resolve() == multiqc.resolve():
        raise InputError("--out and --multiqc name the same file.")
    if (run or idempotency_key) and not server:
        raise InputError("--run and --idempotency-key apply only with --server.")
    for path in filter(None, [out, multiqc]):
        check_output(path, inputs=[Path(model), *inputs.files])
    with progress_bar("Classifying"):
        classified = _on_server(server, model, inputs, run, idempotency_key) if server else _here(Path(model), inputs)
    _write(classified, form, out)
    if multiqc:
        source = "Bundle {bundle_digest}, GeneJury {genejury_version}".format_map(classified.provenance)
        multiqc.write_text(to_multiqc(classified.results, source=source), encoding="utf-8")
    if failed := [result.sample for result in classified.results if result.outcome in (fail_on or ())]:
        say(f"Samples with an outcome that --fail-on names: {listed(failed)}.", style="red", err=True)
        raise typer.Exit(_FAILED_SAMPLES_STATUS)


def _here(bundle: Path, inputs: Inputs) -> _Classified:
    model = genejury.load(bundle)
    reading = inputs.read(model)
    results = model.predict(reading, hgnc=inputs.hgnc, gene_lengths=inputs.gene_lengths)
    _show_file_notes(reading.notes, results)
    provenance: Row = {"bundle_digest": model.digest, "genejury_version": genejury.__version__}
    return _Classified(results, model.classes, provenance)


def _on_server(url: str, model: str, inputs: Inputs, run: str | None, idempotency_key: str | None) -> _Classified:
    name, has_version, number = model.partition("/")
    if has_version and not number.isdecimal():
        raise InputError("With --server, name the model as NAME or NAME/VERSION, such as leukemia/3.")
    if not (key := os.environ.get(_KEY_VARIABLE)):
        raise InputError(f"Put an API key with the role predict in the variable {_KEY_VARIABLE}.")
    if inputs.hgnc_path or inputs.tx2gene_path or inputs.lengths_path:
        note(["The server uses its own tables of gene names, transcripts and lengths, not those given here."])
    with genejury.Client(url, key) as client:
        results = client.predict(
            name,
            inputs.files,
            version=int(number) if has_version else None,
            run=run,
            idempotency_key=idempotency_key,
            **inputs.options.model_dump(),
        )
        if run_id := results[0].run:
            _show_file_notes(client.notes(run_id), results)
        used = results[0].model
        classes, server_version = client.classes(used.name, used.version), client.server_version()
    if results[0].research_use:
        note([f"Version {used.version} of {used.name} is not the active one, so these results are for research use."])
    return _Classified(results, classes, {"bundle_digest": used.digest, "genejury_version": server_version})


def _show_file_notes(notes: Sequence[str], results: Sequence[Result]) -> None:
    in_results = {text for result in results for text in result.input.notes}
    note(text for text in notes if text not in in_results)


def _choose_form(out: Path | None, *, as_json: bool, as_csv: bool) -> str | None:
    if as_json and as_csv:
        raise InputError("Choose one of --json and --csv.")
    if as_json or as_csv:
        return ".json" if as_json else ".csv"
    if out and out.suffix.lower() not in {".csv", ".tsv", ".json"}:
        raise InputError(f"Cannot tell what to write to {out}. End its name in .csv, .tsv or .json.")
    return out.suffix.lower() if out else None


def _write(classified: _Classified, form: str | None, out: Path | None) -> None:
    results, classes, provenance = classified
    if form is None:
        show_results(results)
        return
    if form == ".json":
        text = f"{to_json({'results': results, **provenance}).decode()}\n"
    else:
        text = to_table(results, classes, provenance=provenance, delimiter="\t" if form == ".tsv" else ",")
    if out:
        out.write_text(text, encoding="utf-8")
        say(f"Wrote {out}.", err=True)
    else:
        # A pipe gets UTF-8 whatever the locale. A terminal gets text, from which escape codes in IDs are removed.
        typer.echo(text if sys.stdout.isatty() else text.encode(), nl=False, color=False)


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
    note(dict.fromkeys(text for result in results for text in [*result.input.notes, *result.limitations]))


def _explain(reason: Reason) -> str:
    if reason.value is None or reason.threshold is None:
        return reason.message
    return f"{reason.message} ({reason.value:.4g}; the limit is {reason.threshold:.4g})"


def _why(result: Result) -> str:
    if result.call is None or result.probabilities is None:
        hints = [f"Family: {result.family}."] if result.family else []
        hints += [f"Not ruled out: {', '.join(result.differential)}."] if result.differential else []
        return " ".join([*hints, *map(_explain, result.reasons)])
    evidence = [f"probability {result.probabilities[result.call]:.3f}"]
    if result.composition:
        evidence.append(f"tumour share {result.composition.tumour_share:.0%}")
    if result.evidence and (genes := [gene.name for gene in result.evidence.genes if gene.effect > 0]):
        evidence.append(f"deciding genes {', '.join(genes[:_GENES_SHOWN])}")
    if committee := result.committee:
        evidence.append(f"votes {committee.votes[result.call]}/{len(committee.members)}")
    if missing := result.input.genes_missing:
        evidence.append(f"genes missing {missing:,}")
    return "; ".join(evidence)
