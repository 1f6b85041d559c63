"""`genejury panels`: search for the smallest gene panels, and print the report."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import genejury
from genejury.errors import InputError, listed
from genejury_app.cli.arguments import (
    DropUnlabelled,
    Inputs,
    LabelColumn,
    LabelsFile,
    check_image,
    check_output,
    takes_inputs,
)
from genejury_app.cli.labelled import read_labelled
from genejury_app.cli.terminal import note, progress_bar, say, show_table, warn

if TYPE_CHECKING:
    from genejury.panels import Panel, Panels
    from genejury.panels.report import Nested, PanelReport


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
    drop_unlabelled: DropUnlabelled = False,
    top: Annotated[int | None, _search("Draw panels from this many of the best genes.", show_default="20")] = None,
    size: Annotated[int | None, _search("The most genes in a panel.", show_default="3")] = None,
    keep: Annotated[int, _search("List this many panels of each size.")] = 5,
    references: Annotated[
        str | None, _search("Reference genes, with commas; or `none`.", metavar="GENES", show_default="3 are chosen")
    ] = None,
    tissue_genes: Annotated[int, _search("Add this many genes that show a sample of another tissue.")] = 16,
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
    from genejury.training.sheet import sheet_options

    if out:
        check_output(out, inputs=[*inputs.files, labels, Path(recipe) if recipe else None])
    if figure:
        check_image(figure, inputs=[*inputs.files, labels])
    with progress_bar("Reading") as progress:
        reading, sheet = read_labelled(inputs, labels, label_column, drop_unlabelled=drop_unlabelled)
        stated = sheet_options(sheet, reading.samples)
        found = genejury.find_panels(
            reading,
            sheet["label"],
            patients=stated["patients"],
            families=stated["families"],
            hgnc=inputs.hgnc,
            top=top,
            size=size,
            keep=keep,
            references=_reference_genes(references),
            tissue_genes=tissue_genes,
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
    if background := stated["background"]:
        warn([f"A panel has no background tissue, so these labels count as classes: {listed(list(background))}."])
    if as_json:
        typer.echo(found.report.model_dump_json())
    else:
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


def _numbered(found: Panels, number: int | None) -> Panel:
    if number is None:
        return found.report.recommended
    if not 1 <= number <= len(found):
        raise InputError(f"There is no panel {number}. They are numbered from 1 to {len(found)}.")
    return found[number - 1]


_RECURRING_GENES = 5


def show_panels(report: PanelReport) -> None:
    _show_list(report)
    _show_sizes(report)
    if report.outer_folds:
        _show_recurrence(report)
        show_table(
            ["Genes", "Added", *_nested_cells(report.curve[0].nested)],
            [(point.genes, point.added, *_nested_cells(point.nested).values()) for point in report.curve],
            title="As genes are added in rank order",
        )
    say()
    say(f"Recommended: panel {report.panels.index(report.recommended) + 1}, {', '.join(report.recommended.genes)}")
    say(f"Reference genes, to normalise each sample: {', '.join(report.reference_genes) or 'none'}")
    say(f"Tissue genes, to notice a sample of another tissue: {', '.join(report.tissue_genes) or 'none'}")
    if nested := report.sizes[len(report.recommended.genes) - 1].nested:
        say(f"Expect {nested.accuracy} right. Always naming the commonest class gives {report.majority.value:.1%}.")
    else:
        say("These samples chose the panels, so new samples will do worse. Leave out --no-nested to learn by how much.")


def _show_list(report: PanelReport) -> None:
    with_svm = report.recommended.svm_accuracy is not None
    show_table(
        ["Panel", "Size", "Genes", "Optimistic accuracy", *["SVM"] * with_svm],
        [
            (number, len(panel.genes), ", ".join(panel.genes), f"{panel.accuracy:.1%}")
            + ((f"{panel.svm_accuracy:.1%}",) if with_svm else ())
            for number, panel in sorted(enumerate(report.panels, start=1), key=lambda pair: len(pair[1].genes))
        ],
        title="The best panels of each size",
    )


def _show_sizes(report: PanelReport) -> None:
    show_table(
        ["Size", "Tried", "Best of all (optimistic)", "Reached by", *_nested_cells(report.sizes[0].nested)],
        [
            (
                each.size,
                each.tried,
                f"{each.best_accuracy:.1%}",
                f"{each.tied} of {each.validated}",
                *_nested_cells(each.nested).values(),
            )
            for each in report.sizes
        ],
        title="What each size can do",
    )


def _show_recurrence(report: PanelReport) -> None:
    show_table(
        ["Size", "Genes (folds)"],
        [
            (each.size, ", ".join(f"{gene} ({folds})" for gene, folds in [*each.recurrence.items()][:_RECURRING_GENES]))
            for each in report.sizes
        ],
        title=f"Genes that recur in the best panels of the {report.outer_folds} outer folds",
    )


def _nested_cells(nested: Nested | None) -> dict[str, object]:
    """A row's cells, by their headers."""
    if nested is None:
        return {}
    cells = {"Nested": nested.accuracy, "Balanced": f"{nested.balanced_accuracy:.1%}", "SVM": nested.svm_accuracy}
    return {header: cell for header, cell in cells.items() if cell}
