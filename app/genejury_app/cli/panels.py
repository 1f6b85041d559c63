"""`genejury panels`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import genejury
from genejury.errors import InputError
from genejury_app.cli.files import LabelColumn, LabelsFile, check_output
from genejury_app.cli.images import check_image
from genejury_app.cli.inputs import Inputs, takes_inputs
from genejury_app.cli.terminal import note, progress_bar, say, warn

if TYPE_CHECKING:
    from genejury.panels import Panel, Panels


def _search(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="The search", **settings)


def _chosen(text: str, **settings: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Using a panel", **settings)


@takes_inputs
def panels(
    inputs: Inputs,
    *,
    labels: LabelsFile,
    label_column: LabelColumn = None,
    top: Annotated[int | None, _search("Draw panels from this many of the best genes.", show_default="20")] = None,
    size: Annotated[int | None, _search("The most genes in a panel.", show_default="3")] = None,
    keep: Annotated[int, _search("List this many panels of each size.")] = 5,
    references: Annotated[
        str | None, _search("Reference genes, with commas; or `none`.", metavar="GENES", show_default="3 are chosen")
    ] = None,
    nested: Annotated[bool, _search("Repeat the search in outer folds, for honest accuracies.")] = True,
    svm: Annotated[bool, _search("Try a tuned SVM on the same panels.", "--svm")] = False,
    exhaustive: Annotated[bool, _search("Validate every panel, not only a shortlist.", "--exhaustive")] = False,
    recipe: Annotated[str | None, _search("`melm` for the published settings, or a TOML file.")] = None,
    seed: Annotated[int, _search("The same seed and data give the same panels.")] = 0,
    choose: Annotated[int | None, _chosen("The panel's number in the list.", show_default="the recommended")] = None,
    out: Annotated[Path | None, _chosen("Write a model that needs only the panel's genes.", metavar="MODEL")] = None,
    figure: Annotated[Path | None, _chosen("Draw the panel's scatter plot: PNG, SVG or PDF.", metavar="FILE")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Find the smallest assay that tells the classes apart, and make a model of it."""
    if out:
        check_output(out, inputs=[*inputs.files, labels, Path(recipe) if recipe else None])
    if figure:
        check_image(figure, inputs=[*inputs.files, labels])
    with progress_bar("Reading") as progress:
        reading = inputs.read()
        sheet = genejury.read_labels(labels, samples=reading, column=label_column)
        found = genejury.find_panels(
            reading,
            sheet["label"],
            patients=sheet.get("patient"),
            hgnc=inputs.hgnc,
            top=top,
            size=size,
            keep=keep,
            references=_reference_genes(references),
            nested=nested,
            svm=svm,
            exhaustive=exhaustive,
            recipe=recipe,
            seed=seed,
            progress=progress,
        )
        panel = _numbered(found, choose)
        model = found.train(panel, progress=progress) if out else None
    note(reading.notes)
    if as_json:
        typer.echo(found.report.model_dump_json())
    else:
        from genejury_app.cli.panels_view import show_panels

        show_panels(found.report)
    if figure:
        from genejury.figures import panel_figure

        panel_figure(found.scatter(panel)).savefig(figure)
    if out and model and model.validation:
        model.save(out)
        say(f"Wrote {out}, which needs only {', '.join(model.genes)}", err=as_json)
        outcome = f"called {model.validation.outcomes['called']}, with {model.validation.call_accuracy} of calls right"
        say(f"In nested validation it {outcome}.", err=as_json)
        warn(model.validation.cautions)


def _reference_genes(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [] if text.lower() == "none" else [gene.strip() for gene in text.split(",") if gene.strip()]


def _numbered(found: "Panels", number: int | None) -> "Panel":
    if number is None:
        return found.report.recommended
    if not 1 <= number <= len(found):
        raise InputError(f"There is no panel {number}. They are numbered from 1 to {len(found)}.")
    return found[number - 1]
