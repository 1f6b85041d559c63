"""`genejury report`"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import genejury
from genejury.errors import InputError, listed
from genejury_app.cli.administration import By
from genejury_app.cli.arguments import Inputs, check_output, takes_inputs
from genejury_app.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from genejury_app.reports.documents import Format, Report


@takes_inputs
def report(
    bundle: Annotated[Path | None, typer.Argument(metavar="MODEL", help="A bundle.")] = None,
    *,
    inputs: Inputs | None,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A .pdf or .html file, or a folder.")] = Path(),
    file_format: Annotated[Literal["pdf", "html"], typer.Option("--format", help="For a folder.")] = "pdf",
    sample: Annotated[str | None, typer.Option(metavar="ID", help="Report on this one of the files' samples.")] = None,
    result: Annotated[str | None, typer.Option(metavar="ID", help="A result in the service's database.")] = None,
    version: Annotated[str | None, typer.Option(metavar="NAME/N", help="A version in that database.")] = None,
    by: By,
) -> None:
    """Write a model's validation dossier or, given expression files, a one-page report on each sample."""
    if sum(source is not None for source in (bundle, result, version)) != 1:
        raise InputError("Give one of: a bundle, with or without expression files; --result ID; --version NAME/N.")
    if sample is not None and not inputs:
        raise InputError("--sample chooses among the samples of expression files. Give those after the bundle.")
    with progress_bar("Writing") as progress:
        reports = _from_bundle(bundle, inputs, sample) if bundle else [_from_database(result, version, by=by)]
        targets = _targets(reports, out, file_format)
        for path, _ in targets:
            check_output(path, inputs=[bundle, *(inputs.files if inputs else ())])
        with ThreadPoolExecutor(2) as pool:  # One report is typeset, outside Python, while the next is drawn.
            for done, _ in enumerate(pool.map(_write, reports, targets), start=1):
                progress("Writing", done / len(reports))
    say(f"Wrote {targets[0][0]}." if len(targets) == 1 else f"Wrote {len(targets):,} reports to {out}.", err=True)


def _write(report: "Report", target: "tuple[Path, Format]") -> None:
    from genejury_app.reports.documents import write_document

    path, file_format = target
    path.write_bytes(write_document(report, file_format))


def _from_bundle(bundle: Path, inputs: Inputs | None, only: str | None) -> "list[Report]":
    from genejury_app.reports.dossier import Dossier
    from genejury_app.reports.sample import SampleReport

    model = genejury.load(bundle)
    if not inputs:
        return [Dossier(model=model, model_name=bundle.name, file_stem=f"{bundle.stem}-dossier")]
    profiles = model.align(inputs.read(model), hgnc=inputs.hgnc, gene_lengths=inputs.gene_lengths)
    if only is not None and only not in profiles.samples:
        raise InputError(f"There is no sample {only!r}. The files hold {listed(profiles.samples)}.")
    singles = (profiles.take([row]) for row, sample in enumerate(profiles.samples) if only in {None, sample})
    return [
        SampleReport(result=model.judge(profile)[0], profile=profile, model=model, model_name=bundle.name)
        for profile in singles
    ]


def _from_database(result: str | None, version: str | None, *, by: str) -> "Report":
    from genejury_app.audit.service import record_read
    from genejury_app.reports.stored import load_dossier, load_sample_report
    from genejury_app.runtime.context import open_context

    name, _, number = (version or "").partition("/")
    if result is None and not number.isdecimal():
        raise InputError("Name the version as NAME/N, such as leukemia/3.")
    with open_context() as context:
        with context.database.read() as connection:
            if result is None:
                return load_dossier(connection, name, int(number), reads_cohorts=True)
            found = load_sample_report(connection, result)
        record_read(context.database, "report.read", f"predictions/{result}", by=by)
    return found


def _targets(reports: "list[Report]", out: Path, file_format: "Format") -> "list[tuple[Path, Format]]":
    from genejury_app.reports.documents import name_files

    by_suffix: dict[str, Format] = {".pdf": "pdf", ".html": "html", ".htm": "html"}
    if out.suffix.lower() in by_suffix and not out.is_dir():
        if len(reports) > 1:
            raise InputError(f"There are {len(reports):,} samples. Give --out a folder, or choose one with --sample.")
        return [(out, by_suffix[out.suffix.lower()])]
    if out.suffix and not out.is_dir():
        raise InputError(f"Cannot tell what to write to {out}. Name a folder, or a file that ends in .pdf or .html.")
    out.mkdir(parents=True, exist_ok=True)
    return [(out / name, file_format) for name, _ in name_files(reports, file_format)]
